from collections import defaultdict
from collections.abc import Sequence
from datetime import timedelta
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field

from services.base.messages import Message
from services.base.money import ZERO
from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.field_errors import IfEmpty
from services.tools.fields import Args, Line, Notice, View
from services.tools.tool import Kind, tool
from services.tools.warnings import Confirmable, Doubt, ask_about
from workspaces.contacts.queries import choose_contact, require_active, surviving_id
from workspaces.documents.arithmetic import line_net
from workspaces.documents.schemas import LineInput
from workspaces.items.queries import read_items, require_item_ids
from workspaces.items.schemas import Cost, ItemRef, Units
from workspaces.purchasing.orders import OrderView
from workspaces.purchasing.tools.orders import CreatePurchaseOrder, create_purchase_order
from workspaces.stock.reordering.suggestions import Suggestion, suggestions, suggestions_for

MAX_LINES = 500
_SKUS_NAMED = 10
_ORDERED_TODAY = """
    SELECT l.item_id FROM purchase_order_lines l JOIN purchase_orders o ON o.id = l.order_id
    WHERE l.item_id = ANY ($1) AND l.outstanding > 0 AND o.status = 'open' AND o.order_date = $2"""


class SuggestReorder(Args):
    contact_id: UUID | None = Field(None, description="Only the items of this supplier.")


class ReorderLine(ItemRef):
    quantity: Units | None = Field(None, description="By default as suggested.")
    contact_id: UUID | None = Field(None, description="Another supplier than the one suggested.")
    unit_price: Cost | None = Field(None, description="In the supplier's currency, before tax.")


class ReorderStock(Confirmable, SuggestReorder):
    lines: Annotated[list[ReorderLine] | None, IfEmpty("Enter a quantity for at least one item.")] = Field(
        None, min_length=1, max_length=MAX_LINES, description="To order only these, with your changes."
    )
    location: Line | None = Field(None, description="Where to deliver, if not to the default location.")


class SupplierTotal(View):
    contact_id: UUID
    contact_name: str
    currency: str
    net_total: Decimal


class Suggestions(View):
    items: list[Suggestion]
    orders: list[SupplierTotal] = Field(description="The purchase orders that reorderStock would make.")
    warnings: list[Notice]


class Reordered(View):
    orders: list[OrderView] = Field(description="Empty if nothing needed ordering.")
    warnings: list[Notice]


@tool(
    Permission.STOCK_READ,
    Kind.READ,
    synonyms="what should I order buy low stock running out replenish replenishment restock purchase suggestions",
)
async def suggest_reorder(ctx: Context, args: SuggestReorder) -> Suggestions:
    """Suggest what to reorder, from whom and why. It allows for what is available, back-orders, open purchase orders,
    sales during the supplier's lead time, and pack sizes. To make the orders use reorderStock.

    Example: suggestReorder({})
    """
    found, warnings = await _suggested(ctx, args)
    orders = [
        SupplierTotal(
            contact_id=contact_id,
            contact_name=lines[0].contact_name,
            currency=currency,
            net_total=sum(line_net(each.quantity, each.unit_price or ZERO, ZERO, currency) for each in lines),
        )
        for (contact_id, currency), lines in _by_order(found).items()
    ]
    return Suggestions(items=found, orders=orders, warnings=warnings)


@tool(
    Permission.STOCK_MOVE,
    Kind.CREATE,
    undo="updatePurchaseOrder",
    varies_by_role=True,
    synonyms="reorder what is low replenish restock running out raise purchase orders suppliers",
)
async def reorder_stock(ctx: Context, args: ReorderStock) -> Reordered:
    """Reorder what is low: make one purchase order for each supplier, in their currency, from what suggestReorder
    suggests or from your own lines. Asking again orders nothing twice. Nothing is sent until sendPurchaseOrder.

    Example: reorderStock({})
    """
    ctx.require(Permission.STOCK_READ, "reorder stock")
    # Calls take turns, so that the second sees the first one's orders.
    await ctx.db.lock("reordering")
    wanted, warnings = await (_edited(ctx, args, args.lines) if args.lines else _suggested(ctx, args))
    orders = []
    for (contact_id, currency), lines in _by_order(wanted).items():
        lead_days = [each.lead_days for each in lines if each.lead_days is not None]
        order = CreatePurchaseOrder(
            contact_id=contact_id,
            currency=currency,
            location=args.location,
            expected_date=ctx.workspace.today() + timedelta(days=max(lead_days)) if lead_days else None,
            lines=[
                LineInput(item_id=each.item_id, quantity=each.quantity, unit_price=each.unit_price) for each in lines
            ],
        )
        orders.append(await create_purchase_order.run(ctx, order))
    if not wanted:
        warnings.append("Nothing needs ordering, once open purchase orders are counted.")
    return Reordered(orders=orders, warnings=warnings)


