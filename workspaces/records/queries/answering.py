"""From a query to its result."""

from services.base.refusals import InvalidInput
from services.tools.context import Context
from workspaces.records.queries.grouped import measure_groups
from workspaces.records.queries.rows import list_rows
from workspaces.records.queries.schemas import MAX_ROWS, Query
from workspaces.records.queries.scope import Scope, open_scope
from workspaces.records.queries.table import Table


async def run_query(ctx: Context, query: Query, most: int = MAX_ROWS) -> tuple[Scope, Table]:
    """`most` is the number of rows in all, which `limit_per` could otherwise multiply without end."""
    is_grouped = bool(query.measures or query.group_by)
    if is_grouped and query.fields:
        raise InvalidInput.at(
            "fields",
            "A query either lists rows or adds them up.",
            next_step="Give fields alone, or move them to group_by and give measures.",
        )
    if query.having and not query.group_by:
        raise InvalidInput.at(
            "having", "Only groups can be filtered by their figures.", next_step="Give group_by, or use filters."
        )
    scope = await open_scope(ctx, query)
    table = await (measure_groups if is_grouped else list_rows)(scope, query, most)
    if table.is_capped:
        scope.notes.append(f"Only the first {most:,} rows are given. Choose a shorter period, or add a filter.")
    return scope, table
