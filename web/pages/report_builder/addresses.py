"""A query as the builder's address holds it, so that a report can be bookmarked and sent."""

from collections.abc import Mapping
from typing import Any

from starlette.datastructures import QueryParams

from web.pages.kit import WorkspacePage
from web.pages.lists.addresses import as_parameter, filters_in, order_in
from workspaces.records.queries.saved_reports import KeptReport

PATH = "/reports/builder"
_SINGLE = ("dataset", "query", "date_from", "date_to", "limit")
_LISTS = ("fields", "measures", "group_by", "limit_per")


def query_in(parameters: QueryParams) -> dict[str, Any]:
    """Without what is empty. Nothing is checked, so that the tool says what is wrong."""
    query: dict[str, Any] = {name: parameters.get(name) for name in _SINGLE}
    query |= {name: list(dict.fromkeys(filter(None, parameters.getlist(name)))) for name in _LISTS}
    query |= {"filters": filters_in(parameters), "order_by": order_in(parameters)}
    # A measure may have a colon in it.
    having = ([*each.split("|", 2), "", ""] for each in parameters.getlist("having"))
    query["having"] = [{"field": field, "op": op, "value": value} for field, op, value, *_ in having]
    return {name: value for name, value in query.items() if value}


def _parameters_of(query: Mapping[str, Any], period: str | None) -> dict[str, Any]:
    left_out = ("filters", "having", *(("date_from", "date_to") if period else ()))
    parameters = {name: value for name, value in query.items() if name not in left_out} | {
        "period": period,
        "filter": [*map(as_parameter, query.get("filters", ()))],
        "having": [f"{each['field']}|{each['op']}|{each.get('value', '')}" for each in query.get("having", ())],
        "show": None if query.get("measures") or query.get("group_by") else "rows",
    }
    return {name: value if isinstance(value, list) else str(value) for name, value in parameters.items() if value}


def address_of(page: WorkspacePage, report: KeptReport) -> str:
    return page.url(PATH, **_parameters_of(report.query, report.period))