async def _suggested(ctx: Context, args: SuggestReorder) -> tuple[list[Suggestion], list[str]]:
    ctx.require(Permission.ITEMS_READ, "see items' suppliers and prices")
    supplier = await choose_contact(ctx, await surviving_id(ctx.db, args.contact_id), None)
    found = [each for each in await suggestions(ctx) if supplier is None or each.contact_id == supplier.contact_id]
    # Those that can be ordered come first, so that the others never crowd them out.
    found.sort(key=lambda each: (not _can_order(each), (each.contact_name or "").casefold()))
    warnings: list[str] = []
    if len(found) > MAX_LINES:
        warnings.append(f"These are the first {MAX_LINES} of {len(found):,} items. Order them to see the next.")
    for lacking, what in (
        ([each.sku for each in found if each.contact_id is None], "No supplier is known for"),
        (
            [each.sku for each in found if each.contact_id and each.unit_price is None],
            "No supplier's price is known for",
        ),
    ):
        if lacking:
            more = f" and {len(lacking) - _SKUS_NAMED:,} more" if len(lacking) > _SKUS_NAMED else ""
            sentence = f"{what} {', '.join(lacking[:_SKUS_NAMED])}{more}. An item is left out until it has one."
            warnings.append(Message(sentence, "Use saveItemSupplier, or give it in the lines of reorderStock."))
    return found[:MAX_LINES], warnings


async def _edited(ctx: Context, args: ReorderStock, lines: Sequence[ReorderLine]) -> tuple[list[Suggestion], list[str]]:
    ctx.require(Permission.ITEMS_READ, "see items' suppliers and prices")
    ids = await require_item_ids(ctx.db, lines)
    items, given = await read_items(ctx.db, ids), [line.contact_id or args.contact_id for line in lines]
    suppliers = {
        contact_id: require_active(found).contact_id
        for contact_id in set(given)
        if (found := await choose_contact(ctx, contact_id, None))
    }
    suggested = await suggestions_for(ctx, ids, [suppliers.get(each) for each in given])
    today = {row[0] for row in await ctx.db.fetch(_ORDERED_TODAY, ids, ctx.workspace.today())}
    wanted, doubts, warnings = [], [], []
    for index, (line, each) in enumerate(zip(lines, suggested, strict=True)):
        field = f"lines[{index}]"
        if not items[each.item_id].stocked or items[each.item_id].archived:
            raise InvalidInput.at(f"{field}.item_id", f"{each.sku} is not kept in stock, so it cannot be reordered.")
        if ids.index(each.item_id) != index:
            raise InvalidInput.at(f"{field}.item_id", f"{each.sku} is given twice.")
        if not (quantity := line.quantity or each.quantity):
            continue
        if each.contact_id is None:
            raise InvalidInput.at(f"{field}.contact_id", f"Choose a supplier for {each.sku}.")
        if (price := each.unit_price if line.unit_price is None else line.unit_price) is None:
            raise InvalidInput.at(f"{field}.unit_price", f"Say what one {each.sku} costs in {each.currency}.")
        if each.item_id in today or (each.on_order and not each.quantity):
            already = f"{each.on_order:f} of {each.sku} are on order already, on {', '.join(each.open_orders)}."
            doubts.append(Doubt(already))
        if each.pack_size and quantity % each.pack_size:
            warnings.append(f"{each.sku} comes in packs of {each.pack_size:f}, and you ordered {quantity:f}.")
        wanted.append(each.model_copy(update={"quantity": quantity, "unit_price": price}))
    ask_about(ctx, doubts, confirmed=args.confirm, yes="Yes, order more")
    return wanted, warnings


def _can_order(suggestion: Suggestion) -> bool:
    return suggestion.contact_id is not None and suggestion.unit_price is not None


def _by_order(wanted: Sequence[Suggestion]) -> dict[tuple[UUID, str], list[Suggestion]]:
    """An order has one currency, so a supplier who prices items in two gets two."""
    orders = defaultdict(list)
    for each in filter(_can_order, wanted):
        assert each.contact_id is not None
        orders[each.contact_id, each.currency].append(each)
    return orders
