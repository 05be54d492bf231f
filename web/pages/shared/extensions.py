"""Any page file may declare `PANELS`, `FINDERS`, `PAGES`, `SHORTCUTS` and `RECORDS`, as it does `LINKS`.

`FINDERS` and `RECORDS` are for what is no record type, such as settings. A record type declares its own.
"""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal
from uuid import UUID

from services.base.discovery import modules_in
from web.pages.kit import Link, WorkspacePage
from web.pages.kit.navigation import allowed, in_order

Place = Literal["dashboard", "contact", "invoice", "payment", "quote", "item"]


@dataclass(frozen=True, slots=True)
class Panel:
    """A part of another feature's page. Its template has a macro `(record, data)` for each slot that it fills."""

    place: Place
    template: str
    permission: str
    # Given the page and its record, it gives the macros their `data`.
    load: Callable[[WorkspacePage, Any], Awaitable[Any]] | None = None
    order: int = 50


@dataclass(frozen=True, slots=True)
class Hit:
    label: str
    path: str
    hint: str | None = None


@dataclass(frozen=True, slots=True)
class Finder:
    """One kind of record in the search. `find` is given the page and the query, and returns the best few."""

    heading: str
    icon: str
    permission: str
    find: Callable[[WorkspacePage, str], Awaitable[Sequence[Hit]]]
    order: int = 50


@dataclass(frozen=True, slots=True)
class InnerPage:
    """A page that the search offers although the sidebar has no link to it, such as a report or a tab."""

    label: str
    path: str
    icon: str
    # The tool that the page runs. The page is offered to those who may use it.
    tool: str
    # Other words that people know it by.
    keywords: str = ""


@cache
def _panels() -> list[Panel]:
    return sorted((panel for declared in _declared("PANELS") for panel in declared), key=lambda panel: panel.order)


@cache
def finders() -> list[Finder]:
    return sorted((one for declared in _declared("FINDERS") for one in declared), key=lambda finder: finder.order)


@cache
def _inner_pages() -> list[InnerPage]:
    return [inner for declared in _declared("PAGES") for inner in declared]


def inner_pages_for(page: WorkspacePage) -> list[InnerPage]:
    return [inner for inner in _inner_pages() if page.can(inner.tool)]


@cache
def _shortcuts() -> list[Link]:
    return in_order(link for declared in _declared("SHORTCUTS") for link in declared)


def shortcuts_for(page: WorkspacePage) -> list[Link]:
    """Things to start, such as a new invoice."""
    return allowed(_shortcuts(), page.may)


@cache
def _records() -> dict[str, str]:
    return {kind: path for declared in _declared("RECORDS") for kind, path in declared.items()}


def _declared(name: str) -> list[Any]:
    return [getattr(file, name) for file in modules_in("web.pages") if hasattr(file, name)]


async def load_panels(page: WorkspacePage, place: Place, record: object = None) -> list[tuple[str, Any]]:
    """The template and data of each panel that the role may see, for `slot` in shared/parts.html."""
    return [
        (panel.template, await panel.load(page, record) if panel.load else None)
        for panel in _panels()
        if panel.place == place and page.may(panel.permission)
    ]


def record_path(page: WorkspacePage, event: str, record_id: UUID) -> str | None:
    """The page of the record that an event such as `invoice.approved` is about, if it has one."""
    kind, _, happened = event.partition(".")
    record_type = page.site.runtime.record_types.get(kind)
    path = record_type.page if record_type else _records().get(kind)
    return None if path is None or (happened == "deleted" and "{}" in path) else path.format(record_id)
