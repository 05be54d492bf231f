"""Finding orders, deliveries and back-orders."""

import datetime as dt
from decimal import Decimal
from typing import Literal
from uuid import UUID

from pydantic import Field

from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Line, Page, Paging, View
from services.tools.tool import Kind, tool
from workspaces.company.numbering import numbers_meant
from workspaces.contacts.queries import contacts_named, read_contact
from workspaces.items.queries import item_ids, read_items
from workspaces.items.schemas import ItemRef
from workspaces.orders.reading import load_order, order_view
from workspaces.orders.records import DELIVERY, IS_TO_DELIVER, SALES_ORDER
from workspaces.orders.schemas import DeliverySummary, PickSummary, SalesOrderId, SalesOrderSummary, SalesOrderView
from workspaces.records.lists.fields import Fields
from workspaces.records.lists.queries import select_records
from workspaces.records.lists.schemas import ListArgs, ListPage
from workspaces.records.lists.searching import amount_is

_NAMED = "r.number = ANY ({}) OR r.reference = ANY ({}) OR r.contact_id = ANY ({})"
# These start from the few lines that wait or hold goods, and not from all the orders.
_WITH_LINES = "r.id = ANY (ARRAY(SELECT order_id FROM sales_order_lines WHERE {} > 0))"
_STAGES = {"open": IS_TO_DELIVER, "to_invoice": "r.to_invoice", "to_credit": "r.to_credit"}
_STAGES |= {"back_ordered": _WITH_LINES.format("back_ordered")}


class SearchSalesOrders(ListArgs):
    query: Line | None = Field(None, description="A number, a reference, a customer's name or a total.")
    contact_id: UUID | None = None
    status: (
        Literal[
            "open",
            "overdue",
            "back_ordered",
            "to_invoice",
            "to_credit",
            "draft",
            "confirmed",
            "partly_delivered",
            "delivered",
            "completed",
            "closed",
            "cancelled",
        ]
        | None
    ) = Field(None, description="open: confirmed or partly delivered.")


class SearchOrderDeliveries(ListArgs):
    query: Line | None = Field(None, description="A delivery's or an order's number, or a customer's name.")
    order_id: UUID | None = None


class SearchPickLists(Paging):
    query: Line | None = Field(None, description="An order's number or reference, or a customer's name.")


class SearchBackOrders(ItemRef, Paging):
    contact_id: UUID | None = None


class BackOrder(View):
    order_id: UUID
    number: str
    order_date: dt.date
    expected_date: dt.date | None
    contact_id: UUID
    contact_name: str
    location: str
    line: int
    item_id: UUID
    sku: str
    name: str
    back_ordered: Decimal
    reserved: Decimal = Field(description="What the line has ready to deliver.")
    available_elsewhere: Decimal = Field(description="At other locations, from which transferStock could bring it.")


