"""An app's schedules and runs: following, starting, pausing and cancelling them."""

from hashlib import sha256
from typing import Any
from uuid import UUID

from fastapi import Response

from marketplace.calling.directory import find_installed
from marketplace.catalogue.listings import Listing
from marketplace.runs.tools import cancel_app_run, get_app_run, search_app_runs
from marketplace.scheduling.tools import list_app_schedules, pause_app_schedule, run_app_schedule
from services.identity.permissions import Permission
from web.pages.kit import WorkspacePage, workspace_router

router = workspace_router()
_PATH = "/apps/{app}/runs/{app_run_id}"


async def recent_work(page: WorkspacePage, listing: Listing) -> dict[str, Any] | None:
    """For the page that manages the app."""
    if listing.schedules or any(tool.job_minutes for tool in listing.tools):
        return await _work(page, listing.slug, {"limit": 5})
    return None


async def _work(page: WorkspacePage, app: str, filters: dict[str, Any]) -> dict[str, Any]:
    schedules = (await page.run(list_app_schedules, {"app": app})).items if page.may(Permission.APPS_MANAGE) else []
    return {"schedules": schedules, "runs": await page.run(search_app_runs, {"app": app} | filters)}


@router.get("/apps/{app}/runs")
async def history(page: WorkspacePage, app: str) -> Response:
    work = await _work(page, app, page.query("status", "cursor"))
    installed = await find_installed(page.runtime, page.workspace, app)
    name = installed.release.manifest.name if installed else next((run.app_name for run in work["runs"].items), None)
    return page.render("apps/runs.html", app=app, name=name, work=work)


@router.post("/apps/{app}/schedules/{schedule}/run")
async def run_now(page: WorkspacePage, app: str, schedule: str) -> Response:
    return await page.submit(
        run_app_schedule,
        {"app": app, "schedule": schedule},
        then=lambda run: _PATH.format(app=app, app_run_id=run.app_run_id),
        again=lambda: history(page, app),
    )


@router.post("/apps/{app}/schedules/{schedule}/pause")
async def pause(page: WorkspacePage, app: str, schedule: str) -> Response:
    return await page.submit(
        pause_app_schedule,
        {"app": app, "schedule": schedule},
        then=f"/apps/{app}",
        flash=lambda changed: f"“{changed.label}” is {'paused' if changed.paused else 'resumed'}.",
        again=lambda: history(page, app),
    )


@router.get(_PATH)
async def one_run(page: WorkspacePage, app: str, app_run_id: UUID) -> Response:
    return await _show(page, "apps/run.html", app_run_id)


@router.get(_PATH + "/progress")
async def progress(page: WorkspacePage, app: str, app_run_id: UUID) -> Response:
    return await _show(page, "apps/run_progress.html", app_run_id)


@router.post(_PATH + "/cancel")
async def cancel(page: WorkspacePage, app: str, app_run_id: UUID) -> Response:
    return await page.submit(
        cancel_app_run,
        {"app_run_id": app_run_id},
        then=lambda run: _PATH.format(app=run.app, app_run_id=app_run_id),
        flash="The run is cancelled.",
        again=lambda: one_run(page, app, app_run_id),
    )


async def _show(page: WorkspacePage, template: str, run_id: UUID) -> Response:
    run = await page.run(get_app_run, {"app_run_id": run_id})
    state = sha256(run.model_dump_json().encode()).hexdigest()[:16]
    return Response(status_code=204) if page.text("shown") == state else page.render(template, run=run, state=state)
