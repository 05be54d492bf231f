"""Saving an order's lines, and keeping its stock and its status in step with them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from uuid import UUID

from services.audit.effects import Effect, Foreign, Measure
from services.base.money import ZERO, plain, round_money, show_money
from services.base.refusals import Conflict, InvalidInput
from services.tools.context import Context
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.document import Document, line_rows
from workspaces.items.models import Item
from workspaces.orders.holding import LockedOrder, offer, reserve_outstanding
from workspaces.orders.invoice_source import follow_lines
from workspaces.orders.lines import counted, save_states
from workspaces.orders.models import SALES_ORDER_KIND, SalesOrder, SalesOrderLine
from workspaces.orders.quantities import LineState, Units, held_by
from workspaces.stock.terms import MAX_LINES


def states_for(
    lines: Sequence[PricedLine],
    items: Mapping[UUID, Item],
    before: Sequence[LineState] = (),
    invoiced: Mapping[int, Decimal] | None = None,
) -> list[LineState]:
    """The quantities of new or edited lines. Deliveries and invoices know a line by its number, so those stay put."""
    if not lines:
        raise InvalidInput.at("lines", "Keep at least one line, or cancel the order.")
    had = {line.item_id for line in before}
    states = [_new_state(line, items[line.item_id] if line.item_id else None, had) for line in lines]
    if sum(line.stocked for line in states) > MAX_LINES:
        raise InvalidInput.at("lines", f"An order has at most {MAX_LINES} lines of stocked items. Split it in two.")
    for old in before:
        billed = (invoiced or {}).get(old.line, ZERO)
        if not (old.delivered or billed):
            continue
        new = states[old.line - 1] if old.line <= len(states) else None
        if new is None or new.item_id != old.item_id or new.ordered * old.ordered < 0:
            raise Conflict(
                f"Line {old.line} has been delivered or invoiced, so it must keep its item and its place. "
                "To drop an earlier line, give it a quantity of 0."
            )
        least = max(old.delivered - old.replaced, abs(billed) - old.credited)
        if abs(new.ordered) < min(least, abs(old.ordered)):
            raise Conflict(f"{plain(least):f} of line {old.line} are delivered or invoiced, so it cannot have fewer.")
        states[old.line - 1] = replace(old, description=new.description, ordered=new.ordered)
    return states


def _new_state(line: PricedLine, item: Item | None, had: set[UUID | None]) -> LineState:
    field, stocked = f"lines[{line.line - 1}]", item is not None and item.stocked
    if item and item.archived and item.id not in had:
        problem = f"{item.sku} is archived. Restore it first."
        raise InvalidInput.at(f"{field}.item_id", problem, next_step="Restore it with updateItem.")
    if stocked and min(line.quantity, line.unit_price) < 0:
        wrong = "quantity" if line.quantity < 0 else "unit_price"
        raise InvalidInput.at(f"{field}.{wrong}", "This cannot be negative for a stocked item.")
    return LineState(line.line, line.item_id, item.sku if item else None, line.description, line.quantity, stocked)


async def insert_order_lines(ctx: Context, document: Document[SalesOrder], states: Sequence[LineState]) -> None:
    order = document.header
    rows = zip(line_rows(SALES_ORDER_KIND, order, document.lines), states, strict=True)
    await ctx.db.insert(SalesOrderLine, [row | counted(line) | {"order_date": order.order_date} for row, line in rows])


async def settle(ctx: Context, locked: LockedOrder, held: Units | None = None) -> None:
    """After a change to its status or its quantities. `held` is what is reserved, if its lines do not say."""
    freed = await reserve_outstanding(ctx, locked, held_by(locked.lines) if held is None else held)
    await save_states(ctx.db, locked.order.id, locked.lines)
    await follow_lines(ctx.db, locked.order, locked.lines)
    await offer(ctx, freed)


def committed(document: Document[SalesOrder]) -> Decimal:
    """What a confirmed order promises, in its currency. Limits count it before negative lines."""
    return document.header.total - sum((min(line.net, ZERO) for line in document.lines), ZERO)


def commitment(ctx: Context, order: SalesOrder, event: str, amount: Decimal) -> Effect:
    """An order posts nothing, but the business is bound by it."""
    base = ctx.workspace.currency
    foreign = None if order.currency == base else Foreign(order.currency, amount, None)
    worth = round_money(amount * (order.exchange_rate or ZERO), base) if foreign else amount
    verb = "changed" if event == "updated" else event
    summary = f"{verb} {order.label}, {show_money(order.total, order.currency)}"
    if amount <= 0:
        return Effect(f"sales_order.{event}", order.id, summary, party_id=order.contact_id)
    return Effect(f"sales_order.{event}", order.id, summary, Measure.ORDERED, worth, order.contact_id, foreign=foreign)


def note(ctx: Context, order: SalesOrder, event: str, summary: str) -> None:
    ctx.record(Effect(f"sales_order.{event}", order.id, summary, party_id=order.contact_id))
