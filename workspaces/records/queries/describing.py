"""`describeData`, whose result teaches what `queryData`'s short description leaves out."""

from pydantic import Field

from services.identity.permissions import Permission
from services.records.datasets import Dataset
from services.records.fields import RecordField
from services.tools.context import Context
from services.tools.fields import Args, View
from services.tools.tool import Kind, tool
from workspaces.records.lists.schemas import Key
from workspaces.records.queries.catalogue import dataset_fields, find_dataset, readable_datasets, related_types
from workspaces.records.queries.groupings import SPANS
from workspaces.records.queries.measures import MORE_MEASURES, usable_measures
from workspaces.records.queries.schemas import MAX_ROWS
from workspaces.records.queries.scope import Scope

_MOST_CHOICES = 30
_USAGE = [
    "Give fields for plain rows, or measures for figures.",
    f"Group by any field, by tags, or by a date's {', '.join(SPANS)}, as in date:month.",
    MORE_MEASURES,
    "A related record's fields, tags and custom fields follow its name: contact.country, item.tags, item.custom.KEY.",
    "A filter's value for a date may be today, today-30 or today+7. The op in takes a list. Text ignores case.",
    'having filters groups by a measure: {"field": "margin", "op": "lt", "value": 0}.',
    'query finds words and amounts in any row: "Shell", "492".',
    f"limit applies within each limit_per grouping. A result has at most {MAX_ROWS:,} rows, and totals cover all.",
]


class DescribeData(Args):
    dataset: Key | None = None


class DatasetView(View):
    name: str
    about: str
    date: str = Field(description="The field that date_from and date_to narrow by.")
    fields: list[str] | dict[str, str] = Field(description="With their types, if one dataset was asked for.")
    measures: list[str] | dict[str, str]
    related: list[str] = Field(description="Records whose fields can follow a dot, as in contact.country.")


class DataDescription(View):
    datasets: list[DatasetView]
    usage: list[str]


@tool(Permission.WORKSPACE_READ, Kind.READ, varies_by_role=True, everyday=4, synonyms="datasets columns schema")
async def describe_data(ctx: Context, args: DescribeData) -> DataDescription:
    """List the datasets that queryData can ask, with their fields and measures. Name one for its types, choices,
    custom fields and tracking categories.

    Example: describeData({"dataset": "items"})
    """
    datasets = [find_dataset(ctx, args.dataset)] if args.dataset else readable_datasets(ctx)
    return DataDescription(
        datasets=[await _describe(ctx, each, in_full=bool(args.dataset)) for each in datasets], usage=_USAGE
    )


async def _describe(ctx: Context, dataset: Dataset, *, in_full: bool) -> DatasetView:
    scope = Scope(ctx, dataset, await dataset_fields(ctx, dataset, ()))
    fields = {key: _type_of(each) for key, each in scope.fields.items()}
    measures = {
        each.key: each.label + "".join(f", apart for each {key}" for key in each.apart_by)
        for each in usable_measures(scope)
    }
    return DatasetView(
        name=dataset.name,
        about=" ".join([dataset.about, *([dataset.left_out.note] if dataset.left_out and in_full else [])]),
        date=dataset.date,
        fields=fields if in_full else list(fields),
        measures=measures if in_full else list(measures),
        related=[prefix for prefix, (_, kind) in related_types(ctx, dataset).items() if ctx.caller.may(kind.read)],
    )


def _type_of(field: RecordField) -> str:
    if field.choices:
        more = ", ..." * (len(field.choices) > _MOST_CHOICES)
        return f"choice: {', '.join(field.choices[:_MOST_CHOICES])}{more}"
    return f"money in the row's {field.currency}" if field.currency else field.type.value
