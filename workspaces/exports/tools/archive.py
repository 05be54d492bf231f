"""Writing a whole workspace as one ZIP file."""

import asyncio
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from limits import RateLimitItemPerHour
from sqlalchemy import Table

from services.audit.effects import Effect
from services.audit.export import export_lines
from services.base import clock
from services.base.refusals import NotPermitted
from services.calls.backlog import drain_backlog
from services.calls.pipeline import run_tool
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.caller import Caller, Channel
from services.identity.permissions import Permission
from services.identity.roles import OWNER
from services.records.tables import Treatment
from services.tools.context import Context
from services.tools.fields import NoArgs
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.exports.manifest import FORMAT, MANIFEST, TRAIL, Contents, Manifest, Source, file_path, table_path
from workspaces.exports.tables import columns_referring, stored_columns, tables_with
from workspaces.exports.tools.lists import Export

_ARCHIVES = RateLimitItemPerHour(10)
_BATCH = 1000


def require_owner(ctx: Context) -> None:
    if ctx.caller.role != OWNER:
        raise NotPermitted("Only an owner of this workspace may do this. Ask one.")


@tool(
    Permission.WORKSPACE_OWN,
    Kind.SEND,
    people_only=True,
    page="/settings/export",
    while_suspended=True,
    synonyms="backup download all data everything archive",
)
async def export_workspace(ctx: Context, args: NoArgs) -> Export:
    """Allow and record an export of the whole workspace, which the browser or `tradehall workspace export` then
    saves. You MUST be an owner.

    Example: exportWorkspace({})
    """
    require_owner(ctx)
    ctx.record(Effect("workspace.exported", ctx.workspace.id, "exported the whole workspace"))
    return Export(filename=f"{ctx.workspace.slug}-{ctx.workspace.today()}.zip")


async def write_archive(runtime: Runtime, caller: Caller, file: IO[bytes]) -> Export:
    """The records and files are of one moment. The trail is read after it, and so covers all of them."""
    if caller.channel is not Channel.OPERATOR:
        await runtime.limiter.hit(_ARCHIVES, "archives", caller.workspace.id.hex, caller.person_id.hex, what="archives")
    export = await run_tool(runtime, caller, export_workspace)
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        async with runtime.database.transaction(caller.workspace.id, snapshot=True) as db:
            manifest = Manifest(
                format=FORMAT,
                exported_at=clock.now(),
                workspace=Source.model_validate(await tenant_of(db, runtime.settings), from_attributes=True),
                people={row["id"]: row["email"] for row in await db.fetch("SELECT id, email FROM known_people")},
                records=await _write_tables(runtime, db, archive, "records", Treatment.CARRIED),
                reference=await _write_tables(runtime, db, archive, "reference", Treatment.FOR_REFERENCE),
            )
            await _write_files(db, archive)
        await drain_backlog(runtime, caller.workspace.id)
        with archive.open(TRAIL, "w", force_zip64=True) as part:
            async for lines in export_lines(runtime.database, runtime.vault, caller.workspace):
                await asyncio.to_thread(part.write, lines)
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    return export


async def _write_tables(
    runtime: Runtime, db: Transaction, archive: ZipFile, folder: str, treatment: Treatment
) -> dict[str, Contents]:
    written = {}
    for table in tables_with(runtime, treatment):
        contents = written[table.name] = Contents(columns=[column.name for column in stored_columns(table)], rows=0)
        names = ", ".join(f'"{name}"' for name in contents.columns)
        # Postgres writes the JSON, so that an amount keeps every digit and its scale.
        cursor = await db.driver.cursor(
            f"SELECT (SELECT row_to_json(r) FROM (SELECT {names}) r)::text FROM {table.name} ORDER BY {_order(table)}"
        )
        with archive.open(table_path(folder, table.name), "w", force_zip64=True) as part:
            while rows := await cursor.fetch(_BATCH):
                contents.rows += len(rows)
                await asyncio.to_thread(part.write, "".join(f"{row[0]}\n" for row in rows).encode())
    return written


def _order(table: Table) -> str:
    """A reversal or a credit comes after what it refers to."""
    first = [f'"{name}" IS NOT NULL' for name in columns_referring(table, table.name)]
    return ", ".join([*first, *(f'"{column.name}"' for column in table.primary_key)])


async def _write_files(db: Transaction, archive: ZipFile) -> None:
    async for row in db.driver.cursor("SELECT id, filename, content FROM attachments", prefetch=1):
        # Uncompressed, so that no file, however regular, makes the archive look like one that unpacks without bound.
        await asyncio.to_thread(archive.writestr, file_path(row["id"], row["filename"]), row["content"], ZIP_STORED)
