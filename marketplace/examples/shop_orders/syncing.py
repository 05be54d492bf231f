"""One run: queue the orders that have changed, and then book each."""

import datetime as dt
import logging
import time
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError

from ..connector.app import Outcome, Status, explain, status_after
from ..connector.approvals import approval_status
from ..connector.outbound import Unreachable
from ..connector.questions import Questions
from ..connector.store import Store
from ..connector.text import counted, one_line
from ..link import Call, NoReply, Refused
from .booking import Booking
from .choices import Choices, NeedsAnswer
from .orders import Order, Problem
from .records import Customer, Done, Queued, Scan
from .scanning import changed_pages
from .woocommerce import Shop, read

# Within the hour that a job may take, so that the run can say where it stopped.
_SECONDS = 55 * 60
# So many held in a row are a day's limit that is used up, and not one large order. The rest would all be held too.
_MOST_HELD_IN_A_ROW = 3
_MOST_HELD = 20
_AT_LIMIT = (
    "The app has stopped, so as not to ask for approval order by order. Raise its limits under Settings, Agent limits "
    "and sync again, or let the next days' syncs go on from here."
)
_MOST_UNANSWERED = 5
_OUT_OF_CREDIT = ("budget_exceeded", "insufficient_credits")
_ABOUT_ONE_ORDER = ("invalid_input", "conflict", "not_found")
_WAITS = {
    "answer": "for your answers",
    "approval": "for approval",
    "attention": "for someone to look",
    "turn": "for the next sync",
}
log = logging.getLogger(__name__)


class _Stop(Exception):
    def __init__(self, reason: str, status: Status = "needs_attention") -> None:
        self.outcome = Outcome(reason, status)


