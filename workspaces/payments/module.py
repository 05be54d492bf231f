from services.tools.module import Module
from workspaces.payments import datasets, records
from workspaces.payments.tools import get_payment, record_payment, refund_payment, reverse_payment, search_payments

MODULE = Module(
    title="Payments",
    tools=[search_payments, get_payment, record_payment, refund_payment, reverse_payment],
    record_types=[records.PAYMENT],
    datasets=[datasets.PAYMENTS],
    tables=records.TABLES,
)
