"""An app's runs and schedules as its developer sees them. The caller has checked that the app is theirs."""

from collections.abc import Sequence
from datetime import timedelta
from uuid import UUID

from sqlmodel import col

from marketplace.installing.offers import is_free_here
from marketplace.runs.lifecycle import database_time, end_run
from marketplace.runs.models import AppRun, AppSchedule, Cause, Origin, Status
from marketplace.scheduling.queueing import run_now
from marketplace.scheduling.standing import last_run, standing_of
from services.base.refusals import Conflict, NotFound
from services.base.settings import Settings
from services.db.paging import cut_page, read_cursor
from services.db.transaction import Row, Transaction

PAGE_SIZE = 25
REST_MINUTES = 5
_HIGHEST = UUID(int=2**128 - 1)


async def runs_of_app(db: Transaction, app: str, failed: bool, cursor: str | None) -> tuple[Sequence[Row], str | None]:
    return await _page(db, "runs_of_app", app, failed, cursor)


async def schedules_of_app(
    db: Transaction, app: str, installation_id: UUID | None, cursor: str | None
) -> tuple[Sequence[Row], str | None]:
    return await _page(db, "schedules_of_app", app, installation_id, cursor)


async def _page(
    db: Transaction, function: str, app: str, only: object, cursor: str | None
) -> tuple[Sequence[Row], str | None]:
    before = read_cursor(cursor, UUID) or _HIGHEST
    rows = await db.fetch(f"SELECT * FROM {function}($1, $2, $3, $4)", app, only, before, PAGE_SIZE + 1)
    return cut_page(rows, PAGE_SIZE, lambda row: row["id"])


async def _enter(db: Transaction, app: str, row_id: UUID) -> None:
    if (workspace_id := await db.fetchval("SELECT workspace_of_app_work($1, $2)", app, row_id)) is None:
        raise _gone()
    await db.bind(workspace_id)


def _gone() -> NotFound:
    return NotFound("This app has no such run or schedule any more.")


async def run_for_developer(db: Transaction, settings: Settings, app: str, schedule_id: UUID) -> None:
    """Only what the schedule would do by itself, for nothing, and never against what the workspace has decided."""
    await _enter(db, app, schedule_id)
    if (schedule := await db.get(AppSchedule, schedule_id, lock=True)) is None:
        raise _gone()
    standing = await standing_of(db, settings, schedule)
    if (standing.terms.credits or standing.release.manifest.meters) and not await is_free_here(db, standing.release):
        raise Conflict("A run can cost credits, so only the workspace can choose to run it now.")
    before = await last_run(db, standing, col(AppRun.status) != Status.SKIPPED)
    own = await last_run(db, standing, col(AppRun.origin) == Origin.DEVELOPER)
    if own and own.ended_at and own.created_at > await database_time(db) - timedelta(minutes=REST_MINUTES):
        raise Conflict(f"You can run a tool once in {REST_MINUTES} minutes for each installation. Try again later.")
    # One answer for every reason, so that it says nothing of the workspace's affairs.
    refused = Conflict("This installation does not allow the schedule to run at present.")
    if schedule.paused or (before and before.cancelled_by):
        raise refused
    try:
        await run_now(db, standing, Origin.DEVELOPER)
    except Conflict:
        raise refused from None


async def cancel_for_developer(db: Transaction, app: str, run_id: UUID) -> None:
    await _enter(db, app, run_id)
    if (run := await db.get(AppRun, run_id, lock=True)) is None:
        raise _gone()
    if run.ended_at is None:
        await end_run(db, run, Status.CANCELLED, Cause.DEVELOPER, "The app's publisher cancelled it.")
    elif run.status != Status.CANCELLED:
        raise Conflict("This run has ended already, so there is nothing to cancel.")
