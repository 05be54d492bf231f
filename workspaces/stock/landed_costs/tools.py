from collections.abc import Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal
from uuid import UUID

from pydantic import Field

from services.base.dates import show_day
from services.base.messages import Message
from services.base.money import exact_money, show_money
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Amount, Args, Line, Positive, View
from services.tools.tool import Kind, tool
from services.tools.warnings import Confirmable, Doubt, ask_about, one_question
from workspaces.audit.history import HistoryItem, history_of
from workspaces.contacts.queries import choose_contact
from workspaces.invoicing.models import Invoice
from workspaces.ledger import journal
from workspaces.stock.landed_costs import bills
from workspaces.stock.landed_costs.goods import add_shares, lock_receipts, shares_of, value_goods
from workspaces.stock.landed_costs.models import LandedCost, ShareBy
from workspaces.stock.landed_costs.views import LandedCostView, described, landed_cost_view, record_effect
from workspaces.stock.models import Movement

MAX_RECEIPTS = 50
_ON_RECEIPTS = "SELECT landed_cost_id FROM landed_cost_shares WHERE movement_id = ANY ($1)"


class LandedCostId(Args):
    landed_cost_id: UUID


class LandedDetails(Confirmable):
    amount: Annotated[Amount, Positive] | None = Field(
        None, description="In the workspace's currency, without tax that is reclaimed."
    )
    invoice_id: UUID | None = Field(None, description="The approved bill whose expense the amount moves out of.")
    account: Line | None = Field(None, description="Which of the bill's expense accounts, if it has several.")
    description: Line | None = None


class AddLandedCost(LandedDetails):
    movement_id: UUID | None = Field(None, description="The receipt, from receiveStock or searchStockMoves.")
    movement_ids: list[UUID] = Field(
        default_factory=list, max_length=MAX_RECEIPTS, description="To share it over several receipts."
    )
    share_by: ShareBy = ShareBy.VALUE
    contact_id: UUID | None = Field(None, description="With no bill yet: the supplier whose bill will clear it.")


class UpdateLandedCost(LandedDetails, LandedCostId):
    clear: list[Literal["invoice_id"]] = Field(default_factory=list, description="Takes it off its bill.")


class ReverseLandedCost(LandedCostId):
    restore: bool = Field(False, description="True brings back one that was reversed.")


class LandedCostInFull(LandedCostView):
    history: list[HistoryItem]


class LandedCostsOf(Args):
    movement_id: UUID | None = None
    invoice_id: UUID | None = None


class LandedPart(View):
    landed_cost_id: UUID
    description: str
    amount: Decimal


class LandedParts(View):
    items: list[LandedPart]
    expense_left: Decimal | None = Field(description="Of a bill: what could still go into the cost of goods.")


@tool(
    Permission.LEDGER_POST,
    Kind.FINALISE,
    undo="reverseLandedCost",
    synonyms="freight shipping carriage import duty customs put into cost of stock inventory capitalise",
)
async def add_landed_cost(ctx: Context, args: AddLandedCost) -> LandedCostView:
    """Put freight, duty or another landed cost into the cost of stock that was received. The share of goods already
    sold goes to cost of sales. With invoice_id, amount (by default all) moves out of that bill's expense. Without, it
    is accrued until the bill comes: then give the bill to updateLandedCost.

    Example: addLandedCost({"movement_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "amount": 200})
    """
    ctx.require(Permission.STOCK_READ, "add a landed cost")
    if not (ids := [*filter(None, [args.movement_id]), *args.movement_ids]):
        raise InvalidInput.at("movement_ids", "Choose at least one receipt.", next_step="See searchStockMoves.")
    amount, bill = _stated_amount(ctx, args), await _bill(ctx, args.invoice_id, args)
    supplier = await choose_contact(ctx, args.contact_id, None)
    if bill and supplier and supplier.contact_id != bill.contact_id:
        raise InvalidInput.at("contact_id", f"The {bill.label} is from another supplier.")
    chosen = await bills.choose_expenses(ctx, bill, amount, args.account) if bill else {}
    if not (amount := amount or bills.total_of(chosen)):
        raise InvalidInput.at("amount", "Enter an amount, or choose a bill.")
    receipts = await lock_receipts(ctx.db, ids)
    received = min(receipt.date for receipt in receipts)
    cost = LandedCost(
        workspace_id=ctx.workspace.id,
        description=args.description or "Freight and charges",
        date=await journal.first_open_day(ctx.db, received),
        amount=amount,
        credited=amount * 0,
        share_by=args.share_by,
        contact_id=supplier.contact_id if supplier else None,
    )
    with one_question(ctx):
        _ask_if_foreign(ctx, bill, args)
        await _ask_if_added_before(ctx, cost, receipts, bill, confirmed=args.confirm)
    await ctx.db.add(cost)
    await add_shares(ctx.db, cost, receipts)
    await value_goods(ctx, cost)
    if bill:
        await bills.attach(ctx, cost, bill, chosen)
    record_effect(ctx, cost, "added", "added")
    ctx.undo_with("reverseLandedCost", landed_cost_id=cost.id)
    warnings: list[str] = []
    if cost.date > received:
        warnings.append(
            f"The books are locked, so the share of earlier days is posted on {show_day(cost.date)}. Their profit "
            "and loss stays as it was, but the margins of invoices for these goods now include this cost."
        )
    if not bill:
        warnings.append(
            Message(
                "This is accrued until its bill comes. Then choose that bill here, or the amount is booked twice.",
                "Use updateLandedCost with invoice_id.",
            )
        )
    return await landed_cost_view(ctx, cost, warnings)


