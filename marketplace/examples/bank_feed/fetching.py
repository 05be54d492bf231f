"""One run: read the feed, and bring each linked account up to it."""

import datetime as dt
from zoneinfo import ZoneInfo

from mcp.server.mcpserver.exceptions import ToolError

from ..connector.app import Outcome, Status, explain, status_after
from ..connector.approvals import approval_status
from ..connector.questions import Questions
from ..connector.store import Store
from ..connector.text import counted, read_first_day, show_day
from ..link import Call, Refused
from .access import AccessUrls
from .links import link_accounts
from .matching import DRIFT
from .records import LastFetch, Progress
from .simplefin import read_balances, read_transactions
from .statements import OVERLAP, Statement, window_of


class Fetch:
    def __init__(self, call: Call, store: Store, access: AccessUrls) -> None:
        self.call, self.access = call, access
        self.questions = Questions(store, call.installation_id)
        self.progress = store.table(call.installation_id, Progress)
        self.history = store.table(call.installation_id, LastFetch)
        self.problems: list[str] = []
        self.added = self.held = 0

    async def run(self) -> Outcome:
        now = dt.datetime.now(dt.UTC)
        given = self.call.settings.get("first_day")
        status: Status = "needs_attention"
        try:
            await self._fetch(read_first_day(given) if given else None, now.date())
        except ToolError as error:
            self.problems.append(explain(error))
            status = status_after(error)
        self.history.put(LastFetch(at=now, problems=self.problems))
        parts = [f"Added {counted(self.added, 'statement line')}."]
        parts += [f"The lines of {counted(self.held, 'account')} wait for approval."] if self.held else []
        if asked := len(self.questions.listed()):
            parts.append(f"The app has {counted(asked, 'question')} for you under “Answer questions”.")
        return Outcome(" ".join(parts + self.problems), status if asked or self.problems else "succeeded")

    async def _fetch(self, first_day: dt.date | None, today: dt.date) -> None:
        access_url = await self.access.of(self.call)
        zone = ZoneInfo((await self.call.run("getCompany"))["timezone"])
        # The accounts come first, since how far back to read depends on which of them are linked.
        listed = await read_balances(access_url)
        links = await link_accounts(self.call, listed, self.questions)
        plans = {
            key: self._plan(key, listed.accounts[key].label, bank["account"], first_day, today)
            for key, bank in links.banks.items()
        }
        since = min(map(window_of, plans.values()), default=today)
        start_at = dt.datetime.combine(since - 2 * DRIFT, dt.time(), dt.UTC)
        feed = await read_transactions(access_url, start_at) if plans else listed
        errors = dict.fromkeys(listed.errors + feed.errors)
        self.problems += [f"The bank's server says: {error}" for error in errors] + links.problems
        for done, (key, progress) in enumerate(plans.items()):
            await self.call.run("reportProgress", done=done, total=len(plans), message="Adding statement lines")
            if (account := feed.accounts.get(key)) and account.currency == listed.accounts[key].currency:
                await self._update(key, Statement(self.call, self.questions, zone, account, progress), not errors)
            else:
                self.problems.append(f"The server sent no lines for {progress.label}.")
        if not errors:
            self._forget_the_rest(set(plans), set(listed.accounts))

    def _plan(self, key: str, label: str, account: str, first_day: dt.date | None, today: dt.date) -> Progress:
        before = self.progress.get(key)
        if before and before.account == account and first_day in (None, before.first_day):
            return before
        progress = Progress(label=label, account=account, first_day=first_day or today - OVERLAP)
        if before:
            progress.approval_id = before.approval_id
            progress.seen = before.seen if before.account == account else {}
        if (since := window_of(progress)) > progress.first_day:
            self.problems.append(f"The app reads at most a year back, so {label} starts on {show_day(since)}.")
        return progress

    async def _update(self, key: str, statement: Statement, is_whole: bool) -> None:
        progress = statement.progress
        # Lines that wait for approval are not in the books yet, so another fetch would add them a second time.
        if await approval_status(self.call, progress.approval_id) == "waiting":
            self.held += 1
            return
        progress.approval_id = None
        try:
            await statement.update(is_whole=is_whole)
        except ToolError as error:
            if isinstance(error, Refused) and error.code == "approval_required":
                progress.approval_id = error.problem["approval_id"]
                self.held += 1
            else:
                self.problems.append(f"{progress.label}: {explain(error)}")
        finally:
            self.added += statement.added
            self.progress.put(progress, key)

    def _forget_the_rest(self, linked: set[str], offered: set[str]) -> None:
        """An account that has left the feed is reported once. If it comes back, the app asks about it again."""
        unlinked = {key: progress for key, progress in self.progress.all().items() if key not in linked}
        gone = [progress.label for key, progress in unlinked.items() if key not in offered]
        self.problems += [f"{label} is no longer in the feed." for label in gone]
        self.progress.delete(unlinked)
        if not self.problems and not self.held:
            self.questions.drop_unasked(answered_too=True)
