"""How a run begins and ends. `sql/runs.sql` also ends those whose app is uninstalled or suspended."""

from collections.abc import Mapping
from datetime import datetime
from uuid import UUID

from sqlmodel import col, select

from marketplace.runs.models import AppRun, Cause, Origin, Status
from services.base.refusals import Unauthorised
from services.db.transaction import Transaction
from services.outbox.queue import enqueue
from services.tools.runtime import Runtime

FAILURES_JOB = "app_run.failures"
ATTENTION_JOB = "app_run.attention"
FAILURES_TO_MAIL = 3
_MAX_REASON = 1000
_NEVER_ANSWERED = "Tradehall was interrupted during the call, so the app may or may not have done the work."


async def database_time(db: Transaction) -> datetime:
    """Due times and deadlines go by one clock, whichever worker looks at them."""
    now: datetime = await db.fetchval("SELECT clock_timestamp()")
    return now


async def run_under_way(db: Transaction, installation_id: UUID, tool: str) -> AppRun | None:
    """If there is none, nobody else can start one until this transaction ends."""
    await db.lock(f"runs of {installation_id}/{tool}")
    run = await _locked(db, {"installation_id": installation_id, "tool": tool})
    return None if run is None or await end_if_overdue(db, run) else run


async def run_of_call(db: Transaction, call_id: UUID) -> AppRun | None:
    """Locked, if it is still under way."""
    run = await _locked(db, {"call_id": call_id})
    return None if run is None or await end_if_overdue(db, run) else run


async def require_under_way(runtime: Runtime, workspace_id: UUID, call_id: UUID) -> None:
    [(under_way,)] = await runtime.database.fetch("SELECT run_is_under_way($1, $2)", workspace_id, call_id)
    if not under_way:
        raise Unauthorised(
            "The job that this token was for has finished, run out of time or been cancelled. Stop work."
        )


async def _locked(db: Transaction, values: Mapping[str, object]) -> AppRun | None:
    under_way = select(AppRun).filter_by(**values).where(col(AppRun.ended_at).is_(None))
    return await db.first(under_way.with_for_update())


async def end_run(db: Transaction, run: AppRun, status: Status, cause: Cause | None = None, reason: str = "") -> None:
    """The run must be locked. Its token is refused from the moment that this commits."""
    # Whoever makes a call that fails at once has been told so, and may only have mistyped an argument.
    unattended = run.origin != Origin.CALL or run.answered_at is not None
    named = {"run_id": run.id, "app": run.app, "version": run.version}
    if (
        status is Status.NEEDS_ATTENTION
        and run.origin == Origin.SCHEDULE
        and not await _has_asked_for_attention(db, run)
    ):
        await enqueue(db, ATTENTION_JOB, named)
    if status in (Status.SUCCEEDED, Status.NEEDS_ATTENTION):
        run.failures = 0
    elif status in (Status.FAILED, Status.TIMED_OUT) and unattended:
        run.failures = await _failures_before(db, run) + 1
    run.status, run.cause, run.reason = status, cause, reason.replace("\0", "")[:_MAX_REASON]
    run.ended_at = await database_time(db)
    if run.failures == FAILURES_TO_MAIL:
        await enqueue(db, FAILURES_JOB, named)


async def _has_asked_for_attention(db: Transaction, run: AppRun) -> bool:
    """By mail, since the tool last succeeded. Whoever starts a run by hand sees how it ends, and gets no mail."""
    status = await db.fetchval(
        """SELECT status FROM app_runs WHERE installation_id = $1 AND tool = $2
           AND (status = 'succeeded' OR (status = 'needs_attention' AND origin = 'schedule'))
           ORDER BY id DESC LIMIT 1""",
        run.installation_id,
        run.tool,
    )
    return bool(status == Status.NEEDS_ATTENTION)


async def _failures_before(db: Transaction, run: AppRun) -> int:
    failures = await db.fetchval(
        """SELECT failures FROM app_runs WHERE installation_id = $1 AND tool = $2 AND failures IS NOT NULL
           ORDER BY id DESC LIMIT 1""",
        run.installation_id,
        run.tool,
    )
    return int(failures or 0)


async def end_if_overdue(db: Transaction, run: AppRun) -> bool:
    due_at = min(run.deadline, run.heartbeat_due_at or run.deadline)
    if due_at > await database_time(db):
        return False
    if run.status == Status.QUEUED:
        await end_run(db, run, Status.SKIPPED, Cause.SERVICE, "Tradehall could not start it in time.")
    elif run.answered_at is None:
        await end_run(db, run, Status.FAILED, Cause.SERVICE, _NEVER_ANSWERED)
    elif await db.fetchval("SELECT agents_paused OR suspended_at IS NOT NULL FROM workspaces"):
        reason = "Its time ran out while apps could not work in this workspace."
        await end_run(db, run, Status.CANCELLED, Cause.WORKSPACE, reason)
    else:
        fault = "stopped reporting" if due_at < run.deadline else "did not finish in the time that it is allowed"
        await end_run(db, run, Status.TIMED_OUT, Cause.APP, f"The app {fault}. What it had done by then stays done.")
    return True


async def end_overdue_runs(runtime: Runtime) -> None:
    """This only keeps the history and sends the mail. A token does not wait for it."""
    for workspace_id, run_id in await runtime.database.fetch("SELECT * FROM overdue_app_runs()"):
        async with runtime.database.transaction(workspace_id) as db:
            if (run := await db.get(AppRun, run_id, lock=True)) and run.ended_at is None:
                await end_if_overdue(db, run)
