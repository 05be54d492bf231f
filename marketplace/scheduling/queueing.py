"""Turning a due time, or a wish to run now, into a run and its job in the outbox."""

import asyncio
from datetime import timedelta
from uuid import UUID

import structlog
from sqlmodel import col

from marketplace.catalogue.releases import release_by_id
from marketplace.runs.lifecycle import database_time, end_run, run_under_way
from marketplace.runs.models import AppRun, AppSchedule, Cause, Origin, Status
from marketplace.runs.timetable import follow_schedules, move_on
from marketplace.scheduling.standing import Standing, last_run, standing_of
from services.base import clock
from services.base.refusals import Conflict, Unavailable
from services.calls.statuses import PENDING
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.outbox.queue import enqueue
from services.tools.module import Job
from services.tools.runtime import Runtime

log = structlog.get_logger()
RUN_JOB, TIMEZONE_JOB = "app_run.start", "app_schedules.timezone"
# What is due beyond these stays due, outside the outbox, where it keeps no mail or event waiting.
MAX_QUEUED = 8
# About how long the outbox takes to start that many.
_BATCH_SECONDS = 0.5
# Calls that one app has been sent by its schedules and has not answered, across all workspaces.
MAX_UNANSWERED = 25
# A queued run outlasts an outage of this length, and is then the one that catches up.
_START_WITHIN = timedelta(days=30)


async def queue_due_runs(runtime: Runtime) -> None:
    """A crowd goes in small batches, for as long as the workers keep up with them."""
    while await _queue_batch(runtime) == MAX_QUEUED:  # noqa: ASYNC110
        await asyncio.sleep(_BATCH_SECONDS)


async def _queue_batch(runtime: Runtime) -> int:
    due = await runtime.database.fetch("SELECT * FROM due_app_schedules($1, $2)", MAX_QUEUED, MAX_UNANSWERED)
    for workspace_id, schedule_id in due:
        try:
            async with runtime.database.transaction(workspace_id) as db:
                await _queue_if_due(runtime, db, schedule_id)
        except Unavailable:
            raise
        except Exception:
            log.exception("An app's schedule could not be started", schedule_id=str(schedule_id))
    return len(due)


async def _queue_if_due(runtime: Runtime, db: Transaction, schedule_id: UUID) -> None:
    """The due time moves on in the transaction that queues its run, so only one worker gets it."""
    schedule, now = await db.get(AppSchedule, schedule_id, lock=True), await database_time(db)
    if schedule is None or schedule.paused or schedule.next_at > now:
        return
    standing = await standing_of(db, runtime.settings, schedule)
    move_on(schedule, standing.declared, standing.workspace.timezone, now)
    if await run_under_way(db, schedule.installation_id, standing.declared.tool):
        await _skip(db, standing, "The run before it was still going on.")
    elif reason := await _hindrance(db, standing):
        await _skip(db, standing, reason)
    else:
        await _queue(db, standing, Origin.SCHEDULE)


async def run_now(db: Transaction, standing: Standing, origin: Origin, person_id: UUID | None = None) -> AppRun:
    """If a run of the tool is under way, this gives that one. The next due time stays as it is."""
    if run := await run_under_way(db, standing.schedule.installation_id, standing.declared.tool):
        return run
    if reason := await _hindrance(db, standing):
        raise Conflict(f"“{standing.declared.label}” cannot run now. {reason}")
    return await _queue(db, standing, origin, person_id)


async def _hindrance(db: Transaction, standing: Standing) -> str | None:
    if standing.obstacle:
        return standing.obstacle
    # Or each due time would add another request to approve the same work.
    before = await last_run(db, standing, col(AppRun.call_id).is_not(None), col(AppRun.origin) != Origin.CALL)
    waits = "SELECT true FROM held_calls WHERE id = $1 AND status = $2 AND outcome IS NULL AND expires_at > $3"
    if before and await db.fetchval(waits, before.call_id, PENDING, clock.now()):
        return "An earlier run still waits for approval."
    return None


async def _queue(db: Transaction, standing: Standing, origin: Origin, person_id: UUID | None = None) -> AppRun:
    run = await _new_run(db, standing, origin)
    run.person_id = person_id
    await db.add(run)
    await enqueue(db, RUN_JOB, {"run_id": run.id})
    return run


async def _skip(db: Transaction, standing: Standing, reason: str) -> None:
    """Of due times that are skipped in a row for one reason, the history shows the first."""
    before = await last_run(db, standing)
    if before is None or (before.status, before.reason) != (Status.SKIPPED, reason):
        run = await _new_run(db, standing, Origin.SCHEDULE)
        await end_run(db, run, Status.SKIPPED, Cause.WORKSPACE, reason)
        await db.add(run)


async def _new_run(db: Transaction, standing: Standing, origin: Origin) -> AppRun:
    return AppRun(
        workspace_id=db.workspace_id,
        app=standing.release.slug,
        installation_id=standing.schedule.installation_id,
        version=standing.release.version,
        tool=standing.declared.tool,
        title=standing.declared.label,
        schedule=standing.schedule.key,
        origin=origin,
        connection_id=standing.connection_id,
        status=Status.QUEUED,
        deadline=await database_time(db) + _START_WITHIN,
    )


async def follow_timezone(runtime: Runtime, job: Job) -> None:
    async with runtime.database.transaction(job.workspace_id) as db:
        # So that no app is upgraded or uninstalled meanwhile.
        await db.execute("SELECT FROM workspaces FOR NO KEY UPDATE")
        timezone = (await tenant_of(db, runtime.settings)).timezone
        scheduled = "SELECT id, version_id FROM installations WHERE id IN (SELECT installation_id FROM app_schedules)"
        for installation_id, version_id in await db.fetch(scheduled):
            await follow_schedules(db, installation_id, (await release_by_id(db, version_id)).manifest, timezone)
