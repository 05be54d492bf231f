"""What the pages of other records show of orders."""

from collections.abc import Sequence
from typing import Any

from services.tools.fields import Page
from web.pages.kit import WorkspacePage
from workspaces.invoicing.terms import InvoiceType
from workspaces.orders.schemas import SalesOrderSummary
from workspaces.orders.tools.search import BackOrder, search_back_orders, search_sales_orders
from workspaces.sales.quote_terms import QuoteStatus

_LATEST, _MOST = 5, 50


async def of_contact(page: WorkspacePage, contact: Any) -> Sequence[SalesOrderSummary]:
    return await find_orders(page, contact_id=contact.contact_id, limit=_LATEST)


async def of_invoice(page: WorkspacePage, invoice: Any) -> Sequence[SalesOrderSummary]:
    origins = list({str(line.origin_id) for line in invoice.lines if line.origin_id})[:_MOST]
    if not origins or invoice.type != InvoiceType.SALES_INVOICE:
        return []
    return await find_orders(page, filters=[{"field": "order_id", "op": "in", "value": origins}], limit=_MOST)


async def of_quote(page: WorkspacePage, quote: Any) -> Sequence[SalesOrderSummary]:
    if quote.status != QuoteStatus.ORDERED:
        return []
    orders = await find_orders(page, filters=[{"field": "quote_id", "op": "eq", "value": str(quote.quote_id)}])
    return [order for order in orders if order.status != "cancelled"]


async def of_item(page: WorkspacePage, item: Any) -> Page[BackOrder] | None:
    return await page.run(search_back_orders, {"item_id": item.item_id, "limit": 10}) if item.stocked else None


async def find_orders(page: WorkspacePage, **arguments: Any) -> Sequence[SalesOrderSummary]:
    return (await page.run(search_sales_orders, arguments)).items
