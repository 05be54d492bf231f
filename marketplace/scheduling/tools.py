"""A workspace's say over its apps' schedules."""

from datetime import datetime
from decimal import Decimal
from uuid import UUID

from pydantic import Field
from sqlmodel import col, select

from marketplace.calling.directory import find_installed
from marketplace.catalogue.values import Key, Slug, Version
from marketplace.installing.offers import require_as_shown
from marketplace.runs.lifecycle import database_time
from marketplace.runs.models import AppRun, AppSchedule, Origin, Status
from marketplace.runs.timetable import move_on
from marketplace.runs.views import RunView, StatusName, visible_run
from marketplace.scheduling.queueing import run_now
from marketplace.scheduling.standing import Standing, last_run, standing_of
from services.audit.effects import Effect
from services.base.refusals import NotFound
from services.billing.amounts import to_credits, to_millicredits
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Page, View
from services.tools.tool import Kind, tool


class OfApp(Args):
    app: Slug


class OneSchedule(OfApp):
    schedule: Key = Field(description="Its key, as listAppSchedules gives it.")


class RunAppSchedule(OneSchedule):
    version: Version | None = Field(None, description="Refuse if this version's terms have changed.")


class PauseAppSchedule(OneSchedule):
    paused: bool = True


class LastRun(View):
    app_run_id: UUID
    status: StatusName
    created_at: datetime


class AppScheduleView(View):
    app: str
    version: str
    schedule: str
    label: str
    when: str = Field(description="In the workspace's time zone.")
    credits: Decimal = Field(description="The price of one successful run.")
    paused: bool
    obstacle: str | None = Field(description="Why it does not run, apart from being paused.")
    next_at: datetime | None
    last_run: LastRun | None


async def _view(ctx: Context, standing: Standing) -> AppScheduleView:
    schedule = standing.schedule
    installed = await find_installed(ctx.runtime, ctx.workspace, schedule.app)
    run = await last_run(ctx.db, standing, col(AppRun.status) != Status.SKIPPED)
    return AppScheduleView(
        app=schedule.app,
        version=standing.release.version,
        schedule=schedule.key,
        label=standing.declared.label,
        when=standing.declared.describe(),
        credits=to_credits(0 if installed and installed.costs_nothing else to_millicredits(standing.terms.credits)),
        paused=schedule.paused,
        obstacle=standing.obstacle,
        next_at=None if schedule.paused or standing.obstacle else schedule.next_at,
        last_run=LastRun(app_run_id=run.id, **run.model_dump()) if run else None,
    )


async def _locked(ctx: Context, args: OneSchedule) -> Standing:
    schedule = await ctx.db.first(select(AppSchedule).filter_by(app=args.app, key=args.schedule).with_for_update())
    if schedule is None:
        raise NotFound("No installed app has that schedule.", next_step="See listAppSchedules.")
    return await standing_of(ctx.db, ctx.runtime.settings, schedule)


@tool(Permission.APPS_MANAGE, Kind.READ, synonyms="nightly cron integration next run sync")
async def list_app_schedules(ctx: Context, args: OfApp) -> Page[AppScheduleView]:
    """List an installed app's schedules, with when each runs next or why it does not.

    Example: listAppSchedules({"app": "timesheets"})
    """
    schedules = await ctx.db.all(select(AppSchedule).filter_by(app=args.app).order_by(col(AppSchedule.id)))
    settings = ctx.runtime.settings
    return Page[AppScheduleView](
        items=[await _view(ctx, await standing_of(ctx.db, settings, each)) for each in schedules]
    )


@tool(Permission.APPS_MANAGE, Kind.CREATE, people_only=True, page="/apps", synonyms="now start trigger sync nightly")
async def run_app_schedule(ctx: Context, args: RunAppSchedule) -> RunView:
    """Run an app's schedule now, as the app itself. If its tool is running already, this gives that run.

    Example: runAppSchedule({"app": "timesheets", "schedule": "nightly"})
    """
    standing = await _locked(ctx, args)
    await require_as_shown(ctx.db, standing.release, args.version)
    run = await run_now(ctx.db, standing, Origin.MEMBER, ctx.caller.person_id)
    _record(ctx, standing, "app.run_requested", "asked for a run of")
    return await visible_run(ctx, run.id)


@tool(Permission.APPS_MANAGE, Kind.UPDATE, people_only=True, page="/apps", synonyms="resume stop disable sync nightly")
async def pause_app_schedule(ctx: Context, args: PauseAppSchedule) -> AppScheduleView:
    """Pause an app's schedule, or resume it. A run that has begun goes on, and missed times are not made up.

    Example: pauseAppSchedule({"app": "timesheets", "schedule": "nightly"})
    """
    standing = await _locked(ctx, args)
    if standing.schedule.paused and not args.paused:
        move_on(standing.schedule, standing.declared, ctx.workspace.timezone, await database_time(ctx.db))
    standing.schedule.paused = args.paused
    _record(ctx, standing, "app.configured", "paused" if args.paused else "resumed")
    return await _view(ctx, standing)


def _record(ctx: Context, standing: Standing, event: str, verb: str) -> None:
    summary = f"{verb} “{standing.declared.label}” of the app {standing.release.manifest.name}"
    ctx.record(Effect(event, standing.schedule.installation_id, summary))
