"""Giving the tools that a record type names their tags, custom fields, external id and version.

A feature writes its tools without any of these. What is served is a copy that takes the extra arguments, runs the
feature's own function with the rest, and adds the extra fields to its result.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from types import GenericAlias
from typing import Any, TypeVar, get_args
from uuid import UUID

from pydantic import BaseModel, create_model

from services.base.refusals import InvalidInput
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.definition import Tool
from services.tools.fields import Args, View
from services.tools.tool import CoreTool, Kind
from workspaces.records.extra_fields import source_of
from workspaces.records.extras import load_stored, lock_extras, read_extras, save_extras, touch
from workspaces.records.number_arguments import taking_numbers
from workspaces.records.schemas import ChangedExtras, CreatedExtras, Extras, IfExists, IfExistsAndFinal, NewExtras
from workspaces.records.upserts import use_existing
from workspaces.records.versions import require_version

M = TypeVar("M", bound=BaseModel)
AnyTool = CoreTool[Any, Any]
_VALUES = frozenset(NewExtras.model_fields)
_ARGUMENTS = frozenset(ChangedExtras.model_fields | IfExists.model_fields)


def with_extras(tools: Mapping[str, Tool], record_types: Sequence[RecordType]) -> dict[str, Tool]:
    own = {name: tool for name, tool in tools.items() if isinstance(tool, CoreTool) and not tool.internal}
    served: dict[str, AnyTool] = {}
    for kind in record_types:
        named = [own[name] for name in (*kind.create_tools, *kind.update_tools, kind.get_tool) if name in own]
        views = tuple(tool.view for tool in named if kind.id_argument in tool.view.model_fields)
        for name, tool in own.items():
            if name in (*kind.create_tools, *kind.update_tools):
                served[name] = _saving(tool, kind, own.get(kind.get_tool))
            elif name in served or issubclass(tool.view, Extras):
                continue
            elif issubclass(tool.view, views):
                served[name] = replace(tool, view=_with(tool.view, Extras), run=partial(_show_one, tool, kind))
            elif name == kind.search_tool and (page := _page_with_extras(tool.view, kind.id_argument)):
                served[name] = replace(tool, view=page, run=partial(_show_page, tool, kind, page))
    numbered = {name: taking_numbers(served.get(name, tool), record_types) for name, tool in own.items()}
    return {**numbered, **_undoing(tools, record_types)}


def _undoing(tools: Mapping[str, Tool], record_types: Sequence[RecordType]) -> dict[str, AnyTool]:
    """The tools that only an undo runs edit lines too."""
    served: dict[str, AnyTool] = {}
    for kind in record_types:
        for name in {getattr(tools[update], "undo", None) for update in kind.update_tools}:
            if isinstance(tool := served.get(str(name), tools.get(str(name))), CoreTool) and tool.internal:
                served[tool.name] = replace(tool, run=partial(_undo, tool, kind))
    return served


async def _undo(tool: AnyTool, kind: RecordType, ctx: Context, args: Any) -> View:
    record_id = getattr(args, kind.id_argument, None) or args.record_id
    return await _noting_lines(ctx, kind, record_id, partial(tool.run, ctx, args))


@cache
def _extended(model: Any, more: Any) -> Any:
    """Pydantic lists the fields of the last base first."""
    return create_model(model.__name__, __base__=(more, model))


# The cache's own type takes no class as an argument.
_with: Callable[[Any, Any], Any] = _extended


def _page_with_extras(page: Any, id_argument: str) -> Any:
    if "items" not in page.model_fields or id_argument not in _item_of(page).model_fields:
        return None
    items: Any = GenericAlias(list, _with(_item_of(page), Extras))
    return create_model(page.__name__, __base__=page, items=(items, ...))


def _item_of(page: type[View]) -> type[View]:
    item: type[View] = get_args(page.model_fields["items"].annotation)[0]
    return item


def _as(model: type[M], values: dict[str, Any], given: set[str]) -> M:
    """From values that are valid already. `model_construct` takes several times as long."""
    made = model.__new__(model)
    made.__setstate__({"__dict__": values, "__pydantic_fields_set__": given})
    return made


def _shown(model: Any, view: View, extras: dict[str, Any], more: type[Extras] = Extras) -> View:
    values = vars(view) if type(view) is model else {name: getattr(view, name) for name in model.model_fields}
    shown: View = _as(_with(model, more), values | extras, view.model_fields_set)
    return shown


async def _show(ctx: Context, kind: RecordType, model: type[View], views: Sequence[View]) -> list[View]:
    ids = [getattr(view, kind.id_argument) for view in views]
    found = await read_extras(ctx, kind, ids)
    return [_shown(model, view, found.get(each) or dict(Extras())) for view, each in zip(views, ids, strict=True)]


async def _show_one(tool: AnyTool, kind: RecordType, ctx: Context, args: Args) -> View:
    [view] = await _show(ctx, kind, tool.view, [await tool.run(ctx, args)])
    return view


async def _show_page(tool: AnyTool, kind: RecordType, page: type[View], ctx: Context, args: Args) -> View:
    found = await tool.run(ctx, args)
    items = await _show(ctx, kind, _item_of(tool.view), found.items)
    return _as(page, vars(found) | {"items": items}, found.model_fields_set)


def _saving(tool: AnyTool, kind: RecordType, get_tool: AnyTool | None) -> AnyTool:
    updates = tool.name in kind.update_tools
    creates = not (updates and tool.args.model_fields[kind.id_argument].is_required())
    unchanged = _reader(tool, get_tool)
    added = CreatedExtras if creates else Extras

    async def run(ctx: Context, args: Any) -> View:
        values = {name: value for name, value in vars(args).items() if name not in _ARGUMENTS}
        own = _as(tool.args, values, args.model_fields_set - _ARGUMENTS)
        has_values = not _VALUES.isdisjoint(args.model_fields_set)
        upserts, created = "if_exists" in args.model_fields_set, None
        if record_id := updates and values[kind.id_argument]:
            if upserts:
                raise InvalidInput.at("if_exists", "This names its record already.", next_step="Leave it out.")
            # With nothing else to change, an approved document takes tags too.
            only_extras = has_values and own.model_fields_set == {kind.id_argument}
            view = await _update(ctx, kind, record_id, args, partial(unchanged if only_extras else tool.run, ctx, own))
        elif upserts and (existing := await use_existing(ctx, kind, tool, args)):
            view, created = existing, False
        elif updates and args.if_version:
            raise InvalidInput.at("if_version", "A new record has no version yet.", next_step="Leave it out.")
        else:
            view, created = await tool.run(ctx, own), True if args.external_id else None
            if has_values:
                stored = await load_stored(ctx.db, kind, getattr(view, kind.id_argument), source_of(ctx.caller))
                await save_extras(ctx, stored, args, is_new=True)
            elif (made := getattr(view, "created_at", None)) and len(ctx.effects) == 1:
                # All is known of a record that was only inserted, which spares createInvoice a statement.
                new = {"tags": [], "custom": {}, "external_id": None, "version": 1, "updated_at": made}
                return _shown(tool.view, view, new | {"created": None}, added)
        found = await read_extras(ctx, kind, [saved_id := getattr(view, kind.id_argument)])
        extras = found.get(saved_id) or dict(Extras())
        return _shown(tool.view, view, extras | {"created": created} if creates else extras, added)

    taken = _with(tool.args, ChangedExtras if updates else NewExtras)
    if creates:
        taken = _with(taken, IfExists if kind.update_tools and tool.kind is not Kind.FINALISE else IfExistsAndFinal)
    return replace(tool, args=taken, view=_with(tool.view, added), run=run)


def _reader(tool: AnyTool, get_tool: AnyTool | None) -> Callable[[Context, Any], Awaitable[View]]:
    """What gives an update's result without changing anything. Failing a get tool that can, it is the update itself."""
    if get_tool is None or not issubclass(get_tool.view, tool.view):
        return tool.run

    async def read(ctx: Context, args: Any) -> View:
        view: View = await get_tool.run(ctx, get_tool.args(**args.given()))
        return view

    return read