@tool(
    Permission.LEDGER_POST,
    Kind.UPDATE,
    undo="updateLandedCost",
    synonyms="freight duty bill arrived clear accrual estimate correct",
)
async def update_landed_cost(ctx: Context, args: UpdateLandedCost) -> LandedCostView:
    """Clear an accrued landed cost with the bill that has now come (invoice_id), or correct its amount. If the bill
    differs from the estimate, give amount too, and the goods are valued again.

    Example: updateLandedCost({"landed_cost_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "amount": 215})
    """
    if args.clear and args.invoice_id:
        raise InvalidInput.at("invoice_id", "Choose a bill or take it off, but not both.")
    cost = await _lock(ctx, args.landed_cost_id)
    if cost.reversed:
        raise Conflict("That landed cost has been reversed. Restore it first.", next_step="Use reverseLandedCost.")
    bill = await _bill(ctx, None if args.clear else args.invoice_id or cost.invoice_id, args)
    was_on, was = cost.invoice_id, cost.in_goods
    before: dict[str, Any] = {
        "description": cost.description,
        "invoice_id": was_on,
        "clear": [] if was_on else ["invoice_id"],
    }
    amount, warnings = _stated_amount(ctx, args) or was, []
    if amount != was or args.account or (bill and bill.id) != was_on:
        if not was:
            raise Conflict("The bill of that landed cost has been credited in full. Add a new landed cost instead.")
        before |= {"amount": was, "account": await bills.only_account_of(ctx.db, cost)}
        await bills.detach(ctx.db, cost)
        cost.amount = amount
        if bill:
            _ask_if_foreign(ctx, bill, args)
            account = args.account or (before["account"] if bill.id == was_on else None)
            await bills.attach(ctx, cost, bill, await bills.choose_expenses(ctx, bill, amount, account))
            if rest := bills.total_of(await bills.expenses_left(ctx.db, bill.id)):
                shown = show_money(rest, ctx.workspace.currency)
                warnings.append(f"The other {shown} of the {bill.label} is not in the cost of any goods.")
        await value_goods(ctx, cost)
    cost.description = args.description or cost.description
    if bill and bill.id != was_on:
        record_effect(ctx, cost, "billed", f"set the {bill.label} against")
    else:
        record_effect(ctx, cost, "updated", "changed")
    ctx.undo_with("updateLandedCost", landed_cost_id=cost.id, confirm=True, **before)
    return await landed_cost_view(ctx, cost, warnings)


