"""Opening, moving and changing deals."""

import datetime as dt
from decimal import Decimal
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from services.base.dates import show_day
from services.base.money import exact_money, show_money
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Amount, Args, Currency, Day, Line, Name
from services.tools.spelling import RenamedValues, renamed
from services.tools.tool import Kind, NoUndo, tool
from workspaces.contacts.queries import choose_contact, require_active
from workspaces.sales.models import Deal, DealStatus, DealStep
from workspaces.sales.reading import DealView, read_deal
from workspaces.sales.team import OWNER_HELP, member_id
from workspaces.sales.tools.restoring import RESTORE, Outcome, described, keep_for_undo, note_effect, remove
from workspaces.sales.tools.stages import StageView, load_stages, stage_named

Clearable = Literal["contact_id", "expected_close"]
_TRACKED = {"stage_id", "status", "since", "value", "currency", "loss_reason"}


class DealId(Args):
    deal_id: UUID


class DealDetails(Args):
    contact_id: UUID | None = None
    contact_name: Line | None = Field(None, description="Finds the contact by name when you have no contact_id.")
    value: Annotated[Amount, Field(ge=0)] | None = Field(None, description="What it is worth, before tax.")
    currency: Currency | None = Field(None, description="At first the contact's, else the workspace's.")
    expected_close: Annotated[Day | None, renamed("expected_close", to="expected_date")] = None
    owner: Line | None = Field(None, description=OWNER_HELP)


class CreateDeal(DealDetails):
    title: Name
    stage: Line | None = Field(None, description="A stage's name. By default the first.")
    date: Day | None = Field(None, description="When it was opened, if before today.")


class UpdateDeal(DealDetails, DealId):
    title: Name | None = None
    clear: list[Annotated[Clearable, RenamedValues({"expected_close": "expected_date"})]] = Field(
        default_factory=list, description="Fields to empty."
    )


class MoveDeal(UpdateDeal):
    stage: Line | None = Field(None, description='A stage\'s name, "won" or "lost".')
    loss_reason: Annotated[Line | None, renamed("loss_reason", to="reason")] = Field(
        None, description="Required for lost. A few words, such as Price or Timing."
    )
    date: Day | None = Field(None, description="When it moved, if before today.")


@tool(Permission.SALES_WRITE, Kind.CREATE, undo=RESTORE, everyday=160, synonyms="new opportunity lead prospect CRM")
async def create_deal(ctx: Context, args: CreateDeal) -> DealView:
    """Add a new deal (a lead or opportunity): a sale that you hope to make. title MUST be set. It starts in the first
    stage and is yours, unless you say otherwise. Look with searchDeals first, so as not to open one twice.

    Example: createDeal({"title": "Office coffee for 2027", "contact_name": "Acme", "value": 4800})
    """
    stages = await load_stages(ctx.db, hold=True)
    if args.stage and args.stage.casefold() in (DealStatus.WON, DealStatus.LOST):
        raise InvalidInput.at(
            "stage", "A deal starts open. Mark it as won or lost afterwards.", next_step="Close it with moveDeal."
        )
    stage = stage_named(stages, args.stage) if args.stage else stages[0]
    contact = await choose_contact(ctx, args.contact_id, args.contact_name)
    currency = args.currency or (contact and contact.currency) or ctx.workspace.currency
    deal = Deal(
        workspace_id=ctx.workspace.id,
        title=args.title,
        contact_id=require_active(contact).contact_id if contact else None,
        owner_id=await member_id(ctx, args.owner) or ctx.caller.person_id,
        stage_id=stage.stage_id,
        since=_day(ctx, args.date),
        value=exact_money(args.value or Decimal(0), currency, "value"),
        currency=currency,
        expected_close=args.expected_close,
    )
    await ctx.db.add(deal)
    await _add_step(ctx, deal, deal.since)
    keep_for_undo(ctx, deal, is_new=True)
    await note_effect(ctx, deal, "created", f"opened {described(deal)}, {show_money(deal.value, currency)}")
    return await read_deal(ctx, deal.id)


