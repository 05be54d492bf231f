"""Carrying a document's prices over when its currency changes. 9.50 in pounds is not 9.5 in yen."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

from pydantic import Field

from services.base.money import plain
from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args
from services.tools.questions import Choice
from services.tools.validation import validate
from services.tools.warnings import Doubt, ask_about, prefers
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.item_lines import PricedFor
from workspaces.documents.item_prices import converted_price
from workspaces.documents.price_sources import outdated_prices_removed, read_priced_as
from workspaces.documents.pricing import price_lines
from workspaces.documents.rates import upside_down
from workspaces.documents.schemas import STATED, LineChange, LineInput
from workspaces.items.queries import read_items
from workspaces.ledger.terms import Side

# A document as createInvoice would take it.
Terms = dict[str, Any]


class CurrencyChange(Args):
    convert_prices: bool = Field(False, description="With a new currency: true converts prices that were typed too.")
    confirm: bool = Field(False, description="True keeps a doubted rate, or typed prices in a new currency. Ask first.")
    reprice: bool | None = Field(
        None, description="True looks up again each price that was not typed. False keeps all."
    )


def carried_lines(
    inputs: list[dict[str, Any]],
    stored: Sequence[PricedLine],
    terms: tuple[Terms, Terms],
    args: CurrencyChange,
    changes: Sequence[LineChange],
    *,
    all_outdated: bool,
) -> list[dict[str, Any]]:
    """The stored lines as arguments, less the prices that this edit outdates. `terms` are those before and after it.

    `all_outdated` is for another contact or date.
    """
    before, after = terms
    if args.reprice is False or before["currency"] != after["currency"]:
        return inputs
    if not args.reprice and bool(before.get("prices_include_tax")) != bool(after.get("prices_include_tax")):
        # The numbers stay and now mean something else, which is the caller's choice.
        return [line | {"priced_as": None} if line.get("priced_as") else line for line in inputs]
    quantities = {line.line: line.quantity for line in stored}
    numbers = {each.line for each in changes if each.quantity not in (None, quantities.get(each.line))}
    if args.reprice or all_outdated:
        numbers = set(quantities)
    numbers -= {each.line for each in changes if each.sku == ""}
    return outdated_prices_removed(inputs, stored, numbers, afresh=bool(args.reprice))


async def in_new_currency(
    ctx: Context,
    side: Side,
    before: Terms,
    after: Terms,
    args: CurrencyChange,
    given: Iterable[LineInput | LineChange],
    priced_for: PricedFor,
) -> Terms:
    """`after`, with the prices that it took over from `before` made right for its currency.

    `given` are the lines in the call. A new price among them is in the new currency. An old price that is given again
    could be meant either way, so it is asked about as a typed one is.
    """
    old, new, base = before.get("currency"), after.get("currency"), ctx.workspace.currency
    if not old or not new:
        return after
    if old == new:
        return await _at_corrected_rate(ctx, side, before, after, priced_for)
    old_rate, new_rate = (_rate(terms, base) for terms in (before, after))
    old_lines, lines = (_lines(terms) for terms in (before, after))
    old_prices, repeated = {line.unit_price for line in old_lines}, {line.unit_price for line in given}
    carried = {n: line.unit_price for n, line in enumerate(lines) if line.unit_price and line.unit_price in old_prices}
    untyped = await _not_typed(ctx, side, before, lines) if carried else set()
    from_items = [n for n, price in carried.items() if price not in repeated and n in untyped]
    typed = {n: price for n, price in carried.items() if n not in from_items}

    if new_rate is None and (from_items or (typed and args.convert_prices)):
        raise InvalidInput.at("exchange_rate", f"To convert the prices, say how many {base} one {new} is worth.")
    # Left out, an item's price is filled in afresh.
    prices: dict[int, Decimal | None] = dict.fromkeys(from_items)
    if typed and _wants_converting(ctx, args, typed, old, new, old_rate and new_rate and new_rate / old_rate):
        if old_rate is None or new_rate is None:
            raise InvalidInput.at("convert_prices", f"This has no exchange rate for {old}. Give its prices in {new}.")
        prices |= {
            n: converted_price(price, old, new, new_rate / old_rate, f"lines[{n}].unit_price")
            for n, price in typed.items()
        }
    repriced = [
        line | ({"unit_price": prices[n], "priced_as": None} if n in prices else {})
        for n, line in enumerate(after["lines"])
    ]
    # The supplier's figures were for the old prices and the old currency.
    stale = [name for name in (STATED if prices else ["stated_base_tax"]) if after.get(name) == before.get(name)]
    return after | {"lines": repriced} | {name: None for name in stale if name in after}


async def _at_corrected_rate(ctx: Context, side: Side, before: Terms, after: Terms, priced_for: PricedFor) -> Terms:
    """Items' prices that were converted at an upside-down rate are converted again once the rate is turned round."""
    old_rate, new_rate = (_rate(terms, ctx.workspace.currency) for terms in (before, after))
    doubted = partial(upside_down, ctx.workspace, after["currency"], amount=Decimal(1))
    if not (new_rate and after.get("lines") and doubted(old_rate, used=new_rate)) or doubted(new_rate):
        return after
    lines, afresh = _lines(after), {"unit_price": None, "priced_as": None}
    untyped = await _not_typed(ctx, side, before, lines)
    # Not those that were converted at a good rate, before the slip.
    at_old_rate = await _items_prices(ctx, side, before, [lines[n] for n in untyped], priced_for)
    wrong = {n for n in untyped if (lines[n].item_id, lines[n].unit_price) in at_old_rate}
    return after | {"lines": [line | afresh if n in wrong else line for n, line in enumerate(after["lines"])]}


