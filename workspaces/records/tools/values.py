"""Tags, custom fields and the external id of a record of any type, whatever its state."""

from typing import Any
from uuid import UUID

from pydantic import Field

from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args
from services.tools.tool import Kind, NoUndo, tool
from workspaces.records.custom_values import stored_value
from workspaces.records.extra_fields import custom_fields, source_of
from workspaces.records.extras import (
    RESTORE,
    change_extras,
    hold_definitions,
    load_stored,
    lock_extras,
    read_extras,
    save_extras,
)
from workspaces.records.lookup import FoundRecord, record_for
from workspaces.records.schemas import ChangedExtras, Extras, Tags, tidy_tags
from workspaces.records.versions import require_version

_PART = "tags and custom fields"


class RecordId(Args):
    record_id: UUID


class SetRecordFields(ChangedExtras, RecordId):
    add_tags: Tags = Field(default_factory=list)
    remove_tags: Tags = Field(default_factory=list)


class RestoreRecordFields(RecordId):
    tags: list[str] | None = None
    custom: dict[str, Any] = Field(default_factory=dict)
    source: str = ""
    external_id: str | None = None


class RecordFields(Extras):
    record_id: UUID
    record_type: str
    label: str


@tool(
    Permission.WORKSPACE_READ,
    Kind.UPDATE,
    undo=RESTORE,
    borrows_permission=True,
    varies_by_role=True,
    synonyms="tag label untag custom field value external id",
)
async def set_record_fields(ctx: Context, args: SetRecordFields) -> RecordFields:
    """Set the tags, custom fields or external_id of any record that you may change, such as a payment or an approved
    invoice. Its figures are not touched.

    Example: setRecordFields({"record_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "add_tags": ["wholesale"]})
    """
    record = await record_for(ctx, args.record_id, _PART, to_change=True)
    await lock_extras(ctx.db, record.id)
    await require_version(ctx, record.type, args.record_id, args.if_version)
    # By the id as it was given, so that what was meant for a merged duplicate is refused.
    stored = await load_stored(ctx.db, record.type, args.record_id, source_of(ctx.caller))
    going = {tag.lower() for tag in args.remove_tags}
    tags = [*(stored.tags if args.tags is None else args.tags), *args.add_tags]
    try:
        tags = tidy_tags([tag for tag in tags if tag.lower() not in going])
    except ValueError as error:
        raise InvalidInput.at("add_tags", str(error)) from None
    await save_extras(ctx, stored, args.model_copy(update={"tags": tags}))
    return await _shown(ctx, record)


@tool(Permission.WORKSPACE_READ, Kind.READ, varies_by_role=True, synonyms="tags labels custom values")
async def get_record_fields(ctx: Context, args: RecordId) -> RecordFields:
    """Read the tags and custom fields of a record that you may read.

    Example: getRecordFields({"record_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await _shown(ctx, await record_for(ctx, args.record_id, _PART))


@tool(Permission.WORKSPACE_READ, Kind.UPDATE, undo=NoUndo("An undo is not undone."), internal=True, varies_by_role=True)
async def restore_record_fields(ctx: Context, args: RestoreRecordFields) -> RecordFields:
    """Put back tags, custom fields or an external id as they were, even if the field has since been archived.

    Example: restoreRecordFields({"record_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "tags": []})
    """
    record = await record_for(ctx, args.record_id, _PART, to_change=True)
    await lock_extras(ctx.db, record.id)
    await hold_definitions(ctx.db, record.type.name)
    stored = await load_stored(ctx.db, record.type, args.record_id, args.source)
    custom = dict(stored.custom)
    for defined in await custom_fields(ctx.db, record.type.name):
        if defined.key in args.custom:
            try:
                custom[defined.key] = stored_value(
                    defined, args.custom[defined.key], ctx.workspace.currency, former_too=True
                )
            except InvalidInput:
                raise Conflict(
                    f"The field “{defined.label}” has changed, so its earlier value no longer fits."
                ) from None
    await change_extras(
        ctx,
        stored,
        stored.tags if args.tags is None else args.tags,
        {key: value for key, value in custom.items() if value is not None},
        stored.external_id if args.external_id is None else args.external_id,
    )
    return await _shown(ctx, record)


async def _shown(ctx: Context, record: FoundRecord) -> RecordFields:
    [extras] = (await read_extras(ctx, record.type, [record.id])).values()
    return RecordFields(record_id=record.id, record_type=record.type.name, label=record.label, **extras)
