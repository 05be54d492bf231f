"""The transactions on either side of a call to an app. Between them no connection is held."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

import asyncpg
import pydantic_core

from marketplace.calling.installed import Installed
from marketplace.calling.mcp_client import Json
from marketplace.calling.received_files import files_received
from marketplace.catalogue.failures import CALL, Failure, note_failures
from marketplace.connected_accounts.status import require_connected
from marketplace.runs.tracking import SCHEDULE
from services.audit.effects import Effect
from services.audit.record import write_entry
from services.base.ids import ID_PATTERN, first_id_at
from services.base.jsonio import dumps
from services.base.outages import persist
from services.base.refusals import AppFailed, Conflict, Refusal, Unavailable
from services.billing.amounts import show_credits
from services.billing.budgets import Scope
from services.billing.holds import Price, hold, hold_against, release, settle
from services.billing.monthly import require_month_paid
from services.calls.binding import require_as_approved
from services.calls.entries import entry_for, measure, refusal_entry, replay_entry
from services.calls.guard import MustWait, always_asks, needs_watching
from services.calls.holding import earlier_call
from services.calls.holding import hold as hold_call
from services.calls.idempotency import Earlier, fingerprint_of, key_owner
from services.calls.outside import sharing
from services.calls.repeats import rejected, rejections_of
from services.db.transaction import Transaction
from services.tools.call import Call
from services.tools.runtime import Runtime

_ID = re.compile(ID_PATTERN.encode(), re.IGNORECASE)
_MAX_KEPT_READ_BYTES = 64 * 1024
# Time to settle, after the longest that the call itself may take.
_MARGIN_SECONDS = 20
_FROM_VIEW = "The app's own view asked for this, and a view can act without a click."
_USAGE = "SELECT coalesce(sum(millicredits), 0)::bigint FROM audit_entries WHERE parent_id = $1"
_CUT_OFF = "The database was lost during this call, so its caller got no result. It was not charged."


@dataclass(slots=True)
class Account:
    runtime: Runtime
    call: Call
    installed: Installed
    arguments: Json
    key: str | None
    millicredits: int
    # Whether the arguments may have reached the app.
    sent: bool = False
    # How the app failed, in words that its developer may read.
    failure: str = ""
    # What the app charged for usage during the call. It is known once the call is settled.
    usage: int = 0
    # For how long the key and the credits are this call's. They then lapse, in case its worker has died.
    _life: int = 0
    _opened: bool = False

    async def open(self, seconds: int) -> Earlier | None:
        """Claim the idempotency key and hold the price, or keep the call for approval. A repeat gets its first."""
        self._life = seconds + _MARGIN_SECONDS
        with self._or_later(self._give_up):
            earlier = await self._open()
        self._opened = True
        return earlier

    async def settle(self, result: Json) -> int:
        """Commit the charge and the audit entry together. Returns the charge."""
        # Without a key the result cannot be asked for again, so it is not charged.
        with self._or_later((lambda: self._settle(result)) if self.key else self._give_up):
            return await self._settle(result)

    async def abandon(self, error: Exception) -> None:
        """Free the key and the credits, and audit the refusal, which ends the app's token."""
        with self._or_later(lambda: self._abandon(error)):
            await self._abandon(error)

    @contextmanager
    def _or_later(self, close: Callable[[], Awaitable[object]]) -> Iterator[None]:
        """If the database is lost, the caller hears so at once, and the call is closed as soon as it is back."""

        async def keep_trying() -> None:
            # The commit may have gone through after all. Its audit entry then stops a second.
            with suppress(asyncpg.UniqueViolationError):
                await persist(close, self._life - self.call.duration_ms / 1000)

        try:
            yield
        except Unavailable:
            if self._opened:
                self.runtime.running.add(task := asyncio.create_task(keep_trying()))
                task.add_done_callback(self.runtime.running.discard)
            raise

    async def _give_up(self) -> None:
        await self._abandon(AppFailed(_CUT_OFF))

    async def _open(self) -> Earlier | None:
        call = self.call
        waits = call.caller.is_agent and call.tool.writes and call.tool.name in call.caller.workspace.held_tools
        waits = waits or self._unconfirmed
        guarded = waits or (call.tool.writes and needs_watching(call))
        if not (self.key or self.millicredits or self._monthly or guarded or call.approval_id or call.dialogue.answers):
            return None
        async with self.runtime.database.transaction(call.caller.workspace.id) as db:
            if call.approval_id:
                approved = await db.fetchval("SELECT effects FROM held_calls WHERE id = $1", call.approval_id)
                require_as_approved([self._effect()], approved or "[]")
            elif earlier := await self._claim(db):
                await write_entry(db, replay_entry(call, earlier.call_id))
                return earlier
            elif guarded and (rejections := await rejections_of(db, call, fingerprint_of(self.arguments))):
                raise rejected(call.caller.workspace, rejections[0])
            if call.approval_id or not waits:
                await self._hold_price(db)
                # From here the commit may succeed though its answer is lost.
                self._opened = True
                return None
            refusal = await self._keep_for_approval(db)
        raise refusal

    @property
    def _unconfirmed(self) -> bool:
        return self.call.dialogue.unconfirmed and bool(self.call.tool.writes or self.millicredits)

    @property
    def _monthly(self) -> bool:
        return bool(self.installed.release.manifest.monthly_credits) and not self.installed.free

    async def _hold_price(self, db: Transaction) -> None:
        call, app = self.call, self.installed.release
        if app.manifest.oauth:
            await require_connected(db, call.caller.workspace, self.installed.id, app.manifest)
        if self._monthly:
            await require_month_paid(db, call.caller.workspace, app.slug)
        price = Price(self.millicredits, call.tool.name, app.slug, app.publisher_id)
        life = timedelta(seconds=self._life)
        if self.millicredits and SCHEDULE in call.pinned:
            # An app cannot choose to spend, but the workspace has agreed to its schedules and their prices.
            await hold_against(db, call.caller, call.id, price, [Scope.CONNECTION.of(call.caller.connection_id)], life)
        else:
            await hold(db, call.caller, call.id, price, life)

    async def _keep_for_approval(self, db: Transaction) -> Refusal:
        call = self.call
        # Or an uninstalling under way would miss this call, and leave it waiting where nobody can see it.
        if not await db.fetchval("SELECT true FROM installations WHERE id = $1 FOR KEY SHARE", self.installed.id):
            raise Conflict(f"“{call.tool.title}” has just been uninstalled. Nothing was sent to the app.")
        # Nobody is asked to approve what could not be paid for. Nothing is set aside while it waits.
        await self._hold_price(db)
        await release(db, call.id)
        reason = _FROM_VIEW if self._unconfirmed else always_asks(call.tool)
        wait = MustWait([reason], [self._effect()], [call.tool.permission])
        return await hold_call(db, call, self.arguments, self.key, wait)

    def _effect(self) -> Effect:
        """For whoever approves. What the app will do cannot be rehearsed, so they agree to its input and its price."""
        price = f", for {show_credits(self.millicredits)}" if self.millicredits else ""
        terms = f"installation {self.installed.id}{price}"
        return Effect("app.used", self.installed.id, f"used “{self.call.tool.title}”{price}", terms=terms)

    async def _settle(self, result: Json) -> int:
        kept = pydantic_core.to_json(result, inf_nan_mode="null")
        has_files = self._has_files(result)
        if len(kept) > _MAX_KEPT_READ_BYTES and not (self.call.tool.writes or self.key or has_files):
            kept = dumps(measure(kept))
        entry = entry_for(self.call, kept)
        async with self.runtime.database.transaction(self.call.caller.workspace.id) as db:
            entry.effects = await self._contacts_given(db)
            if has_files:
                entry.effects = [*await files_received(db, self.runtime, self.call, self._ids()), *entry.effects]
            if self.millicredits:
                entry.millicredits = await settle(db, self.call.id)
            if self.installed.charges_for_usage:
                self.usage = await db.fetchval(_USAGE, self.call.id)
            await write_entry(db, entry)
        return entry.millicredits

    def _has_files(self, result: Json) -> bool:
        """Files that were made or paid for, or that a page is about to offer, are opened from the trail."""
        wanted = self.call.tool.writes or self.millicredits or self.call.caller.is_person
        return bool(wanted) and any(block["type"] != "text" for block in result["content"])

    async def _abandon(self, error: Exception) -> None:
        call = self.call
        async with self.runtime.database.transaction(call.caller.workspace.id) as db:
            if self.key:
                await self._free_key(db, call.id)
            if self.millicredits:
                await release(db, call.id)
            if self.failure:
                await note_failures(
                    db, [Failure(self.installed.release.slug, CALL, call.tool.name, self.failure, call.id)]
                )
            if isinstance(error, Refusal):
                entry = refusal_entry(call, error)
                entry.effects = await self._contacts_given(db)
                await write_entry(db, entry)
        if isinstance(error, Refusal):
            error.call_id = str(call.id)

    async def _claim(self, db: Transaction) -> Earlier | None:
        earlier = await earlier_call(db, self.call, self.arguments, self.key)
        if earlier is None or earlier.result is not None:
            return earlier
        # The call may end between any two of these questions. In this order it is never taken for dead or erased.
        # Its hold may last longer, if an upgrade has shortened the tool's time-out since.
        holding = "SELECT true FROM credit_holds WHERE id = $1 AND expires_at > now()"
        alive = earlier.call_id > first_id_at(time.time() - self._life) or await db.fetchval(holding, earlier.call_id)
        if await db.fetchval("SELECT call_has_ended($1, $2)", db.workspace_id, earlier.call_id):
            if await db.fetchval("SELECT true FROM audit_details WHERE id = $1", earlier.call_id):
                return await self._claim(db)  # It ended just now.
            raise Conflict(
                "This was already done, and its result has since been erased.",
                next_step=f"It was done by call {earlier.call_id}.",
            )
        if alive:
            raise Conflict(
                "This is still under way. Try again shortly to get its result.",
                next_step="Keep the same idempotency_key.",
                details={"retry_after": 1},
            )
        await self._free_key(db, earlier.call_id)  # Its worker died.
        return await self._claim(db)

    async def _free_key(self, db: Transaction, call_id: UUID) -> None:
        await db.execute(
            "DELETE FROM idempotency_keys WHERE (person_id, tool, key, call_id) = ($1, $2, $3, $4)",
            key_owner(self.call.caller),
            self.call.tool.name,
            self.key,
            call_id,
        )

    def _ids(self) -> set[UUID]:
        return {UUID(found.decode()) for found in _ID.findall(dumps(self.arguments))}

    async def _contacts_given(self, db: Transaction) -> list[Effect]:
        named = self._ids() if self.sent else None
        if not named:
            return []
        contacts = await db.fetch(
            f"SELECT r.id FROM {self.runtime.record_types['contact'].rows} AND r.id = ANY ($1)", named
        )
        return sharing(self.installed.release.slug, (row["id"] for row in contacts))
