"""The fields that a workspace adds to its records."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from services.audit.effects import Effect
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.field_errors import IfMalformed
from services.tools.fields import Args, Line, View
from services.tools.tool import Kind, tool
from workspaces.records.extra_fields import DEFINITIONS, OWN_FIRST, custom_fields
from workspaces.records.extras import hold_definitions
from workspaces.records.models import KEY_PATTERN, CustomField
from workspaces.records.schemas import MAX_FIELDS

MAX_WITH_ARCHIVED = 100
MAX_CHOICES = 100
CustomType = Literal["text", "number", "money", "date", "choice", "yes_no"]
_Word = Annotated[str, Field(min_length=1, max_length=100)]
_KEY_EXPLAINED = "Use up to 40 small letters, digits and underscores, and begin with a letter."


class SaveCustomField(Args):
    record_type: Line = Field(description="Such as contact, item or invoice.")
    key: Annotated[str, Field(pattern=KEY_PATTERN), IfMalformed(_KEY_EXPLAINED)]
    label: _Word | None = None
    type: CustomType | None = Field(None, description="money is in the workspace's currency.")
    choices: list[_Word] | None = Field(None, max_length=MAX_CHOICES, description="All of them, for a choice.")
    archived: bool | None = Field(None, description="True hides the field and keeps its values.")


class ListCustomFields(Args):
    record_type: Line | None = None


class CustomFieldView(View):
    record_type: str
    key: str
    label: str
    type: str
    choices: list[str]
    archived: bool


class ListedField(CustomFieldView):
    app: str | None = Field(description="The app that keeps this field. Nobody else can change its values.")
    app_name: str | None


class CustomFields(View):
    items: list[ListedField]


@tool(Permission.WORKSPACE_READ, Kind.READ, varies_by_role=True, synonyms="extra attributes properties")
async def list_custom_fields(ctx: Context, args: ListCustomFields) -> CustomFields:
    """List the fields that this workspace and its apps have added to its records. Their values go in `custom`, by key.

    Example: listCustomFields({"record_type": "contact"})
    """
    wanted = [_record_type(ctx, args.record_type)] if args.record_type else ctx.runtime.record_types.values()
    may_manage = ctx.caller.may(Permission.WORKSPACE_MANAGE)
    names = [each.name for each in wanted if may_manage or ctx.caller.may(each.read) or ctx.caller.may(each.write)]
    rows = await ctx.db.fetch(f"SELECT * FROM {DEFINITIONS} WHERE record_type = ANY ($1) {OWN_FIRST}", names)
    return CustomFields(items=[ListedField(**row) for row in rows])


@tool(
    Permission.WORKSPACE_MANAGE, Kind.UPDATE, undo="saveCustomField", synonyms="create define extra attribute property"
)
async def save_custom_field(ctx: Context, args: SaveCustomField) -> CustomFieldView:
    """Add a field to every record of one type, or change the field that has this key. A new one MUST have a label and
    a type. Its type cannot change once records have values. Records keep a choice that is taken off the list.

    Example: saveCustomField({"record_type": "contact", "key": "tier", "label": "Tier", "type": "choice", "choices":
    ["Gold", "Silver"]})
    """
    kind = _record_type(ctx, args.record_type)
    await hold_definitions(ctx.db, kind.name, to_change=True)
    defined = await custom_fields(ctx.db, kind.name)
    field = next((each for each in defined if each.key == args.key), None)
    before = CustomFieldView.model_validate(field).model_dump() if field else None
    blank: dict[str, Any] = {"record_type": kind.name, "label": None, "type": None, "choices": [], "archived": False}
    after = (before or blank) | args.given("record_type")
    if after["type"] != "choice" and not args.choices:
        after["choices"] = []
    _check(after, [each for each in defined if each is not field], kind)
    if field is None or before is None:
        await ctx.db.add(field := CustomField(workspace_id=ctx.workspace.id, **after))
        ctx.undo_with("saveCustomField", record_type=kind.name, key=field.key, archived=True)
        ctx.record(Effect("custom_field.created", field.id, f"added the field “{field.label}” to {kind.plural}"))
    elif after != before:
        field.former_choices = await _former_choices(ctx, kind, field, after)
        field.sqlmodel_update(after)
        ctx.undo_with("saveCustomField", **before)
        verb = "changed" if field.archived == before["archived"] else "archived" if field.archived else "restored"
        ctx.record(Effect("custom_field.updated", field.id, f"{verb} the field “{field.label}” of {kind.plural}"))
    return CustomFieldView.model_validate(field)


def _record_type(ctx: Context, name: str) -> RecordType:
    if name not in ctx.runtime.record_types:
        known = ", ".join(ctx.runtime.record_types)
        raise InvalidInput.at("record_type", "There is no such kind of record.", next_step=f"Choose from: {known}.")
    return ctx.runtime.record_types[name]


def _check(field: dict[str, Any], others: Sequence[CustomField], kind: RecordType) -> None:
    for name in ("label", "type"):
        if not field[name]:
            raise InvalidInput.at(name, f"A new field needs a {name}.")
    if (field["type"] == "choice") != bool(field["choices"]):
        raise InvalidInput.at(
            "choices", "Only a choice has these." if field["choices"] else "List at least one choice."
        )
    if len({each.lower() for each in field["choices"]}) < len(field["choices"]):
        raise InvalidInput.at("choices", "List each choice once.")
    if len(others) >= MAX_WITH_ARCHIVED:
        raise Conflict(f"There can be {MAX_WITH_ARCHIVED} fields on {kind.plural}, counting archived ones. Reuse one.")
    in_use = [] if field["archived"] else [each.label.lower() for each in others if not each.archived]
    if len(in_use) >= MAX_FIELDS:
        raise Conflict(f"There can be {MAX_FIELDS} fields in use on {kind.plural}. Archive one first.")
    # Forms and spreadsheets tell fields apart by their labels.
    if field["label"].lower() in in_use:
        raise InvalidInput.at("label", f"Another field of {kind.plural} has this label.")


async def _former_choices(ctx: Context, kind: RecordType, field: CustomField, after: dict[str, Any]) -> list[str]:
    """Refuses a change of type that would leave values which no longer fit."""
    having = "FROM record_extras x WHERE record_type = $1 AND custom ? $2"
    if after["type"] != field.type:
        live = f"EXISTS (SELECT FROM {kind.table} WHERE id = x.id)"
        if count := await ctx.db.fetchval(f"SELECT count(*) {having} AND {live}", kind.name, field.key):
            have = f"1 {kind.noun} has" if count == 1 else f"{count:,} {kind.plural} have"
            raise Conflict.at(
                "type", f"{have} a value in this field, so its type cannot change. Add a new field instead."
            )
        deleted = "UPDATE record_extras SET custom = custom - $2::text WHERE record_type = $1 AND custom ? $2"
        await ctx.db.execute(deleted, kind.name, field.key)
        return []
    if after["choices"] == field.choices:
        return field.former_choices
    used = await ctx.db.fetch(f"SELECT DISTINCT custom ->> $2 {having} ORDER BY 1", kind.name, field.key)
    return [value for (value,) in used if value not in after["choices"]]
