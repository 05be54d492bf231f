"""Writing, changing and previewing a document's terms and lines."""

import datetime as dt
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from pydantic import Field

from services.base.refusals import Refusal
from services.tools.context import Context
from services.tools.fields import Args, Currency, ExchangeRate, Line, Text, View
from services.tools.validation import validate
from workspaces.contacts.queries import choose_contact
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.copying import TERMS
from workspaces.documents.document import line_views
from workspaces.documents.item_lines import PricedFor
from workspaces.documents.line_edits import check_total_text, edited_lines
from workspaces.documents.pricing import add_up, price_lines
from workspaces.documents.rates import foreign_rate
from workspaces.documents.repricing import CurrencyChange, carried_lines, in_new_currency
from workspaces.documents.schemas import MAX_LINES, AddedLine, LineChange, LineInput, LineView, TaxView
from workspaces.ledger.terms import Side


class DocumentTerms(Args):
    """The arguments that a document of any kind takes."""

    currency: Currency | None = None
    exchange_rate: ExchangeRate | None = None
    reference: Line | None = None
    notes: Text | None = Field(None, description="Printed under the lines.")
    prices_include_tax: bool | None = None
    lines: list[LineInput] | None = Field(None, max_length=MAX_LINES, description="Replaces every line.")


class DocumentEdits(CurrencyChange, DocumentTerms):
    change_lines: list[LineChange] = Field(default_factory=list, max_length=MAX_LINES)
    add_lines: list[AddedLine] = Field(default_factory=list, max_length=MAX_LINES)

    @property
    def edits_lines(self) -> bool:
        return self.lines is not None or bool(self.change_lines or self.add_lines or self.reprice)


class Priced(NamedTuple):
    # Those of a `DocumentHeader`, but for its contact.
    columns: dict[str, Any]
    lines: list[PricedLine]


class Totals(View):
    currency: str
    prices_include_tax: bool
    lines: list[LineView]
    taxes: list[TaxView]
    net_total: Decimal
    tax_total: Decimal
    total: Decimal


async def revise(
    ctx: Context,
    side: Side,
    before: Mapping[str, Any],
    args: DocumentTerms,
    stored: Sequence[PricedLine] = (),
    *,
    priced_for: PricedFor,
) -> Priced:
    """`before` holds the terms and lines as arguments. For a new document it has just the default currency."""
    after = dict(before)
    given = args.model_dump(include=TERMS, exclude_unset=True)
    if given.get("currency", before["currency"]) != before["currency"]:
        # A rate belongs to its currency.
        after["exchange_rate"] = None
    after |= given
    changes, additions = (args.change_lines, args.add_lines) if isinstance(args, DocumentEdits) else ([], [])
    kept = before.get("lines", [])
    if isinstance(args, DocumentEdits):
        kept = carried_lines(kept, stored, (dict(before), after), args, changes, all_outdated=priced_for.changed)
    after["lines"] = edited_lines(kept, args.lines, changes, additions)
    if isinstance(args, DocumentEdits) and before.get("lines"):
        after = await in_new_currency(
            ctx, side, dict(before), after, args, [*(args.lines or ()), *changes, *additions], priced_for
        )
    terms = validate(DocumentTerms, after)
    currency, inclusive = after["currency"], bool(terms.prices_include_tax)
    lines = await price_lines(
        ctx, side, currency, terms.lines or (), terms.exchange_rate, priced_for=priced_for, inclusive=inclusive
    )
    check_total_text(lines, stored)
    columns = {
        "currency": currency,
        "exchange_rate": foreign_rate(ctx.workspace, currency, terms.exchange_rate),
        "reference": terms.reference or None,
        "notes": terms.notes or None,
        "prices_include_tax": inclusive,
    }
    return Priced(columns | add_up(lines, currency, None), lines)


async def preview(
    ctx: Context, side: Side, args: DocumentTerms, contact_id: UUID | None, day: dt.date | None = None
) -> tuple[Totals | None, str | None]:
    """What the lines come to, or what is wrong with them. Half-typed input is no event for the audit trail."""
    try:
        priced_for = PricedFor(await choose_contact(ctx, contact_id, None), day)
        columns, lines = await revise(ctx, side, {"currency": ctx.workspace.currency}, args, priced_for=priced_for)
    except Refusal as refusal:
        return None, refusal.message
    return Totals(**columns, lines=await line_views(ctx.db, lines)), None
