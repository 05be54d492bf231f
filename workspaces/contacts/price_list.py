"""A contact's price list. The lists belong to a feature above this one, so they are known only as a record type."""

from uuid import UUID

from services.base.refusals import Conflict
from services.tools.context import Context, not_found


async def check_price_list(ctx: Context, list_id: UUID | None) -> None:
    if list_id is None:
        return
    kind = ctx.runtime.record_types["price_list"]
    query = f"SELECT {kind.label}, {kind.retired} FROM {kind.rows} AND r.id = $1 FOR SHARE"
    if (row := await ctx.db.fetchrow(query, list_id)) is None:
        raise not_found(kind.noun, list_id)
    name, archived = row
    if archived:
        raise Conflict.at("price_list_id", f"The price list {name} is archived. Restore it first.")
