"""What a query groups by: a field, or the day, week, month, quarter or year of a date."""

from typing import NamedTuple

from services.base.refusals import InvalidInput
from services.records.fields import FieldType, RecordField
from workspaces.records.extra_fields import literal
from workspaces.records.queries.scope import Scope

# How each is written, in a form that also sorts by time. A week is known by its Monday.
SPANS = {"day": "YYYY-MM-DD", "week": "YYYY-MM-DD", "month": "YYYY-MM", "quarter": 'YYYY-"Q"Q', "year": "YYYY"}
DATES = (FieldType.DATE, FieldType.MOMENT)


class Grouping(NamedTuple):
    field: RecordField
    span: str | None
    # The value for one row. For a span, that is its first moment.
    sql: str

    @property
    def key(self) -> str:
        return self.field.key + (f":{self.span}" if self.span else "")

    @property
    def label(self) -> str:
        is_plain = self.field.label == "Date"
        if self.span in (None, "day"):
            return self.field.label
        return str(self.span).capitalize() if is_plain else f"{self.field.label} ({self.span})"

    def written(self, value: str) -> str:
        return f"to_char({value}, '{SPANS[self.span]}')" if self.span else value


def read_grouping(scope: Scope, given: str, path: str) -> Grouping:
    # The name of a tracking category may have a colon in it.
    name, _, span = (given, "", "") if scope.key(given) in scope.fields else given.partition(":")
    if name.strip().lower() in SPANS and not span and scope.key(name) not in scope.fields:
        name, span = "date", name
    found, span = scope.named(name, path, "group"), span.strip().lower()
    if found.type not in DATES:
        if span:
            raise InvalidInput.at(path, f"{found.label} is not a date, so it cannot be grouped by {span[:60]}.")
        return Grouping(found, None, f"({found.expression})")
    if span and span not in SPANS:
        raise InvalidInput.at(
            path,
            f"A date can be grouped by {', '.join(SPANS)}, but not by “{span[:60]}”.",
            next_step=f"Write it as {found.key}:month.",
        )
    local = f"({found.expression})::timestamp"
    if found.type is FieldType.MOMENT:
        local = f"({found.expression}) AT TIME ZONE {literal(scope.ctx.workspace.timezone)}"
    return Grouping(found, span or "day", f"date_trunc('{span or 'day'}', {local})")
