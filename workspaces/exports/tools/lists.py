"""A list or a report as a spreadsheet, read through its own tool under the caller's role."""

import asyncio
from collections.abc import AsyncGenerator, Mapping, Sequence
from contextlib import AsyncExitStack, aclosing
from datetime import datetime
from typing import IO, Any, Literal, cast
from zoneinfo import ZoneInfo

from limits import RateLimitItemPerMinute
from pydantic import Field

from services.audit.effects import Effect
from services.base.refusals import NotFound
from services.base.sheets import SHEETS
from services.base.suggestions import did_you_mean
from services.calls.access import explain_refusal, may_call
from services.calls.pipeline import run_tool
from services.identity.caller import Caller
from services.identity.permissions import Permission
from services.records.fields import RecordField
from services.records.listings import Listing, Values
from services.records.types import RecordType
from services.tools.call import Call
from services.tools.context import Context
from services.tools.fields import Args, Line, Page, View
from services.tools.runtime import Runtime
from services.tools.tool import CoreTool, Kind, NoUndo, tool
from services.tools.validation import validate
from workspaces.exports.flattening import columns_of, rows_of
from workspaces.records.extra_fields import marked_custom
from workspaces.records.lists.fields import load_fields, read_values

_EXPORTS = RateLimitItemPerMinute(60)
_PAGE, _RECORDS_PAGE = 100, 2000


class ExportList(Args):
    name: Line
    format: Literal["csv", "xlsx"]
    filters: dict[str, str] = Field(default_factory=dict, description="Arguments of the tool that gives the list.")


class Export(View):
    filename: str


@tool(
    Permission.WORKSPACE_READ,
    Kind.SEND,
    undo=NoUndo("A file that has left cannot be called back."),
    pages_only=True,
    while_suspended=True,
)
async def export_list(ctx: Context, args: ExportList) -> Export:
    """Allow and record an export of a list or a report, which the browser then downloads. You MUST be allowed to use
    the tool that gives it.

    Example: exportList({"name": "contacts", "format": "csv"})
    """
    export = await allow_export(ctx, args)
    said = f"exported {_words(args.name).lower()} as {args.format}"
    ctx.record(Effect("list.exported", ctx.workspace.id, said))
    return export


async def allow_export(ctx: Context, args: ExportList) -> Export:
    listing, source = find_listing(ctx.runtime, args.name)
    if not may_call(ctx.caller, source):
        raise await explain_refusal(ctx.runtime, ctx.caller, source, ctx.db)
    validate(source.args, {**args.filters, **listing.fixed})
    return Export(filename=f"{ctx.workspace.slug}-{args.name}-{ctx.workspace.today()}.{args.format}")


async def try_export(ctx: Context, allowed: ExportList) -> None:
    """Raise what writing the sheet would, since only its tool can tell that a query or a range of dates is wrong."""
    listing, source = find_listing(ctx.runtime, allowed.name)
    one_row = {"limit": 1} if "limit" in source.args.model_fields else {}
    await source.run(ctx, validate(source.args, {**allowed.filters, **listing.fixed, **one_row}))


def find_listing(runtime: Runtime, name: str) -> tuple[Listing, CoreTool[Any, Any]]:
    if (listing := runtime.exports.get(name)) is None:
        known = f"{did_you_mean(name, runtime.exports)}Choose from: {', '.join(runtime.exports)}."
        raise NotFound(f"There is no list {name!r} to export. {known}")
    return listing, cast(CoreTool[Any, Any], runtime.tools[listing.tool])


async def write_list(
    runtime: Runtime, caller: Caller, name: str, ending: str, filters: Mapping[str, str], file: IO[bytes]
) -> Export:
    await limit_exports(runtime, caller)
    arguments = {"name": name, "format": ending, "filters": dict(filters)}
    export = await run_tool(runtime, caller, export_list, arguments)
    await write_sheet(runtime, caller, validate(ExportList, arguments), file)
    return export


async def limit_exports(runtime: Runtime, caller: Caller) -> None:
    await runtime.limiter.hit(_EXPORTS, "exports", caller.person_id.hex, what="exports")


