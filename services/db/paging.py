"""Cursors: the sort key of a page's last row, as an opaque string."""

import base64
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import Field, TypeAdapter

from services.base.jsonio import dumps
from services.base.refusals import InvalidInput

T = TypeVar("T")
K = TypeVar("K")
# In a cursor: the value of an integer column, and how many of its matches a fuzzy search has shown.
Place = Annotated[int, Field(ge=0, lt=2**31)]
Skip = Annotated[int, Field(ge=0, le=10_000)]

_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def read_cursor(cursor: str | None, shape: type[K]) -> K | None:
    """The key inside a cursor, such as `read_cursor(args.cursor, tuple[date, UUID])`."""
    if not cursor:
        return None
    try:
        text = base64.urlsafe_b64decode(cursor)
        if b"\\u0000" in text:
            raise ValueError("NUL")
        key: K = _adapter(shape).validate_json(text)
        for part in key if isinstance(key, tuple) else ():
            if isinstance(part, datetime):
                part.astimezone(UTC)  # As the driver will, which overflows at either end of the calendar.
    except (ValueError, OverflowError):
        raise InvalidInput.at("cursor", "Pass the next_cursor of the page before, or leave it out.") from None
    return key


def cut_page(rows: Sequence[T], limit: int, key: Callable[[T], object]) -> tuple[Sequence[T], str | None]:
    """Given up to `limit + 1` rows, the page and the cursor that follows it."""
    if len(rows) <= limit:
        return rows, None
    return rows[:limit], base64.urlsafe_b64encode(dumps(key(rows[limit - 1]))).decode()
