"""Filling in what a line leaves out from the item that it names."""

import datetime as dt
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import PRICE_DIGITS
from workspaces.contacts.schemas import ContactView
from workspaces.documents.arithmetic import round_price
from workspaces.documents.schemas import LineInput
from workspaces.items.queries import item_ids, read_items
from workspaces.items.schemas import ItemView
from workspaces.ledger.chart import load_chart
from workspaces.ledger.terms import Side, SystemAccount


class PricedFor(NamedTuple):
    """Whose prices a document gets, and those of which day."""

    contact: ContactView | None = None
    # None is today.
    day: dt.date | None = None
    # In an edit: whether either differs from what the stored lines were priced for.
    changed: bool = False


async def fill_from_items(
    ctx: Context, side: Side, currency: str, rate: Decimal | None, given: Sequence[LineInput], priced_for: PricedFor
) -> Sequence[LineInput]:
    """Lines that name no item cost no query."""
    if not any(line.item_id or line.sku for line in given):
        return given
    if any(line.sku or line.description is None or line.unit_price is None for line in given):
        ctx.require(Permission.ITEMS_READ, "fill a line from an item")
    ids = await item_ids(ctx.db, given)
    items = await read_items(ctx.db, filter(None, ids))
    chart = await load_chart(ctx.db)
    filled = list(given)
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
        supplier = item.supplied_by(priced_for.contact.contact_id) if priced_for.contact else None
        theirs = supplier.price if supplier and side is Side.PURCHASE and supplier.currency == currency else None
        if line.unit_price is None and theirs is not None:
            values["unit_price"] = theirs
        elif line.unit_price is None:
            values["unit_price"] = _price(item, side, ctx.workspace.currency, currency, rate, f"{field}.unit_price")
        if line.tax_rate is None and not line.tax_type and (ctx.workspace.tax_registered or side is Side.PURCHASE):
            values["tax_type"] = getattr(item, f"{side}_tax_type")
        filled[index] = line.model_copy(update=values)
    return filled


def _price(item: ItemView, side: Side, base: str, currency: str, rate: Decimal | None, field: str) -> Decimal:
    price = item.sales_price if side is Side.SALES else item.purchase_price
    if price is None:
        raise InvalidInput.at(
            field,
            f"{item.sku} has no {side} price. Give one here, or set it on the item.",
            next_step="Set it with updateItem.",
        )
    if currency == base:
        return price
    if rate is None:
        raise InvalidInput.at(
            field,
            f"{item.sku} is priced in {base}. Give a price in {currency}, or an exchange rate.",
            next_step="Give the rate as exchange_rate.",
        )
    return converted_price(price, base, currency, rate, field)


def converted_price(price: Decimal, old: str, new: str, rate: Decimal, field: str) -> Decimal:
    """`rate` is how many of the old currency one of the new is worth."""
    if (converted := price / rate).adjusted() >= PRICE_DIGITS:
        raise InvalidInput.at(field, f"At that exchange rate this price has more than {PRICE_DIGITS} digits. Check it.")
    return round_price(converted, new, like=(price, old))
