"""What a list's page needs besides the search tool's result."""

from typing import Any
from uuid import UUID

from pydantic import Field

from services.identity.permissions import Permission
from services.records.fields import FieldType, RecordField
from services.tools.context import Context
from services.tools.fields import Args, View
from services.tools.tool import Kind, tool
from workspaces.records.lists.fields import listed_type, load_fields, read_values
from workspaces.records.lists.operators import operators_of
from workspaces.records.lists.saved_views import KeptView, PagePath, views_on
from workspaces.records.lists.schemas import Key


class DescribeList(Args):
    record_type: Key
    page: PagePath = ""
    record_ids: list[UUID] = Field(default_factory=list, max_length=100, description="Whose values to give.")
    fields: list[Key] = Field(default_factory=list, max_length=50, description="Besides tags and custom fields.")


class ListField(View):
    key: str
    label: str
    type: FieldType
    choices: dict[str, str] = Field(description="What a person reads for each.")
    currency: str | None = Field(description="The field that holds its currency, if that is not the workspace's.")
    summed: bool
    operators: dict[str, str]
    app: str | None = None
    is_link: bool = False


class ListDescription(View):
    fields: list[ListField]
    views: list[KeptView]
    values: dict[str, dict[str, Any]] = Field(description="By record and then by field.")


@tool(Permission.WORKSPACE_READ, Kind.READ, pages_only=True, varies_by_role=True)
async def describe_list(ctx: Context, args: DescribeList) -> ListDescription:
    """The fields that a list can be filtered and sorted by, its saved views, and some records' values. You MUST be
    allowed to see such records.

    Example: describeList({"record_type": "contact", "page": "/contacts"})
    """
    record_type = listed_type(ctx, args.record_type)
    fields = await load_fields(ctx, record_type)
    wanted = [each for each in fields.values() if each.key in args.fields or each.is_added_by_users]
    wanted += [fields[each.currency] for each in wanted if each.currency]
    values = await read_values(ctx, record_type, wanted, args.record_ids)
    return ListDescription(
        fields=[list_field(each) for each in fields.values()],
        views=await views_on(ctx, record_type, fields, args.page),
        values={str(record_id): row for record_id, row in values.items()},
    )


def list_field(field: RecordField) -> ListField:
    return ListField(
        key=field.key,
        label=field.label,
        type=field.type,
        choices={value: _label(field, value) for value in field.choices},
        currency=field.currency,
        summed=field.summed,
        operators={op.value: words for op, words in operators_of(field).items()},
        app=field.app,
        is_link=field.is_link,
    )


def _label(field: RecordField, value: str) -> str:
    """A custom field's choices are as someone typed them."""
    return value if field.is_added_by_users else field.choice_labels.get(value) or value.replace("_", " ").capitalize()
