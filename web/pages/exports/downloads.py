"""A download too large for memory. It is made in full first, so a slow reader holds no transaction open."""

import os
import re
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from typing import IO
from urllib.parse import quote

from fastapi.responses import StreamingResponse

from web.pages.kit.visit import Visit
from workspaces.exports.tools.lists import Export


async def download(page: Visit, write: Callable[[IO[bytes]], Awaitable[Export]], media_type: str) -> StreamingResponse:
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        export = await write(file)
    except BaseException:
        file.close()
        raise
    headers = page.site.headers() | {
        "content-disposition": _disposition(export.filename),
        "content-length": str(file.seek(0, os.SEEK_END)),
    }
    return StreamingResponse(_chunks(file), 200, headers, media_type)


def _disposition(filename: str) -> str:
    """A browser reads the exact name. curl reads only the plain one."""
    plain = re.sub(r"[^\w. -]", "_", filename, flags=re.ASCII)
    exact = "" if plain == filename else f"; filename*=UTF-8''{quote(filename, safe='')}"
    return f'attachment; filename="{plain}"{exact}'


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(2**18):
            yield chunk
