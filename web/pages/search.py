"""Ctrl-K: pages, things to start, and the records of every `Finder` that the role may use."""

from fastapi import Response

from web.pages.desk import Hit
from web.pages.desk.extensions import finders, shortcuts_for
from web.pages.kit import Link, WorkspacePage, workspace_router
from web.pages.kit.navigation import allowed

router = workspace_router()
_MOST_CHARACTERS = 100


@router.get("/search")
async def search(page: WorkspacePage) -> Response:
    query = page.text("query").strip()[:_MOST_CHARACTERS]
    pages = allowed(page.site.workspace_links, page.may)
    groups = [("Pages", _matching(pages, query)), ("Start", _matching(shortcuts_for(page), query))]
    for finder in finders() if query else ():
        if page.may(finder.permission):
            groups.append((finder.heading, [(finder.icon, hit) for hit in await finder.find(page, query)]))
    return page.render("search/results.html", groups=[group for group in groups if group[1]])


def _matching(links: list[Link], query: str) -> list[tuple[str, Hit]]:
    """Those in which each word of the query begins a word."""
    hits = [(link.icon, Hit(link.label, link.path, _hint(link))) for link in links]
    wanted = query.casefold().split()
    return [
        (icon, hit)
        for icon, hit in hits
        if all(f" {word}" in f" {hit.label} {hit.hint or ''}".casefold() for word in wanted)
    ]


def _hint(link: Link) -> str | None:
    return "Settings" if link.section.is_settings else None
