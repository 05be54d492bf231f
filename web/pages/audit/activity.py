"""The audit trail, in sentences."""

from uuid import UUID

from fastapi import Response

from services.base.jsonio import indented
from services.base.refusals import NotFound
from web.pages.apps.files import blocks_of, files_in
from web.pages.kit import Link, Section, WorkspacePage, workspace_router
from web.pages.shared import record_path
from workspaces.audit.tools.activity import browse_activity
from workspaces.audit.tools.search import search_audit_log

router = workspace_router()
LINKS = [Link(Section.FOOT, 20, "Activity", "/activity", "activity")]
_FILTERS = ("person", "connection_id", "tool", "outcome", "date_from", "date_to", "record_id", "parent_call_id")


@router.get("/activity")
async def activity(page: WorkspacePage) -> Response:
    filters = page.query(*_FILTERS)
    found = await page.run(browse_activity, filters | page.query("writes_only", "cursor"))
    known = {**page.runtime.tools, **await page.runtime.workspace_tools(page.workspace)}
    titles = {name: name for name in page.query("tool").values()} | {name: tool.title for name, tool in known.items()}
    tools = sorted(titles.items(), key=lambda tool: tool[1])
    return page.render("audit/list.html", found=found, filters=filters, tools=tools, undo_range=_undo_range(filters))


def _undo_range(filters: dict[str, str]) -> dict[str, str]:
    """The filtered connection and days, as the undo page takes them."""
    first, last = filters.get("date_from"), filters.get("date_to")
    chosen = {
        "connection_id": filters.get("connection_id"),
        "since": first and f"{first}T00:00",
        "until": last and f"{last}T23:59",
    }
    return {name: value for name, value in chosen.items() if value}


@router.get("/activity/{call_id:uuid}")
async def entry(page: WorkspacePage, call_id: UUID) -> Response:
    if not (found := (await page.run(search_audit_log, {"call_id": call_id})).items):
        raise NotFound("There is no such entry, or it is another member's and your role sees only your own.")
    inner = await page.run(search_audit_log, {"parent_call_id": call_id})
    files = files_in(call_id, blocks := blocks_of(page, found[0]))
    for part in (block.get("resource", block) for block in blocks):
        part |= {name: "[a file]" for name in ("blob", "data") if name in part}
    return page.render(
        "audit/entry.html", entry=found[0], inner=inner, files=files, record_path=record_path, indented=indented
    )
