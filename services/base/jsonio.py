"""JSON in which a Decimal is an exact number."""

import json
from decimal import Decimal
from typing import Any
from uuid import UUID

import orjson
import pydantic_core
from pydantic import BaseModel

from services.base.refusals import InvalidInput


def _encode(value: object) -> object:
    if isinstance(value, Decimal):
        # `str` is much quicker, and differs only where it writes an exponent.
        return orjson.Fragment(f"{value:f}" if "E" in (text := str(value)) else text)
    if isinstance(value, UUID):  # asyncpg's subclass, which orjson does not know
        return str(value)
    if isinstance(value, BaseModel):
        return value.model_dump()
    raise TypeError(f"{type(value).__name__} has no JSON form")


def dumps(value: object) -> bytes:
    return orjson.dumps(value, default=_encode, option=orjson.OPT_UTC_Z)


def indented(value: object) -> str:
    """For people to read. A number keeps its exponent, since a caller's can be too large to write out."""
    return orjson.dumps(value, lambda number: orjson.Fragment(str(number)), orjson.OPT_INDENT_2).decode()


def loads(text: str | bytes) -> Any:
    """Read JSON that we wrote, with fractions as Decimals."""
    return json.loads(text, parse_float=Decimal)


def parse(body: str | bytes) -> Any:
    """Read JSON that a caller sent."""
    try:
        return pydantic_core.from_json(body)
    except (ValueError, TypeError) as error:
        raise InvalidInput(f"This is not valid JSON: {error}. Correct it and send it again.") from None
