"""What has happened to a call's records since: changes that an undo must not overwrite, and mail."""

from collections.abc import Collection, Sequence
from uuid import UUID
from zoneinfo import ZoneInfo

from services.audit.effects import Measure
from services.base.dates import show_day
from services.base.jsonio import loads
from services.base.messages import Message, joined
from services.base.refusals import Conflict
from services.calls.outside import FILE_RECEIVED, SHARED
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.tool import Kind
from workspaces.agent_controls.undo_selection import Past
from workspaces.audit.undo_state import IS_REVERSAL, IS_UNDONE
from workspaces.records.app_fields.tools import set_app_fields

_ENDINGS = (".voided", ".reversed", ".deleted")
_MOST_MAILS = 5


def is_ending(event: str) -> bool:
    return event.endswith(_ENDINGS)


def standing_change(ctx: Context) -> str:
    """A condition on `audit_links l` and its `audit_entries e`: the call changed the record, and is still in force.

    Sending a record somewhere does not change it, and no undo overwrites an app's fields. Neither can be undone, so
    they must never stand in an undo's way."""
    harmless = ", ".join(f"'{name}'" for name in (*_senders(ctx), set_app_fields.name))
    changed = f"l.event <> '{SHARED}' AND l.event NOT LIKE '%.{FILE_RECEIVED}'"
    return f"{changed} AND e.tool NOT IN ({harmless}) AND NOT {IS_UNDONE} AND NOT {IS_REVERSAL}"


async def require_unchanged(ctx: Context, past: Past, chosen: Sequence[UUID]) -> None:
    """Refuse if a call that is not among the chosen, or a step of one, has changed one of the same records since."""
    # A change that is final is named before any other, so that nobody undoes the others in vain.
    later = await ctx.db.fetchrow(
        f"""SELECT e.id, l.event,
                   coalesce((SELECT undo <> '[]' FROM audit_details WHERE id = e.id), false) AS reversible
            FROM audit_links l JOIN audit_entries e ON e.id = l.call_id
            WHERE l.record_id = ANY ($1) AND e.at > $2 AND e.parent_id IS DISTINCT FROM $4
              AND e.id <> ALL ($3) AND coalesce(e.parent_id, e.id) <> ALL ($3)
              AND (l.record_id <> $5 OR split_part(l.event, '.', 1) = ANY ($6)) AND {standing_change(ctx)}
            ORDER BY reversible, e.at DESC LIMIT 1""",
        list(past.records),
        past.at,
        chosen,
        ctx.call.id,
        ctx.workspace.id,
        list(past.settings(ctx.workspace.id)),
    )
    if later is None:
        return
    record, _, change = later["event"].replace("_", " ").partition(".")
    problem = Message(f"The {record} has been changed since ({change}).", f"That was call {later['id']}.")
    if later["reversible"]:
        raise Conflict(joined([problem, "Undo that first."]), details={"undo_first": later["id"]})
    raise Conflict(
        joined([problem, "That change is final, so anything that is still wrong has to be corrected by hand."])
    )


async def ended_records(ctx: Context, past: Past) -> set[UUID]:
    """Those of the call's records that a later call has voided, reversed or deleted, and none has brought back."""
    rows = await ctx.db.fetch(
        """SELECT l.record_id, l.event FROM unnest($1::uuid[]) r (id) JOIN audit_links l ON l.record_id = r.id
           WHERE l.call_id > $2
             AND l.call_id = (SELECT call_id FROM audit_links WHERE record_id = r.id AND event NOT LIKE $4
                                AND (SELECT tool FROM audit_entries WHERE id = call_id) IS DISTINCT FROM $3
                              ORDER BY call_id DESC LIMIT 1)""",
        list(past.records),
        past.id,
        set_app_fields.name,
        f"%.{FILE_RECEIVED}",
    )
    return {record_id for record_id, event in rows if is_ending(event)}


async def mail_since(ctx: Context, past: Past, records: Collection[UUID], told: set[UUID]) -> list[str]:
    """A warning for each of the latest mails about these records. Those in `told` are left out, and join it."""
    rows = await ctx.db.fetch(
        f"""SELECT e.id, e.at, e.tool, e.person_id, d.effects FROM audit_entries e JOIN audit_details d ON d.id = e.id
            WHERE e.id IN (SELECT call_id FROM audit_links WHERE record_id = ANY ($1))
              AND e.at > $2 AND e.tool = ANY ($3) AND e.id <> ALL ($4) AND coalesce(e.parent_id, e.id) <> ALL ($4)
            ORDER BY e.at DESC LIMIT {_MOST_MAILS}""",
        list(records),
        past.at,
        _senders(ctx),
        list(told),
    )
    told.update(row["id"] for row in rows)
    caller, warnings = ctx.caller, []
    for row in rows:
        day = row["at"].astimezone(ZoneInfo(ctx.workspace.timezone)).date()
        may_read = caller.may(ctx.runtime.declared[row["tool"]].permission) and (
            row["person_id"] == caller.person_id or caller.may(Permission.AUDIT_READ)
        )
        warnings += [
            f"On {show_day(day)} someone {effect['summary'] if may_read else 'sent an email about this'}. "
            "That mail cannot be recalled, so tell the recipient what has changed."
            for effect in loads(row["effects"])
            if effect["measure"] == Measure.MAIL_SENT
        ]
    return warnings


def _senders(ctx: Context) -> list[str]:
    return [name for name, tool in ctx.runtime.declared.items() if tool.kind is Kind.SEND]
