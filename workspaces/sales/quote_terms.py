"""The life of a quote."""

from enum import StrEnum

from services.base.messages import Message
from workspaces.documents.kinds import Lifecycle, State, Transition


class QuoteStatus(StrEnum):
    DRAFT = "draft"
    SENT = "sent"
    ACCEPTED = "accepted"
    # These two follow from its invoices.
    PARTLY_INVOICED = "partly_invoiced"
    INVOICED = "invoiced"
    # A sales order has taken its place, and is invoiced instead.
    ORDERED = "ordered"
    # What is left of it will not be invoiced.
    CLOSED = "closed"
    DECLINED = "declined"
    WITHDRAWN = "withdrawn"


UNANSWERED = (QuoteStatus.DRAFT, QuoteStatus.SENT)
TO_INVOICE = (QuoteStatus.ACCEPTED, QuoteStatus.PARTLY_INVOICED)
MAY_HAVE_INVOICES = (QuoteStatus.PARTLY_INVOICED, QuoteStatus.INVOICED, QuoteStatus.CLOSED)
_WITHOUT_INVOICES = (*UNANSWERED, QuoteStatus.ACCEPTED, QuoteStatus.DECLINED, QuoteStatus.WITHDRAWN)
_REOPEN = Message("Reopen it as a draft first.", "Use saveQuote with the status draft.")
_ACCEPT = Message("Mark it as accepted first.", "Use saveQuote with the status accepted.")

QUOTE_LIFECYCLE = Lifecycle(
    states={
        QuoteStatus.DRAFT: State("a draft", _ACCEPT),
        QuoteStatus.SENT: State("waiting for an answer", _ACCEPT),
        QuoteStatus.ACCEPTED: State("accepted", _REOPEN),
        QuoteStatus.PARTLY_INVOICED: State(
            "partly invoiced",
            Message(
                "Change its invoices instead, or close it if the rest will not be invoiced.",
                "Use updateInvoice, or saveQuote with the status closed.",
            ),
        ),
        QuoteStatus.INVOICED: State(
            "already invoiced", Message("Change, delete or void its invoice instead.", "See getInvoice.")
        ),
        QuoteStatus.ORDERED: State(
            "already on a sales order",
            Message("Change, invoice or cancel that order instead.", "See searchSalesOrders."),
        ),
        QuoteStatus.CLOSED: State("closed", Message("Reopen it first.", "Use saveQuote with the status accepted.")),
        QuoteStatus.DECLINED: State("declined", _REOPEN),
        QuoteStatus.WITHDRAWN: State("withdrawn", _REOPEN),
    },
    transitions={
        "changed": Transition(UNANSWERED, QuoteStatus.DRAFT),
        "sent": Transition((*UNANSWERED, QuoteStatus.ACCEPTED, *MAY_HAVE_INVOICES)),
        "reopened as a draft": Transition(_WITHOUT_INVOICES, QuoteStatus.DRAFT),
        "marked as sent": Transition(_WITHOUT_INVOICES, QuoteStatus.SENT),
        "accepted": Transition((*_WITHOUT_INVOICES, QuoteStatus.CLOSED), QuoteStatus.ACCEPTED),
        "declined": Transition(_WITHOUT_INVOICES, QuoteStatus.DECLINED),
        "withdrawn": Transition(_WITHOUT_INVOICES, QuoteStatus.WITHDRAWN),
        "ordered": Transition([QuoteStatus.ACCEPTED], QuoteStatus.ORDERED),
        "invoiced": Transition(TO_INVOICE),
        "closed": Transition(TO_INVOICE, QuoteStatus.CLOSED),
    },
)