@tool(Permission.SALES_READ, Kind.READ, varies_by_role=True, synonyms="show view customer SO status")
async def get_sales_order(ctx: Context, args: SalesOrderId) -> SalesOrderView:
    """Read a sales order, with what is ordered, reserved, back-ordered, delivered, returned and invoiced of each line.

    Example: getSalesOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await order_view(ctx, await load_order(ctx, args.order_id))


@tool(Permission.SALES_READ, Kind.READ, synonyms="customer SO open outstanding late uninvoiced order book")
async def search_sales_orders(ctx: Context, args: SearchSalesOrders) -> ListPage[SalesOrderSummary]:
    """Find sales orders, newest first. To see one's lines use getSalesOrder.

    Example: searchSalesOrders({"status": "to_invoice"})
    """
    status = None if args.status in _STAGES else args.status
    by_status = ("late", "eq", True) if status == "overdue" else ("status", "eq", status)
    selection = await select_records(ctx, SALES_ORDER, args, ("contact_id", "eq", args.contact_id), by_status)
    if args.status in _STAGES:
        selection.where.add(_STAGES[args.status])
    if args.query:
        by_total = amount_is(selection.where, args.query, "r.total")
        selection.where.add(f"{_NAMED} OR {by_total}", *await _meant(ctx, args.query))
    return (await selection.find(SalesOrderSummary)).page(SalesOrderSummary)


@tool(Permission.STOCK_READ, Kind.READ, synonyms="shipments shipped delivery notes sales orders")
async def search_order_deliveries(ctx: Context, args: SearchOrderDeliveries) -> ListPage[DeliverySummary]:
    """Find the deliveries of sales orders, newest first. To see one's lines use getDelivery.

    Example: searchOrderDeliveries({"query": "acme"})
    """
    selection = await select_records(ctx, DELIVERY, args, ("order_id", "eq", args.order_id))
    if args.query:
        selection.where.add(
            """r.number = ANY ({}) OR r.contact_id = ANY ({})
               OR r.order_id = ANY (ARRAY(SELECT id FROM sales_orders WHERE number = ANY ({})))""",
            await numbers_meant(ctx.db, args.query, DELIVERY),
            await contacts_named(ctx.db, args.query),
            await numbers_meant(ctx.db, args.query, SALES_ORDER),
        )
    return (await selection.find(DeliverySummary)).page(DeliverySummary)


@tool(Permission.STOCK_READ, Kind.READ, synonyms="picking warehouse sales orders ready to ship deliver pack")
async def search_pick_lists(ctx: Context, args: SearchPickLists) -> Page[PickSummary]:
    """List the sales orders that have goods ready to deliver, oldest first and without prices. Then use getPickList.

    Example: searchPickLists({})
    """
    where = Conditions(args.limit + 1)
    where.add(_WITH_LINES.format("reserved"))
    where.add("(r.order_date, r.id) > ({}, {})", *read_cursor(args.cursor, tuple[dt.date, UUID]) or [None])
    if args.query:
        where.add(_NAMED, *await _meant(ctx, args.query))
    found = await ctx.db.fetch(
        f"""SELECT {Fields(ctx, SALES_ORDER).select(PickSummary)} FROM (
                SELECT * FROM sales_orders r WHERE {where} ORDER BY r.order_date, r.id LIMIT $1
            ) r ORDER BY r.order_date, r.id""",
        *where.values,
    )
    rows, cursor = cut_page(found, args.limit, lambda row: (row["order_date"], row["id"]))
    return Page[PickSummary](items=[PickSummary(**row) for row in rows], next_cursor=cursor)


@tool(Permission.STOCK_READ, Kind.READ, synonyms="backorders backlog waiting short out of stock owed customers")
async def search_back_orders(ctx: Context, args: SearchBackOrders) -> Page[BackOrder]:
    """List what is on back-order and for whom, oldest order first, which is the turn in which arriving goods are
    reserved. It shows no prices.

    Example: searchBackOrders({"sku": "MUG-01"})
    """
    [item_id] = await item_ids(ctx.db, [args], "")
    await read_items(ctx.db, [item_id] if item_id else [])
    contact_id = args.contact_id and (await read_contact(ctx.db, args.contact_id)).contact_id
    where = Conditions(args.limit + 1)
    where.add("item_id = {}", item_id)
    where.add(
        f"order_id = ANY (ARRAY(SELECT id FROM sales_orders r WHERE contact_id = {{}} AND {IS_TO_DELIVER}))", contact_id
    )
    after = read_cursor(args.cursor, tuple[dt.date, UUID, int])
    where.add("(order_date, order_id, line) > ({}, {}, {})", *after or [None])
    found = await ctx.db.fetch(
        f"""SELECT l.order_id, o.number, l.order_date, o.expected_date, o.contact_id, l.line, l.item_id, i.sku, i.name,
                   trim_scale(l.back_ordered) AS back_ordered, trim_scale(l.reserved) AS reserved,
                   trim_scale(i.on_hand - i.reserved) AS available_elsewhere,
                   (SELECT name FROM contacts WHERE id = o.contact_id) AS contact_name,
                   (SELECT name FROM stock_locations WHERE id = o.location_id) AS location
            FROM (SELECT * FROM sales_order_lines WHERE back_ordered > 0 AND {where}
                  ORDER BY order_date, order_id, line LIMIT $1) l,
                 LATERAL (SELECT * FROM sales_orders WHERE id = l.order_id OFFSET 0) o,
                 LATERAL (SELECT * FROM items WHERE id = l.item_id OFFSET 0) i
            ORDER BY l.order_date, l.order_id, l.line""",
        *where.values,
    )
    rows, cursor = cut_page(found, args.limit, lambda row: (row["order_date"], row["order_id"], row["line"]))
    return Page[BackOrder](items=[BackOrder(**row) for row in rows], next_cursor=cursor)


async def _meant(ctx: Context, query: str) -> tuple[object, ...]:
    """The values for `_NAMED`."""
    return await numbers_meant(ctx.db, query, SALES_ORDER), [query, query.upper()], await contacts_named(ctx.db, query)
