"""Making a queued run's call, as the installation and through the ordinary pipeline."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

import structlog

from marketplace.calling.callbacks import installation_caller
from marketplace.calling.tool import AppTool
from marketplace.catalogue.manifest import workspace_name
from marketplace.runs.lifecycle import database_time, end_run, run_of_call
from marketplace.runs.models import AppRun, Cause, Origin, Status
from marketplace.runs.tracking import SCHEDULE, end_refused, seconds_allowed
from marketplace.scheduling.standing import locked_schedule, standing_of
from services.base.outages import persist
from services.base.refusals import ApprovalRequired, NotPermitted, Refusal
from services.calls.pipeline import attempt
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.tools.call import Call
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.tool import IDEMPOTENCY_KEY

log = structlog.get_logger()
_RECORD_SECONDS = 15
_CHANGED = "The app was changed or lost its access before the run began."


async def start_run(runtime: Runtime, job: Job) -> None:
    """A run is sent at most once, since the app may have done the work of a call whose worker died."""
    run_id = UUID(job.payload["run_id"])
    call = await _call_for(runtime, job.workspace_id, run_id)
    async with runtime.database.transaction(job.workspace_id) as db:
        if not await _claim(runtime, db, run_id, call):
            return
    assert call
    # The job ends here, so that an app that hangs holds none of the worker's places.
    runtime.running.add(task := asyncio.create_task(_make(runtime, call)))
    task.add_done_callback(runtime.running.discard)


async def _call_for(runtime: Runtime, workspace_id: UUID, run_id: UUID) -> Call | None:
    async with runtime.database.transaction(workspace_id) as db:
        run = await db.get(AppRun, run_id)
        if run is None or run.status != Status.QUEUED or run.schedule is None:
            return None
        workspace = await tenant_of(db, runtime.settings)
    tool = await runtime.find_tool(workspace, workspace_name(run.app, run.tool))
    if isinstance(tool, AppTool) and tool.installed.id == run.installation_id:
        with suppress(NotPermitted):
            caller = await installation_caller(runtime, workspace, tool.installed)
            # Without a key, a call that a person has approved once would be refused as a repeat the next time.
            key = {IDEMPOTENCY_KEY: f"run/{run.id}"} if IDEMPOTENCY_KEY in tool.input_schema["properties"] else {}
            return Call(caller, tool, key, pinned={SCHEDULE: run.schedule})
    return None


async def _claim(runtime: Runtime, db: Transaction, run_id: UUID, call: Call | None) -> bool:
    if (run := await db.get(AppRun, run_id)) is None:
        return False
    # The schedule first, as whoever queues a run locks them.
    schedule = await locked_schedule(db, run.installation_id, run.schedule)
    await db.get(AppRun, run_id, lock=True)
    if run.status != Status.QUEUED:
        return False
    standing = await standing_of(db, runtime.settings, schedule) if schedule else None
    tool = call.tool if call else None
    if standing and standing.obstacle:
        reason = standing.obstacle
    elif not (standing and call and isinstance(tool, AppTool) and standing.declared.tool == run.tool):
        reason = _CHANGED
    elif standing.schedule.paused and run.origin != Origin.MEMBER:
        reason = "The schedule was paused before the run began."
    elif tool.installed.release.version != run.version and run.origin != Origin.SCHEDULE:
        reason = _CHANGED  # Whoever asked for it was shown the terms of another version.
    else:
        run.status, run.call_id, run.version = Status.RUNNING, call.id, tool.installed.release.version
        run.started_at = await database_time(db)
        run.deadline = run.started_at + timedelta(seconds=seconds_allowed(tool.terms))
        return True
    await end_run(db, run, Status.SKIPPED, Cause.WORKSPACE, reason)
    return False


async def _make(runtime: Runtime, call: Call) -> None:
    """The call keeps its own run once it has got as far as the app. This ends one that is refused before that."""

    async def record(refusal: Refusal) -> None:
        async with runtime.database.transaction(call.caller.workspace.id) as db:
            if (run := await run_of_call(db, call.id)) is None:
                return
            if isinstance(refusal, ApprovalRequired):
                reason = "It needs a person's approval, and then starts as a new run."
                await end_run(db, run, Status.SKIPPED, Cause.WORKSPACE, reason)
            else:
                await end_refused(db, run, refusal)

    try:
        if isinstance(result := await attempt(runtime, call), Refusal):
            await persist(lambda: record(result), _RECORD_SECONDS)
    except Exception:
        log.exception("A scheduled run's outcome could not be recorded", call_id=str(call.id))
