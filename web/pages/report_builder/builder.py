from dataclasses import dataclass
from typing import Any
from uuid import UUID

from fastapi import Response
from starlette.datastructures import QueryParams

from services.base.jsonio import dumps
from services.base.refusals import InvalidInput, NotPermitted, Refusal
from services.records.fields import FieldType
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.kit.visit import mark_refused
from web.pages.lists.filtered import Filtered, Sorting
from web.pages.report_builder.addresses import PATH, address_of, query_in
from web.pages.report_builder.charts import chart_of, group_label
from web.pages.shared import Hit, InnerPage
from workspaces.records.lists.describing import ListField
from workspaces.records.queries.groupings import DATES, SPANS
from workspaces.records.queries.periods import report_periods
from workspaces.records.queries.report_tools import ReportChoices, ReportColumn, describe_report, run_report
from workspaces.records.queries.saved_reports import KeptReport, delete_report, list_saved_reports, save_report

router = workspace_router()
PAGES = [
    InnerPage("Report builder", PATH, "chart-line", "runReport", "custom saved sales margin spend by item customer")
]
_SHOWN = 200
_UNGROUPED = (FieldType.REFERENCE, FieldType.MONEY, FieldType.NUMBER)


@dataclass
class Builder(Filtered):
    page: WorkspacePage
    choices: ReportChoices
    # With the page's defaults, and without the dates of its period.
    query: dict[str, Any]
    period: str | None

    def __post_init__(self) -> None:
        self.filters = self.query.get("filters", [])
        self.fields: dict[str, ListField] = {each.key: each for each in self.choices.fields}

    @property
    def dated(self) -> dict[str, Any]:
        return self.query | report_periods(self.page.workspace.today()).get(self.period or "", {})

    @property
    def as_json(self) -> str:
        return dumps(self.dated).decode()

    @property
    def groupings(self) -> dict[str, str]:
        """By key, with those of a saved report that the page would not offer."""
        offered: dict[str, str] = {}
        for each in self.fields.values():
            if each.key == self.choices.date:
                offered |= {f"{each.key}:{span}": span.capitalize() for span in SPANS}
            elif each.type in DATES:
                offered[f"{each.key}:month"] = f"{each.label} (month)"
            elif each.type not in _UNGROUPED or "custom." in each.key:
                offered[each.key] = each.label
        return self._with_asked(offered, "group_by")

    @property
    def shown(self) -> dict[str, str]:
        """What can be ticked: the measures of a summary, or else the columns."""
        if "measures" in self.query:
            return self._with_asked(self.choices.measures, "measures")
        return self._with_asked({each.key: each.label for each in self.offered}, "fields")

    def sorting(self, column: ReportColumn) -> Sorting:
        name, first = column.name, next(iter(self.query.get("order_by", ())), "")
        now = {name: "ascending", f"-{name}": "descending"}.get(first)
        downward = now == "ascending" if now else column.type in (FieldType.MONEY, FieldType.NUMBER)
        return Sorting(self.page.here(order_by="-" * downward + name), now)

    def is_saved_as(self, report: KeptReport) -> bool:
        theirs = query_in(QueryParams(address_of(self.page, report).partition("?")[2]))
        asked = query_in(self.page.parameters)
        return report.period == self.period and theirs in (asked, self.query)

    def _with_asked(self, offered: dict[str, str], argument: str) -> dict[str, str]:
        asked = [key for key in self.query.get(argument, ()) if key not in offered]
        return offered | {key: key.replace("_", " ").replace(":", ", ").capitalize() for key in asked}


async def _open(page: WorkspacePage, parameters: QueryParams) -> Builder:
    query = query_in(parameters)
    choices = await page.run(describe_report, {"dataset": query.get("dataset")})
    known = {each.key: each for each in choices.fields}
    query["dataset"] = choices.dataset
    if parameters.get("show") == "rows":
        query = {name: value for name, value in query.items() if name not in ("measures", "group_by", "having")}
        columns = query.get("fields") or [key for key in choices.columns if known[key].type is not FieldType.REFERENCE]
        currencies = [known[key].currency for key in columns if key in known and known[key].currency]
        query["fields"] = list(dict.fromkeys([*columns, *currencies]))
    else:
        query.pop("fields", None)
        if not ("measures" in parameters or "group_by" in parameters):
            query["group_by"] = choices.group_by
        query.setdefault("measures", list(choices.measures)[:2])
        # The form keeps these while the groupings and figures that they name are being changed.
        named = {key.partition(":")[0] for key in (*query.get("group_by", ()), *choices.measures, *query["measures"])}
        for name in ("order_by", "limit_per"):
            if kept := [key for key in query.pop(name, ()) if key.removeprefix("-").partition(":")[0] in named]:
                query[name] = kept
    period = parameters.get("period")
    if period := period if period in report_periods(page.workspace.today()) else None:
        query = {name: value for name, value in query.items() if name not in ("date_from", "date_to")}
    return Builder(page, choices, query, period)


@router.get(PATH)
async def builder(page: WorkspacePage) -> Response:
    built = await _open(page, page.parameters)
    saved = (await page.run(list_saved_reports, {})).items
    report = None
    refusal: Refusal | None = None
    try:
        report = await page.run(run_report, {"query": {"limit": _SHOWN} | built.dated})
    except (InvalidInput, NotPermitted) as error:
        # The controls stay in sight, so that the report can be put right.
        refusal = error
    response = page.render(
        "reports/builder.html",
        built=built,
        report=report,
        refusal=refusal,
        chart=report and chart_of(report),
        group_label=group_label,
        periods=list(report_periods(page.workspace.today())),
        saved=[(each, address_of(page, each)) for each in saved],
        current=next(filter(built.is_saved_as, reversed(saved)), None),
    )
    if refusal:
        mark_refused(response, refusal)
    return response


async def find_reports(page: WorkspacePage, query: str) -> list[Hit]:
    return [
        Hit(report.name, address_of(page, report).removeprefix(page.base))
        for report in (await page.run(list_saved_reports)).items
        if all(word in report.name.casefold() for word in query.casefold().split())
    ][:5]


@router.post(PATH)
async def save(page: WorkspacePage) -> Response:
    """The report is the page that the form was on."""
    built = await _open(page, QueryParams(page.came_from.partition("?")[2]))
    return await page.submit(
        save_report,
        {"query": built.query, "period": built.period},
        then=lambda report: page.redirect(address_of(page, report).removeprefix(page.base), "Report saved."),
        again=lambda: builder(page),
    )


@router.post(PATH + "/{report_id:uuid}/delete")
async def delete(page: WorkspacePage, report_id: UUID) -> Response:
    await page.post(delete_report, {"report_id": report_id})
    return page.redirect(page.came_from, "Report deleted.")
