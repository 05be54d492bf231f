"""Requests that are made again and again, as the person who scheduled them."""

from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

import structlog
from pydantic import Field
from sqlmodel import col, select

from services.agent.models import AgentRun, AgentSchedule, Status
from services.agent.notices import mail_about_schedule
from services.agent.runs import require_running, rest
from services.audit.effects import Effect
from services.base import clock
from services.base.refusals import Conflict, NotFound, RateLimited, Refusal, Unavailable
from services.base.timetable import next_time
from services.calls.pipeline import run_tool
from services.db.transaction import Transaction
from services.identity.authenticate import caller_for_person, tenant_of
from services.identity.caller import Channel
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.fields import Args, NoArgs, Page, Text, View
from services.tools.runtime import Runtime
from services.tools.spelling import RenamedValues, renamed
from services.tools.tool import Kind, tool
from workspaces.assistant.tools.conversations import ask_agent

log = structlog.get_logger()
MAX_SCHEDULES = 20
Repeat = Literal[
    "day", "weekday", "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "month"
]


class ScheduleTask(Args):
    request: Text = Field(min_length=1)
    repeat: Annotated[
        Repeat, RenamedValues({"day": "daily", "month": "monthly"}), renamed("repeat", to="frequency")
    ] = Field(description="Each day, each weekday, one day of the week, or the first of each month.")
    hour: int = Field(8, ge=0, le=23, description="In the workspace's time zone.")


class ScheduleId(Args):
    schedule_id: UUID


class ScheduleView(View):
    schedule_id: UUID
    request: str
    repeat: str
    hour: int
    next_at: datetime
    last_run_id: UUID | None
    problem: str | None


def _view(schedule: AgentSchedule) -> ScheduleView:
    return ScheduleView(schedule_id=schedule.id, **schedule.model_dump())


@tool(
    Permission.WORKSPACE_READ,
    Kind.CREATE,
    people_only=True,
    page="/ask/schedules",
    varies_by_role=True,
    synonyms="automate assistant daily weekly recurring job cron",
)
async def schedule_task(ctx: Context, args: ScheduleTask) -> ScheduleView:
    """Have the workspace's agent do something regularly, with your rights and from your budget.

    Example: scheduleTask({"request": "Chase overdue invoices.", "frequency": "monday", "hour": 9})
    """
    require_running(ctx.workspace)
    person_id = ctx.caller.person_id
    await ctx.db.lock(f"schedules of {person_id}")
    if await ctx.db.fetchval("SELECT count(*) FROM agent_schedules WHERE person_id = $1", person_id) >= MAX_SCHEDULES:
        raise Conflict(f"You may have {MAX_SCHEDULES} scheduled tasks. Remove one first.")
    first = next_time(args.repeat, args.hour, ctx.workspace.timezone, clock.now())
    schedule = AgentSchedule(workspace_id=ctx.workspace.id, person_id=person_id, next_at=first, **args.model_dump())
    await ctx.db.add(schedule)
    ctx.record(Effect("schedule.created", schedule.id, "scheduled a task for the agent"))
    return _view(schedule)


@tool(
    Permission.WORKSPACE_READ,
    Kind.READ,
    people_only=True,
    page="/ask/schedules",
    varies_by_role=True,
    synonyms="assistant automations recurring jobs",
)
async def list_scheduled_tasks(ctx: Context, args: NoArgs) -> Page[ScheduleView]:
    """List the tasks that you have scheduled, the next one first.

    Example: listScheduledTasks({})
    """
    mine = select(AgentSchedule).where(AgentSchedule.person_id == ctx.caller.person_id)
    return Page[ScheduleView](items=list(map(_view, await ctx.db.all(mine.order_by(col(AgentSchedule.next_at))))))


@tool(
    Permission.WORKSPACE_READ,
    Kind.DESTROY,
    people_only=True,
    page="/ask/schedules",
    varies_by_role=True,
    synonyms="cancel assistant automation recurring job",
)
async def remove_scheduled_task(ctx: Context, args: ScheduleId) -> ScheduleView:
    """Stop a scheduled task of yours for good. A run that has begun goes on.

    Example: removeScheduledTask({"schedule_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    schedule = await ctx.db.get(AgentSchedule, args.schedule_id, lock=True)
    if schedule is None or schedule.person_id != ctx.caller.person_id:
        raise not_found("scheduled task", args.schedule_id)
    await ctx.db.session.delete(schedule)
    ctx.record(Effect("schedule.deleted", schedule.id, "removed a scheduled task"))
    return _view(schedule)


async def start_due_tasks(runtime: Runtime) -> None:
    for due in await runtime.database.fetch("SELECT * FROM due_agent_schedules($1)", clock.now()):
        try:
            await _start(runtime, *due)
        except Exception:
            log.exception("A scheduled task could not be started", schedule_id=str(due["id"]))


async def _start(runtime: Runtime, workspace_id: UUID, schedule_id: UUID) -> None:
    async with runtime.database.transaction(workspace_id) as db:
        due, workspace = await db.get(AgentSchedule, schedule_id), await tenant_of(db, runtime.settings)
    if due is None or due.next_at > clock.now():
        return
    run_id, problem, departed = due.last_run_id, None, False
    try:
        where = (runtime.database, runtime.settings, workspace.slug)
        caller = await caller_for_person(*where, due.person_id, Channel.SCHEDULE)
        # The key makes one run of each due time, however many workers get here.
        key = f"schedule/{due.id}/{due.next_at.isoformat()}"
        asked = {"request": due.request, "wait_seconds": 0, "idempotency_key": key}
        run_id = (await run_tool(runtime, caller, ask_agent, asked)).run_id
    except (RateLimited, Unavailable):
        return
    except NotFound:
        departed = True
    except Refusal as refusal:
        problem = refusal.sentence
    async with runtime.database.transaction(workspace_id) as db:
        schedule = await db.get(AgentSchedule, schedule_id, lock=True)
        if schedule is None or schedule.next_at != due.next_at:
            return
        if departed:
            await db.session.delete(schedule)
            return
        if problem and not schedule.problem:
            await mail_about_schedule(db, workspace, schedule.person_id, "could not start", "/ask/schedules")
        if schedule.last_run_id and schedule.last_run_id != run_id:
            await _give_way(db, schedule.last_run_id)
        schedule.last_run_id, schedule.problem = run_id, problem
        # From now, so that times missed while the service was down are not made up one by one.
        schedule.next_at = next_time(schedule.repeat, schedule.hour, workspace.timezone, clock.now())


async def _give_way(db: Transaction, run_id: UUID) -> None:
    """Or each day would add another request to approve the same work, and each approval would do it."""
    if (run := await db.get(AgentRun, run_id, lock=True)) and run.status.startswith("needs_"):
        await rest(db, run, Status.CANCELLED, "The task's next run took its place.", Status.CANCELLED)
