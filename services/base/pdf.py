"""PDFs, from a Typst template and JSON."""

import asyncio
import ctypes
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

from services.base.jsonio import dumps
from services.base.refusals import Conflict

# In order of preference. A template gets them as JSON in `sys.inputs.fonts`.
_FAMILIES = [
    "Inter",
    "Noto Sans Arabic",
    "Noto Sans Hebrew",
    "Noto Sans Thai",
    "Noto Sans Devanagari",
    "Noto Sans CJK JP",
]
# One at a time, which bounds a worker's memory however many are asked for.
_renderer = ThreadPoolExecutor(1, "pdf")
# Typst keeps what it worked out for a document until this many others have been compiled.
_REMEMBERED = 10


async def render_pdf(
    template: Path, data: object, files: Mapping[str, bytes] | None = None, *, archival: bool = False
) -> bytes:
    """The template reads `json(bytes(sys.inputs.data))`, and can open only the files given. Archival is PDF/A-3b."""
    return await asyncio.get_running_loop().run_in_executor(_renderer, _compile, template, data, files or {}, archival)


def _compile(template: Path, data: object, files: Mapping[str, bytes], archival: bool) -> bytes:
    import typst

    sources: Any = {"main.typ": template.read_bytes(), **files}
    inputs = {"data": dumps(data).decode(), "fonts": dumps(_FAMILIES).decode()}
    standards: Any = ["a-3b"] if archival else []
    try:
        pdf: bytes = typst.compile(
            sources, format="pdf", font_paths=_fonts(), sys_inputs=inputs, pdf_standards=standards
        )
    except typst.TypstError as error:
        # An ordinary PDF shows a box for a character that no font has. PDF/A forbids that.
        if "PDF/A" in str(error):
            raise Conflict(f"This cannot be made into an archival PDF. {error}") from None
        raise
    finally:
        _free_memory()
    return pdf


def _free_memory() -> None:
    """Or a worker would hold 2 MB for each recent page. The binding has no call that empties Typst's cache."""
    import typst

    compiler: Any = typst.Compiler(font_paths=_fonts())
    for _ in range(_REMEMBERED + 1):
        compiler.compile({"main.typ": b""}, format="svg")
    # glibc would keep what was freed for this thread alone.
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


@cache
def _fonts() -> Any:
    import typst

    return typst.Fonts(include_system_fonts=False, font_paths=[Path(__file__).with_name("fonts")])
