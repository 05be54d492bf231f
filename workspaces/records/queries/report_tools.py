"""What the report builder's page and its export need besides `queryData`'s compact result."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from services.base.messages import sentence_of
from services.base.refusals import TooLarge
from services.identity.permissions import Permission
from services.records.fields import FieldType
from services.records.listings import Listing, Values
from services.tools.context import Context
from services.tools.fields import Args, Bulky, Notice, View
from services.tools.tool import Kind, tool
from workspaces.records.lists.describing import ListField, list_field
from workspaces.records.lists.schemas import Key
from workspaces.records.queries.answering import run_query
from workspaces.records.queries.catalogue import dataset_fields, find_dataset, readable_datasets
from workspaces.records.queries.measures import figure_of, usable_measures
from workspaces.records.queries.schemas import MAX_ROWS, Cell, Query
from workspaces.records.queries.scope import Scope
from workspaces.records.queries.table import Column

MAX_EXPORTED = 20_000


class DescribeReport(Args):
    dataset: Key | None = Field(None, description="By default the first that has a saved report.")


class ReportChoices(View):
    datasets: dict[str, str] = Field(description="What a person reads for each.")
    dataset: str
    date: str
    fields: list[ListField]
    measures: dict[str, str]
    columns: list[str]
    group_by: list[str] = Field(description="For a first summary: by month, and by what must be kept apart.")


class RunReport(Args):
    query: Query = Field(default_factory=lambda: Query(dataset="contacts"))
    in_full: bool = Field(False, description="For an export: every row, unless the query has a limit of its own.")


class ReportColumn(View):
    name: str
    key: str = Field(description="The field that it shows or measures.")
    label: str
    type: FieldType
    choices: dict[str, str]
    is_measure: bool
    is_percent: bool
    span: str | None
    currency: str | None = Field(description="Where all its rows have the same one of their own.")
    currency_field: str | None


class Report(View):
    columns: list[ReportColumn]
    rows: Annotated[list[list[Cell]], Bulky]
    totals: dict[str, Cell]
    truncated: bool
    notes: list[Notice]


@tool(Permission.WORKSPACE_READ, Kind.READ, pages_only=True, varies_by_role=True)
async def describe_report(ctx: Context, args: DescribeReport) -> ReportChoices:
    """The datasets that a report can be built on, and the fields and measures of one of them.

    Example: describeReport({"dataset": "sales_lines"})
    """
    readable = readable_datasets(ctx)
    usual = max(readable, key=lambda each: len(each.reports)).name if readable else "sales_lines"
    dataset = find_dataset(ctx, args.dataset or usual)
    scope = Scope(ctx, dataset, await dataset_fields(ctx, dataset))
    measures = usable_measures(scope)
    apart = [each.key for measure in measures[:2] for each in figure_of(scope, measure, "dataset").apart_by]
    return ReportChoices(
        datasets={each.name: each.plural.capitalize() for each in readable},
        dataset=dataset.name,
        date=dataset.date,
        fields=[list_field(each) for each in scope.fields.values()],
        measures={each.key: each.label for each in measures},
        group_by=[f"{dataset.date}:month", *dict.fromkeys(apart)],
        columns=[key for key in dataset.columns if key in scope.fields],
    )


@tool(Permission.WORKSPACE_READ, Kind.READ, pages_only=True, varies_by_role=True)
async def run_report(ctx: Context, args: RunReport) -> Report:
    """As queryData, with each column's heading and type.

    Example: runReport({"query": {"dataset": "sales_lines", "measures": ["net"], "group_by": ["contact"]}})
    """
    query = args.query
    if args.in_full and "limit" not in query.model_fields_set:
        query = query.model_copy(update={"limit": MAX_EXPORTED + 1})
    scope, table = await run_query(ctx, query, MAX_EXPORTED if args.in_full else MAX_ROWS)
    if args.in_full and table.is_capped:
        raise TooLarge(f"A report's file holds {MAX_EXPORTED:,} rows. Choose a shorter period, or add a filter.")
    return Report(
        columns=[_column(each) for each in table.columns],
        rows=table.rows,
        totals=table.totals,
        truncated=table.is_limited or table.is_capped,
        notes=list(map(sentence_of, scope.notes)),
    )


def _column(column: Column) -> ReportColumn:
    field = column.field
    return ReportColumn(
        **column._asdict(),
        key=field.key if field else "",
        choices=list_field(field).choices if field else {},
        currency_field=field.currency if field else None,
    )


def _sheet_rows(report: Report) -> Iterator[Values]:
    labels = [each.label for each in report.columns]
    headings = [
        each.label if labels.count(each.label) == 1 else f"{each.label} ({each.name})" for each in report.columns
    ]
    for row in report.rows:
        yield {heading: _cell(each, value) for heading, each, value in zip(headings, report.columns, row, strict=True)}
    # A file travels without its page, so it carries the notes.
    total = {heading: report.totals.get(each.name) for heading, each in zip(headings, report.columns, strict=True)}
    if not report.columns[0].is_measure:
        label = "Total of all rows, with those not listed" if report.truncated else "Total"
        yield total if total[headings[0]] is not None else total | {headings[0]: label}
    yield from ({headings[0]: note} for note in report.notes)


def _cell(column: ReportColumn, value: Any) -> Any:
    return column.choices.get(value, value) if column.type is FieldType.CHOICE else value


EXPORT = Listing("report", "runReport", (), fixed={"in_full": True}, after=_sheet_rows, open_ended=True)
