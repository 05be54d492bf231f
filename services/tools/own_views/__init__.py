"""The read-only views with which a host of MCP Apps shows our own tools' results."""

from pathlib import Path

from services.tools.definition import ToolUi

_HERE = Path(__file__).parent


def own_view(title: str, script: Path) -> ToolUi:
    """The script defines `draw(result, input)`, which returns the elements to show. A view loads nothing else."""
    style, shared, own = (file.read_text("utf-8") for file in (_HERE / "view.css", _HERE / "view.js", script))
    html = (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{title}</title>'
        '<meta name="viewport" content="width=device-width">'
        f'<style>{style}</style><main><p class="muted">Loading…</p></main><script>{shared}{own}</script></html>'
    )
    return ToolUi(f"ui://tradehall/{script.stem.removesuffix('_view')}", html, {"prefersBorder": True})
