"""Numbers as people type them in a form, such as 1,500.00 and 1.500,00, made plain for a tool."""

import re
import unicodedata
from decimal import Decimal
from functools import cache
from typing import Any, get_args, get_origin

from babel.core import Locale, UnknownLocaleError
from babel.numbers import get_decimal_symbol
from pydantic import BaseModel

from services.base.refusals import FieldError
from services.tools.validation import Path, show_path
from workspaces.imports.values import number_readings

# A currency sign is not read, since a field does not know which currency its form is in.
_TYPED = re.compile(r"[-+\N{MINUS SIGN}]?[0-9.,'\N{RIGHT SINGLE QUOTATION MARK}\s]+")
_NUMBERS = (Decimal, int, float)


def plain_number(text: str, country: str) -> str:
    """What is not a number is given back as it is. Raises ValueError, with advice, if its meaning is in doubt."""
    if any(unicodedata.category(each) == "Sc" for each in text) and number_readings(text.strip()):
        raise ValueError("Write the number without its currency sign.")
    readings = number_readings(text.strip()) if _TYPED.fullmatch(text.strip()) else {}
    point, comma = readings.get("point"), readings.get("comma")
    if not _writes_decimal_comma(country):
        # 1,50 is more likely a slip for 1,500 than a decimal comma. 1.500,00 can only be one thing.
        number = comma if point is None and "." in text and "," in text else point
    elif point is None or comma is None or point == comma:
        number = comma if point is None else point
    elif "." in text and not text.strip().endswith("0"):
        # The pages fill in a rate or a price in this way: 1.125.
        number = point
    else:
        smaller, larger = (f"{each.normalize():f}" for each in sorted((point, comma), key=abs))
        exact = smaller if len(smaller.partition(".")[2]) < 3 else f"{smaller}0"
        raise ValueError(f"This could mean {larger} or {smaller}. Write {larger} or {exact}.")
    return text if number is None else f"{number:f}"


def read_numbers(annotation: Any, value: Any, country: str, unclear: list[FieldError], path: Path = ()) -> Any:
    """The value with its numbers made plain, wherever the type has a number. Text fields are left alone."""
    kinds = _kinds(annotation)
    if isinstance(value, str) and str not in kinds and any(kind in _NUMBERS for kind in kinds):
        is_percentage = bool(path) and str(path[-1]).endswith(("percent", "tax_rate"))
        try:
            return plain_number(re.sub(r"(?<=[0-9]) ?%\s*$", "", value) if is_percentage else value, country)
        except ValueError as doubt:
            unclear.append(FieldError(show_path(path), str(doubt)))
    elif isinstance(value, list):
        return [read_numbers(annotation, item, country, unclear, (*path, place)) for place, item in enumerate(value)]
    elif isinstance(value, dict):
        models = [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]
        fields = {name: field.annotation for model in models for name, field in model.model_fields.items()}
        return {
            name: read_numbers(fields.get(name) if models else annotation, item, country, unclear, (*path, name))
            for name, item in value.items()
        }
    return value


def _kinds(annotation: Any) -> list[Any]:
    """The types of the values that an annotation allows, alone or in a list or a dictionary."""
    inner = get_args(annotation)[1:] if get_origin(annotation) is dict else get_args(annotation)
    return [kind for each in inner for kind in _kinds(each)] or [annotation]


@cache
def _writes_decimal_comma(country: str) -> bool:
    try:
        return get_decimal_symbol(Locale.parse(f"und_{country}")) == ","
    except (UnknownLocaleError, ValueError):
        return False
