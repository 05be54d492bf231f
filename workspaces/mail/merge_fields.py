"""Merge fields such as {name}, in a template or in a typed message."""

import re
from collections.abc import Mapping

from services.base.refusals import InvalidInput

# Other programs spell a field {{name}}, so that works too. Brackets around anything but a word or two are only text.
_FIELD = re.compile(r"\{\{? ?([^\W\d][\w .-]{0,40})\}\}?")
_LONGEST = 20_000


def merge(text: str, values: Mapping[str, str], argument: str) -> str:
    """One pass, so that a value which looks like a field stays as it is. `argument` is for a refusal."""

    def value_of(field: re.Match[str]) -> str:
        if (name := field[1].strip().lower()) not in values:
            known = ", ".join(f"{{{each}}}" for each in values)
            raise InvalidInput.at(argument, f"There is no merge field {field[0]} here. Choose from: {known}.")
        return values[name]

    if len(merged := _FIELD.sub(value_of, text)) > _LONGEST:
        raise InvalidInput.at(argument, f"With its fields filled in, this is over {_LONGEST:,} characters. Shorten it.")
    return merged


def has_fields(text: str) -> bool:
    return bool(_FIELD.search(text))
