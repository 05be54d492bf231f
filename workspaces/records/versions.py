"""Refusing a save that was prepared from an earlier version of the record, and saying what has changed since."""

from typing import Any
from uuid import UUID

from services.base.jsonio import loads
from services.base.messages import field_label
from services.base.refusals import Conflict
from services.records.fields import FieldType
from services.records.types import RecordType
from services.tools.context import Context
from workspaces.records.custom_values import show_value
from workspaces.records.extra_fields import custom_fields, source_of
from workspaces.records.extras import load_stored

_MOST_NAMED = 8
_LONGEST_SHOWN = 80
# These stand for several values. An erasure does not say which custom fields it emptied.
_GROUPS = ("lines", "custom_fields")


async def require_version(ctx: Context, record_type: RecordType, record_id: UUID, expected: int | None) -> None:
    """Lock the record first, so that it stays at this version."""
    if expected is None:
        return
    row = await ctx.db.fetchrow("SELECT version, changed FROM record_versions WHERE record_id = $1", record_id)
    version, changed_in = row or (1, {})
    if version == expected:
        return
    rule = ctx.runtime.tables.get(record_type.table)
    changed = [name for name, at in changed_in.items() if at > expected and not (rule and name in rule.hidden)]
    told = await _as_they_are(ctx, record_type, record_id, sorted(changed))
    more = [f"{len(told) - _MOST_NAMED} more fields have changed."] * (len(told) > _MOST_NAMED)
    raise Conflict(
        " ".join(
            [
                f"This {record_type.noun} was changed after you opened it, so nothing was saved.",
                *told[:_MOST_NAMED],
                *more,
            ]
        ),
        next_step=f"Read it again. If your change is still right, send it with if_version {version}.",
        details={"version": version, "changed": sorted(changed)},
    )


async def _as_they_are(ctx: Context, record_type: RecordType, record_id: UUID, names: list[str]) -> list[str]:
    """A sentence for each field."""
    stored = await load_stored(ctx.db, record_type, record_id, source_of(ctx.caller))
    row = await ctx.db.fetchval(f"SELECT to_jsonb(r)::text FROM {record_type.table} r WHERE id = $1", record_id)
    values = loads(row) | {f"custom.{key}": value for key, value in stored.custom.items()}
    values["tags"] = ", ".join(stored.tags)
    fields = {each.key: (each.label, str(each.type), values.get(each.currency)) for each in record_type.fields}
    fields |= {
        f"custom.{each.key}": (each.label, each.type, None) for each in await custom_fields(ctx.db, stored.type.name)
    }
    fields["external_id"] = ("External ID", FieldType.TEXT, None)
    needs = {each.key: each.needs for each in record_type.fields if each.needs}
    sentences = []
    for name in names:
        label, kind, currency = fields.get(name) or (field_label(name), FieldType.TEXT, None)
        value = values.get(name)
        if name in _GROUPS or not ctx.caller.may(needs.get(name, record_type.read)) or not _can_be_shown(name, value):
            sentences.append(f"{label} changed.")
        elif value in (None, ""):
            sentences.append(f"{label}: now empty.")
        else:
            kind = FieldType.YES_NO if isinstance(value, bool) else kind
            shown = show_value(kind, value, currency or ctx.workspace.currency)
            sentences.append(f"{label}: now “{shown}”." if kind == FieldType.TEXT else f"{label}: now {shown}.")
    return sentences


def _can_be_shown(name: str, value: Any) -> bool:
    is_for_programs = name.endswith(("_id", "_into", "_at")) and not name.startswith("custom.")
    return not is_for_programs and not isinstance(value, dict | list) and len(str(value)) <= _LONGEST_SHOWN
