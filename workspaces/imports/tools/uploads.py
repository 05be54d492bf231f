"""The import pages' tools: a file is sent once, and each preview and the import itself then run as a job."""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field
from redis import RedisError

from services.base.refusals import Conflict, NotFound
from services.identity.permissions import Permission
from services.outbox.queue import enqueue
from services.tools.context import Context
from services.tools.fields import Args, Bulky, Line, Name, NoArgs, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from workspaces.imports.files import decode
from workspaces.imports.job_names import DISCARD_JOB, RUN_JOB, progress_key
from workspaces.imports.models import Upload
from workspaces.imports.schemas import FileKind, Imported, RowChanges

PERMISSIONS = {
    FileKind.CONTACTS: Permission.CONTACTS_WRITE,
    FileKind.STATEMENT: Permission.BANK_RECONCILE,
    FileKind.ITEMS: Permission.ITEMS_WRITE,
    FileKind.SUPPLIER_PRICES: Permission.ITEMS_WRITE,
    FileKind.PRICES: Permission.SALES_PRICES,
    FileKind.ACCOUNTS: Permission.LEDGER_MANAGE,
    FileKind.UNPAID: Permission.LEDGER_POST,
    FileKind.ORDERS: Permission.SALES_WRITE,
}
UPDATABLE = (FileKind.CONTACTS, FileKind.ITEMS)
_KEPT_FOR = timedelta(days=1)
_KEPT_AT_ONCE = 5


class UploadFile(Args):
    kind: Annotated[FileKind, renamed("kind", to="type")]
    filename: Name
    content_base64: Annotated[str, Bulky]
    update_known: bool = Field(False, description="For contacts and items: whether rows change the records they match.")
    account: Line | None = Field(None, description="The code of the bank account that a statement is for.")
    name: Line | None = Field(None, description="The name of the price list that prices are for.")


class UploadId(Args):
    upload_id: UUID


class RunUpload(UploadId, RowChanges):
    options: dict[Line, Line] = Field(default_factory=dict, max_length=20)
    columns: dict[Line, Line] = Field(default_factory=dict, max_length=500)
    confirm: bool = Field(False, description="True imports, if the last preview had just these options.")


class Started(View):
    upload_id: UUID


class UploadView(Started):
    kind: FileKind
    filename: str
    options: dict[str, Any]
    percent: int
    result: Imported | None
    refusal: dict[str, Any] | None


class PastImport(View):
    id: UUID
    created_at: datetime
    kind: FileKind
    filename: str
    added: int
    updated: int
    undone: bool
    may_undo: bool


class PastImports(View):
    items: list[PastImport]


@tool(
    Permission.WORKSPACE_READ,
    Kind.CREATE,
    people_only=True,
    page="/settings/import",
    borrows_permission=True,
    varies_by_role=True,
    pages_only=True,
)
async def upload_import(ctx: Context, args: UploadFile) -> Started:
    """Keep a file for a day, and start on its preview.

    Example: uploadImport({"type": "contacts", "filename": "contacts.csv", "content_base64": "TmFtZQpBY21lIEx0ZAo="})
    """
    ctx.require(PERMISSIONS[args.kind], "import this")
    await asyncio.to_thread(decode, args.content_base64)
    await ctx.db.execute(
        """DELETE FROM import_uploads
           WHERE id IN (SELECT id FROM import_uploads WHERE person_id = $1 ORDER BY id DESC OFFSET $2)""",
        ctx.caller.person_id,
        _KEPT_AT_ONCE - 1,
    )
    account = {"account": args.account} if args.account and args.kind is FileKind.STATEMENT else {}
    updating = {"update_known": "true"} if args.update_known and args.kind in UPDATABLE else {}
    named = {"name": args.name} if args.name and args.kind is FileKind.PRICES else {}
    upload = Upload(
        workspace_id=ctx.workspace.id,
        person_id=ctx.caller.person_id,
        options={"columns": {}} | account | updating | named,
        **args.given("account", "update_known", "name"),
    )
    await ctx.db.add(upload)
    await enqueue(ctx.db, DISCARD_JOB, {"upload_id": upload.id}, _KEPT_FOR)
    return await _start(ctx, upload)


@tool(
    Permission.WORKSPACE_READ,
    Kind.CREATE,
    people_only=True,
    page="/settings/import",
    borrows_permission=True,
    varies_by_role=True,
    pages_only=True,
)
async def run_import(ctx: Context, args: RunUpload) -> Started:
    """Preview an uploaded file again with other options, or import it.

    Example: runImport({"upload_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "confirm": true})
    """
    upload = await ctx.db.get(Upload, args.upload_id, lock=True)
    if upload is None or upload.person_id != ctx.caller.person_id:
        raise _gone()
    if upload.options.get("confirm") and upload.refusal is None:
        raise Conflict("This file is being imported, or has been.")
    corrections = [
        {"row": row, "field": name, "value": value}
        for row, values in sorted(args.corrected_rows.items())
        for name, value in values.items()
    ]
    rows = {"skip_rows": sorted({*args.skip_rows}), "keep_rows": sorted({*args.keep_rows}), "corrections": corrections}
    chosen = {**args.options, "columns": args.columns} | {name: value for name, value in rows.items() if value}
    previewed = upload.result is not None and upload.options | {"confirm": True} == chosen | {"confirm": True}
    upload.options = chosen | {"confirm": args.confirm and previewed}
    if upload.options["confirm"] and upload.result and (digest := upload.result.get("differences_digest")):
        upload.options |= {"differences_digest": digest}
    return await _start(ctx, upload)


async def _start(ctx: Context, upload: Upload) -> Started:
    upload.run, upload.result, upload.refusal = upload.run + 1, None, None
    await enqueue(ctx.db, RUN_JOB, {"upload_id": upload.id, "run": upload.run})
    return Started(upload_id=upload.id)


@tool(
    Permission.WORKSPACE_READ,
    Kind.READ,
    people_only=True,
    page="/settings/import",
    varies_by_role=True,
    pages_only=True,
)
async def get_import(ctx: Context, args: UploadId) -> UploadView:
    """Read how far one's own uploaded file has got.

    Example: getImport({"upload_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    row = await ctx.db.fetchrow(
        "SELECT kind, filename, options, run, result, refusal FROM import_uploads WHERE id = $1 AND person_id = $2",
        args.upload_id,
        ctx.caller.person_id,
    )
    if row is None:
        raise _gone()
    percent = None
    with suppress(RedisError):
        percent = await ctx.runtime.redis.get(progress_key(args.upload_id, row["run"]))
    return UploadView(upload_id=args.upload_id, percent=int(percent or 0), **row)


@tool(Permission.WORKSPACE_READ, Kind.READ, varies_by_role=True, synonyms="import history uploaded files")
async def list_imports(ctx: Context, args: NoArgs) -> PastImports:
    """List the latest imports of the kinds that one may make.

    Example: listImports({})
    """
    rows = await ctx.db.fetch(
        """SELECT *, NOT undone AND (person_id = $2 OR $3) AS may_undo FROM imports
           WHERE kind = ANY ($1) ORDER BY id DESC LIMIT 50""",
        [kind for kind, permission in PERMISSIONS.items() if ctx.caller.may(permission)],
        ctx.caller.person_id,
        ctx.caller.may(Permission.AUDIT_READ),
    )
    return PastImports(items=[PastImport(**row) for row in rows])


def _gone() -> NotFound:
    return NotFound("This file is no longer kept. Upload it again.")
