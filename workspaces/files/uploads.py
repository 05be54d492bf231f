"""Taking a file at a link, and keeping it until a tool uses it."""

import base64
import hashlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator, Field

from services.base import clock
from services.base.refusals import Conflict, InvalidInput, NotFound, TooLarge
from services.identity.caller import Caller
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Bulky, Secret, View
from services.tools.runtime import Runtime
from services.tools.tool import Kind, NoUndo, tool
from workspaces.attachments.files import plain_name
from workspaces.files.links import call_as, link_gone, new_link, open_link
from workspaces.files.models import UploadedFile
from workspaces.imports.files import MAX_BYTES

MAX_MEGABYTES = MAX_BYTES // 10**6
# For each person.
WAITING_MEGABYTES = 200
_KEPT, _KEPT_ONCE_USED = timedelta(days=1), timedelta(hours=1)
_EXPIRES = NoUndo("An upload changes no record, and is removed by itself.")
# A held call may wait a week, and needs its file when it is approved. However an id is spelt, it ends in these digits.
NOT_AWAITED = """NOT EXISTS (
    SELECT FROM held_calls h
    WHERE (h.workspace_id, h.person_id) = (uploaded_files.workspace_id, uploaded_files.person_id) AND h.outcome IS NULL
      AND (h.status = 'approved' OR h.status = 'pending' AND h.expires_at > now())
      AND strpos(lower(h.request), right(uploaded_files.id::text, 12)) > 0)"""


def _named(given: str) -> str:
    if not (name := plain_name(given)):
        raise ValueError("Give the file's name, such as receipt.pdf.")
    return name


Filename = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_named)]


class CreateUploadLink(Args):
    filename: Filename = Field(description="With its ending, such as receipt.pdf.")


class UploadLink(View):
    url: Annotated[str, Secret] = Field(description="Anyone who has it can send this one file.")
    file_id: UUID
    expires_at: datetime
    max_bytes: int


class UploadFile(Args):
    file_id: UUID
    filename: Filename
    content_base64: Annotated[str, Bulky]


class Uploaded(View):
    file_id: UUID
    filename: str
    size: int
    sha256: str


@dataclass(frozen=True, slots=True)
class OpenUpload:
    maker: Caller
    file_id: UUID
    filename: str
    has_arrived: bool


@tool(
    Permission.WORKSPACE_READ,
    Kind.CREATE,
    undo=_EXPIRES,
    borrows_permission=True,
    synonyms="upload send file PDF receipt scan photo document spreadsheet CSV",
)
async def create_upload_link(ctx: Context, args: CreateUploadLink) -> UploadLink:
    """Upload a file, such as a receipt, a bill, a bank statement or a spreadsheet, without typing it as base64. Send
    its bytes to url by PUT, as in `curl -T receipt.pdf URL`, or give url to the user, who chooses the file in a
    browser. Then give file_id to attachFile, receiveEinvoice, an import or any other tool that takes a file. The link
    needs no token, lasts 30 minutes and takes one file of up to 12 MB, which is kept for a day. Its url is given
    only once, so if you lose it, ask again with a new idempotency_key.

    Example: createUploadLink({"filename": "receipt.pdf"})
    """
    token, link = new_link(ctx)
    await ctx.db.add(file := UploadedFile(filename=args.filename, **link))
    url = f"{ctx.workspace.address}/upload/{token}"
    return UploadLink(url=url, file_id=file.id, expires_at=file.expires_at, max_bytes=MAX_BYTES)


