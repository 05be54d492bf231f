"""Giving out a file at a link."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from limits import RateLimitItemPerMinute
from pydantic import Field, PrivateAttr

from services.base.jsonio import dumps, loads
from services.base.refusals import TooLarge
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Secret, View
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.exports.tools.lists import limit_exports
from workspaces.files.downloadable import Downloadable, Wanted, find_downloadable
from workspaces.files.links import call_as, new_link, open_link
from workspaces.files.models import DownloadLink

# Not once only, since a chat program may fetch a link to preview it before the user does.
_USES = RateLimitItemPerMinute(10)
_MAX_WANTED_BYTES = 32_000


class NewDownloadLink(View):
    url: Annotated[str, Secret] = Field(description="Anyone who has it can download this one file.")
    filename: str
    media_type: str
    expires_at: datetime


class Download(View):
    """What the trail keeps of a download."""

    filename: str
    contact_id: UUID | None
    _file: Downloadable = PrivateAttr()


# The permission that counts is that of the record or the list.
@tool(
    Permission.WORKSPACE_READ,
    Kind.READ,
    varies_by_role=True,
    synonyms="download print save PDF file copy export Excel xlsx CSV spreadsheet attachment",
)
async def get_download_link(ctx: Context, args: Wanted) -> NewDownloadLink:
    """Download or print the PDF of an invoice, quote, order or customer statement, an e-invoice or an attached file,
    or export a list or a report as CSV or Excel. Give url to the user, or fetch it, as in `curl -OJ URL`. It needs no
    token and lasts 30 minutes, so give it to nobody else: to send a customer their invoice, use sendInvoice.

    Example: getDownloadLink({"record_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    if len(wanted := dumps(args.given())) > _MAX_WANTED_BYTES:
        raise TooLarge.at("arguments", f"The filters of a download may be {_MAX_WANTED_BYTES:,} characters at most.")
    file = await find_downloadable(ctx, args, for_later=True)
    token, columns = new_link(ctx)
    await ctx.db.add(link := DownloadLink(wanted=wanted.decode(), **columns))
    url = f"{ctx.workspace.address}/download/{token}"
    return NewDownloadLink(url=url, filename=file.filename, media_type=file.media_type, expires_at=link.expires_at)


@tool(Permission.WORKSPACE_READ, Kind.READ, internal=True, varies_by_role=True)
async def download_file(ctx: Context, args: Wanted) -> Download:
    """Allow and record the use of a download link.

    Example: downloadFile({"record_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    file = await find_downloadable(ctx, args)
    download = Download(filename=file.filename, contact_id=file.contact_id)
    download._file = file
    return download


async def open_download(runtime: Runtime, slug: str, token: str) -> Downloadable:
    maker, link = await open_link(runtime, DownloadLink, "wanted", slug, token)
    await runtime.limiter.hit(_USES, "download link", link["id"].hex, what="downloads")
    wanted = loads(link["wanted"])
    if wanted.get("export"):
        await limit_exports(runtime, maker)
    return (await call_as(runtime, maker, download_file, wanted))._file