@dataclass
class Sync:
    call: Call
    store: Store
    shop: Shop
    first_day: dt.date
    # Look at every order again, and at the books instead of the app's own notes.
    everything: bool
    started: float
    made: Counter[str] = field(default_factory=Counter)
    held: int = 0
    held_in_a_row: int = 0
    unanswered_in_a_row: int = 0
    reported: float = 0

    def __post_init__(self) -> None:
        self.queue = self.store.table(self.call.installation_id, Queued)
        self.done = self.store.table(self.call.installation_id, Done)
        self.customers = self.store.table(self.call.installation_id, Customer)

    async def run(self) -> Outcome:
        choices = await Choices.load(self.call, Questions(self.store, self.call.installation_id))
        try:
            await self._scan(choices)
            self._release_answered(choices)
            # Those that have waited before go last, so that they never keep new orders from their turn.
            queue = sorted(self.queue.all().items(), key=lambda pair: (pair[1].reason is not None, int(pair[0])))
            for done, (order_id, _) in enumerate(queue):
                await self._progress(done, len(queue), "Booking orders")
                await self._try(int(order_id), choices)
            await self._progress(len(queue), len(queue), "Booking orders")
        except _Stop as stop:
            return self._outcome(stop.outcome)
        choices.questions.drop_unasked()
        return self._outcome(Outcome(""))

    async def _scan(self, choices: Choices) -> None:
        table, seen = self.store.table(self.call.installation_id, Scan), 0
        async for page in changed_pages(self.shop, table, self.first_day, whole=self.everything):
            new = [each for each in page.orders if self._has_news(each, choices) and not self.queue.get(each["id"])]
            self.queue.put_all({str(o["id"]): Queued(number=one_line(str(o.get("number") or o["id"]))) for o in new})
            seen += len(page.orders)
            await self._progress(seen, max(page.total or 0, seen), "Looking for new orders and refunds")

    def _release_answered(self, choices: Choices) -> None:
        """Or a run that stops early would say that the orders it did not reach still need an answer."""
        if not choices.questions.listed():
            asking = {key: each for key, each in self.queue.all().items() if each.waits_for == "answer"}
            self.queue.put_all(
                {key: each.model_copy(update={"waits_for": None, "reason": None}) for key, each in asking.items()}
            )

    def _has_news(self, given: dict[str, Any], choices: Choices) -> bool:
        try:
            order = read(Order, given)
        except Problem:
            before = self.done.get(given["id"])
            return not (before and before.skipped)
        if order.paid_at is None or (choices.day_of(order.paid_at) < self.first_day and not order.refunds):
            return False
        before = self._before(order)
        return before.fingerprint != order.fingerprint or (self.everything and not before.skipped)

    def _before(self, order: Order) -> Done:
        before = self.done.get(order.id)
        # Otherwise it is about another shop's order with the same id.
        return before if before and before.external_id in ("", order.external_id) else Done()

    async def _try(self, order_id: int, choices: Choices) -> None:
        if (queued := self.queue.get(order_id)) is None:
            return
        choices.questions.unanswered.clear()
        try:
            if await self._book(order_id, queued, choices):
                self.queue.delete([order_id])
                self.held_in_a_row = 0
            self.unanswered_in_a_row = 0
        except Problem as problem:
            self._wait(order_id, queued, "answer" if isinstance(problem, NeedsAnswer) else "attention", str(problem))
        except Refused as refusal:
            self._refused(order_id, queued, refusal)
        except (Unreachable, NoReply) as error:
            self._wait(order_id, queued, "attention", explain(error))
            self.unanswered_in_a_row += 1
            if self.unanswered_in_a_row == _MOST_UNANSWERED:
                raise _Stop(explain(error), status_after(error)) from error
        except ToolError as error:
            raise _Stop(explain(error)) from error
        except (ArithmeticError, LookupError, ValueError):
            log.exception("An order could not be booked")
            self._wait(order_id, queued, "attention", "The app could not work it out. Tell the app's operator.")

    async def _book(self, order_id: int, queued: Queued, choices: Choices) -> bool:
        """Whether the order can leave the queue."""
        status = await approval_status(self.call, queued.approval_id)
        if status == "waiting":
            return False
        if status == "rejected":
            raise Problem("Someone rejected it. Lift the rejection under Approvals, or skip the order.")
        queued.approval_id = queued.at_refund = None
        # Read again, because it may have waited in the queue for weeks.
        order = await self.shop.order(order_id)
        if order is None or order.paid_at is None:
            return True
        queued.terms, queued.fingerprint = order.terms, order.fingerprint
        queued.refunds = [refund.id for refund in order.refunds]
        before = self._before(order)
        booking = Booking(
            self.call, self.shop, choices, self.first_day, order, self.customers, self.queue, queued, before
        )
        try:
            await booking.book(order.paid_at)
        finally:
            self.made.update(order=booking.invoices_made, refund=booking.refunds_made)
        if booking.is_settled:
            now = {"external_id": order.external_id, "fingerprint": queued.fingerprint, "refunds": queued.refunds}
            self.done.put(before.model_copy(update=now), order_id)
        return True

    def _refused(self, order_id: int, queued: Queued, refusal: Refused) -> None:
        if refusal.code in _OUT_OF_CREDIT:
            raise _Stop(f"{refusal.sentence} The other orders are booked by the first sync that can be paid for.")
        if refusal.code == "approval_required":
            queued.approval_id = refusal.problem["approval_id"]
            self._wait(order_id, queued, "approval", " ".join(refusal.problem["reasons"]))
            self.held, self.held_in_a_row = self.held + 1, self.held_in_a_row + 1
            if self.held == _MOST_HELD or self.held_in_a_row == _MOST_HELD_IN_A_ROW:
                raise _Stop(_AT_LIMIT)
        elif refusal.code in _ABOUT_ONE_ORDER or "approval_id" in refusal.problem:
            self._wait(order_id, queued, "attention", refusal.sentence)
        else:
            raise _Stop(refusal.sentence)

    def _wait(self, order_id: int, queued: Queued, waits_for: str, reason: str) -> None:
        # Unless someone has skipped it meanwhile.
        if self.queue.get(order_id):
            self.queue.put(queued.model_copy(update={"waits_for": waits_for, "reason": reason[:1000]}), order_id)

    async def _progress(self, done: int, total: int, message: str) -> None:
        now = time.monotonic()
        if now - self.started > _SECONDS:
            raise _Stop("Its time ran out, and the next sync goes on from here.", "succeeded")
        if total and (done in (0, total) or now - self.reported >= 2):
            self.reported = now
            await self.call.run("reportProgress", done=done, total=total, message=message)

    def _outcome(self, ending: Outcome) -> Outcome:
        waiting = Counter(queued.waits_for or "turn" for queued in self.queue.all().values())
        parts = [f"Booked {counted(self.made['order'], 'order')} and {counted(self.made['refund'], 'refund')}."]
        for what, count in sorted(waiting.items()):
            parts.append(f"{counted(count, 'order')} {'waits' if count == 1 else 'wait'} {_WAITS[what]}.")
        stuck = bool(waiting["answer"] or waiting["attention"])
        parts += [ending.message, "Run “Answer questions”, and sync again." if waiting["answer"] else ""]
        parts += ["“Show what waits” has the details." if waiting["attention"] else ""]
        status = "needs_attention" if stuck and ending.status == "succeeded" else ending.status
        return Outcome(" ".join(filter(None, parts)), status)
