"""From the lines that a caller gave to priced lines and their totals."""

from collections.abc import Sequence
from dataclasses import fields
from decimal import Decimal
from typing import Any

from services.base.money import ZERO, round_money
from services.base.refusals import InvalidInput
from services.db.transaction import Row
from services.tools.context import Context
from workspaces.documents.arithmetic import (
    PricedLine,
    StatedTax,
    TaxGroup,
    book_stated_tax,
    line_net,
    take_out_tax,
    tax_groups,
    with_tax,
)
from workspaces.documents.item_lines import PricedFor, fill_from_items
from workspaces.documents.schemas import LineInput
from workspaces.ledger.chart import load_chart
from workspaces.ledger.taxes import choose_tax, load_tax_types
from workspaces.ledger.terms import Side
from workspaces.ledger.tracking import categories_for

_GROUP_FIELDS = tuple(field.name for field in fields(TaxGroup))
# Any other argument of a line is stored under its own name.
_AS_GIVEN = tuple(
    name
    for name in LineInput.model_fields
    if name not in ("sku", "account", "tax_type", "tax_rate", "tracking", "priced_as")
)


async def price_lines(
    ctx: Context,
    side: Side,
    currency: str,
    given: Sequence[LineInput],
    rate: Decimal | None = None,
    *,
    priced_for: PricedFor,
    inclusive: bool = False,
    types: Sequence[Row] | None = None,
) -> list[PricedLine]:
    """The exchange rate is for items' prices, which are in the workspace's currency and before tax."""
    filled = await fill_from_items(ctx, side, currency, rate, given, priced_for)
    if types is None:
        types = await load_tax_types(ctx.db) if given else []
    chart = await load_chart(ctx.db) if any(each.line.account for each in filled) else None
    categories = await categories_for(ctx.db, (each.line.tracking for each in filled))
    lines = []
    for index, (line, source, note, is_new) in enumerate(filled):
        field = f"lines[{index}]"
        if line.description is None or line.unit_price is None:
            missing = "description" if line.description is None else "unit_price"
            raise InvalidInput.at(f"{field}.{missing}", "This is required.")
        priced = PricedLine(
            line=index + 1,
            **choose_tax(types, side, line.tax_type, line.tax_rate, f"{field}.tax_type")._asdict(),
            account_id=chart.for_line(line.account, f"{field}.account").id if chart and line.account else None,
            tracking=categories.for_line(line.tracking, f"{field}.tracking") if line.tracking else None,
            net=ZERO,
            price_source=source,
            price_note=note,
            **{name: getattr(line, name) for name in _AS_GIVEN},
        )
        if inclusive and is_new:
            priced.unit_price = with_tax(priced.unit_price, priced.charged_rate, currency)
        priced.net = line_net(line.quantity, priced.unit_price, line.discount_percent, currency)
        lines.append(priced)
    if inclusive:
        take_out_tax(lines, currency)
    return lines


def totals_of(groups: list[TaxGroup], currency: str) -> dict[str, Any]:
    """The header's columns that follow from its tax groups."""
    net = round_money(sum((group.net for group in groups), ZERO), currency)
    tax = round_money(sum((group.tax for group in groups), ZERO), currency)
    taxes = [{name: getattr(group, name) for name in _GROUP_FIELDS} for group in groups]
    return {"net_total": net, "tax_total": tax, "total": round_money(net + tax, currency), "taxes": taxes}


def add_up(lines: list[PricedLine], currency: str, stated: StatedTax | None) -> dict[str, Any]:
    groups = tax_groups(lines, currency)
    if stated:
        book_stated_tax(groups, stated)
    return totals_of(groups, currency)
