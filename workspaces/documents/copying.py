"""From a saved document back to the arguments that would make it. Every edit, copy, conversion and undo starts here."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from services.db.transaction import Transaction
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.document import account_codes
from workspaces.documents.models import DocumentHeader
from workspaces.documents.price_sources import priced_as
from workspaces.documents.schemas import LineInput
from workspaces.ledger.taxes import choose_tax, load_tax_types
from workspaces.ledger.terms import Side, TaxCategory

# Whatever a line takes as an argument is copied, so a new field needs no mention here.
_COPIED = tuple(name for name in LineInput.model_fields if name not in ("account", "sku", "priced_as"))
TERMS = {"currency", "exchange_rate", "reference", "notes", "prices_include_tax"}


def terms_of(header: DocumentHeader) -> dict[str, Any]:
    return {name: getattr(header, name) for name in TERMS}


async def as_inputs(db: Transaction, lines: Sequence[PricedLine]) -> list[dict[str, Any]]:
    """Without their origins, since a copy of a line does not bill what the line billed."""
    codes = await account_codes(db, lines)
    return [
        {name: getattr(line, name) for name in _COPIED} | {"account": codes.get(line.account_id)} | _source(line)
        for line in lines
    ]


def _source(line: PricedLine) -> dict[str, Any]:
    kept = line.item_id and priced_as(line.price_source, line.unit_price, line.price_note)
    return {"priced_as": kept} if kept else {}


async def current_inputs(db: Transaction, side: Side, lines: Sequence[PricedLine]) -> list[dict[str, Any]]:
    """For lines that were saved earlier. A tax type that no longer fits becomes a blocker, not a refusal."""
    return await as_inputs(db, await with_current_tax_types(db, side, lines))


async def standing_inputs(db: Transaction, _: Side, lines: Sequence[PricedLine]) -> list[dict[str, Any]]:
    """For an order, which is billed later. An ordinary rate is then its type's."""
    inputs = await as_inputs(db, lines)
    in_use = {tax_type["code"] for tax_type in await load_tax_types(db)}
    for line, given in zip(lines, inputs, strict=True):
        if line.tax_type not in in_use:
            by_rate = line.tax_category in (None, TaxCategory.DOMESTIC)
            given.update(tax_type=None, tax_rate=line.tax_rate if by_rate else None)
        elif line.tax_category == TaxCategory.DOMESTIC:
            given["tax_rate"] = None
    return inputs


async def with_current_tax_types(db: Transaction, side: Side, lines: Sequence[PricedLine]) -> list[PricedLine]:
    """Types may have been added, changed or archived since the lines were written. Their rates stay as they were."""
    types = await load_tax_types(db)
    rates = {tax_type["code"]: tax_type["rate"] for tax_type in types}

    def current(line: PricedLine) -> PricedLine:
        by_rate = line.tax_category in (None, TaxCategory.DOMESTIC)
        if line.is_deduction:
            return line
        if line.tax_type in rates and (not by_rate or rates[line.tax_type] == line.tax_rate):
            return line
        tax = choose_tax(types, side, None, line.tax_rate if by_rate else None, "tax_type")
        return replace(line, **tax._asdict())

    return [current(line) for line in lines]
