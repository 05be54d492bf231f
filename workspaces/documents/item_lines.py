"""Filling in what a line leaves out from the item that it names."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from workspaces.contacts.schemas import ContactView
from workspaces.documents.item_prices import load_prices
from workspaces.documents.price_sources import PriceSource, Sourced, read_priced_as
from workspaces.documents.schemas import LineInput
from workspaces.items.queries import item_ids, read_items
from workspaces.ledger.chart import load_chart
from workspaces.ledger.terms import Side, SystemAccount


class PricedFor(NamedTuple):
    """Whose prices a document gets, and those of which day."""

    contact: ContactView | None = None
    # None is today.
    day: dt.date | None = None
    # In an edit: whether either differs from what the stored lines were priced for.
    changed: bool = False


class Filled(NamedTuple):
    line: LineInput
    source: str | None = None
    note: str | None = None
    # Whether the price was looked up just now, and so is before tax.
    is_new: bool = False


async def fill_from_items(
    ctx: Context, side: Side, currency: str, rate: Decimal | None, given: Sequence[LineInput], priced_for: PricedFor
) -> list[Filled]:
    """Lines that name no item cost no query."""
    filled = [Filled(line) for line in given]
    if not any(line.item_id or line.sku for line in given):
        return filled
    if any(line.sku or line.description is None or (line.unit_price is None and not line.priced_as) for line in given):
        ctx.require(Permission.ITEMS_READ, "fill a line from an item")
    ids = await item_ids(ctx.db, given)
    items = await read_items(ctx.db, filter(None, ids))
    chart = await load_chart(ctx.db)
    # A caller who may not see items can still edit a line, which then keeps its price.
    may_look = ctx.caller.may(Permission.ITEMS_READ)
    unpriced = (item_id for line, item_id in zip(given, ids, strict=True) if item_id and line.unit_price is None)
    prices = await load_prices(ctx, side, currency, rate, priced_for.contact, priced_for.day, unpriced)
    for index, (line, item_id) in enumerate(zip(given, ids, strict=True)):
        if item_id is None:
            continue
        item, field = items[item_id], f"lines[{index}]"
        account = line.account or getattr(item, f"{side}_account")
        if side is Side.PURCHASE and item.stocked and account:
            if chart.named(account, f"{field}.account").use != SystemAccount.GOODS_NOT_BILLED:
                raise InvalidInput.at(
                    f"{field}.account",
                    f"{item.sku} is stocked, so its cost is booked when it is received. Leave the account out, or "
                    "leave the item out if these do not go into stock.",
                )
            account = None
        values: dict[str, Any] = {
            "item_id": item_id,
            "description": line.description or item.description or item.name,
            "account": account,
        }
        earlier = read_priced_as(line.priced_as)
        if line.unit_price is None:
            found = prices.of(item, line.quantity, earlier, f"{field}.unit_price") if may_look else None
            sourced = found or earlier
        else:
            found, kept = None, earlier and earlier.price == line.unit_price
            sourced = earlier if kept else Sourced(line.unit_price, PriceSource.TYPED)
        assert sourced is not None
        values["unit_price"] = sourced.price
        if line.tax_rate is None and not line.tax_type and (ctx.workspace.tax_registered or side is Side.PURCHASE):
            values["tax_type"] = getattr(item, f"{side}_tax_type")
        filled[index] = Filled(line.model_copy(update=values), sourced.source, sourced.note, is_new=found is not None)
    return filled
