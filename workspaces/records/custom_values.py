"""Checking a value for a custom field, and showing one."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from decimal import Decimal
from typing import Any

from pydantic import Field

from services.base.dates import show_day
from services.base.messages import Message
from services.base.money import exact_money, plain, show_money
from services.base.refusals import FieldError, InvalidInput
from services.base.suggestions import suggest_or_list
from services.records.fields import FieldType
from services.tools.fields import Amount, Args, Day, Price
from services.tools.validation import validate
from workspaces.records.models import CustomField, FieldDefinition

MAX_TEXT = 1000
_CHOICES_NAMED = 10
# A type that only apps' fields have. Lists and queries take it for text.
URL = "url"
# With no name and password before the host, since those would disguise where a link leads.
_WEB_ADDRESS = re.compile(r"https?://([a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(:[0-9]+)?([/?#][!-~]*)?", re.I | re.ASCII)


class _Value(Args):
    """A field for each type of custom field."""

    text: str | None = Field(None, max_length=MAX_TEXT)
    choice: str | None = Field(None, max_length=MAX_TEXT)
    url: str | None = Field(None, max_length=MAX_TEXT)
    number: Price | None = None
    money: Amount | None = None
    date: Day | None = None
    yes_no: bool | None = None


def stored_value(
    defined: FieldDefinition, given: Any, currency: str, *, former_too: bool = False, place: str = ""
) -> Any:
    """As it is kept in JSON. None clears the field."""
    if given is None or (isinstance(given, str) and not given.strip()):
        return None
    place = place or f"custom.{defined.key}"
    if defined.type in (FieldType.TEXT, FieldType.CHOICE) and type(given) is int:
        given = str(given)
    try:
        value = getattr(validate(_Value, {defined.type: given}), defined.type)
    except InvalidInput as refusal:
        raise InvalidInput.of([FieldError(place, refusal.fields[0].message)]) from None
    match defined.type:
        case FieldType.MONEY:
            return exact_money(value, currency, place)
        case FieldType.DATE:
            return value.isoformat()
        case FieldType.CHOICE:
            return _chosen(value, [*defined.choices, *(defined.former_choices if former_too else ())], place)
    if defined.type == URL and not _WEB_ADDRESS.fullmatch(value):
        raise InvalidInput.at(place, "Give a web address that starts with https://, with no spaces or password in it.")
    return value


def is_same(one: Any, other: Any) -> bool:
    """Python takes True for 1."""
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def fits(defined: FieldDefinition, value: Any, currency: str) -> bool:
    """Whether a tool could have stored it."""
    try:
        return value is not None and is_same(stored_value(defined, value, currency, former_too=True), value)
    except InvalidInput:
        return False


def _chosen(value: str, choices: Sequence[str], place: str) -> str:
    if chosen := next((each for each in choices if each.lower() == value.lower()), None):
        return chosen
    more = f", or one of {len(choices) - _CHOICES_NAMED} others" * (len(choices) > _CHOICES_NAMED)
    raise InvalidInput.at(place, f"Choose one of: {', '.join(choices[:_CHOICES_NAMED])}{more}.")


def with_values(
    defined: Sequence[CustomField], stored: Mapping[str, Any], given: Mapping[str, Any], currency: str
) -> dict[str, Any]:
    """`stored` after these changes. A value that stays as it is need not be valid still."""
    by_key, values, errors = {each.key: each for each in defined}, dict(stored), list[FieldError]()
    for key, value in given.items():
        if key in stored and is_same(value, stored[key]):
            continue
        if key not in by_key or by_key[key].archived:
            errors.append(FieldError(f"custom.{key[:60]}", _not_in_use(key, by_key)))
            continue
        try:
            values[key] = stored_value(by_key[key], value, currency)
        except InvalidInput as refusal:
            errors += refusal.fields
    if errors:
        raise InvalidInput.of(errors)
    return {key: value for key, value in values.items() if value is not None}


def _not_in_use(key: str, by_key: Mapping[str, CustomField]) -> Message:
    if key in by_key:
        return Message(f"The field “{by_key[key].label}” is archived.", "An admin can restore it with saveCustomField.")
    known = suggest_or_list(key, [name for name, each in by_key.items() if not each.archived])
    return Message("There is no such custom field.", f"{known} See listCustomFields, or add it with saveCustomField.")


def show_value(kind: str, value: Any, currency: str) -> str:
    match kind:
        case FieldType.MONEY:
            return show_money(Decimal(value), currency)
        case FieldType.NUMBER:
            return f"{plain(Decimal(value)):f}"
        case FieldType.DATE:
            return show_day(date.fromisoformat(value))
        case FieldType.YES_NO:
            return "Yes" if value else "No"
    return str(value)