def _lines(terms: Terms) -> list[LineInput]:
    """Without what only one kind's lines have."""
    known = LineInput.model_fields.keys()
    return [
        validate(LineInput, {name: line[name] for name in known & line.keys()}) for line in terms.get("lines") or ()
    ]


def _rate(terms: Terms, base: str) -> Decimal | None:
    rate = 1 if terms["currency"] == base else terms.get("exchange_rate")
    return None if rate is None else Decimal(rate)


async def _not_typed(ctx: Context, side: Side, before: Terms, lines: Sequence[LineInput]) -> set[int]:
    """The places of the lines whose prices were looked up. One of unknown source was, if it is still its item's."""
    if not ctx.caller.may(Permission.ITEMS_READ):
        return set()
    sources = {
        n: earlier.source
        for n, line in enumerate(lines)
        if line.item_id and (earlier := read_priced_as(line.priced_as)) and earlier.price == line.unit_price
    }
    own = await _items_prices(
        ctx, side, before, [lines[n] for n, source in sources.items() if source is None], PricedFor()
    )
    return {n for n, source in sources.items() if source or (lines[n].item_id, lines[n].unit_price) in own}


async def _items_prices(
    ctx: Context, side: Side, terms: Terms, lines: Sequence[LineInput], priced_for: PricedFor
) -> set[tuple[object, Decimal]]:
    """Each item on the document, with the price that it would be given there."""
    rate = _rate(terms, ctx.workspace.currency)
    if rate is None or not lines:
        return set()
    items = await read_items(ctx.db, (line.item_id for line in lines if line.item_id))
    unpriced = [
        line.model_copy(update={"unit_price": None, "priced_as": None})
        for line in lines
        if line.item_id and getattr(items[line.item_id], f"{side}_price") is not None
    ]
    inclusive = bool(terms.get("prices_include_tax"))
    priced = await price_lines(ctx, side, terms["currency"], unpriced, rate, priced_for=priced_for, inclusive=inclusive)
    return {(line.item_id, line.unit_price) for line in priced}


def _wants_converting(
    ctx: Context, args: CurrencyChange, typed: dict[int, Decimal], old: str, new: str, rate: Decimal | None
) -> bool:
    if args.convert_prices or args.confirm:
        return args.convert_prices
    index, price = next(iter(typed.items()))
    others = f", and {len(typed) - 1} more are priced in {old}" if len(typed) > 1 else ""
    prompt = (
        f"The currency changes from {old} to {new}. Line {index + 1} has the price {plain(price):f} in {old}{others}."
    )
    keep = f"Keep the numbers: {plain(price):f} in {new}"
    if not rate:
        prompt += " They can be converted only with an exchange rate for each foreign currency."
        ask_about(ctx, [Doubt(prompt)], confirmed=False, yes=keep)
        return False
    example = converted_price(price, old, new, rate, f"lines[{index}].unit_price")
    convert = Choice("convert", f"Convert the prices: {example:f} in {new}", {"convert_prices": True})
    return prefers(ctx, convert, Doubt(f"{prompt} Convert the prices, or keep their numbers?", rate), keep)
