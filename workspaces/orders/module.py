from services.tools.module import Module
from workspaces.orders import checks, records
from workspaces.orders.credit_control import UNINVOICED
from workspaces.orders.holding import back_ordered_by_item, offer, take_back
from workspaces.orders.invoiced_goods import awaited_on_orders, deliver_for_invoice
from workspaces.orders.tools import pages, sending
from workspaces.orders.tools.confirming import close_sales_order, confirm_sales_order, restore_sales_order
from workspaces.orders.tools.deliveries import deliver_sales_order, get_delivery, get_pick_list, reverse_delivery
from workspaces.orders.tools.invoices import credit_sales_order, invoice_sales_order
from workspaces.orders.tools.orders import create_sales_order, update_sales_order
from workspaces.orders.tools.returns import return_delivery, undo_delivery_return
from workspaces.orders.tools.search import (
    get_sales_order,
    search_back_orders,
    search_order_deliveries,
    search_pick_lists,
    search_sales_orders,
)
from workspaces.stock.order_hooks import OrderHooks

MODULE = Module(
    title="Sales orders",
    tools=[
        search_sales_orders,
        get_sales_order,
        create_sales_order,
        update_sales_order,
        confirm_sales_order,
        close_sales_order,
        restore_sales_order,
        sending.send_sales_order,
        sending.print_sales_order,
        sending.print_pick_list,
        sending.print_delivery,
        pages.price_sales_order,
        pages.examine_sales_order,
        pages.examine_delivery,
        search_back_orders,
        search_pick_lists,
        get_pick_list,
        deliver_sales_order,
        search_order_deliveries,
        get_delivery,
        reverse_delivery,
        return_delivery,
        undo_delivery_return,
        invoice_sales_order,
        credit_sales_order,
    ],
    checks=[checks.sales_orders_follow_from_their_records],
    hooks=[
        sending.ORDER_MAIL,
        UNINVOICED,
        OrderHooks(
            offer=offer,
            back_ordered=back_ordered_by_item,
            take_back=take_back,
            awaited=awaited_on_orders,
            deliver=deliver_for_invoice,
        ),
    ],
    record_types=[records.SALES_ORDER, records.DELIVERY],
    tables=records.TABLES,
    exports=records.EXPORTS,
    jobs={sending.ORDER_MAIL.job: sending.mail_order},
)