@tool(
    Permission.SALES_WRITE,
    Kind.UPDATE,
    undo=RESTORE,
    everyday=170,
    synonyms="opportunity lead mark won lost advance pipeline stage",
)
async def move_deal(ctx: Context, args: MoveDeal) -> DealView:
    """Move a deal to another stage, or close it with the stage "won" or "lost". For lost, reason MUST be set.
    A stage's name reopens a closed deal. The same call changes its value, owner, date or title, with or without a
    stage; what is left out stays. searchDeals gives the stages' names.

    Example: moveDeal({"deal_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "stage": "lost", "reason": "Price"})
    """
    if not args.given("deal_id"):
        raise InvalidInput.at("stage", "Say which stage to move it to, or what else to change.")
    stages = await load_stages(ctx.db, hold=True)
    deal = await ctx.load(Deal, args.deal_id, "deal", lock=True)
    wanted = await _details(ctx, deal, args) | _place(deal, stages, args)
    changes = {name: new for name, new in wanted.items() if getattr(deal, name) != new}
    if not changes:
        return await read_deal(ctx, deal.id)
    day = _day(ctx, args.date)
    last = await ctx.db.fetchval("SELECT max(date) FROM deal_steps WHERE deal_id = $1", deal.id)
    if args.date and day < last:
        raise InvalidInput.at("date", f"The deal last changed on {show_day(last)}. Give that day or a later one.")
    keep_for_undo(ctx, deal)
    moved = bool(changes.keys() & {"stage_id", "status"})
    deal.sqlmodel_update(changes | ({"since": day} if moved else {}))
    if changes.keys() & _TRACKED:
        await _add_step(ctx, deal, day)
    view = await read_deal(ctx, deal.id)
    if edited := sorted(changes.keys() - ({"stage_id", "status", "loss_reason"} if moved else set())):
        fields = ", ".join(name.removesuffix("_id").replace("_", " ") for name in edited)
        await note_effect(ctx, deal, "updated", f"changed the {fields} of {described(deal)}")
    if moved and deal.status == DealStatus.OPEN:
        await note_effect(ctx, deal, "moved", f"moved {described(deal)} to {view.stage}")
    elif moved:
        worth = show_money(deal.value, deal.currency)
        await note_effect(ctx, deal, deal.status, f"{deal.status} {described(deal)}, {worth}")
    return view


@tool(Permission.SALES_WRITE, Kind.UPDATE, undo=RESTORE, synonyms="edit opportunity lead value owner close date")
async def update_deal(ctx: Context, args: UpdateDeal) -> DealView:
    """Change a deal's details, and leave it in its stage.

    Example: updateDeal({"deal_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "value": 5200})
    """
    return await move_deal.run(ctx, MoveDeal(**args.given()))


@tool(
    Permission.SALES_WRITE,
    Kind.DESTROY,
    undo=NoUndo("Its history and notes go with it."),
    synonyms="remove opportunity lead",
)
async def delete_deal(ctx: Context, args: DealId) -> Outcome:
    """Delete a deal that was opened by mistake, with its notes and follow-ups. Its quotes stay.

    Example: deleteDeal({"deal_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    deal = await ctx.load(Deal, args.deal_id, "deal", lock=True)
    # Its files would go for good, and only a person may remove an attachment.
    if ctx.caller.is_agent and await ctx.db.fetchval("SELECT true FROM attachments WHERE record_id = $1", deal.id):
        raise Conflict("This deal has attached files, so only a person can delete it.")
    return await remove(ctx, deal)


async def _details(ctx: Context, deal: Deal, args: UpdateDeal) -> dict[str, Any]:
    details: dict[str, Any] = dict.fromkeys(args.clear)
    details |= args.model_dump(include={"title", "expected_close", "currency"}, exclude_unset=True)
    contact = await choose_contact(ctx, args.contact_id, args.contact_name)
    if contact and contact.contact_id != deal.contact_id:
        details["contact_id"] = require_active(contact).contact_id
    # Someone who has left may keep a deal, but cannot be given one.
    if await member_id(ctx, args.owner, even_former=True) not in (None, deal.owner_id):
        details["owner_id"] = await member_id(ctx, args.owner)
    currency = args.currency or deal.currency
    if currency != deal.currency and args.value is None and deal.value:
        raise InvalidInput.at("value", f"Say what it is worth in {currency}.")
    return details | {"value": exact_money(deal.value if args.value is None else args.value, currency, "value")}


def _place(deal: Deal, stages: list[StageView], args: MoveDeal) -> dict[str, Any]:
    target = args.stage.casefold() if args.stage else deal.status
    if target == DealStatus.LOST:
        if not (reason := args.loss_reason or deal.loss_reason):
            raise InvalidInput.at("loss_reason", "Say why the deal was lost.")
        return {"status": DealStatus.LOST, "loss_reason": reason}
    if args.loss_reason:
        raise InvalidInput.at("loss_reason", 'This goes only with the stage "lost".')
    if not args.stage:
        return {}
    if target == DealStatus.WON:
        return {"status": DealStatus.WON, "loss_reason": None}
    return {"status": DealStatus.OPEN, "stage_id": stage_named(stages, args.stage).stage_id, "loss_reason": None}


def _day(ctx: Context, given: dt.date | None) -> dt.date:
    today = ctx.workspace.today()
    if given and given > today:
        raise InvalidInput.at(
            "date",
            "That is in the future. For when the deal should close, set its expected close date.",
            next_step="Use expected_date.",
        )
    return given or today


async def _add_step(ctx: Context, deal: Deal, day: dt.date) -> None:
    deal.last_step += 1
    key = {"workspace_id": deal.workspace_id, "deal_id": deal.id, "step": deal.last_step, "date": day}
    await ctx.db.insert(DealStep, [key | {name: getattr(deal, name) for name in sorted(_TRACKED)}])
