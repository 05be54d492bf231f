"""Queries that are kept under a name: those that the datasets ship, and those that members save.

A member's is stored as a saved view of the report builder, so it has a view's limits and is erased like one.
"""

from collections.abc import Mapping
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.records.datasets import Dataset
from services.tools.context import Context, not_found
from services.tools.fields import Args, Line, NoArgs, View
from services.tools.tool import Kind, NoUndo, tool
from workspaces.records.lists.models import SavedView
from workspaces.records.lists.saved_views import free_name
from workspaces.records.queries.answering import run_query
from workspaces.records.queries.catalogue import readable_datasets
from workspaces.records.queries.periods import UP_TO_TODAY, report_periods
from workspaces.records.queries.schemas import Query

_PAGE, _TYPE = "/reports/builder", "report"


class SaveReport(Args):
    name: Annotated[str, Field(min_length=1, max_length=60)]
    query: Query = Field(description="As for queryData.")
    period: Line | None = Field(None, description="In place of fixed dates, such as Last month or 12 months to date.")
    shared: bool = Field(False, description="True shows it to everyone who may see its data.")


class ReportId(Args):
    report_id: UUID


class KeptReport(View):
    report_id: UUID | None = Field(description="Null for one that every workspace has.")
    name: str
    about: str
    shared: bool
    may_delete: bool
    period: str | None
    query: dict[str, Any] = Field(description="For queryData, with the period's dates as of today.")


class KeptReports(View):
    items: list[KeptReport]


@tool(Permission.WORKSPACE_READ, Kind.READ, varies_by_role=True, synonyms="custom my favourite queries")
async def list_saved_reports(ctx: Context, args: NoArgs) -> KeptReports:
    """List the saved reports, such as sales and margin by item or spend by supplier. Run one with queryData,
    keep another with saveReport, and remove one with deleteReport.

    Example: listSavedReports({})
    """
    shipped = [
        _kept(ctx, None, each.name, each.about, {"dataset": dataset.name, **each.query}, UP_TO_TODAY)
        for dataset in sorted(readable_datasets(ctx), key=lambda each: -len(each.reports))
        for each in dataset.reports
        if _may_see(ctx, dataset, each.query)
    ]
    rows = await ctx.db.fetch(
        """SELECT * FROM saved_views WHERE page = $1 AND record_type = $2 AND (shared OR person_id = $3)
           ORDER BY fold(name), id""",
        _PAGE,
        _TYPE,
        ctx.caller.person_id,
    )
    views = (SavedView(**row) for row in rows)
    return KeptReports(items=[*shipped, *(_from_view(ctx, view) for view in views if _is_seen(ctx, view))])


@tool(
    Permission.WORKSPACE_READ,
    Kind.CREATE,
    undo=NoUndo("A report that it replaced is not kept. Delete this one if you do not want it."),
    pages_only=True,
)
async def save_report(ctx: Context, args: SaveReport) -> KeptReport:
    """Save a query as a report that people can open in the browser, in place of any of yours with that name. To share
    it you MUST be allowed to see financial reports.

    Example: saveReport({"name": "Sales by month", "period": "Last 12 months",
    "query": {"dataset": "sales_lines", "measures": ["net"], "group_by": ["date:month"]}})
    """
    if args.shared:
        ctx.require(Permission.REPORTS_READ, "share a report")
    periods = report_periods(ctx.workspace.today())
    if args.period and args.period not in periods:
        raise InvalidInput.at("period", f"Choose from: {', '.join(periods)}.")
    if args.period and (args.query.date_from or args.query.date_to):
        raise InvalidInput.at("period", "Choose either a period or fixed dates.")
    # Running it proves that it works, and shows what a reader must be allowed to see.
    scope, _ = await run_query(ctx, args.query.model_copy(update=periods.get(args.period or "", {})), most=1)
    await free_name(ctx, _PAGE, args.name, shared=args.shared, noun="report")
    query = args.query.model_dump(mode="json", exclude_unset=True)
    view = SavedView(
        workspace_id=ctx.workspace.id,
        person_id=ctx.caller.person_id,
        record_type=_TYPE,
        page=_PAGE,
        name=args.name,
        shared=args.shared,
        filters=[],
        order_by=[],
        parameters={"query": query, "period": args.period, "needs": sorted(scope.needs)},
    )
    await ctx.db.add(view)
    ctx.record(Effect("report.saved", view.id, f"saved the report {view.name}"))
    return _from_view(ctx, view)


@tool(
    Permission.WORKSPACE_READ,
    Kind.DESTROY,
    undo=NoUndo("The report is not kept. Save it again."),
    pages_only=True,
)
async def delete_report(ctx: Context, args: ReportId) -> KeptReport:
    """Delete a saved report: your own or, if you may change the company's details, one that someone else shared.

    Example: deleteReport({"report_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    view = await ctx.load(SavedView, args.report_id, "saved report", lock=True)
    if view.record_type != _TYPE or not _is_seen(ctx, view):
        raise not_found("saved report", args.report_id)
    if view.person_id != ctx.caller.person_id:
        ctx.require(Permission.WORKSPACE_MANAGE, "delete a report that someone else shared")
    await ctx.db.session.delete(view)
    ctx.record(Effect("report.deleted", view.id, f"deleted the report {view.name}"))
    return _from_view(ctx, view)


def _may_see(ctx: Context, dataset: Dataset, query: Mapping[str, Any]) -> bool:
    measured = [each.of or "" for each in dataset.measures if each.key in query.get("measures", ())]
    return all(ctx.caller.may(needed) for key in measured for needed in dataset.restricted.get(key, ()))


def _is_seen(ctx: Context, view: SavedView) -> bool:
    """A report's name and filters may say something of what it is about."""
    return (view.shared or view.person_id == ctx.caller.person_id) and all(
        map(ctx.caller.may, view.parameters["needs"])
    )


def _from_view(ctx: Context, view: SavedView) -> KeptReport:
    about = "Shared with the team." if view.shared else "Only you see this."
    return _kept(ctx, view, view.name, about, view.parameters["query"], view.parameters["period"])


def _kept(
    ctx: Context, view: SavedView | None, name: str, about: str, query: Mapping[str, Any], period: str | None
) -> KeptReport:
    days = report_periods(ctx.workspace.today()).get(period or "", {})
    is_own = view is not None and view.person_id == ctx.caller.person_id
    return KeptReport(
        report_id=view.id if view else None,
        name=name,
        about=about,
        shared=view.shared if view else True,
        may_delete=is_own or (view is not None and ctx.caller.may(Permission.WORKSPACE_MANAGE)),
        period=period,
        query={**query, **days},
    )
