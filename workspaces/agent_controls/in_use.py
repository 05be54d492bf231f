"""Whether a record is in use. An undo archives a record that was added by mistake, but not one that work depends on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from sqlmodel import SQLModel

from services.base.refusals import Conflict
from services.calls.steps import run_step
from services.records.tables import NO_USE, Use
from services.tools.context import Context
from services.tools.tool import CoreTool
from workspaces.agent_controls.tables import Rules


@dataclass(frozen=True, slots=True)
class _Archivable:
    table: str
    # The column that people know it by, and the one that other records name it by.
    name: str = "name"
    key: str = "id"


# By the first part of their events' names.
_KINDS = {
    "contact": _Archivable("contacts"),
    "item": _Archivable("items", name="sku"),
    "price_list": _Archivable("price_lists"),
    "account": _Archivable("accounts"),
    "tax_type": _Archivable("tax_types", key="code"),
}
# The journal keeps what was reversed too, so only what it adds up to counts.
_BALANCES = {
    "account": (
        "a balance",
        "SELECT account_id::text FROM journal_lines WHERE account_id = ANY ($1) GROUP BY 1 HAVING sum(amount) <> 0",
    ),
    "tax_type": (
        "amounts in the tax report",
        "SELECT tax_type FROM tax_lines WHERE tax_type = ANY ($2) GROUP BY tax_type, side HAVING sum(net) <> 0",
    ),
}


async def run_reversal(ctx: Context, tool: CoreTool[Any, Any], arguments: Mapping[str, Any]) -> None:
    """Run one step of an undo, and refuse if it has archived a record that is in use. The caller rolls it back."""
    await run_step(ctx, tool, arguments)
    archived: dict[str, list[UUID]] = {}
    for effect in ctx.steps[-1].effects:
        kind, _, change = effect.event.partition(".")
        if kind in _KINDS and (change == "archived" or arguments.get("archived") is True):
            archived.setdefault(kind, []).append(effect.record_id)
    # Asked afterwards, when the records are locked and whatever was about to use them has committed.
    for kind, ids in archived.items():
        for name, use in (await in_use(ctx, kind, ids)).values():
            raise Conflict(
                f"The {kind.replace('_', ' ')} {name} is now in use: it has {use}. Undoing this would archive it, "
                "so it stays. If you no longer want it, archive it yourself."
            )


async def in_use(ctx: Context, kind: str, ids: Collection[UUID]) -> dict[UUID, tuple[str, str]]:
    """Those of the records that are in use, each with its name and one of its uses."""
    archivable = _KINDS[kind]
    rows = await ctx.db.fetch(
        f"SELECT {archivable.key}::text, id, {archivable.name} FROM {archivable.table} WHERE id = ANY ($1)", list(ids)
    )
    records = {key: (record_id, name) for key, record_id, name in rows}
    labels, queries = zip(*_queries(ctx.runtime.tables, kind), strict=True)
    each = " UNION ".join(f"SELECT key, {place} FROM ({query}) q (key)" for place, query in enumerate(queries))
    used = await ctx.db.fetch(
        f"""WITH given AS (SELECT $1::uuid[], $2::text[])
            SELECT key, min(place) FROM ({each}) uses (key, place) WHERE key = ANY ($2) GROUP BY key""",
        list(ids),
        list(records),
    )
    return {records[key][0]: (records[key][1], labels[place]) for key, place in used}


def _queries(rules: Rules, kind: str) -> list[tuple[str, str]]:
    """For each way to use a record: its label, and a query for the keys of the records that are so used."""
    places = [
        (table.name, f"t.{key.parent.name}::text", f"t.{key.parent.name} = ANY ($1)")
        for table in SQLModel.metadata.tables.values()
        for key in table.foreign_keys
        if key.target_fullname == f"{_KINDS[kind].table}.id"
    ] + [(rule.name, rule.mentions[kind], "true") for rule in rules.values() if kind in rule.mentions]
    # Uses are told in the order in which they are declared.
    uses = {name: rule.use for name, rule in rules.items() if rule.use}
    uses |= {table: Use(table.replace("_", " ")) for table, _, _ in places if table not in uses}
    queries = [
        (use.label, f"SELECT {keys} FROM {table} t WHERE {only} AND {use.live}")
        for name, use in uses.items()
        for table, keys, only in places
        if table == name and use is not NO_USE
    ]
    return [*queries, _BALANCES[kind]] if kind in _BALANCES else queries