async def write_sheet(runtime: Runtime, caller: Caller, allowed: ExportList, file: IO[bytes]) -> None:
    """Every page is read at one moment, and only one is in memory at a time."""
    name, ending, filters = allowed.name, allowed.format, allowed.filters
    listing, source = find_listing(runtime, name)
    zone = ZoneInfo(caller.workspace.timezone)
    async with AsyncExitStack() as afterwards, runtime.database.transaction(caller.workspace.id, snapshot=True) as db:
        ctx = Context(runtime, Call(caller, export_list, allowed.given()), db)
        own = [*(listing.columns or _columns(runtime, listing, source)), *listing.along, *listing.more_columns]
        more = await _more_fields(ctx, listing, own)
        pages = await afterwards.enter_async_context(aclosing(_pages(ctx, name, filters, more)))
        rows: list[Values] | None = await anext(pages)
        headings = _headings(own, more)
        if listing.open_ended and rows:
            headings |= {key: key for key in rows[0] if key not in headings}
        sheet = await asyncio.to_thread(lambda: SHEETS[ending](file, _words(name), list(headings.values())))
        afterwards.push_async_callback(asyncio.to_thread, sheet.close)
        while rows is not None:
            # A report comes as one page, however long it is.
            await asyncio.to_thread(sheet.add, ([_cell(row.get(each), zone) for each in headings] for row in rows))
            rows = await anext(pages, None)


def _record_type(runtime: Runtime, listing: Listing) -> RecordType | None:
    return next((each for each in runtime.record_types.values() if each.search_tool == listing.tool), None)


async def _more_fields(ctx: Context, listing: Listing, own: Sequence[str]) -> list[RecordField]:
    """A search gives only what tells records apart. Their export has every field that the caller may see."""
    record_type = _record_type(ctx.runtime, listing)
    fields = (await load_fields(ctx, record_type)).values() if record_type else ()
    return [each for each in fields if each.key not in own]


def _headings(own: Sequence[str], more: Sequence[RecordField]) -> dict[str, str]:
    """By key, in the order of the columns."""
    built_in = [*own, *(each.key for each in more if "." not in each.key)]
    # People read from the left, and ids are for programs.
    headings = {key: _words(key) for key in built_in if not key.endswith("_id")}
    ids = {key: _words(key) for key in built_in if key.endswith("_id")}
    for each in (each for each in more if each.key not in built_in):
        is_taken = each.label.casefold() in map(str.casefold, (headings | ids).values())
        headings[each.key] = marked_custom(each.label) if is_taken else each.label
    return headings | ids


async def _pages(
    ctx: Context, name: str, filters: Mapping[str, str], more: Sequence[RecordField]
) -> AsyncGenerator[list[Values]]:
    """The caller's right to the tool was checked when the export was recorded."""
    listing, source = find_listing(ctx.runtime, name)
    record_type, args = _record_type(ctx.runtime, listing), validate(source.args, {**filters, **listing.fixed})
    if "limit" in source.args.model_fields:
        # In an order that no index has, each page sorts the whole list again, so they are made long.
        args.limit = _RECORDS_PAGE if record_type else _PAGE
    cursor = None
    while True:
        view: Any = await source.run(ctx, args.model_copy(update={"cursor": cursor} if cursor else {}))
        if key := listing.in_full_by:
            view.items = [await _in_full(ctx, listing, source, {key: getattr(item, key)}) for item in view.items]
        rows = list(listing.before(view)) if listing.before and not cursor else []
        rows += rows_of(view, listing.path)
        if not (cursor := getattr(view, "next_cursor", None)) and listing.after:
            rows += listing.after(view)
        if record_type:
            values = await read_values(ctx, record_type, more, [row[record_type.id_argument] for row in rows])
            rows = [values.get(row[record_type.id_argument], {}) | row for row in rows]
        along = {field: getattr(view, field) for field in listing.along}
        yield [row | along for row in rows]
        if not cursor:
            return


def _reader(runtime: Runtime, listing: Listing) -> CoreTool[Any, Any] | None:
    return cast(CoreTool[Any, Any], runtime.declared[listing.in_full_from]) if listing.in_full_from else None


def _columns(runtime: Runtime, listing: Listing, source: CoreTool[Any, Any]) -> list[str]:
    reader = _reader(runtime, listing)
    return columns_of(cast(Any, Page)[reader.view] if reader else source.view, listing.path)


async def _in_full(ctx: Context, listing: Listing, source: CoreTool[Any, Any], which: Values) -> Any:
    if reader := _reader(ctx.runtime, listing):
        return await reader.run(ctx, validate(reader.args, which))
    [entry] = (await source.run(ctx, validate(source.args, which))).items
    return entry


def _words(name: str) -> str:
    return name.replace("_", " ").replace("-", " ").capitalize()


def _cell(value: object, zone: ZoneInfo) -> object:
    if isinstance(value, list):
        return "; ".join(value)
    return value.astimezone(zone) if isinstance(value, datetime) else value
