"""Audit entries as a given reader may see them. The trail is no way round the roles."""

import json
from datetime import datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from pydantic import Field

from services.base.jsonio import loads
from services.billing.app_names import app_names
from services.db.conditions import Conditions
from services.db.transaction import Row
from services.identity.caller import app_person_id
from services.identity.narrowing import READ_PERMISSIONS, last_narrowed
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import View
from workspaces.audit.titles import tool_titles
from workspaces.audit.undo_state import UndoState, undo_states


class EffectView(View):
    event: str
    record_id: UUID
    summary: str
    measure: str | None
    amount: Decimal | None


class AuditItem(View):
    call_id: UUID
    at: datetime
    tool: str
    tool_title: str
    person: str
    person_name: str
    channel: str
    connection_id: UUID | None
    connection: str | None
    via_app: str | None
    via_app_name: str | None
    in_background: bool = Field(description="True if that app acted in its own name, and for no member.")
    parent_call_id: UUID | None
    outcome: str
    replayed: bool
    preview: bool = Field(description="True if it only showed what would happen.")
    undo: UndoState | None = Field(description="Of it and the calls beneath it. Null if undoCalls has nothing to do.")
    duration_ms: float
    credits: Decimal
    # Why arguments, result and effects are missing, if they are: "erased" or "not_permitted".
    withheld: str | None
    effects: list[EffectView]
    effect_count: int = Field(description="An item of a list shows only the first few effects.")
    arguments: dict[str, Any] | None
    result: dict[str, Any] | None


# An item of a list leaves out a longer part, to keep a page of them within what clients accept.
LIST_PART_LIMIT = 1500
_LISTED_EFFECTS = 5
# Of `audit_details d`. A tool that can preview says in the first field of its result whether it did.
_IS_PREVIEW = """(starts_with(d.result, '{"confirmed":false') OR starts_with(d.result, '{"committed":false'))"""


def own_unless_permitted(ctx: Context, where: Conditions) -> None:
    if not ctx.caller.may(Permission.AUDIT_READ):
        where.add("e.person_id = {}", ctx.caller.person_id)


async def only_writes(ctx: Context, where: Conditions) -> None:
    """Calls that changed something. A tool that is gone may have written, so its calls count, as do erased ones."""
    tools = {**ctx.runtime.declared, **await ctx.runtime.workspace_tools(ctx.workspace)}
    where.add("e.outcome = 'ok' AND NOT e.replayed")
    reads = [name for name, tool in tools.items() if not tool.writes]
    where.add("e.tool <> ALL ({})", reads)
    # An app's effects are its own, and a plan's or an agent's are those of the calls beneath it.
    where.add(
        f"""e.app IS NOT NULL OR coalesce((
                SELECT NOT {_IS_PREVIEW.replace("{", "{{")} AND (d.effects <> '[]' OR EXISTS (
                    SELECT FROM audit_entries step WHERE step.parent_id = e.id AND step.tool <> ALL ({{}})
                )) FROM audit_details d WHERE d.id = e.id
            ), true)""",
        reads,
    )


async def read_entries(ctx: Context, where: Conditions, limit: int, part_limit: int) -> list[AuditItem]:
    """Newest first. `where` speaks of `audit_entries e`."""
    own_unless_permitted(ctx, where)

    def part(name: str) -> str:
        shortened = f"""'{{"too_long_for_a_list":' || octet_length(d.{name}) || '}}'"""
        return f"CASE WHEN octet_length(d.{name}) > {part_limit:d} THEN {shortened} ELSE d.{name} END AS {name}"

    # An import has an effect for each of its rows.
    many = f"octet_length(d.effects) > {max(part_limit, LIST_PART_LIMIT):d}"
    rows = await ctx.db.fetch(
        f"""SELECT e.*, p.email, p.name AS person_name, c.name AS connection, {part("arguments")}, {part("result")},
                   json_array_length(d.effects::json) AS effect_count,
                   coalesce(e.app IS NULL AND {_IS_PREVIEW}, false) AS preview,
                   CASE WHEN {many} THEN jsonb_path_query_array(d.effects::jsonb, '$[0 to {_LISTED_EFFECTS - 1}]')::text
                        ELSE d.effects END AS effects
            FROM (SELECT * FROM audit_entries e WHERE {where} ORDER BY e.id DESC LIMIT {limit:d}) e
            JOIN known_people p ON p.id = e.person_id
            LEFT JOIN connections c ON c.id = e.connection_id
            LEFT JOIN audit_details d ON d.id = e.id
            ORDER BY e.id DESC""",
        *where.values,
    )
    narrowed = await last_narrowed(ctx.db, ctx.caller)
    states = await undo_states(ctx.db, [(row["id"], row["id"]) for row in rows])
    titles = await tool_titles(ctx, {row["tool"] for row in rows})
    apps = await app_names(ctx.db, {row["via_app"] for row in rows if row["via_app"]})
    return [
        _item(
            row,
            await _withheld(ctx, row, narrowed),
            titles[row["tool"]],
            apps.get(row["via_app"]),
            states.get(row["id"]),
        )
        for row in rows
    ]


async def _withheld(ctx: Context, row: Row, narrowed: datetime) -> str | None:
    if row["effects"] is None:
        return "erased"
    caller = ctx.caller
    tool = ctx.runtime.declared.get(row["tool"]) or await ctx.runtime.find_tool(ctx.workspace, row["tool"])
    if tool is None:
        # A tool that is gone has no permission left to ask for.
        allowed = caller.is_person and (row["person_id"] == caller.person_id or caller.may(Permission.APPS_MANAGE))
    else:
        allowed = caller.may(tool.permission) and (caller.is_person or not tool.people_only)
        # Such a result holds whatever its own caller's role let them see at the time.
        if tool.varies_by_role and row["person_id"] != caller.person_id:
            allowed = allowed and all(map(caller.may, READ_PERMISSIONS))
        elif tool.varies_by_role:
            allowed = allowed and caller.modules is None and caller.grant is None and row["at"] > narrowed
    return None if allowed else "not_permitted"


def _item(
    row: Row, withheld: str | None, tool_title: str, via_app_name: str | None, undo: UndoState | None
) -> AuditItem:
    return AuditItem(
        call_id=row["id"],
        at=row["at"],
        tool=row["tool"],
        tool_title=tool_title,
        person=row["email"],
        person_name=row["person_name"] or row["email"],
        channel=row["channel"],
        connection_id=row["connection_id"],
        connection=row["connection"],
        via_app=row["via_app"],
        via_app_name=via_app_name,
        in_background=bool(app := row["via_app"]) and row["person_id"] == app_person_id(row["workspace_id"], app),
        parent_call_id=row["parent_id"],
        outcome=row["outcome"],
        replayed=row["replayed"],
        preview=row["preview"],
        undo=undo,
        duration_ms=row["duration_ms"],
        credits=Decimal(row["millicredits"]) / 1000,
        withheld=withheld,
        effects=[] if withheld else loads(row["effects"]),
        effect_count=0 if withheld else row["effect_count"],
        arguments=None if withheld else _as_object(row["arguments"]),
        result=None if withheld else _as_object(row["result"]),
    )


def _as_object(text: str) -> dict[str, Any]:
    # A refused call's arguments can be anything, even a number too large to write again.
    value = json.loads(text, parse_float=Decimal, parse_int=Decimal)
    return value if isinstance(value, dict) else {"value": value}
