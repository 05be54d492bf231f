"""Following and cancelling an app's runs."""

from hashlib import sha256
from uuid import UUID

from fastapi import Response

from marketplace.runs.tools import cancel_app_run, get_app_run
from web.pages.kit import WorkspacePage, workspace_router

router = workspace_router()
_PATH = "/apps/{app}/runs/{app_run_id}"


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
