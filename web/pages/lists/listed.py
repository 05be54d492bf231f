"""Running a record type's search for a page, and what the macros in `lists/parts.html` show of it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast
from urllib.parse import urlencode

from services.base.jsonio import dumps
from services.base.refusals import Refusal
from services.records.fields import FieldType
from services.records.types import RecordType
from services.tools.tool import CoreTool
from web.pages.kit import WorkspacePage
from web.pages.kit.entry import Detour
from web.pages.kit.visit import mark_refused
from web.pages.lists.actions import Action, actions_for, fields_for_actions
from web.pages.lists.addresses import as_parameter, filters_in, order_in, rest_of
from web.pages.lists.filtered import Filtered, Sorting
from workspaces.records.lists.describing import ListDescription, ListField, describe_list
from workspaces.records.lists.saved_views import KeptView

# A longer list is added up only when someone asks, since that reads all of it.
ADDED_UP_UNASKED = 500
NAMING_FIELDS = ("number", "sku", "name", "title", "contact_name", "memo", "reference")
_MOST_CUSTOM_COLUMNS = 4
# Tells the list what has just been done to its records, so that it can offer the undo.
CHANGED_COOKIE, CHANGED_SECONDS = "changed", 30
_LARGEST_FIRST = (FieldType.MONEY, FieldType.NUMBER, FieldType.DATE, FieldType.MOMENT)


@dataclass
class Listed(Filtered):
    page: WorkspacePage
    record_type: RecordType
    # The search tool's own arguments, as the page's tabs and search box gave them.
    arguments: Mapping[str, Any]
    filters: list[dict[str, str]]
    order_by: list[str]
    description: ListDescription
    found: Any
    fields: dict[str, ListField] = field(init=False)

    def __post_init__(self) -> None:
        self.fields = {each.key: each for each in self.description.fields}

    @property
    def export(self) -> tuple[str, dict[str, Any]]:
        """Its name, and the parameters that give exactly the rows of this list."""
        name = next(
            each.name for each in self.page.runtime.exports.values() if each.tool == self.record_type.search_tool
        )
        narrowed = {"filter": [*map(as_parameter, self.filters)], "order_by": ",".join(self.order_by)}
        return name, {key: value for key, value in self.arguments.items() if key != "limit"} | narrowed

    @cached_property
    def actions(self) -> list[Action]:
        """Those that suit at least one record on this page."""
        allowed = actions_for(self.page, self.record_type, self.description.fields)
        return [each for each in allowed if not each.fits or any(map(each.suits, self.description.values.values()))]

    @property
    def search_json(self) -> str:
        """The search tool's arguments that find every record of this list."""
        return dumps({**self.arguments, "filters": self.filters, "order_by": self.order_by}).decode()

    def name_of(self, item: object) -> str:
        return name_in(self.record_type, lambda key: getattr(item, key, None))

    def take_change(self) -> dict[str, str] | None:
        if not self.page.cookie(CHANGED_COOKIE):
            return None
        self.page.clear_cookie(CHANGED_COOKIE)
        change: dict[str, str] | None = self.page.open_cookie(CHANGED_COOKIE, CHANGED_SECONDS)
        return change

    def sorting(self, key: str) -> Sorting | None:
        if key not in self.fields:
            return None
        usual = () if self.arguments.get("query") else self.record_type.listing.sorted_by
        first = next(iter(self.order_by or usual), None)
        now = {key: "ascending", f"-{key}": "descending"}.get(first or "")
        downward = now == "ascending" if now else self.fields[key].type in _LARGEST_FIRST
        return Sorting(self.page.here(order_by="-" * downward + key), now)

    def more_columns(self, shown: Collection[str]) -> list[ListField]:
        """Besides a page's own: what the list is filtered or sorted by, and the tags and custom fields in use."""
        rows = self.description.values.values()
        read = {key for row in rows for key in row}
        filled = {key for row in rows for key, value in row.items() if value not in (None, "", [])}
        custom = [key for key in self.fields if "." in key and key in filled][:_MOST_CUSTOM_COLUMNS]
        wanted = {*_keys_in(self.filters, self.order_by), *custom, *filled & {"tags"}}
        return [each for each in self.offered if each.key in wanted & read and each.key not in shown]

    def values_of(self, item: object) -> dict[str, Any]:
        return self.description.values.get(str(getattr(item, self.record_type.id_argument)), {})

    def address_of(self, view: KeptView) -> str:
        narrowed = {"filter": [*map(as_parameter, view.filters)], "order_by": view.order_by}
        return f"{self.page.url(self.page.path)}?{urlencode(view.parameters | narrowed, doseq=True)}"

    @property
    def current_view(self) -> KeptView | None:
        now = ([*map(as_parameter, self.filters)], order_in(self.page.parameters), rest_of(self.page.parameters))
        views = self.description.views
        return next((v for v in views if ([*map(as_parameter, v.filters)], v.order_by, v.parameters) == now), None)


async def open_list(
    page: WorkspacePage,
    record_type: RecordType,
    arguments: Mapping[str, Any],
    *,
    order_by: Sequence[str] = (),
    columns: Sequence[str] = (),
    totals_argument: str = "totals",
) -> Listed:
    """Run the search with these arguments, and the filters, order and cursor in the page's address.

    `order_by` holds unless the address has one. `columns` are fields whose values the template reads from `values_of`.
    """
    filters, order = filters_in(page.parameters), order_in(page.parameters) or list(order_by)
    asked = {**arguments, **page.query("cursor"), "filters": filters, "order_by": order, totals_argument: True}
    if page.text("totals") != "all":
        asked["totals_up_to"] = ADDED_UP_UNASKED
    found, refusal = None, None
    try:
        found = await page.run(cast(CoreTool[Any, Any], page.runtime.tools[record_type.search_tool or ""]), asked)
    except Refusal as error:
        if not (error.fields and error.fields[0].field.startswith(("filters", "order_by"))):
            raise
        refusal = error
    ids = [getattr(item, record_type.id_argument) for item in found.items] if found else []
    fields = [*columns, *_keys_in(filters, order), *fields_for_actions(record_type)] if found else []
    about = {"record_type": record_type.name, "page": page.path, "record_ids": ids, "fields": fields}
    listed = Listed(page, record_type, arguments, filters, order, await page.run(describe_list, about), found)
    if refusal:
        # The filters stay in sight, so that the wrong one can be taken off.
        mark_refused(response := page.render("lists/refused.html", listed=listed, refusal=refusal), refusal)
        raise Detour(response)
    return listed


def name_in(record_type: RecordType, value_of: Callable[[str], object]) -> str:
    return str(next(filter(None, map(value_of, NAMING_FIELDS)), record_type.noun))


def _keys_in(filters: Sequence[Mapping[str, str]], order_by: Sequence[str]) -> list[str]:
    return [*(each["field"] for each in filters), *(key.removeprefix("-") for key in order_by)]