async def _update(
    ctx: Context, kind: RecordType, record_id: UUID, args: ChangedExtras, work: Callable[[], Awaitable[View]]
) -> View:
    stored = None
    if not _ARGUMENTS.isdisjoint(args.model_fields_set):
        await ctx.db.execute(f"SELECT FROM {kind.table} WHERE id = $1 FOR NO KEY UPDATE", record_id)
        await lock_extras(ctx.db, record_id)
        stored = await load_stored(ctx.db, kind, record_id, source_of(ctx.caller))
        await require_version(ctx, kind, record_id, args.if_version)
    view = await _noting_lines(ctx, kind, record_id, work)
    if stored:
        await save_extras(ctx, stored, args)
    return view


async def _noting_lines(ctx: Context, kind: RecordType, record_id: UUID, work: Callable[[], Awaitable[View]]) -> View:
    """A trigger on the lines would slow down every new document, and take a delivery for an edit."""
    if not (rule := ctx.runtime.tables.get(kind.table)) or not rule.lines:
        return await work()
    table, column, _ = rule.lines
    digest = f"SELECT md5(string_agg(l::text, '' ORDER BY l::text)) FROM {table} l WHERE {column} = $1"
    before = await ctx.db.fetchval(digest, record_id)
    view = await work()
    if before != await ctx.db.fetchval(digest, record_id):
        await touch(ctx.db, record_id, ["lines"])
    return view
