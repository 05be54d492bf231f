from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.jsonio import dumps
from services.base.messages import Message
from services.base.refusals import Conflict, FieldError, InvalidInput, NotPermitted
from services.base.suggestions import suggest_or_list
from services.identity.permissions import Permission
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.fields import Args, View
from services.tools.tool import Kind, NoUndo, tool
from workspaces.records.app_fields.definitions import fields_of_app
from workspaces.records.app_values import app_values
from workspaces.records.custom_values import is_same, stored_value
from workspaces.records.extras import lock_extras, touch
from workspaces.records.lookup import FoundRecord, find_record
from workspaces.records.models import AppField
from workspaces.records.schemas import MAX_FIELDS


class GetAppFields(Args):
    record_id: UUID


class SetAppFields(GetAppFields):
    values: dict[str, Any] = Field(
        max_length=MAX_FIELDS, description="By the key in your manifest. Others stay, and null clears one."
    )


class AppValues(View):
    record_id: UUID
    record_type: str
    values: dict[str, Any] = Field(description="All of your fields that have a value on this record.")


@tool(
    Permission.WORKSPACE_READ,
    Kind.UPDATE,
    undo=NoUndo("Only the app can change its own fields."),
    apps_only=True,
    varies_by_role=True,
    synonyms="store keep metadata metafield",
)
async def set_app_fields(ctx: Context, args: SetAppFields) -> AppValues:
    """Set the fields that your app's manifest declares on a record, such as an approved invoice. Everyone who may read
    the record reads them in its `custom`, as SLUG.KEY.

    Example: setAppFields({"record_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "values": {"tracking": "AB123"}})
    """
    # First, so that a merge or an erasure either reaches these values or is seen here.
    await lock_extras(ctx.db, args.record_id)
    record, defined, held = await _own_fields(ctx, args.record_id)
    if changed := _changes(defined, held, args.values, ctx.workspace.currency):
        await _require_not_erased(ctx, record)
        await _write(ctx, record, [each for each in defined if each.key in changed], changed)
    return _shown(record, held | changed)


@tool(Permission.WORKSPACE_READ, Kind.READ, apps_only=True, varies_by_role=True, synonyms="stored metadata metafield")
async def get_app_fields(ctx: Context, args: GetAppFields) -> AppValues:
    """Read the values of your app's own fields on a record. A tool that only reads, such as a panel's, may call this.

    Example: getAppFields({"record_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    record, _, held = await _own_fields(ctx, args.record_id)
    return _shown(record, held)


async def _own_fields(ctx: Context, record_id: UUID) -> tuple[FoundRecord, Sequence[AppField], dict[str, Any]]:
    """The record, the calling app's fields on its type, and each one's value or None."""
    app = ctx.caller.app
    assert app
    record = await find_record(ctx, record_id)
    _require_readable(ctx, record.type)
    if not (defined := await fields_of_app(ctx.db, app, record.type.name)):
        raise InvalidInput.at(
            "record_id",
            f"This app has no fields on {record.type.plural}.",
            next_step=f'Declare them under "fields", "{record.type.name}" in the manifest, and publish a new version.',
        )
    if record.id != record_id:
        raise Conflict(
            "This contact was merged into another. Use that one.",
            next_step=f"It is {record.id}.",
            details={"record_id": record.id},
        )
    stored = await app_values(ctx.db, record.id)
    return record, defined, {each.key: stored.get(f"{app}.{each.key}") for each in defined}


def _shown(record: FoundRecord, held: Mapping[str, Any]) -> AppValues:
    values = {key: value for key, value in held.items() if value is not None}
    return AppValues(record_id=record.id, record_type=record.type.name, values=values)


async def _require_not_erased(ctx: Context, record: FoundRecord) -> None:
    """An app that has not yet heard of the erasure would put their data back."""
    kind = record.type
    if await ctx.db.fetchval(f"SELECT {kind.erased} FROM {kind.table} r WHERE id = $1", record.id):
        raise Conflict(
            "This contact has been erased, so an app cannot keep data on them.",
            next_step="Delete your own copy of their data too.",
        )


def _require_readable(ctx: Context, kind: RecordType) -> None:
    """Declaring the field is the app's permission, so only the role and the connection behind the call count."""
    if not (ctx.caller.is_own_background or replace(ctx.caller, grant=None).may(kind.read)):
        raise NotPermitted(
            f"This call is made for someone who may not see {kind.plural}, so the app cannot use its fields on them.",
            next_step=f"Their role and their connection need the permission {kind.read}.",
            details={"permission": kind.read},
        )


def _changes(
    defined: Sequence[AppField], held: Mapping[str, Any], given: Mapping[str, Any], currency: str
) -> dict[str, Any]:
    """By key, as they are to be stored. A value that stays as it is need not be valid still."""
    by_key, changed, errors = {each.key: each for each in defined}, {}, list[FieldError]()
    for key, value in given.items():
        place = f"values.{key[:60]}"
        if key not in by_key:
            known = suggest_or_list(key, sorted(by_key), "The installed version declares")
            errors.append(FieldError(place, Message("This app has no such field on this type of record.", known)))
        elif not is_same(value, held[key]):
            try:
                changed[key] = stored_value(by_key[key], value, currency, place=place)
            except InvalidInput as refusal:
                errors += refusal.fields
    if errors:
        raise InvalidInput.of(errors)
    return {key: value for key, value in changed.items() if value != held[key]}


async def _write(ctx: Context, record: FoundRecord, fields: Sequence[AppField], values: Mapping[str, Any]) -> None:
    await ctx.db.execute(
        """WITH given AS (SELECT key::uuid AS field_id, value FROM jsonb_each($3::text::jsonb)), cleared AS (
               DELETE FROM app_values WHERE id = $2 AND field_id IN (SELECT field_id FROM given WHERE value = 'null')
           ) INSERT INTO app_values SELECT $1, $2, * FROM given WHERE value <> 'null'
           ON CONFLICT (workspace_id, id, field_id) DO UPDATE SET value = excluded.value""",
        ctx.workspace.id,
        record.id,
        dumps({str(each.id): values[each.key] for each in fields}).decode(),
    )
    # No form edits these, so the version stays as it is and an open form can still be saved.
    await touch(ctx.db, record.id, [])
    summary = f"changed {', '.join(f'“{each.label}”' for each in fields)} on {record.label}"
    ctx.record(Effect(f"{record.type.name}.updated", record.id, summary, party_id=record.contact_id))
