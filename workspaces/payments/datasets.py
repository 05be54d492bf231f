from services.records import fields
from services.records.datasets import COUNT, LeftOut, Measure, dataset_of
from workspaces.invoicing.datasets import NO_BILL
from workspaces.payments.records import PAYMENT

PAYMENTS = dataset_of(
    PAYMENT,
    fields.money("base_value", "Value in your currency", "abs(o.base_amount)"),
    fields.money("base_unallocated", "Unallocated in your currency", "abs(o.base_remaining)"),
    about="A row for each payment or refund to or from a contact. The measures are in the workspace's currency. "
    + NO_BILL,
    if_not_found=NO_BILL,
    measures=[
        Measure("amount", "Amount", "base_value", apart_by=["direction"]),
        Measure("unallocated", "Unallocated", "base_unallocated", apart_by=["direction"]),
        COUNT,
    ],
    searched=("contact_name", "reference", "amount", "date"),
    apart_by=("direction",),
    left_out=LeftOut("status", "o.cancelled_on IS NULL", "Totals and measures leave out reversed payments."),
)
