"""Sales orders, and the warehouse's side of them: picking, deliveries, returns and back-orders."""

from fastapi import APIRouter

from services.identity.permissions import Permission
from web.pages.kit import Link, Section
from web.pages.orders import back_orders, deliveries, editor, panels, record
from web.pages.shared import InnerPage, Panel

router = APIRouter()
for file in (editor, record, deliveries, back_orders):
    router.include_router(file.router)

LINKS = [
    Link(Section.SALES, 45, "Sales orders", "/sales-orders", "clipboard-list", Permission.SALES_READ, "customer"),
    Link(Section.WAREHOUSE, 20, "Deliveries", "/picking", "truck", Permission.STOCK_READ, "pick lists picking ship"),
]
PAGES = [
    InnerPage("Back-orders", "/back-orders", "hourglass", "searchBackOrders", "backorders waiting"),
    InnerPage("Delivery notes", "/deliveries", "package-check", "searchOrderDeliveries", "delivered returns"),
]
SHORTCUTS = [
    Link(Section.SALES, 45, "New sales order", "/sales-orders/new", "clipboard-list", Permission.SALES_WRITE),
]
PANELS = [
    Panel("contact", "orders/on_contact.html", Permission.SALES_READ, panels.of_contact, 25),
    Panel("invoice", "orders/on_invoice.html", Permission.SALES_READ, panels.of_invoice, 40),
    Panel("quote", "orders/on_quote.html", Permission.SALES_READ, panels.of_quote),
    Panel("item", "orders/on_item.html", Permission.STOCK_READ, panels.of_item),
]
