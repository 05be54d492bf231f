from services.tools.module import Module
from workspaces.purchasing import records
from workspaces.purchasing.tools.comparing import compare_bill
from workspaces.purchasing.tools.orders import (
    bill_purchase_order,
    create_purchase_order,
    search_purchase_orders,
    update_purchase_order,
)
from workspaces.purchasing.tools.sending import (
    ORDER_MAIL,
    SEND_JOB,
    mail_order,
    price_purchase_order,
    print_purchase_order,
    send_purchase_order,
)

MODULE = Module(
    title="Purchasing",
    tools=[
        search_purchase_orders,
        price_purchase_order,
        print_purchase_order,
        create_purchase_order,
        update_purchase_order,
        send_purchase_order,
        bill_purchase_order,
        compare_bill,
    ],
    hooks=[ORDER_MAIL],
    jobs={SEND_JOB: mail_order},
    record_types=[records.PURCHASE_ORDER],
    tables=records.TABLES,
    exports=records.EXPORTS,
)
