"""An app's runs and schedules in the developer portal."""

from uuid import UUID

from fastapi import APIRouter, Response

from marketplace.publishing.publishers import own_app, publisher_of
from marketplace.scheduling import portal
from services.base.refusals import NotFound
from services.db.transaction import Transaction
from web.pages.kit import PersonalPage

router = APIRouter(prefix="/developers/runs/{app}")


def _installation(typed: str) -> UUID | None:
    """Part of an id matches nothing."""
    try:
        return UUID(typed.strip()) if typed else None
    except ValueError:
        return UUID(int=0)


async def _require_own(page: PersonalPage, db: Transaction, app: str) -> None:
    if (publisher := await publisher_of(db, page.person.id)) is None:
        raise NotFound("You have published no apps.")
    await own_app(db, publisher.id, app)


@router.get("")
async def runs(page: PersonalPage, app: str) -> Response:
    view, cursor = page.text("view"), page.text("cursor")
    async with page.runtime.database.transaction() as db:
        await _require_own(page, db, app)
        if view == "schedules":
            only = _installation(page.text("installation_id"))
            rows, cursor_after = await portal.schedules_of_app(db, app, only, cursor)
        else:
            rows, cursor_after = await portal.runs_of_app(db, app, view == "failed", cursor)
    return page.render("apps/developer_runs.html", app=app, view=view, rows=rows, next_cursor=cursor_after)


@router.post("/schedules/{schedule_id}")
async def run_now(page: PersonalPage, app: str, schedule_id: UUID) -> Response:
    async def work() -> Response:
        async with page.runtime.database.transaction() as db:
            await _require_own(page, db, app)
            await portal.run_for_developer(db, page.runtime.settings, app, schedule_id)
        return page.redirect(f"/developers/runs/{app}", "The run is under way.")

    return await page.attempt(work(), lambda: runs(page, app))


@router.post("/{run_id}/cancel")
async def cancel(page: PersonalPage, app: str, run_id: UUID) -> Response:
    async def work() -> Response:
        async with page.runtime.database.transaction() as db:
            await _require_own(page, db, app)
            await portal.cancel_for_developer(db, app, run_id)
        return page.redirect(f"/developers/runs/{app}", "The run is cancelled.")

    return await page.attempt(work(), lambda: runs(page, app))
