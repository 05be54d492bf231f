"""Reading a filter's value as its field's type."""

import datetime as dt
import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from services.base.messages import Message
from services.identity.caller import Tenant
from services.records.fields import FieldType, RecordField

MAX_VALUES, MAX_LENGTH = 100, 300
_MOST_DIGITS = 30
_FROM_TODAY = re.compile(r"today(?:\s*([+-])\s*([0-9]{1,4}))?", re.IGNORECASE)
_ANSWERS = {"true": True, "yes": True, "false": False, "no": False}


def read_value(field: RecordField, given: object, workspace: Tenant) -> Any:
    """Raises ValueError with a `Message` that names the field and the value."""
    if isinstance(given, list | dict) or given is None:
        raise ValueError(Message(f"{field.label} is compared with one value at a time.", "For several, use the op in."))
    if len(text := str(given).strip()) > MAX_LENGTH:
        raise ValueError(Message(f"The value for {field.label} is too long. Use at most {MAX_LENGTH} characters."))
    if field.normalise:
        return field.normalise(text)
    read, wanted = _READERS.get(field.type, (_text, ""))
    try:
        return read(text, field, workspace)
    except (ValueError, LookupError, InvalidOperation, OverflowError):
        wanted = wanted.format(choices=", ".join(field.choices))
        step = "Give an id that a search tool returned." if field.type is FieldType.REFERENCE else None
        raise ValueError(Message(f"{field.label} cannot be compared with “{text[:60]}”. {wanted}", step)) from None


def split_values(field: RecordField, given: object) -> list[object]:
    """A list, or text with commas between the values."""
    values: list[object] = (
        given if isinstance(given, list) else [each for each in str(given).split(",") if each.strip()]
    )
    if not 0 < len(values) <= MAX_VALUES:
        raise ValueError(Message(f"Give from 1 to {MAX_VALUES} values for {field.label}."))
    return values


def _text(text: str, *_: object) -> str:
    return text


def _number(text: str, *_: object) -> Decimal:
    number = Decimal(text)
    if not number.is_finite() or abs(number.adjusted()) > _MOST_DIGITS:
        raise ValueError(text)
    return number


def _day(text: str, _: RecordField, workspace: Tenant) -> dt.date:
    """Counted from today, a saved view stays up to date."""
    if relative := _FROM_TODAY.fullmatch(text):
        return workspace.today() + dt.timedelta(days=int(relative[1] + relative[2]) if relative[1] else 0)
    if not 1900 <= (day := dt.date.fromisoformat(text)).year < 2200:
        raise ValueError(text)
    return day


def _span(text: str, field: RecordField, workspace: Tenant) -> tuple[dt.datetime, dt.datetime]:
    """The first moment that is meant and the first after it. A date means that whole day where the workspace is."""
    zone = ZoneInfo(workspace.timezone)
    if ":" not in text:
        start = dt.datetime.combine(_day(text, field, workspace), dt.time(), zone)
        return start, start + dt.timedelta(days=1)
    moment = dt.datetime.fromisoformat(text)
    moment = moment.replace(tzinfo=moment.tzinfo or zone).astimezone(dt.UTC)
    return moment, moment + dt.timedelta(microseconds=1)


def _choice(text: str, field: RecordField, _: Tenant) -> str:
    if text in field.choices:
        return text
    return {each.casefold().replace("_", " "): each for each in field.choices}[text.casefold().replace("_", " ")]


_A_NUMBER = "Give a plain number, such as 1204.50."
_A_DAY = "Give a date such as 2027-01-31, or one such as today or today-30."
_READERS: dict[FieldType, tuple[Callable[[str, RecordField, Tenant], Any], str]] = {
    FieldType.NUMBER: (_number, _A_NUMBER),
    FieldType.MONEY: (_number, _A_NUMBER),
    FieldType.DATE: (_day, _A_DAY),
    FieldType.MOMENT: (_span, _A_DAY),
    FieldType.YES_NO: (lambda text, *_: _ANSWERS[text.lower()], "Choose yes or no."),
    FieldType.CHOICE: (_choice, "Choose from: {choices}."),
    FieldType.REFERENCE: (lambda text, *_: UUID(text), "Choose one from its own list."),
}
