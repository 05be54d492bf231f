"""A purchase order as it is totalled, printed and mailed."""

from typing import Annotated, Literal
from uuid import UUID

from pydantic import BeforeValidator, Field

from services.audit.effects import Effect, Foreign, Measure
from services.base.money import ZERO, round_money, show_money
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.caller import Tenant
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Email, Notice, View
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.documents.document import Document, load_document
from workspaces.documents.editing import DocumentTerms, Totals, preview
from workspaces.documents.layout import lay_out, parties_today, show_date
from workspaces.documents.mailing import (
    NO_RECALL,
    Covering,
    Letter,
    adopt_letter,
    mail_contact,
    send_document,
)
from workspaces.documents.printing import Printable
from workspaces.items.models import Location
from workspaces.ledger.terms import Side
from workspaces.mail.queueing import MailKind
from workspaces.purchasing.models import ORDER_KIND, PurchaseOrder
from workspaces.purchasing.orders import OrderId
from workspaces.purchasing.terms import ORDER_LIFECYCLE, OrderStatus

SEND_JOB = "purchase_order.send"
ORDER_MAIL = MailKind(
    "purchase_order",
    SEND_JOB,
    "/purchase-orders/{}",
    Permission.STOCK_READ,
    ("purchase_orders", "sent_at"),
    ("number", "total"),
)


class SendPurchaseOrder(Covering, OrderId):
    to: Annotated[
        list[Email], Field(max_length=10), BeforeValidator(lambda to: [to] if isinstance(to, str) else to)
    ] = Field(default_factory=list, description="One address or several. By default the supplier's.")


class SentOrder(View):
    order_id: UUID
    to: str
    delivery: Literal["queued", "not_delivered"]
    delivery_note: str


class PriceOrder(DocumentTerms):
    contact_id: UUID | None = None


class PricedOrder(View):
    totals: Totals | None = None
    problem: Notice | None = None


@tool(Permission.STOCK_MOVE, Kind.READ, pages_only=True)
async def price_purchase_order(ctx: Context, args: PriceOrder) -> PricedOrder:
    """What an order with these lines would come to. Nothing is saved.

    Example: pricePurchaseOrder({"currency": "GBP", "lines": [{"description": "Mugs", "unit_price": 4}]})
    """
    totals, problem = await preview(ctx, Side.PURCHASE, args, args.contact_id)
    return PricedOrder(totals=totals, problem=problem)


@tool(Permission.STOCK_READ, Kind.READ, pages_only=True)
async def print_purchase_order(ctx: Context, args: OrderId) -> Printable:
    """All that goes on a purchase order's PDF.

    Example: printPurchaseOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await _printed(ctx.db, ctx.workspace, await load_document(ctx.db, ORDER_KIND, args.order_id))


@tool(Permission.STOCK_MOVE, Kind.SEND, undo=NO_RECALL, synonyms="email mail PO supplier vendor")
async def send_purchase_order(ctx: Context, args: SendPurchaseOrder) -> SentOrder:
    """Email a purchase order to the supplier, as a PDF.

    Example: sendPurchaseOrder({"order_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    document = await load_document(ctx.db, ORDER_KIND, args.order_id, lock=True)
    order = document.header
    ORDER_LIFECYCLE.require(order, "sent")
    text = f"Attached is our {order.label}. Please confirm it."
    printed = await _printed(ctx.db, ctx.workspace, document)
    letter = Letter(ORDER_MAIL, order, f"Purchase order {order.number}", text, printed)
    effect = Effect("purchase_order.sent", order.id, f"sent {order.label}")
    assert document.contact is not None
    sent = await mail_contact(ctx, document.contact, args, letter, effect)
    ctx.record(_ordered(document, ctx.workspace.currency))
    return SentOrder(**sent.model_dump(exclude={"to"}), order_id=order.id, to=", ".join(sent.to))


def _ordered(document: Document[PurchaseOrder], base: str) -> Effect:
    """An order posts nothing, but once it is sent the business is committed. Limits count it before negative lines."""
    order = document.header
    gross = order.total - sum(min(line.net, ZERO) for line in document.lines)
    foreign = None if order.currency == base else Foreign(order.currency, gross, None)
    worth = round_money(gross * (order.exchange_rate or ZERO), base) if foreign else gross
    summary = f"placed an order for {show_money(order.total, order.currency)}"
    return Effect("purchase_order.placed", order.id, summary, Measure.ORDERED, worth, foreign=foreign)


async def mail_order(runtime: Runtime, job: Job) -> None:
    if "mail" in job.payload:
        async with runtime.database.transaction(job.workspace_id) as db:
            document = await load_document(db, ORDER_KIND, UUID(job.payload["order_id"]))
            printed = await _printed(db, await tenant_of(db, runtime.settings), document)
            await adopt_letter(db, job, ORDER_MAIL, document.header.id, printed.document)
    await send_document(runtime, job, ORDER_MAIL, ORDER_KIND, ORDER_LIFECYCLE)


async def _printed(db: Transaction, workspace: Tenant, document: Document[PurchaseOrder]) -> Printable:
    order = document.header
    location = await db.session.get_one(Location, (workspace.id, order.location_id))
    facts = [
        ("Date", show_date(order.order_date)),
        ("Reference", order.reference),
        ("Deliver by", order.expected_date and show_date(order.expected_date)),
        ("Deliver to", location.address),
    ]
    text = lay_out(
        workspace,
        order,
        document.lines,
        await parties_today(db, document.contact),
        title="Purchase order",
        facts=[(name, value) for name, value in facts if value],
        stamp="closed" if order.status == OrderStatus.CLOSED else "",
    )
    # The reasons for charging no tax are the supplier's to give.
    remarks = ["Prices and amounts include tax."] if order.prices_include_tax else []
    text["remarks"] = [*remarks, *filter(None, [order.notes]), f"Please quote {order.number} on your invoice."]
    return await Printable.with_logo(db, text)
