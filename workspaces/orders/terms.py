"""The life of a sales order."""

from enum import StrEnum

from services.base.messages import Message
from workspaces.documents.kinds import Lifecycle, State, Transition


class SalesOrderStatus(StrEnum):
    DRAFT = "draft"
    # These four follow from its quantities.
    CONFIRMED = "confirmed"
    PARTLY_DELIVERED = "partly_delivered"
    DELIVERED = "delivered"
    COMPLETED = "completed"
    # The rest will not be delivered. What was delivered is still invoiced.
    CLOSED = "closed"
    CANCELLED = "cancelled"


class Invoicing(StrEnum):
    """It is apart from the status, since an invoice may come before or after the goods."""

    NOT_INVOICED = "not_invoiced"
    PARTLY_INVOICED = "partly_invoiced"
    INVOICED = "invoiced"


class InvoiceBy(StrEnum):
    DELIVERED = "delivered"
    ORDERED = "ordered"


TO_DELIVER = (SalesOrderStatus.CONFIRMED, SalesOrderStatus.PARTLY_DELIVERED)
LIVE = (*TO_DELIVER, SalesOrderStatus.DELIVERED, SalesOrderStatus.COMPLETED)
_REOPEN = Message("Reopen it first.", "Use confirmSalesOrder.")

SALES_ORDER_LIFECYCLE = Lifecycle(
    states={
        SalesOrderStatus.DRAFT: State("a draft", Message("Confirm it first.", "Use confirmSalesOrder.")),
        SalesOrderStatus.CONFIRMED: State(
            "confirmed already", Message("Deliver or invoice it next.", "See getSalesOrder.")
        ),
        SalesOrderStatus.PARTLY_DELIVERED: State(
            "partly delivered", Message("Deliver or close the rest.", "See getSalesOrder.")
        ),
        SalesOrderStatus.DELIVERED: State("delivered in full", Message("Invoice it next.", "Use invoiceSalesOrder.")),
        SalesOrderStatus.COMPLETED: State("completed", Message("Make a new order for more.", "Use createSalesOrder.")),
        SalesOrderStatus.CLOSED: State("closed", _REOPEN),
        SalesOrderStatus.CANCELLED: State("cancelled", _REOPEN),
    },
    transitions={
        "changed": Transition((SalesOrderStatus.DRAFT, *LIVE)),
        "sent": Transition((SalesOrderStatus.DRAFT, *LIVE, SalesOrderStatus.CLOSED)),
        "given a pro-forma invoice": Transition((SalesOrderStatus.DRAFT, *LIVE)),
        "confirmed": Transition(
            (SalesOrderStatus.DRAFT, SalesOrderStatus.CLOSED, SalesOrderStatus.CANCELLED), SalesOrderStatus.CONFIRMED
        ),
        "delivered": Transition(TO_DELIVER),
        "delivered again": Transition(LIVE),
        "invoiced": Transition((*LIVE, SalesOrderStatus.CLOSED)),
        "closed": Transition((SalesOrderStatus.DRAFT, *TO_DELIVER), SalesOrderStatus.CLOSED),
    },
)