@tool(Permission.WORKSPACE_READ, Kind.CREATE, undo=_EXPIRES, borrows_permission=True, internal=True)
async def upload_file(ctx: Context, args: UploadFile) -> Uploaded:
    """Keep the file that was sent to an upload link. The same file again changes nothing, and another is refused.

    Example: uploadFile({"file_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "filename": "note.txt",
    "content_base64": "UGFpZCBpbiBjYXNo"})
    """
    content = base64.b64decode(args.content_base64)
    sha256 = hashlib.sha256(content).hexdigest()
    await ctx.db.lock(f"uploads of {ctx.caller.person_id}")
    row = await ctx.db.fetchrow("SELECT filename, size, sha256 FROM uploaded_files WHERE id = $1", args.file_id)
    if row is None:
        raise link_gone()
    if row["sha256"] == sha256:
        return Uploaded(file_id=args.file_id, **row)
    if row["sha256"]:
        raise Conflict("This link has been given another file already. Ask for a new link to send this one.")
    await _make_room(ctx, len(content))
    await ctx.db.execute(
        "UPDATE uploaded_files SET filename = $2, size = $3, sha256 = $4, content = $5, expires_at = $6 WHERE id = $1",
        *(args.file_id, args.filename, len(content), sha256, content, clock.now() + _KEPT),
    )
    return Uploaded(file_id=args.file_id, filename=args.filename, size=len(content), sha256=sha256)


async def _make_room(ctx: Context, size: int) -> None:
    person_id, room = ctx.caller.person_id, WAITING_MEGABYTES * 10**6 - size
    kept = "SELECT coalesce(sum(size), 0) FROM uploaded_files WHERE person_id = $1"
    if await ctx.db.fetchval(kept, person_id) > room:
        await ctx.db.execute(f"DELETE FROM uploaded_files WHERE person_id = $1 AND used AND {NOT_AWAITED}", person_id)
        if await ctx.db.fetchval(kept, person_id) > room:
            raise Conflict(
                f"One person's uploads may come to {WAITING_MEGABYTES} MB until they are used. Attach or import the "
                "earlier files first, or wait a day until they are removed."
            )


async def open_upload(runtime: Runtime, slug: str, token: str) -> OpenUpload:
    maker, link = await open_link(runtime, UploadedFile, "filename, size", slug, token)
    return OpenUpload(maker, link["id"], link["filename"], link["size"] is not None)


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLarge.at("file", f"A file may be {MAX_MEGABYTES} MB at most. Make it smaller, or split it.")


async def receive(runtime: Runtime, upload: OpenUpload, content: bytes, filename: str) -> Uploaded:
    check_size(len(content))
    if not content:
        raise InvalidInput.at("file", "The file is empty.")
    # In base64 it is an argument like any file's, so the storage allowance and the trail treat it as they do those.
    file = {"file_id": upload.file_id, "filename": filename, "content_base64": base64.b64encode(content).decode()}
    return await call_as(runtime, upload.maker, upload_file, file)


async def read_upload(ctx: Context, file_id: UUID) -> tuple[str, bytes]:
    """Its name and content. The trail shows ids to others, so a file is only for the person and app that asked."""
    row = await ctx.db.fetchrow(
        "SELECT filename, content FROM uploaded_files WHERE id = $1 AND person_id = $2 AND app IS NOT DISTINCT FROM $3",
        *(file_id, ctx.caller.person_id, ctx.caller.app),
    )
    if row is None:
        raise NotFound.at(
            "file_id",
            "You have no such upload. A file is kept for a day, or for an hour once it has been used.",
            next_step="Upload it again with createUploadLink.",
        )
    if row["content"] is None:
        raise Conflict.at(
            "file_id",
            "The file has not arrived yet.",
            next_step="Send its bytes to the link by PUT, or wait until the user has chosen it there. Then call again.",
        )
    return row["filename"], row["content"]


async def mark_used(ctx: Context, file_id: UUID) -> None:
    """It stays a little longer, since the same file may be wanted on a second record."""
    await ctx.db.execute(
        "UPDATE uploaded_files SET used = true, expires_at = $2 WHERE id = $1", file_id, clock.now() + _KEPT_ONCE_USED
    )


async def erase_contact(ctx: Context, _: UUID) -> None:
    """Any file may name them, so every one that has arrived goes."""
    await ctx.db.execute("DELETE FROM uploaded_files WHERE size IS NOT NULL")