@tool(Permission.LEDGER_POST, Kind.DESTROY, undo="reverseLandedCost", synonyms="remove cancel freight duty mistake")
async def reverse_landed_cost(ctx: Context, args: ReverseLandedCost) -> LandedCostView:
    """Take a landed cost out of its goods again. Its bill, if it has one, gets its expense back.

    Example: reverseLandedCost({"landed_cost_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    cost = await _lock(ctx, args.landed_cost_id)
    if cost.reversed != args.restore:
        raise Conflict(f"That landed cost is {'not' if args.restore else 'already'} reversed.")
    if args.restore:
        await lock_receipts(ctx.db, [share.movement_id for share in await shares_of(ctx.db, cost)])
        if cost.invoice_id:
            await bills.require_room(ctx, cost, await bills.lock_bill(ctx, cost.invoice_id))
    cost.reversed = not args.restore
    others = await bills.share_bill(ctx.db, cost.invoice_id) if cost.invoice_id else []
    for each in (cost, *others):
        await value_goods(ctx, each)
    event = "restored" if args.restore else "reversed"
    record_effect(ctx, cost, event, event)
    ctx.undo_with("reverseLandedCost", landed_cost_id=cost.id, restore=not args.restore)
    return await landed_cost_view(ctx, cost)


@tool(Permission.LEDGER_READ, Kind.READ, varies_by_role=True, synonyms="freight duty shares")
async def get_landed_cost(ctx: Context, args: LandedCostId) -> LandedCostInFull:
    """Read a landed cost, with each item's share and its history.

    Example: getLandedCost({"landed_cost_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    cost = await ctx.load(LandedCost, args.landed_cost_id, "landed cost")
    return LandedCostInFull(**dict(await landed_cost_view(ctx, cost)), history=await history_of(ctx, cost.id))


@tool(Permission.LEDGER_READ, Kind.READ, pages_only=True)
async def list_landed_costs_of(ctx: Context, args: LandedCostsOf) -> LandedParts:
    """List what one receipt bears in landed costs, or what they take from one bill.

    Example: listLandedCostsOf({"movement_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    if args.movement_id:
        await ctx.load(Movement, args.movement_id, "stock movement")
    bill = await ctx.load(Invoice, args.invoice_id, "bill") if args.invoice_id else None
    rows = await ctx.db.fetch(
        f"""SELECT c.id AS landed_cost_id, c.description, sum(s.amount) AS amount
            FROM landed_costs c JOIN landed_cost_shares s ON s.landed_cost_id = c.id
            WHERE {"c.invoice_id" if bill else "s.movement_id"} = $1 AND NOT c.reversed GROUP BY 1, 2 ORDER BY 1""",
        args.invoice_id or args.movement_id,
    )
    left = bills.total_of(await bills.expenses_left(ctx.db, bill.id)) if bill else None
    return LandedParts(items=[LandedPart(**row) for row in rows], expense_left=left)


async def _lock(ctx: Context, cost_id: UUID) -> LandedCost:
    """Its bill comes first, as it does for a void or a credit."""
    if bill_id := await ctx.db.fetchval("SELECT invoice_id FROM landed_costs WHERE id = $1", cost_id):
        await ctx.load(Invoice, bill_id, "bill", lock=True)
    return await ctx.load(LandedCost, cost_id, "landed cost", lock=True)


def _stated_amount(ctx: Context, args: LandedDetails) -> Decimal | None:
    return exact_money(args.amount, ctx.workspace.currency, "amount") if args.amount else None


async def _bill(ctx: Context, invoice_id: UUID | None, args: LandedDetails) -> Invoice | None:
    if invoice_id is None:
        if args.account:
            raise InvalidInput.at("account", "This is an account of the bill, so choose the bill too.")
        return None
    ctx.require(Permission.INVOICES_READ, "take a landed cost from a bill")
    return await bills.lock_bill(ctx, invoice_id)


def _ask_if_foreign(ctx: Context, bill: Invoice | None, args: LandedDetails) -> None:
    if bill and bill.exchange_rate not in (None, 1) and args.amount and args.amount in (bill.net_total, bill.total):
        theirs, ours = (show_money(args.amount, each) for each in (bill.currency, ctx.workspace.currency))
        doubt = f"The {bill.label} is for {theirs}, but this takes {ours}. To take all of the bill, give no amount."
        ask_about(ctx, [Doubt(doubt)], confirmed=args.confirm, yes=f"Yes, take {ours}")


async def _ask_if_added_before(
    ctx: Context, cost: LandedCost, receipts: Sequence[Movement], bill: Invoice | None, *, confirmed: bool
) -> None:
    doubts = []
    for (cost_id,) in await ctx.db.fetch(
        f"""SELECT id FROM landed_costs WHERE id IN ({_ON_RECEIPTS}) AND NOT reversed AND amount > credited
            AND (amount = $2 OR invoice_id IS NULL AND contact_id = $3) ORDER BY id""",
        [receipt.id for receipt in receipts],
        cost.amount,
        bill and bill.contact_id,
    ):
        earlier = await ctx.load(LandedCost, cost_id, "landed cost")
        text: str = f"These goods already have a {described(ctx, earlier)}."
        if bill and not earlier.invoice_id:
            text = Message(
                f"{text} If this is the bill for it, choose the bill on that landed cost instead.",
                f"Use updateLandedCost on {earlier.id} with invoice_id.",
            )
        doubts.append(Doubt(text, earlier.id))
    ask_about(ctx, doubts, confirmed=confirmed, yes="Yes, add this one too")
