"""The datasets that there are, and the fields that one caller may use in one of them."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from services.base.refusals import InvalidInput
from services.records.datasets import Dataset, dataset_of
from services.records.fields import Elsewhere, RecordField
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.module import modules_of
from services.tools.runtime import Runtime
from workspaces.records.extra_fields import extra_fields
from workspaces.records.lists.fields import Fields


def all_datasets(runtime: Runtime) -> dict[str, Dataset]:
    """By name. Get it with `runtime.part`."""
    declared = [each for module in modules_of(runtime) for each in module.datasets]
    taken = {each.record_type.name for each in declared if each.record_type and each.row_key == "r.id"}
    plain = [dataset_of(each) for each in runtime.record_types.values() if each.name not in taken]
    return {each.name: each for each in sorted([*declared, *plain], key=lambda each: each.name)}


def readable_datasets(ctx: Context) -> list[Dataset]:
    return [each for each in ctx.runtime.part(all_datasets).values() if ctx.caller.may(each.read)]


def find_dataset(ctx: Context, name: str) -> Dataset:
    if (dataset := ctx.runtime.part(all_datasets).get(name)) is None:
        raise InvalidInput.at(
            "dataset",
            f"There is no dataset “{name[:60]}”.",
            next_step=f"Choose from: {', '.join(each.name for each in readable_datasets(ctx))}.",
        )
    ctx.require(dataset.read, f"see {dataset.plural}")
    return dataset


def related_types(ctx: Context, dataset: Dataset) -> dict[str, tuple[RecordField, RecordType]]:
    """By the prefix of their fields: the records that a row refers to, each with the field that does so."""
    return {
        each.key.removesuffix("_id"): (each, ctx.runtime.record_types[each.refers_to])
        for each in dataset.fields
        if each.refers_to in ctx.runtime.record_types and each.key.endswith("_id") and not each.needs
        if each.expression != dataset.row_key
    }


async def dataset_fields(ctx: Context, dataset: Dataset, prefixes: Collection[str] | None = None) -> Fields:
    """`prefixes` are those of the keys that will be asked for, such as `item`, so that the rest need not be read."""
    more = list(_restricted(ctx, dataset))
    if dataset.record_type:
        more += await extra_fields(ctx.db, dataset.record_type, ctx.caller)
    if dataset.workspace_fields:
        more += await dataset.workspace_fields(ctx.db)
    related = related_types(ctx, dataset)
    for prefix, (link, kind) in related.items():
        if prefixes is None or prefix in prefixes:
            theirs = [*kind.fields, *await extra_fields(ctx.db, kind, ctx.caller)]
            more += _through(ctx, prefix, link, kind, theirs)
    ways = [
        f"{prefix}.FIELD, {prefix}.custom.KEY" for prefix, (_, kind) in related.items() if ctx.caller.may(kind.read)
    ]
    return Fields(ctx, dataset, more, f"Related records have more: {', '.join(ways)}." if ways else "")


def spelt_as(keys: Fields, dataset: Dataset, given: str) -> str:
    """The key that is meant: `date` is the dataset's own, and `contact` and `contact_name` are the same.

    A field may also go by its label, such as Customer or Department, if no other has that one.
    """
    key = given.strip()
    if key in keys or keys.is_withheld(key):
        return key
    same = [dataset.date] if key == "date" else [f"{key}_name", key.removesuffix("_name")]
    same += [each for each in keys if each.casefold() == key.casefold()]
    labelled = [each.key for each in keys.values() if each.label.casefold() == key.casefold() and not each.refers_to]
    same += labelled if len(labelled) == 1 else []
    return next((each for each in same if each in keys), key)


def _restricted(ctx: Context, dataset: Dataset) -> Iterator[RecordField]:
    for each in dataset.fields:
        if missing := [needed for needed in dataset.restricted.get(each.key, ()) if not ctx.caller.may(needed)]:
            yield each.only_for(missing[0])


def _through(
    ctx: Context, prefix: str, link: RecordField, kind: RecordType, theirs: Iterable[RecordField]
) -> Iterator[RecordField]:
    """A related record's fields, for those who may read that record."""
    key = link.expression
    for each in theirs:
        # Both rows are named `r`, so the id is taken from the outer one first.
        sql = f"""(SELECT (SELECT {each.expression} FROM {kind.rows} AND r.id = related.id)
                   FROM (SELECT {key} AS id) related)"""
        kept = Elsewhere(key, f"SELECT r.id FROM {kind.rows}", each.expression)
        yield replace(
            each,
            key=f"{prefix}.{each.key}",
            label=f"{kind.noun.capitalize()}: {each.label}",
            sql=sql,
            currency=each.currency and f"{prefix}.{each.currency}",
            summed=False,
            needs=each.needs if each.needs and ctx.caller.may(kind.read) else kind.read,
            sorts_by=None,
            elsewhere=each.elsewhere._replace(key=key) if each.elsewhere and each.elsewhere.key == "r.id" else kept,
            follows=key,
            is_name=False,
        )
