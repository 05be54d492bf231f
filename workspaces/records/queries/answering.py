"""From a query to its result."""

from services.base.messages import joined
from services.base.refusals import InvalidInput
from services.calls.outside import sharing
from services.tools.context import Context
from workspaces.records.queries.grouped import measure_groups
from workspaces.records.queries.rows import list_rows
from workspaces.records.queries.schemas import MAX_ROWS, Query
from workspaces.records.queries.scope import Scope, open_scope
from workspaces.records.queries.table import Table

_PERSONAL = ("name", "email", "phone", "street", "postal_code", "tax_number", "bank_account", "notes")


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
    if query.query and scope.dataset.if_not_found and not table.has_matches:
        scope.notes.append(joined(["Nothing here matches.", scope.dataset.if_not_found]))
    if ctx.caller.app:
        _note_contacts(scope, table, ctx.caller.app)
    return scope, table


def _note_contacts(scope: Scope, table: Table, app: str) -> None:
    """The trail notes each contact that an app is given, which it can do only by their ids."""
    keys = [each.field.key if each.field else "" for each in table.columns]
    prefix = "" if scope.dataset.name == "contacts" else "contact."
    if "contact_id" in keys:
        scope.ctx.effects += sharing(app, filter(None, (row[keys.index("contact_id")] for row in table.rows)))
    elif {"contact", "contact_name", *(prefix + key for key in _PERSONAL)} & {*keys}:
        raise InvalidInput(
            "An app must ask for a contact's id along with their name or details.",
            next_step="Add contact_id to fields or to group_by.",
        )
