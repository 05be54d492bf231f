"""What every list of records shares: its filters, sorting, totals, saved views, export and changes to many."""

from fastapi import APIRouter

from web.pages.lists import changes, plain, saved_views
from web.pages.lists.listed import open_list
from web.pages.lists.plain import list_page

__all__ = ["list_page", "open_list", "router"]

router = APIRouter()
for part in (plain, saved_views, changes):
    router.include_router(part.router)
