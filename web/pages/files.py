"""Upload and download links. The secret in the address is the whole right, so nobody needs to be signed in."""

import asyncio
import tempfile
from pathlib import PurePath
from urllib.parse import urlsplit

from fastapi import Request, Response
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from services.base.jsonio import dumps
from services.base.refusals import InvalidInput, Refusal
from services.tools.runtime import Runtime
from web.large_requests import LARGE_BYTES, note_body_size
from web.pages.exports.downloads import download
from web.pages.kit import PublicPage, workspace_router
from web.pages.kit.visit import mark_refused
from web.rest.endpoint import problem_of
from workspaces.files.downloads import open_download
from workspaces.files.uploads import MAX_MEGABYTES, OpenUpload, check_size, open_upload, receive

router = workspace_router()
_PRIVATE = {"x-robots-tag": "noindex, nofollow", "referrer-policy": "no-referrer", "cache-control": "no-store"}


@router.put("/upload/{token}")
async def put(request: Request, slug: str, token: str) -> Response:
    runtime: Runtime = request.app.state.runtime
    try:
        # A stranger's body is not read, and a sender cannot outlast the link by holding one back.
        await open_upload(runtime, slug, token)
        content = await _read_file(request, slug)
        upload = await open_upload(runtime, slug, token)
        uploaded = await receive(runtime, upload, content, upload.filename)
    except Refusal as refusal:
        return _problem(refusal)
    return Response(dumps(uploaded.model_dump()), 200, _PRIVATE, "application/json")


async def _read_file(request: Request, slug: str) -> bytes:
    headers = request.headers
    is_form = headers.get("content-type", "").lower().startswith("multipart/form-data")
    if is_form or headers.get("content-encoding", "identity") != "identity":
        raise InvalidInput("Send the file's own bytes, neither in a form nor compressed: curl -T FILE URL.")
    check_size(int(headers.get("content-length", 0)))
    # It waits on disk until it is whole, so that a slow sender holds neither memory nor the workspace's turn.
    with tempfile.SpooledTemporaryFile(LARGE_BYTES) as file:
        try:
            async for chunk in request.stream():
                file.write(chunk)
                check_size(file.tell())
        except ClientDisconnect:
            raise InvalidInput("The file did not arrive whole. Send it again.") from None
        await note_body_size(request.scope, file.tell(), slug)
        file.seek(0)
        return await asyncio.to_thread(file.read)


@router.get("/upload/{token}")
async def upload_page(page: PublicPage, slug: str, token: str) -> Response:
    upload = await open_upload(page.runtime, slug, token)
    response = page.render("files/upload.html", upload=upload, path=_path(upload, token), megabytes=MAX_MEGABYTES)
    response.headers.update(_PRIVATE)
    return response


@router.post("/upload/{token}")
async def choose(page: PublicPage, slug: str, token: str) -> Response:
    upload = await open_upload(page.runtime, slug, token)

    async def keep() -> Response:
        if not isinstance(file := page.form.get("file"), UploadFile) or not file.filename:
            raise InvalidInput.at("file", "Choose a file.")
        await note_body_size(page.request.scope, file.size or 0, slug)
        # The ending decides how a file is read, and an agent that asked for receipt.pdf may get a photograph.
        same_type = PurePath(file.filename).suffix.lower() == PurePath(upload.filename).suffix.lower()
        await receive(page.runtime, upload, await file.read(), upload.filename if same_type else file.filename[-200:])
        return page.redirect(_path(upload, token))

    return await page.attempt(keep(), lambda: upload_page(page, slug, token))


def _path(upload: OpenUpload, token: str) -> str:
    return f"{urlsplit(upload.maker.workspace.address).path}/upload/{token}"


@router.get("/download/{token}")
async def get(page: PublicPage, slug: str, token: str) -> Response:
    try:
        file = await open_download(page.runtime, slug, token)
        response = await download(page, file.save, file.media_type)
    except Refusal as refusal:
        if "text/html" in page.request.headers.get("accept", ""):
            raise
        return _problem(refusal)
    response.headers.update(_PRIVATE)
    return response


def _problem(refusal: Refusal) -> Response:
    """For a script, as the REST API would answer."""
    response = Response(dumps(problem_of(refusal)), headers=_PRIVATE, media_type="application/problem+json")
    mark_refused(response, refusal)
    return response
