"""Keeping a run around a call to an app's tool. A call that is neither a job nor scheduled never comes here."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from marketplace.catalogue.manifest import ToolTerms
from marketplace.catalogue.releases import FrozenTool, Release
from marketplace.runs.lifecycle import database_time, end_run, run_of_call, run_under_way
from marketplace.runs.models import AppRun, Cause, Origin, Status
from marketplace.runs.results import page_of, with_run
from services.base.refusals import AppFailed, Conflict, Refusal, Unavailable
from services.db.transaction import Transaction
from services.tools.call import Call
from services.tools.questions import InputRequired
from services.tools.runtime import Runtime

# In `Call.pinned`, where it outlasts a wait for approval: the key of the schedule that makes the call.
SCHEDULE = "schedule"
# Time for a call that has reached its time limit to say so itself.
_MARGIN_SECONDS = 20


def is_run(call: Call, terms: ToolTerms) -> bool:
    return bool(terms.job_minutes) or SCHEDULE in call.pinned


def seconds_allowed(terms: ToolTerms) -> int:
    return max(terms.job_minutes * 60, terms.timeout_seconds + _MARGIN_SECONDS)


async def end_refused(db: Transaction, run: AppRun, error: Exception) -> None:
    if isinstance(error, InputRequired):
        reason = "The app asked a question, and nobody is there to answer one in a scheduled run."
        await end_run(db, run, Status.FAILED, Cause.APP, reason)
    elif isinstance(error, Refusal) and not isinstance(error, Unavailable):
        cause = Cause.APP if isinstance(error, AppFailed) else Cause.WORKSPACE
        await end_run(db, run, Status.FAILED, cause, error.sentence)
    else:
        await end_run(db, run, Status.FAILED, Cause.SERVICE, "It failed through a fault of ours.")


@dataclass(frozen=True, slots=True)
class Tracker:
    runtime: Runtime
    call: Call
    installation_id: UUID
    release: Release
    tool: FrozenTool

    @property
    def _terms(self) -> ToolTerms:
        return self.release.manifest.tools[self.tool.name]

    async def around(self, ask: Callable[[], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
        """The app's result. A job's says how to follow it."""
        async with self.runtime.database.transaction(self.call.caller.workspace.id) as db:
            run = await self._begin(db)
        try:
            result = await ask()
        except Exception as error:
            with suppress(Unavailable):  # Its deadline then ends it.
                await self._refused(error)
            raise
        with suppress(Unavailable):
            run = await self._answered(run)
        return with_run(result, self.call.caller.workspace, run) if self._terms.job_minutes else result

    async def _begin(self, db: Transaction) -> AppRun:
        # Or an uninstalling under way would miss this run.
        if not await db.fetchval("SELECT true FROM installations WHERE id = $1 FOR KEY SHARE", self.installation_id):
            raise Conflict(f"“{self.call.tool.title}” has just been uninstalled. Nothing was sent to the app.")
        # A person may call an app during a pause, but its job could neither work nor say that it has ended.
        if self._terms.job_minutes and await db.fetchval("SELECT agents_paused FROM workspaces"):
            raise Conflict("Agents and apps are paused here, so this job cannot start. Resume them under Agent limits.")
        run = await run_under_way(db, self.installation_id, self.tool.name)
        if run and run.call_id != self.call.id:
            url = page_of(self.call.caller.workspace, run.app, run.id)
            raise Conflict(
                f"“{self.call.tool.title}” is running already. Wait until it has ended, or cancel it.",
                next_step=f'Follow it with getAppRun({{"app_run_id": "{run.id}"}}).',
                details={"app_run_id": run.id, "url": url},
            )
        if run is None and SCHEDULE in self.call.pinned and not self.call.approval_id:
            raise Conflict("This run was cancelled before it began. Nothing was sent to the app.")
        run = run or self._new_run()
        run.started_at = await database_time(db)
        run.deadline = run.started_at + timedelta(seconds=seconds_allowed(self._terms))
        await db.add(run)
        return run

    def _new_run(self) -> AppRun:
        caller, schedule = self.call.caller, self.call.pinned.get(SCHEDULE)
        return AppRun(
            workspace_id=caller.workspace.id,
            app=self.release.slug,
            installation_id=self.installation_id,
            version=self.release.version,
            tool=self.tool.name,
            title=self.tool.title,
            schedule=schedule,
            origin=Origin.SCHEDULE if schedule else Origin.CALL,
            connection_id=caller.connection_id,
            call_id=self.call.id,
            status=Status.RUNNING,
            person_id=None if schedule else caller.person_id,
            via_app=caller.app,
            permission=self.call.tool.permission,
        )

    async def _refused(self, error: Exception) -> None:
        async with self.runtime.database.transaction(self.call.caller.workspace.id) as db:
            if (run := await run_of_call(db, self.call.id)) is None:
                return
            if isinstance(error, InputRequired) and run.origin == Origin.CALL:
                await db.session.delete(run)  # The answer comes with a call of its own.
            else:
                await end_refused(db, run, error)

    async def _answered(self, begun: AppRun) -> AppRun:
        async with self.runtime.database.transaction(begun.workspace_id) as db:
            run = await db.get(AppRun, begun.id, lock=True) or begun
            run.answered_at = await database_time(db)
            if run.ended_at is None and not self._terms.job_minutes:
                await end_run(db, run, Status.SUCCEEDED)
        return run
