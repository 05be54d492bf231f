"""Things that someone is to do on a day."""

import datetime as dt
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from services.base import clock
from services.base.dates import show_day
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Day, Line, Name, Text
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from workspaces.contacts.queries import choose_contact
from workspaces.notes.schemas import Subject
from workspaces.records.lists.queries import select_records
from workspaces.records.lists.schemas import ListArgs, ListPage
from workspaces.sales.models import Deal, FollowUp
from workspaces.sales.reading import FollowUpView, list_follow_ups, only
from workspaces.sales.records import FOLLOW_UP
from workspaces.sales.team import OWNER_HELP, member_id
from workspaces.sales.tools.restoring import RESTORE, Outcome, described, keep_for_undo, note_effect, remove


class CreateFollowUp(Subject):
    title: Name = Field(description="What is to be done.")
    due_date: Day | None = Field(None, description="By default today.")
    owner: Line | None = Field(None, description=OWNER_HELP)


class FollowUpId(Args):
    follow_up_id: UUID


class SnoozeFollowUp(FollowUpId):
    until: Annotated[Day | None, renamed("until", to="due_date")] = None
    days: int | None = Field(None, ge=1, le=365, description="Instead: from today, or from its due date if later.")


class CompleteFollowUp(FollowUpId):
    outcome: Text | None = Field(None, description="What came of it.")
    reopen: bool = Field(False, description="True marks it as not done after all.")


class SearchFollowUps(ListArgs):
    status: Literal["open", "today", "later", "done"] = Field("open", description="today includes the overdue.")
    owner: Line | None = Field(None, description=OWNER_HELP)
    contact_id: UUID | None = None
    deal_id: UUID | None = None


class FollowUpPage(ListPage[FollowUpView]):
    due_today: int = Field(description="How many match whatever the status, overdue ones included.")
    due_later: int


async def _existing(ctx: Context, _: CreateFollowUp, follow_up_id: UUID) -> FollowUpView:
    return await _view(ctx, await ctx.load(FollowUp, follow_up_id, "follow-up"))


@tool(
    Permission.SALES_WRITE, Kind.CREATE, undo=RESTORE, existing=_existing, synonyms="new task to-do remind me call back"
)
async def create_follow_up(ctx: Context, args: CreateFollowUp) -> FollowUpView:
    """Add a task (a follow-up): a reminder to do something on a day, usually about a contact or a deal. title MUST be
    set. It is yours, unless you name an owner. Nothing is sent: it shows in searchFollowUps and getBriefing.

    Example: createFollowUp({"title": "Ask how the samples were", "contact_name": "Acme", "due_date": "2027-03-08"})
    """
    follow_up = FollowUp(
        workspace_id=ctx.workspace.id,
        title=args.title,
        due_date=args.due_date or ctx.workspace.today(),
        owner_id=await member_id(ctx, args.owner) or ctx.caller.person_id,
        **await subject_of(ctx, args),
    )
    await ctx.db.add(follow_up)
    keep_for_undo(ctx, follow_up, is_new=True)
    await note_effect(ctx, follow_up, "created", f"set {described(follow_up)} for {follow_up.due_date}")
    return await _view(ctx, follow_up)


@tool(Permission.SALES_WRITE, Kind.CREATE, undo=RESTORE, synonyms="postpone reschedule delay task reminder")
async def snooze_follow_up(ctx: Context, args: SnoozeFollowUp) -> FollowUpView:
    """Put a follow-up off until a day after today, or by some days. With neither it is put off by one day.

    Example: snoozeFollowUp({"follow_up_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "days": 7})
    """
    if args.until and args.days:
        raise InvalidInput.at(
            "days", "Give a date or a number of days, but not both.", next_step="Give due_date or days."
        )
    follow_up = await ctx.load(FollowUp, args.follow_up_id, "follow-up", lock=True)
    if follow_up.done_at:
        raise Conflict("That follow-up is done. Reopen it first, or set a new one.")
    today = ctx.workspace.today()
    until = args.until or max(today, follow_up.due_date) + dt.timedelta(days=args.days or 1)
    if until <= today:
        raise InvalidInput.at("until", f"Give a day after today, {show_day(today)}.")
    if until != follow_up.due_date:
        keep_for_undo(ctx, follow_up)
        follow_up.due_date = until
        follow_up.times_snoozed += 1
        await note_effect(ctx, follow_up, "snoozed", f"snoozed {described(follow_up)} until {until}")
    return await _view(ctx, follow_up)


