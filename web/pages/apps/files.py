"""The files and links in an app's result. They are served from the trail, so they can be opened again later."""

import base64
import mimetypes
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote
from uuid import UUID

import httpx2
from fastapi import Response

from marketplace.calling.tool import AppTool
from marketplace.views.linked_resources import read_linked
from services.base.refusals import AppFailed, NotFound
from services.tools.call import Outcome
from web.pages.kit import WorkspacePage, workspace_router
from workspaces.attachments.files import MEDIA_TYPES, media_type_of, plain_name
from workspaces.audit.entries import AuditItem
from workspaces.audit.tools.search import search_audit_log

router = workspace_router()
Block = dict[str, Any]
_OPAQUE = "application/octet-stream"
# Besides the kinds that can be attached to a record: label printers' own formats, data, archives and sound.
_HARMLESS = {*MEDIA_TYPES, "zpl", "epl", "json", "zip", "mp3", "wav", "ogg"}
_NEVER_READ = ("javascript:", "data:", "http:", "https:")


@dataclass(frozen=True, slots=True)
class ResultFile:
    name: str
    # A path in the workspace, or an address outside.
    url: str
    # Of an address outside, as a browser will read it.
    host: str = ""


def files_in(call_id: UUID, blocks: Sequence[Block]) -> list[ResultFile]:
    found = (_described(block, f"/activity/{call_id}/files/{number}") for number, block in enumerate(blocks))
    return [file for file in found if file]


def files_of_outcome(outcome: Outcome) -> list[ResultFile]:
    return files_in(outcome.meta.get("tradehall/replay_of", outcome.call_id), outcome.content or [])


def blocks_of(page: WorkspacePage, entry: AuditItem) -> list[Block]:
    """Empty unless it is an app's answer."""
    is_answer = entry.outcome == "ok" and entry.tool not in page.runtime.declared
    return list((entry.result or {}).get("content") or ()) if is_answer else []


@router.get("/activity/{call_id:uuid}/files/{number:int}")
async def download(page: WorkspacePage, call_id: UUID, number: int) -> Response:
    entries = (await page.run(search_audit_log, {"call_id": call_id})).items
    blocks = blocks_of(page, entries[0]) if entries else []
    if number >= len(blocks) or (file := _described(block := blocks[number], "")) is None or file.host:
        raise NotFound("There is no such file. It may have been erased, or your role may not see this call's result.")
    if block["type"] == "resource_link":
        tool = await page.runtime.find_tool(page.workspace, entries[0].tool)
        if not isinstance(tool, AppTool):
            raise NotFound("This file is kept by an app that has since been uninstalled or suspended.")
        block = await read_linked(page.runtime, page.caller, tool, block["uri"]) | {"name": block["name"]}
    filename = _filename(block)
    # Always as a download, and with a type of our choosing, so that nothing in it runs on our origin.
    response = page.download(_content(block), filename, media_type_of(filename) or _OPAQUE)
    response.headers["content-security-policy"] = "sandbox; default-src 'none'"
    return response


def _described(block: Block, path: str) -> ResultFile | None:
    if block["type"] == "text":
        return None
    if block["type"] != "resource_link":
        return ResultFile(_filename(block), path)
    name = "".join(map(plain_name, (block.get("title") or block["name"])[:200].split("/"))) or "Link"
    if not block["uri"].strip().lower().startswith(_NEVER_READ):
        return ResultFile(name, path)
    try:
        url = httpx2.URL(block["uri"])
    except httpx2.InvalidURL:
        return None
    # A browser would read a backslash as a slash, and so go to another host than the one shown.
    is_plain = url.scheme in ("http", "https") and url.host and not url.userinfo and b"%" not in url.netloc
    return ResultFile(name, str(url), url.netloc.decode()) if is_plain and b"\\" not in url.netloc else None


def _filename(block: Block) -> str:
    """Its ending is never one that a browser or a desktop would run."""
    part = block.get("resource", block)
    given = block.get("name") or unquote(part.get("uri", "").partition("?")[0])
    name = plain_name(given)[-100:].strip(". ") or block["type"].replace("resource", "file")
    if "." in name and name.rpartition(".")[2].lower() in _HARMLESS:
        return name
    media_type = part.get("mimeType", "").partition(";")[0].strip()
    ending = (mimetypes.guess_extension(media_type, strict=False) or "").lstrip(".")
    is_text = "text" in part or media_type.startswith("text/") or media_type.endswith("xml")
    return f"{name}.{ending if ending in _HARMLESS else 'txt' if is_text else 'bin'}"


def _content(block: Block) -> bytes:
    part = block.get("resource", block)
    if "text" in part:
        return str(part["text"]).encode()
    try:
        return base64.b64decode("".join(part.get("blob", part.get("data", "")).split()), validate=True)
    except ValueError:
        raise AppFailed("The app sent this file in a form that cannot be read. Tell the app's publisher.") from None
