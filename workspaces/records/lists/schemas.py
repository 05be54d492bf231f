"""What every record type's search tool takes and gives."""

from typing import Annotated, Any, Generic, TypeVar

from pydantic import BeforeValidator, ConfigDict, Field, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from services.tools.fields import Args, Page, Paging, View
from workspaces.records.lists.operators import Op

T = TypeVar("T")
MAX_FILTERS, MAX_SORTS = 20, 3
Key = Annotated[str, Field(max_length=150)]


class Filter(Args):
    # The field's type decides what is right for the other two, so they are checked when the filter is compiled.
    field: Annotated[Key, WithJsonSchema({"type": "string"})]
    op: Annotated[Key, WithJsonSchema({"type": "string", "enum": list(map(str, Op))})]
    value: Annotated[Any, WithJsonSchema({"type": "string"})] = None


def as_list(value: object) -> object:
    return value.split(",") if isinstance(value, str) else value


Filters = Annotated[list[Filter], Field(max_length=MAX_FILTERS)]
OrderBy = Annotated[list[Key], BeforeValidator(as_list), Field(max_length=MAX_SORTS)]


class ListArgs(Paging):
    filters: Filters = Field(default_factory=list, description="On the items' fields, tags or custom.KEY.")
    order_by: OrderBy = Field(default_factory=list, description="Fields. A leading - sorts downward.")
    totals: bool = Field(False, description="True counts and adds up all that match.")
    # For a page, which shows totals unasked and must not read a long list for them. If more match, it gets none.
    totals_up_to: SkipJsonSchema[int | None] = Field(None, ge=1, le=10_000)


class Total(View):
    """It also holds the fields that it is split by, and a sum for each amount."""

    model_config = ConfigDict(extra="allow")

    count: int


class ListPage(Page[T], Generic[T]):
    totals: list[Total] | None = None
