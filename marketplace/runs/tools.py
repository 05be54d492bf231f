"""What an app says of its job, and how a workspace follows and cancels one."""

from datetime import datetime, timedelta
from typing import Annotated, Literal, Self
from uuid import UUID

from pydantic import Field, model_validator

from marketplace.catalogue.values import Slug
from marketplace.runs.lifecycle import database_time, end_run, run_of_call
from marketplace.runs.models import AppRun, Cause, Origin, Status
from marketplace.runs.views import RunView, StatusName, visible_run, visible_runs
from services.audit.effects import Effect
from services.base.refusals import Conflict
from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Page, Paging, View
from services.tools.tool import Kind, NoUndo, tool

_Count = Annotated[float, Field(ge=0, le=1e15)]
_Words = Annotated[str, Field(max_length=1000, description="Plain text for the people of the workspace.")]


class ReportProgress(Args):
    done: _Count | None = None
    total: _Count | None = None
    message: _Words | None = None
    heartbeat_seconds: int | None = Field(
        None, ge=30, le=3600, description="Promise to give this again within so many seconds, or else the job ends."
    )

    @model_validator(mode="after")
    def _within_total(self) -> Self:
        if self.done is not None and self.total is not None and self.done > self.total:
            raise ValueError("More is done than the total. Raise the total, or leave it out.")
        return self


class FinishJob(Args):
    status: Literal["succeeded", "needs_attention", "failed"] = Field(
        description="needs_attention if someone in the workspace must act, such as by mending a setting."
    )
    message: _Words = ""


class JobView(View):
    app_run_id: UUID
    status: StatusName
    deadline: datetime


class RunId(Args):
    app_run_id: UUID


class SearchAppRuns(Paging):
    app: Slug | None = None
    status: StatusName | None = None


async def _own_job(ctx: Context) -> AppRun:
    call_id = ctx.caller.parent_call_id
    if (run := await run_of_call(ctx.db, call_id) if call_id else None) is None:
        raise Conflict(
            "This token does not belong to a job that is running.",
            next_step="Use the callback token of a call to a tool that has job_minutes in the manifest.",
        )
    return run


@tool(
    Permission.WORKSPACE_READ,
    Kind.UPDATE,
    undo=NoUndo("The next report takes its place."),
    apps_only=True,
    while_read_only=True,
)
async def report_progress(ctx: Context, args: ReportProgress) -> JobView:
    """Say how far the job of this callback token has come. What is left out stays as it is.

    Example: reportProgress({"done": 40, "total": 120, "message": "Reading orders"})
    """
    run = await _own_job(ctx)
    progress = args.given()
    if seconds := progress.pop("heartbeat_seconds", None):
        run.heartbeat_due_at = await database_time(ctx.db) + timedelta(seconds=seconds)
    run.sqlmodel_update(progress)
    return JobView(app_run_id=run.id, **run.model_dump())


@tool(
    Permission.WORKSPACE_READ,
    Kind.UPDATE,
    undo=NoUndo("A job that has ended cannot go on."),
    apps_only=True,
    while_read_only=True,
)
async def finish_job(ctx: Context, args: FinishJob) -> JobView:
    """End the job of this callback token. The token is refused from then on.

    Example: finishJob({"status": "succeeded", "message": "120 orders are up to date."})
    """
    run, status = await _own_job(ctx), Status(args.status)
    run.message = args.message
    await end_run(ctx.db, run, status, Cause.APP if status is Status.FAILED else None)
    return JobView(app_run_id=run.id, **run.model_dump())


@tool(Permission.WORKSPACE_READ, Kind.READ, varies_by_role=True, synonyms="job progress status sync finished follow")
async def get_app_run(ctx: Context, args: RunId) -> RunView:
    """See how far an app's job or scheduled run has come, or how it ended. It is under way until it has ended_at.

    Example: getAppRun({"app_run_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await visible_run(ctx, args.app_run_id)


@tool(Permission.WORKSPACE_READ, Kind.READ, varies_by_role=True, synonyms="jobs history integration nightly sync")
async def search_app_runs(ctx: Context, args: SearchAppRuns) -> Page[RunView]:
    """Find apps' jobs and scheduled runs of the last 90 days, newest first. Those who manage apps see all of them,
    and others the jobs that they started.

    Example: searchAppRuns({"app": "timesheets", "status": "failed"})
    """
    where = Conditions(args.limit + 1)
    where.add("r.app = {}", args.app)
    where.add("r.status = {}", args.status)
    where.add("r.id < {}", read_cursor(args.cursor, UUID))
    runs, cursor = cut_page(await visible_runs(ctx, where), args.limit, lambda run: run.app_run_id)
    return Page[RunView](items=list(runs), next_cursor=cursor)


@tool(
    Permission.WORKSPACE_READ,
    Kind.UPDATE,
    undo=NoUndo("A run that has ended cannot go on. Start another."),
    varies_by_role=True,
    while_suspended=True,
    synonyms="stop abort job sync",
)
async def cancel_app_run(ctx: Context, args: RunId) -> RunView:
    """Stop an app's job or scheduled run. The app loses that run's access at once. What it has done stays done.

    Example: cancelAppRun({"app_run_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    seen = await visible_run(ctx, args.app_run_id)
    run = await ctx.load(AppRun, args.app_run_id, "run of an app", lock=True)
    if run.ended_at is None:
        run.cancelled_by = ctx.caller.person_id
        await end_run(ctx.db, run, Status.CANCELLED, Cause.WORKSPACE)
        # With an effect, a limited agent would need approval to stop a job of its own.
        if run.origin != Origin.CALL or run.person_id != ctx.caller.person_id:
            ctx.record(Effect("app.run_cancelled", run.installation_id, f"cancelled a run of the app {seen.app_name}"))
    elif run.status != Status.CANCELLED:
        raise Conflict("This run has ended already, so there is nothing to cancel.")
    return await visible_run(ctx, run.id)
