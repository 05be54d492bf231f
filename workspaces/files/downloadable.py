"""What can be downloaded, whether the caller may have it, and how its file is made."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, Literal, cast
from uuid import UUID

from pydantic import Field

from services.base.jsonio import dumps
from services.base.refusals import InvalidInput, NotPermitted
from services.base.sheets import SHEETS
from services.tools.context import Context, not_found
from services.tools.fields import Args, Line
from services.tools.runtime import Runtime
from services.tools.tool import CoreTool
from services.tools.validation import validate
from workspaces.attachments.tools import GetAttachments, get_attachments
from workspaces.einvoices.document import Format
from workspaces.einvoices.tools.exporting import file_of, make_einvoice
from workspaces.exports.tools.lists import Export, ExportList, allow_export, export_list, try_export, write_sheet
from workspaces.records.lookup import FoundRecord, record_for

Write = Callable[[IO[bytes]], Awaitable[None]]


class Wanted(Args):
    record_id: UUID | None = Field(
        None, description="An invoice, bill, quote or order for its PDF, or a contact for their statement."
    )
    attachment_id: UUID | None = Field(None, description="One of that record's files, from getAttachments.")
    export: Line | None = Field(
        None, description="In place of record_id: a list or a report, such as contacts, invoices or profit-and-loss."
    )
    format: Literal["pdf", "factur-x", "peppol", "xrechnung", "csv", "xlsx"] | None = Field(
        None, description="By default pdf for a record and csv for an export. The next three after pdf are e-invoices."
    )
    arguments: dict[Line, Any] = Field(
        default_factory=dict,
        max_length=50,
        description="For an export, those of its search or report tool. For a statement, date_from and date_to.",
    )


@dataclass(frozen=True, slots=True)
class Downloadable:
    filename: str
    media_type: str
    # Called once the transaction is over, since a PDF or a long list takes a while.
    write: Write
    # Whose record it is.
    contact_id: UUID | None = None

    async def save(self, file: IO[bytes]) -> Export:
        await self.write(file)
        return Export(filename=self.filename)


async def find_downloadable(ctx: Context, wanted: Wanted, *, for_later: bool = False) -> Downloadable:
    """If the file is made only later, an export is tried now, so that nobody is handed a link that cannot work."""
    if wanted.export and not (wanted.record_id or wanted.attachment_id):
        return await _export(ctx, wanted.export, wanted, for_later)
    if wanted.export or not wanted.record_id:
        raise InvalidInput.at(
            "record_id",
            "Choose either a record or a list to download.",
            next_step="Give record_id, with attachment_id for one of its files, or else export.",
        )
    if wanted.attachment_id:
        return await _attachment(ctx, wanted.record_id, wanted.attachment_id, wanted)
    record = await record_for(ctx, wanted.record_id, "PDF")
    if wanted.format in (None, "pdf"):
        return await _pdf(ctx, record, wanted)
    if wanted.format in SHEETS or record.type.name != "invoice":
        raise InvalidInput.at("format", f"This {record.type.noun} cannot be downloaded as {wanted.format}.")
    made = await _read(ctx, make_einvoice, wanted, invoice_id=record.id, format=Format(str(wanted.format)))
    return Downloadable(made.filename, made.media_type, _whole(partial(file_of, made)), record.contact_id)


async def _pdf(ctx: Context, record: FoundRecord, wanted: Wanted) -> Downloadable:
    if record.type.print_tool is None:
        raise InvalidInput.at(
            "record_id",
            f"This {record.type.noun} has no PDF.",
            next_step="For a file that is attached to it, give an attachment_id from getAttachments.",
        )
    printer = cast(CoreTool[Any, Any], ctx.runtime.declared[record.type.print_tool])
    printed = await _read(ctx, printer, wanted, **{record.type.id_argument: record.id})
    return Downloadable(printed.filename, "application/pdf", _whole(printed.pdf), record.contact_id)


async def _read(ctx: Context, tool: CoreTool[Any, Any], wanted: Wanted, **fixed: object) -> Any:
    """The tool that the browser's own download uses, so that both give the same file under the same permission."""
    ctx.require(cast(Any, tool.permission), "download this")
    return await tool.run(ctx, validate(tool.args, wanted.arguments | fixed))


async def _attachment(ctx: Context, record_id: UUID, attachment_id: UUID, wanted: Wanted) -> Downloadable:
    if wanted.format or wanted.arguments:
        raise InvalidInput("An attached file is downloaded as it is.", next_step="Leave out format and arguments.")
    record = await record_for(ctx, record_id, "files")
    for file in (await get_attachments.run(ctx, GetAttachments(record_id=record_id))).files:
        if file.attachment_id == attachment_id:
            content = partial(_attached_content, ctx.runtime, ctx.workspace.id, attachment_id)
            return Downloadable(file.filename, file.media_type, _whole(content), record.contact_id)
    raise not_found("attachment", attachment_id)


async def _attached_content(runtime: Runtime, workspace_id: UUID, attachment_id: UUID) -> bytes:
    async with runtime.database.transaction(workspace_id) as db:
        content: bytes | None = await db.fetchval("SELECT content FROM attachments WHERE id = $1", attachment_id)
    if content is None:
        raise not_found("attachment", attachment_id)
    return content


async def _export(ctx: Context, name: str, wanted: Wanted, for_later: bool) -> Downloadable:
    if ctx.caller.app:
        # The trail notes each contact that an app is given, which it can do only for a call's result.
        raise InvalidInput("An app cannot export a list.", next_step="Read it with its search tool.")
    if ctx.caller.is_agent and export_list.name in ctx.workspace.held_tools:
        # A read cannot wait for approval, and a link must not be a way round one.
        raise NotPermitted(
            "This workspace does not let agents export without asking.",
            next_step="Ask the user to choose Export on the list's page.",
        )
    if (ending := wanted.format or "csv") not in SHEETS:
        raise InvalidInput.at("format", f"A list can be exported as {' or '.join(SHEETS)}.")
    filters = {
        key: value if isinstance(value, str) else dumps(value).decode()
        for key, value in wanted.arguments.items()
        if value is not None
    }
    if paging := sorted(filters.keys() & {"limit", "cursor"}):
        raise InvalidInput.at(
            f"arguments.{paging[0]}",
            "An export has every row of its list.",
            next_step="Leave this out, and narrow the list with filters or dates.",
        )
    asked = validate(ExportList, {"name": name, "format": ending, "filters": filters})
    export = await allow_export(ctx, asked)
    if for_later:
        await try_export(ctx, asked)
    return Downloadable(
        export.filename, SHEETS[ending].media_type, partial(write_sheet, ctx.runtime, ctx.caller, asked)
    )


def _whole(content: Callable[[], Awaitable[bytes]]) -> Write:
    async def write(file: IO[bytes]) -> None:
        file.write(await content())

    return write
