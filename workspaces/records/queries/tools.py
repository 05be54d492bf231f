from pathlib import Path

from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.own_views import own_view
from services.tools.tool import Kind, tool
from workspaces.records.queries.answering import run_query
from workspaces.records.queries.schemas import Answer, Query


@tool(
    Permission.WORKSPACE_READ,
    Kind.READ,
    varies_by_role=True,
    everyday=5,
    synonyms="report analyse analyze top best selling customers products margin spend sum count group by month",
    ui=own_view("Query result", Path(__file__).with_name("query_view.js")),
)
async def query_data(ctx: Context, args: Query) -> Answer:
    """Answer any question about sales, margin, spend, stock or records in one call: top products, totals by month,
    finding by text or amount. Give fields for rows, or measures and group_by for figures. Datasets include sales_lines
    (measures quantity, net, cost, margin), purchase_lines, journal_lines, stock_moves, invoices, items and contacts.
    See describeData.

    Example: queryData({"dataset": "sales_lines", "measures": ["net", "margin"], "group_by": ["date:month", "sku"],
    "order_by": ["-margin"], "limit": 10, "limit_per": ["date:month"]})
    """
    scope, table = await run_query(ctx, args)
    return Answer(
        columns=[each.name for each in table.columns],
        rows=table.rows,
        totals=table.totals,
        truncated=table.is_limited or table.is_capped,
        currency=ctx.workspace.currency,
        notes=scope.notes,
    )
