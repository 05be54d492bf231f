"""Showing an order or a delivery."""

from collections.abc import Sequence
from uuid import UUID

from services.base.money import plain
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from workspaces.documents.conversion import Progress
from workspaces.documents.document import Document, line_views, load_lines
from workspaces.documents.rates import upside_down
from workspaces.documents.schemas import LineView
from workspaces.invoicing.deposits.reading import MOVES
from workspaces.invoicing.sources import InvoiceRef, invoiced_of
from workspaces.mail.deliveries import deliveries_by_record
from workspaces.orders.deposits import spare_deposit_warnings
from workspaces.orders.invoice_source import SOURCE, states_in
from workspaces.orders.models import SALES_ORDER_KIND, SalesOrder
from workspaces.orders.quantities import Due, LineState
from workspaces.orders.records import DELIVERY, SALES_ORDER
from workspaces.orders.schemas import DeliveryView, LineQuantities, PickList, SalesOrderLineView, SalesOrderView
from workspaces.orders.terms import SALES_ORDER_LIFECYCLE, Invoicing
from workspaces.records.lists.fields import Fields


def _rows_of(query: str) -> str:
    return f"(SELECT coalesce(jsonb_agg(found), '[]') FROM ({query}) found)"


_SHARED = {name: f"r.{name}" for name in ("delivery_address", "delivery_instructions")} | {
    "delivery_notes": _rows_of(
        "SELECT id AS delivery_id, number, date, reversed FROM order_deliveries WHERE order_id = r.id ORDER BY sequence"
    )
}
_ORDER = _SHARED | {name: f"r.{name}" for name in ("exchange_rate", "prices_include_tax", "taxes")}
_ORDER["deposits"] = _rows_of(
    f"""SELECT id AS invoice_id, number, status, currency, total, net_left FROM (
            SELECT deposit_id, sum(sign * net) AS net_left FROM {MOVES} WHERE deposit_order_id = r.id GROUP BY 1
        ) taken, LATERAL (SELECT * FROM invoices WHERE id = deposit_id OFFSET 0) deposit ORDER BY id"""
)
_ITEM = "LATERAL (SELECT sku, name, unit FROM items WHERE id = l.item_id OFFSET 0) i"
_PICK = _SHARED | {
    "lines": _rows_of(
        f"""SELECT line, item_id, i.*, stocked, trim_scale(quantity) AS ordered, trim_scale(reserved) AS reserved,
                   trim_scale(back_ordered) AS back_ordered, delivered, returned
            FROM sales_order_lines l, {_ITEM} WHERE order_id = r.id AND stocked ORDER BY line"""
    )
}
_DELIVERY = {
    "delivery_address": "r.delivery_address",
    "order_status": "(SELECT status FROM sales_orders WHERE id = r.order_id)",
    "order_reference": "(SELECT reference FROM sales_orders WHERE id = r.order_id)",
    "lines": _rows_of(
        f"""SELECT line, item_id, i.*, quantity, trim_scale(returned) AS returned, coalesce((
                SELECT trim_scale(reserved + back_ordered) FROM sales_order_lines
                WHERE (order_id, line, item_id) = (r.order_id, l.line, l.item_id)), 0) AS to_follow
            FROM order_delivery_lines l, {_ITEM} WHERE delivery_id = r.id ORDER BY line"""
    ),
}


async def load_order(ctx: Context, order_id: UUID, *, lock: bool = False) -> Document[SalesOrder]:
    """Without its contact."""
    order = await ctx.load(SalesOrder, order_id, "sales order", lock=lock)
    return Document(order, await load_lines(ctx.db, SALES_ORDER_KIND, order_id), None)


async def order_view(
    ctx: Context, document: Document[SalesOrder], states: Sequence[LineState] | None = None
) -> SalesOrderView:
    """`states` spare a query, where the caller has them as they are now."""
    db, order = ctx.db, document.header
    invoices: list[InvoiceRef] = []
    if states is None or order.invoicing != Invoicing.NOT_INVOICED:
        progress, invoices = await invoiced_of(db, SOURCE, document)
    else:
        progress = Progress(document.lines, Due(states, order.status))
    columns = Fields(ctx, SALES_ORDER).select(SalesOrderView, _ORDER)
    [row] = await db.fetch(f"SELECT {columns} FROM sales_orders r WHERE r.id = $1", order.id)
    views = await line_views(db, document.lines)
    view = SalesOrderView(
        **row,
        lines=[_line(order, progress, *each) for each in zip(views, states_in(progress), strict=True)],
        invoices=invoices if ctx.caller.may(Permission.INVOICES_READ) else None,
        deliveries=(await deliveries_by_record(db, [order.id]))[order.id],
        warnings=[doubt.text for doubt in upside_down(ctx.workspace, order.currency, order.exchange_rate, order.total)],
    )
    if view.deposits and any(each.net_left for each in view.deposits):
        spare = await spare_deposit_warnings(ctx, document, progress)
        view.warnings, view.deposit_to_credit = [*view.warnings, *spare], bool(spare)
    if not ctx.caller.may(Permission.INVOICES_READ):
        view.deposits = None
    return view


def _line(order: SalesOrder, progress: Progress, view: LineView, line: LineState) -> SalesOrderLineView:
    may_invoice = SALES_ORDER_LIFECYCLE.allows(order.status, "invoiced") and order.to_invoice
    return SalesOrderLineView(
        **dict(view),
        **{name: getattr(line, name) for name in LineQuantities.model_fields},
        invoiced=plain(progress.done(line.line) - line.given_back(order.status)),
        to_invoice=progress.left(line.line, line.due(order.status, order.invoice_by)) if may_invoice else 0,
        to_credit=line.to_credit(order.status),
    )


async def pick_list(ctx: Context, order_id: UUID) -> PickList:
    columns = Fields(ctx, SALES_ORDER).select(PickList, _PICK)
    if (row := await ctx.db.fetchrow(f"SELECT {columns} FROM sales_orders r WHERE r.id = $1", order_id)) is None:
        raise not_found("sales order", order_id)
    return PickList(**row)


async def delivery_view(ctx: Context, delivery_id: UUID, warnings: Sequence[str] = ()) -> DeliveryView:
    columns = Fields(ctx, DELIVERY).select(DeliveryView, _DELIVERY)
    if (row := await ctx.db.fetchrow(f"SELECT {columns} FROM order_deliveries r WHERE r.id = $1", delivery_id)) is None:
        raise not_found("delivery", delivery_id)
    return DeliveryView(**row, warnings=warnings)
