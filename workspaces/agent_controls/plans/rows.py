"""The rows that a step repeats for: all of them, or a refusal."""

import re
from typing import Any, NamedTuple
from uuid import UUID

from services.base.ids import ID_PATTERN
from services.base.jsonio import dumps, loads
from services.base.refusals import InvalidInput, TooLarge
from services.calls.steps import run_step, tentatively
from services.tools.context import Context
from services.tools.tool import CoreTool
from workspaces.agent_controls.plans.references import References, path_in
from workspaces.agent_controls.plans.schemas import MAX_ROWS, ForEach, Row

_QUERY_TOOL = "queryData"


class Found(NamedTuple):
    rows: list[Row]
    # A ranking's limit has left others out.
    has_more: bool = False


async def rows_for(ctx: Context, number: int, each: ForEach, tool_name: str, references: References) -> Found:
    """An approved call goes over the rows that it had when it was held, whatever its query would find now."""
    name = f"rows of step {number}"
    if ctx.call.approval_id and name in ctx.call.pinned:
        return Found(loads(ctx.call.pinned[name]))
    if each.rows is not None:
        return Found([references.resolve(row) for row in within_limit(each.rows)])
    if each.query is not None:
        found = await _queried(ctx, references.resolve(each.query), tool_name)
    else:
        found = Found(within_limit(_earlier_list(each.source or "", references)))
    text = dumps(found.rows).decode()
    # What an earlier step made has another id on the approved run. The approval's digest still binds such rows.
    made = {str(effect.record_id) for step in ctx.steps for effect in step.effects if effect.record_id > ctx.call.id}
    ctx.call.pinned.pop(name, None)
    # A repeated step's results follow from its own rows, and hold numbers that are only given out when it runs.
    is_a_result = (path_in(each.source) or "").endswith(".results")
    if not is_a_result and made.isdisjoint(re.findall(ID_PATTERN, text)):
        ctx.call.pinned[name] = text
    return found


def within_limit(rows: list[Row]) -> list[Row]:
    if len(rows) > MAX_ROWS:
        raise _too_many()
    return rows


def _too_many() -> TooLarge:
    return TooLarge(
        f"A step can repeat for {MAX_ROWS:,} rows, and there are more.",
        next_step="Split them with filters, and run a plan for each part.",
    )


def _earlier_list(source: str, references: References) -> list[Row]:
    rows = references.look_up(path) if (path := path_in(source)) else None
    if not path or not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise InvalidInput(
            "This step is to repeat for something that is not a list of records.",
            next_step='for_each.from names a list of objects in an earlier result, such as "1.items". '
            "For a query's rows, use for_each.query.",
        )
    holder = references.earlier[int(path.partition(".")[0]) - 1]
    if holder.get("next_cursor") or holder.get("truncated"):
        raise TooLarge(
            "The earlier step gave only a part of its list, so the rest would be missed.",
            next_step="Use for_each.query instead.",
        )
    return rows


async def _queried(ctx: Context, query: dict[str, Any], tool_name: str) -> Found:
    limit = query.get("limit")
    # "The ten dearest" is a choice of rows. Any other limit that leaves rows out would only cut the work short.
    is_a_ranking = bool(query.get("order_by")) and isinstance(limit, int) and limit < MAX_ROWS
    is_within = limit is not None and not (isinstance(limit, int) and limit > MAX_ROWS)
    query = query | {"limit": limit if is_within else MAX_ROWS}
    async with tentatively(ctx, keep=False):
        rows, _ = await _run_query(ctx, query)
    # New values are worked out from these rows, so nobody may change the records between the query and the step.
    await _lock_records(ctx, rows, tool_name)
    rows, truncated = await _run_query(ctx, query)
    if truncated and query["limit"] == MAX_ROWS and len(rows) >= MAX_ROWS:
        raise _too_many()
    if truncated and not (is_a_ranking and len(rows) >= (1 if query.get("limit_per") else query["limit"])):
        raise TooLarge(
            "The query has more rows than it gave, so the rest would be missed.",
            next_step="Leave out its limit, or add order_by to choose which rows are wanted.",
        )
    return Found(within_limit(rows), truncated)


async def _run_query(ctx: Context, query: dict[str, Any]) -> tuple[list[Row], bool]:
    """By name and as a step, so it is authorised and audited as the caller's own."""
    tool = ctx.runtime.tools[_QUERY_TOOL]
    assert isinstance(tool, CoreTool)
    found = loads((await run_step(ctx, tool, query)).body or b"")
    return [dict(zip(found["columns"], row, strict=True)) for row in found["rows"]], found["truncated"]


async def _lock_records(ctx: Context, rows: list[Row], tool_name: str) -> None:
    for kind in ctx.runtime.record_types.values():
        if tool_name in kind.update_tools and ctx.caller.may(kind.write):
            ids = [UUID(row[kind.id_argument]) for row in rows if row.get(kind.id_argument)]
            await ctx.db.execute(f"SELECT FROM {kind.table} WHERE id = ANY ($1) ORDER BY id FOR NO KEY UPDATE", ids)
