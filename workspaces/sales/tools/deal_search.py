"""Finding deals, and reading one in full."""

import datetime as dt
from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.db.conditions import Conditions
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Day, Line, View
from services.tools.spelling import Unlisted
from services.tools.tool import Kind, tool
from workspaces.audit.history import HistoryItem, history_of
from workspaces.contacts.queries import contacts_named, surviving_id
from workspaces.notes.schemas import NoteView
from workspaces.records.lists.queries import select_records
from workspaces.records.lists.schemas import ListArgs, ListPage
from workspaces.sales.models import DealStatus
from workspaces.sales.reading import (
    DealView,
    FollowUpView,
    QuoteSummary,
    list_follow_ups,
    list_notes,
    list_quotes,
    only,
    read_deal,
)
from workspaces.sales.records import DEAL
from workspaces.sales.team import OWNER_HELP, member_id
from workspaces.sales.tools.deals import DealId
from workspaces.sales.tools.stages import load_stages, stage_named

_FEW_MATCHES = 1000
_SHOWN = 50


class DealFilter(Args):
    query: Line | None = Field(None, description="Part of its title, or of its contact's name.")
    owner: Line | None = Field(None, description=OWNER_HELP)
    contact_id: UUID | None = None


class SearchDeals(DealFilter, ListArgs):
    deal_id: UUID | None = Field(None, description="Gives that one deal, with its story.")
    status: DealStatus | None = None
    stage: Line | None = Field(None, description='A stage\'s name for the open deals in it, "won" or "lost".')
    currency: Line | None = None
    closed_from: Day | None = None
    closed_to: Day | None = None
    expected_before: Unlisted[Day | None] = Field(None, description="Those that were to close before this day.")


class StepView(View):
    date: dt.date
    stage: str
    status: DealStatus
    value: Decimal
    currency: str
    loss_reason: str | None


class DealStory(View):
    steps: list[StepView] = Field(description="Each change of stage or value. The latest 50, as in the other lists.")
    follow_ups: list[FollowUpView]
    notes: list[NoteView]
    quotes: list[QuoteSummary]


class DealPage(ListPage[DealView]):
    stages: list[str] = Field(description="The pipeline's stages, in order.")
    story: DealStory | None


class ExaminedDeal(DealView, DealStory):
    history: list[HistoryItem]


async def deals_matching(ctx: Context, args: DealFilter) -> Conditions:
    where = Conditions()
    where.add("owner_id = {}", await member_id(ctx, args.owner, even_former=True))
    where.add("contact_id = {}", await surviving_id(ctx.db, args.contact_id))
    if args.query:
        named = await contacts_named(ctx.db, args.query)
        titled = await ctx.db.fetchval("SELECT ARRAY(SELECT match_deals($1, $2))", args.query, _FEW_MATCHES)
        if len(titled) < _FEW_MATCHES:
            where.add("id = ANY ({}) OR contact_id = ANY ({})", titled, named)
        else:
            # So common that reading from the newest soon fills a page, and no match is cut off.
            theirs = "contact_id IN (SELECT unnest({}::uuid[]))"  # Hashed, where = ANY would go through the list.
            where.add("strpos(search_text, (SELECT fold({}))) > 0 OR " + theirs, args.query, named)
    return where


@tool(Permission.SALES_READ, Kind.READ, everyday=150, synonyms="opportunities leads prospects pipeline CRM")
async def search_deals(ctx: Context, args: SearchDeals) -> DealPage:
    """Find deals (leads and opportunities), newest first, with the names of the pipeline's stages. Give a deal_id for
    everything about one deal: its history, follow-ups, notes and quotes. For trends use getPipelineReport.

    Example: searchDeals({"status": "open", "owner": "me"})
    """
    stages = await load_stages(ctx.db)
    selection = await select_records(
        ctx,
        DEAL,
        args,
        ("deal_id", "eq", args.deal_id),
        ("status", "eq", args.status),
        ("status", "in", [DealStatus.WON, DealStatus.LOST] if args.closed_from or args.closed_to else None),
        ("since", "gte", args.closed_from),
        ("since", "lte", args.closed_to),
        ("expected_close", "lt", args.expected_before),
        where=await deals_matching(ctx, args),
    )
    selection.where.add("currency = upper({})", args.currency or None)
    if args.stage and args.stage.casefold() in set(DealStatus):
        await selection.narrow(("status", "eq", args.stage))
    elif args.stage:
        selection.where.add("status = 'open' AND stage_id = {}", stage_named(stages, args.stage).stage_id)
    page = (await selection.find(DealView)).page(DealView)
    story = await _story(ctx, args.deal_id) if args.deal_id and page.items else None
    return DealPage(**dict(page), stages=[stage.name for stage in stages], story=story)


@tool(Permission.SALES_READ, Kind.READ, synonyms="opportunity lead show view")
async def get_deal(ctx: Context, args: DealId) -> DealView:
    """Read one deal. For its notes, follow-ups, quotes and history, use examineDeal.

    Example: getDeal({"deal_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await read_deal(ctx, args.deal_id)


@tool(Permission.SALES_READ, Kind.READ, varies_by_role=True, synonyms="opportunity lead details history")
async def examine_deal(ctx: Context, args: DealId) -> ExaminedDeal:
    """Read a deal with its story, and who did what.

    Example: examineDeal({"deal_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    deal, story = await read_deal(ctx, args.deal_id), await _story(ctx, args.deal_id)
    return ExaminedDeal(**dict(deal), **dict(story), history=await history_of(ctx, args.deal_id))


async def _story(ctx: Context, deal_id: UUID) -> DealStory:
    steps = await ctx.db.fetch(
        """SELECT m.*, s.name AS stage FROM deal_steps m JOIN deal_stages s ON s.id = m.stage_id
           WHERE m.deal_id = $1 ORDER BY m.step DESC LIMIT $2""",
        deal_id,
        _SHOWN,
    )
    its = only("deal_id = {}", deal_id)
    return DealStory(
        steps=[StepView(**row) for row in steps],
        follow_ups=await list_follow_ups(ctx, its, _SHOWN),
        notes=await list_notes(ctx, its, _SHOWN),
        quotes=await list_quotes(ctx, its, _SHOWN),
    )
