"""Finding the calls that an undo is about."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import Field

from services.base.ids import first_id_at
from services.base.jsonio import loads
from services.base.refusals import InvalidInput, NotFound
from services.calls.outside import SHARED
from services.db.conditions import Conditions
from services.db.transaction import Row
from services.tools.context import Context
from services.tools.fields import Args
from workspaces.agent_controls.plans.schemas import MAX_ROWS_IN_A_CALL, MAX_STEPS
from workspaces.audit.entries import own_unless_permitted
from workspaces.audit.undo_state import IS_REVERSAL, IS_UNDONE

MAX_CALLS = 500
_MOST_ENTRIES = 4 * MAX_CALLS + MAX_ROWS_IN_A_CALL


class Selection(Args):
    call_ids: list[UUID] = Field(default_factory=list, max_length=MAX_CALLS)
    connection_id: UUID | None = Field(None, description="Instead: everything that this connection did, from `since`.")
    since: datetime | None = Field(None, description="Such as 2027-01-02T13:00. Without a zone, the workspace's.")
    until: datetime | None = Field(None, description="The last instant to include, such as 2027-01-02T17:59:59.999.")


@dataclass(frozen=True, slots=True)
class Past:
    """A successful call from the trail."""

    id: UUID
    at: datetime
    tool: str
    app: str | None
    # None if erased.
    effects: list[dict[str, str]] | None
    undo: list[dict[str, object]]
    undone: bool
    is_reversal: bool
    # The plan or import that it is one of many rows of, if all of that was chosen.
    part_of: UUID | None

    @property
    def records(self) -> set[UUID]:
        return {UUID(effect["record_id"]) for effect in self.effects or ()}

    def settings(self, workspace_id: UUID) -> set[str]:
        """The kinds of setting that it changed, such as "pipeline". They all have the workspace's id as their own."""
        events = (effect["event"] for effect in self.effects or () if effect["record_id"] == str(workspace_id))
        return {event.partition(".")[0] for event in events}

    @property
    def parties(self) -> set[UUID]:
        return {UUID(effect["party_id"]) for effect in self.effects or () if effect["party_id"]}

    @property
    def accounts_changed(self) -> set[UUID]:
        """The contacts whose statements would show this call."""
        return {UUID(effect["party_id"]) for effect in self.effects or () if effect["party_id"] and effect["amount"]}


async def select_calls(ctx: Context, wanted: Selection) -> list[Past]:
    """Those that changed something, with the steps and callbacks beneath them, newest first."""
    if bool(wanted.call_ids) == bool(wanted.connection_id):
        raise InvalidInput(
            "Choose what to undo: some calls, or all that a connection has done since a given time.",
            next_step="Give either call_ids, or connection_id with since.",
        )
    where = Conditions()
    own_unless_permitted(ctx, where)
    if wanted.call_ids:
        where.add("e.id = ANY ({})", wanted.call_ids)
        found = {
            row["id"] for row in await ctx.db.fetch(f"SELECT id FROM audit_entries e WHERE {where}", *where.values)
        }
        if missing := [call_id for call_id in wanted.call_ids if call_id not in found]:
            raise NotFound(
                "There is no such call that you may see.",
                next_step=f"There is no call {missing[0]} that you may see. Find calls with searchAuditLog.",
            )
    elif wanted.since is None:
        raise InvalidInput.at("since", "Say from when the connection's calls are to be undone.")
    else:
        where.add("e.connection_id = {}", wanted.connection_id)
        where.add("e.id >= {}", first_id_at(_seconds(ctx, wanted.since)))
        where.add("e.id < {}", wanted.until and first_id_at(_seconds(ctx, wanted.until) + 0.001))
    reads = [name for name, tool in ctx.runtime.tools.items() if not tool.writes]
    where.add("e.tool <> ALL ({})", reads)
    rows = await ctx.db.fetch(
        f"""WITH RECURSIVE chosen AS (
                SELECT e.* FROM audit_entries e WHERE {where}
                UNION SELECT e.* FROM chosen JOIN audit_entries e ON e.parent_id = chosen.id
            )
            SELECT e.id, e.parent_id, e.at, e.tool, e.app, d.effects, d.undo,
                   {IS_UNDONE} AS undone, {IS_REVERSAL} AS is_reversal
            FROM chosen e LEFT JOIN audit_details d ON d.id = e.id
            WHERE e.outcome = 'ok' AND NOT e.replayed AND e.tool <> ALL (${len(where.values)})
            ORDER BY e.at DESC, e.id DESC LIMIT {_MOST_ENTRIES + 1}""",
        *where.values,
    )
    steps = Counter(row["parent_id"] for row in rows)
    long = {row["id"] for row in rows if steps[row["id"]] > MAX_STEPS}
    calls = [past for row in rows if await _changed_something(ctx, past := _past(row, long))]
    # However many rows a plan or an import has changed, it counts as one call.
    if len({past.part_of or past.id for past in calls}) > MAX_CALLS or len(rows) > _MOST_ENTRIES:
        raise InvalidInput(f"That is more than {MAX_CALLS} calls, or too many rows. Undo the later ones first.")
    return calls


def _past(row: Row, long: set[UUID]) -> Past:
    effects = row["effects"] and [effect for effect in loads(row["effects"]) if effect["event"] != SHARED]
    undo = loads(row["undo"] or "[]")
    part_of = row["parent_id"] if row["parent_id"] in long else None
    return Past(
        row["id"], row["at"], row["tool"], row["app"], effects, undo, row["undone"], row["is_reversal"], part_of
    )


async def _changed_something(ctx: Context, past: Past) -> bool:
    if past.app:
        tool = await ctx.runtime.find_tool(ctx.workspace, past.tool)
        return tool is None or tool.writes
    return past.effects != []


def _seconds(ctx: Context, moment: datetime) -> float:
    seconds = moment.replace(tzinfo=moment.tzinfo or ZoneInfo(ctx.workspace.timezone)).timestamp()
    return min(seconds, 2**37)