@tool(Permission.SALES_WRITE, Kind.UPDATE, undo=RESTORE, synonyms="finish tick off done task to-do")
async def complete_follow_up(ctx: Context, args: CompleteFollowUp) -> FollowUpView:
    """Mark a task (a follow-up) as done, with what came of it. To put it off instead use snoozeFollowUp.

    Example: completeFollowUp({"follow_up_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "outcome": "Wants a quote."})
    """
    follow_up = await ctx.load(FollowUp, args.follow_up_id, "follow-up", lock=True)
    done_at = None if args.reopen else follow_up.done_at or clock.now()
    outcome = args.outcome or follow_up.outcome
    if (done_at, outcome) != (follow_up.done_at, follow_up.outcome):
        keep_for_undo(ctx, follow_up)
        follow_up.done_at, follow_up.outcome = done_at, outcome
        verb = "reopened" if args.reopen else "completed"
        await note_effect(ctx, follow_up, verb, f"{verb} {described(follow_up)}")
    return await _view(ctx, follow_up)


@tool(Permission.SALES_WRITE, Kind.DESTROY, undo=RESTORE, synonyms="remove cancel task reminder")
async def delete_follow_up(ctx: Context, args: FollowUpId) -> Outcome:
    """Delete a follow-up that is not needed.

    Example: deleteFollowUp({"follow_up_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    follow_up = await ctx.load(FollowUp, args.follow_up_id, "follow-up", lock=True)
    keep_for_undo(ctx, follow_up)
    return await remove(ctx, follow_up)


@tool(Permission.SALES_READ, Kind.READ, synonyms="tasks to-dos reminders due calls")
async def search_follow_ups(ctx: Context, args: SearchFollowUps) -> FollowUpPage:
    """List tasks (follow-ups): open ones by due date, or done ones latest first. It lists everyone's unless you name an
    owner.

    Example: searchFollowUps({"status": "today", "owner": "me"})
    """
    today = ctx.workspace.today()
    selection = await select_records(
        ctx, FOLLOW_UP, args, ("contact_id", "eq", args.contact_id), ("deal_id", "eq", args.deal_id)
    )
    where = selection.where
    where.add("owner_id = {}", await member_id(ctx, args.owner, even_former=True))
    [(due, in_all)] = await ctx.db.fetch(
        f"""SELECT count(*) FILTER (WHERE due_date <= ${len(where.values) + 1}), count(*)
            FROM follow_ups r WHERE done_at IS NULL AND {where}""",
        *where.values,
        today,
    )
    if "status" in args.model_fields_set or not selection.filters_by("done_at"):
        await selection.narrow(
            ("done_at", "not_empty" if args.status == "done" else "empty", True),
            ("due_date", "lte", today if args.status == "today" else None),
            ("due_date", "gt", today if args.status == "later" else None),
        )
    found = await selection.find(FollowUpView, order_by=["-done_at"] if args.status == "done" else ())
    return FollowUpPage(**dict(found.page(FollowUpView)), due_today=due, due_later=in_all - due)


async def _view(ctx: Context, follow_up: FollowUp) -> FollowUpView:
    [view] = await list_follow_ups(ctx, only("id = {}", follow_up.id), 1)
    return view


async def subject_of(ctx: Context, args: Subject) -> dict[str, Any]:
    """The column that ties a follow-up to what it is about, if anything."""
    contact = await choose_contact(ctx, args.contact_id, args.contact_name)
    if args.deal_id is None:
        return {"contact_id": contact.contact_id} if contact else {}
    deal = await ctx.load(Deal, args.deal_id, "deal", lock=True)
    if contact and contact.contact_id != deal.contact_id:
        raise InvalidInput.at("contact_id", f"That deal is not with {contact.name}. Give the deal or the contact.")
    return {"deal_id": deal.id}
