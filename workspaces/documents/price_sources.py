"""Where a line's price came from, and which prices an edit looks up again. Nothing here touches the database."""

from collections.abc import Sequence
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

from workspaces.documents.arithmetic import PricedLine


class PriceSource(StrEnum):
    TYPED = "typed"
    ITEM = "item"
    PRICE_LIST = "price_list"
    SUPPLIER = "supplier"


PRICED_AS = r"^$|^(item|price_list|supplier|):-?[0-9]{1,20}(\.[0-9]{1,12})?:"


class Sourced(NamedTuple):
    """A price with its source. The source of a line that an earlier release saved is not known."""

    price: Decimal
    source: str | None
    note: str | None = None


def priced_as(source: str | None, price: Decimal, note: str | None) -> str | None:
    """The argument with which a saved line's price keeps its source. It holds the price, so another counts as typed."""
    return None if source == PriceSource.TYPED else f"{source or ''}:{price:f}:{note or ''}"


def read_priced_as(text: str | None) -> Sourced | None:
    if not text:
        return None
    source, price, note = text.split(":", 2)
    return Sourced(Decimal(price), source or None, note or None)


def is_looked_up(line: PricedLine) -> bool:
    """Whether its price follows its quantity, customer and date. One from a quote or an order is as agreed there."""
    return line.price_source not in (None, PriceSource.TYPED) and not line.origin_id


def to_look_up(line: dict[str, Any]) -> dict[str, Any]:
    """A line as arguments, without its price. It gets that back if it is still the item's own price that applies."""
    return line | {"unit_price": None}


def outdated_prices_removed(
    inputs: Sequence[dict[str, Any]], stored: Sequence[PricedLine], numbers: set[int], *, afresh: bool
) -> list[dict[str, Any]]:
    """`inputs` are the stored lines as arguments. Typed prices stay, whatever their lines' numbers."""
    going = {line.line for line in stored if line.line in numbers and is_looked_up(line)}
    forgotten = {"priced_as": None} if afresh else {}
    return [to_look_up(line) | forgotten if number in going else line for number, line in enumerate(inputs, 1)]
