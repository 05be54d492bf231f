from decimal import Decimal
from uuid import UUID

from pydantic import Field

from services.base.money import ZERO
from services.base.refusals import Conflict
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Notice, View
from services.tools.tool import Kind, tool
from workspaces.documents.document import load_document
from workspaces.invoicing.document import load_invoice
from workspaces.invoicing.schemas import InvoiceId
from workspaces.purchasing.comparison import ComparedLine, Difference, compare, describe
from workspaces.purchasing.models import ORDER_KIND


class BillComparison(View):
    invoice_id: UUID
    order_id: UUID
    order_number: str
    currency: str
    order_currency: str
    matches: bool = Field(description="True if it charges only for what was ordered and has arrived, at those prices.")
    price_difference: Decimal = Field(description="What its lines charge above the order's prices, before tax.")
    warnings: list[Notice]
    lines: list[ComparedLine]


@tool(
    Permission.INVOICES_READ,
    Kind.READ,
    synonyms="three-way match check supplier invoice against PO delivery overcharged",
)
async def compare_bill(ctx: Context, args: InvoiceId) -> BillComparison:
    """Compare a supplier's bill, line by line, with its purchase order and the goods received, before you approve it.

    Example: compareBill({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    ctx.require(Permission.STOCK_READ, "compare a bill with its order")
    bill = await load_invoice(ctx.db, args.invoice_id)
    if (order_id := bill.header.purchase_order_id) is None:
        raise Conflict(
            f"The {bill.header.label} is not for a purchase order, so there is nothing to compare it with.",
            next_step="On a draft bill, set purchase_order_id with updateInvoice.",
        )
    order = await load_document(ctx.db, ORDER_KIND, order_id)
    lines = await compare(ctx.db, order, bill)
    warnings = describe(order.header, bill.header, lines)
    return BillComparison(
        invoice_id=args.invoice_id,
        order_id=order_id,
        order_number=order.header.number,
        currency=bill.header.currency,
        order_currency=order.header.currency,
        matches=not warnings
        and all(each is Difference.LESS_THAN_RECEIVED for line in lines for each in line.differences),
        price_difference=sum((line.price_difference or ZERO for line in lines), ZERO),
        warnings=warnings,
        lines=lines,
    )
