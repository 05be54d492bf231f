"""Which item a row of a file is about, when neither an id nor a SKU says."""

from collections.abc import Collection, Sequence
from uuid import UUID

from workspaces.imports.flow import Run
from workspaces.imports.tables import Row

_BY_NAME = """
    SELECT s.number, array_agg(i.id) FROM unnest($1::int[], $2::text[]) s (number, name)
    JOIN items i ON NOT i.archived AND lower(i.name) = lower(s.name) GROUP BY s.number ORDER BY s.number"""
_WITH_ZEROS = "SELECT id, sku FROM items WHERE NOT archived AND sku ~ '^0[0-9]+$'"


async def match_by_name(run: Run, rows: Sequence[Row]) -> dict[int, UUID]:
    """By row, for those without a SKU. The name would stand in for one, and so add the item a second time."""
    named = {row.number: row for row in rows if "name" in row.values and "sku" not in row.values}
    alike = await run.ctx.db.fetch(_BY_NAME, [*named], [row.values["name"] for row in named.values()]) if named else []
    for number, ids in alike:
        if len(ids) > 1:
            run.doubt(named[number], None, f"This could be {len(ids)} items. Give its SKU, or keep the row to add it.")
    return {number: ids[0] for number, ids in alike if len(ids) == 1}


async def doubt_lost_zeros(run: Run, rows: Sequence[Row], matched: Collection[UUID]) -> None:
    """A spreadsheet reads the SKU 007 as the number 7."""
    if numbered := [row for row in rows if row.values.get("sku", "").isdecimal()]:
        skus = {sku.lstrip("0"): sku for item_id, sku in await run.ctx.db.fetch(_WITH_ZEROS) if item_id not in matched}
        for row in numbered:
            if sku := skus.get(row.values["sku"]):
                run.doubt(row, "sku", f"This may be {sku} without its zeros. Correct it, or keep the row to add it.")
