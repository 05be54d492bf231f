"""A list page that is made from a record type's declaration alone."""

from collections.abc import Awaitable, Callable

from fastapi import Response

from services.base.refusals import NotFound
from services.records.fields import FieldType
from services.records.types import RecordType
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.lists.listed import open_list

router = workspace_router()
_COLUMNS = 6


@router.get("/lists/{list_name}")
async def any_list(page: WorkspacePage, list_name: str) -> Response:
    return await list_page(list_named(page, list_name))(page)


def list_named(page: WorkspacePage, list_name: str) -> RecordType:
    for each in page.runtime.record_types.values():
        if each.search_tool and each.list_name == list_name:
            return each
    raise NotFound("There is no such list. Check the address, or go back.")


def list_page(record_type: RecordType) -> Callable[[WorkspacePage], Awaitable[Response]]:
    """For a list with an address of its own: `router.add_api_route("/assets", list_page(ASSET))`."""
    readable = [each.key for each in record_type.fields if each.type is not FieldType.REFERENCE]
    columns = record_type.listing.columns or readable[:_COLUMNS]

    async def show(page: WorkspacePage) -> Response:
        has_search = "query" in page.runtime.tools[record_type.search_tool or ""].input_schema["properties"]
        listed = await open_list(page, record_type, page.query("query") if has_search else {}, columns=columns)
        shown = [listed.fields[key] for key in columns if key in listed.fields]
        return page.render("lists/plain.html", listed=listed, shown=shown, has_search=has_search)

    return show
