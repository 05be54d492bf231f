"""Stock moves, locations and reservations."""

from fastapi import APIRouter

from services.identity.permissions import Permission
from web.pages.kit import Link, Section
from web.pages.shared import InnerPage, Panel
from web.pages.stock import moves, reservations, undispatched

router = APIRouter()
for part in (moves, reservations, undispatched):
    router.include_router(part.router)

LINKS = [
    Link(Section.WAREHOUSE, 30, "Stock", "/stock/moves", "warehouse", Permission.STOCK_READ),
]
PAGES = [
    InnerPage("Reservations", "/reservations", "truck", "searchReservations", "stock dispatch"),
    InnerPage("Stock valuation", "/reports/stock", "boxes", "getStockValuation", "report inventory"),
    InnerPage("Invoiced, not dispatched", undispatched.PATH, "truck", "searchUndispatchedInvoices", "stock goods"),
    InnerPage("Locations", "/stock/locations", "boxes", "listLocations", "stock warehouses"),
]
SHORTCUTS = [
    Link(Section.WAREHOUSE, 20, "Reserve stock", "/reservations/new", "truck", Permission.STOCK_MOVE),
    Link(Section.WAREHOUSE, 30, "Receive stock", "/stock/receive", "package-plus", Permission.STOCK_MOVE),
    Link(Section.WAREHOUSE, 40, "Count stock", "/stock/count", "clipboard-check", Permission.STOCK_ADJUST),
]
PANELS = [
    Panel("invoice", "stock/on_invoice.html", Permission.INVOICES_READ, undispatched.places_for),
    Panel("dashboard", "stock/on_dashboard.html", Permission.STOCK_MOVE, moves.alerts),
]
RECORDS = {
    "stock": "/items/{}",
    "undispatched_goods": undispatched.PATH,
    "location": "/stock/locations",
}
