"""The filters of a list or a report, as a page offers them and shows them in words."""

import datetime as dt
import re
from contextlib import suppress
from typing import NamedTuple

import orjson

from services.base.dates import show_day
from services.records.fields import FieldType
from web.pages.kit import WorkspacePage
from web.pages.kit.templates import words
from web.pages.lists.addresses import as_parameter
from workspaces.records.lists.describing import ListField
from workspaces.records.lists.operators import SYMBOLS


class Sorting(NamedTuple):
    """Where a column's heading leads, and how the list is sorted by it now, as `aria-sort` says that."""

    address: str
    now: str | None


class Filtered:
    page: WorkspacePage
    filters: list[dict[str, str]]
    fields: dict[str, ListField]

    @property
    def offered(self) -> list[ListField]:
        """The fields to filter and sort by. Nobody can type an id, and each has a name beside it."""
        return [each for each in self.fields.values() if each.type is not FieldType.REFERENCE]

    @property
    def offered_json(self) -> str:
        return orjson.dumps(
            [
                [
                    each.key,
                    each.label,
                    each.type,
                    list(each.operators.items()),
                    list(each.choices.items()),
                ]
                for each in self.offered
            ]
        ).decode()

    @property
    def chips(self) -> list[tuple[str, str]]:
        """Each filter in words, and this page's address without it."""
        every = [*map(as_parameter, self.filters)]
        return [
            (self._in_words(**each), self.page.here(filter=every[:place] + every[place + 1 :]))
            for place, each in enumerate(self.filters)
        ]

    def _in_words(self, field: str, op: str, value: str) -> str:
        if (known := self.fields.get(field)) is None:
            return words(field.removeprefix("custom."))
        comparison = known.operators.get(SYMBOLS.get(op, op), op.replace("_", " "))
        if known.type is FieldType.REFERENCE and value:
            return f"{known.label} {comparison} {'those' if op.endswith('in') else 'the one'} chosen"
        values: list[object] = [*value.split(",")] if op.endswith("in") else [value]
        with suppress(orjson.JSONDecodeError):
            values = orjson.loads(value) if op.endswith("in") and value.startswith("[") else values
        return f"{known.label} {comparison} {', '.join(_value_in_words(known, str(each)) for each in values)}".strip()


def _value_in_words(field: ListField, value: str) -> str:
    if field.type is FieldType.YES_NO:
        return {"true": "yes", "false": "no"}.get(value, value)
    if field.type in (FieldType.DATE, FieldType.MOMENT):
        if relative := re.fullmatch(r"today([+-])([0-9]+)", value):
            days = f"{relative[2]} day{'s' * (relative[2] != '1')}"
            return f"{days} ago" if relative[1] == "-" else f"{days} from today"
        with suppress(ValueError):
            return show_day(dt.date.fromisoformat(value))
    return field.choices.get(value, value)
