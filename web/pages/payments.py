"""Money received and paid."""

from uuid import UUID

from fastapi import Response

from services.identity.permissions import Permission
from web.pages.kit import Link, Section, WorkspacePage, workspace_router
from web.pages.lists import open_list
from web.pages.shared import fields_in_use, load_panels
from workspaces.contacts.tools import get_contact
from workspaces.overview.tools.payments import examine_payment, prepare_payment
from workspaces.payments.records import PAYMENT
from workspaces.payments.tools import record_payment, refund_payment, reverse_payment

router = workspace_router()
LINKS = [Link(Section.MONEY, 10, "Payments", "/payments", "banknote", Permission.PAYMENTS_READ)]
SHORTCUTS = [Link(Section.MONEY, 10, "Record a payment", "/payments/new", "banknote", Permission.PAYMENTS_RECORD)]
_TABS = {"in": {"direction": "in"}, "out": {"direction": "out"}, "unallocated": {"unallocated": "true"}}


@router.get("/payments")
async def payments(page: WorkspacePage) -> Response:
    filters = page.query("query", "contact_id", "date_from", "date_to") | _TABS.get(page.text("show"), {})
    listed = await open_list(page, PAYMENT, filters)
    contact = None
    if "contact_id" in filters and page.may(Permission.CONTACTS_READ):
        contact = await page.run(get_contact, page.query("contact_id"))
    return page.render("payments/list.html", listed=listed, filtered=filters, contact=contact)


@router.get("/payments/new")
async def new(page: WorkspacePage) -> Response:
    page.require(Permission.PAYMENTS_RECORD)
    chosen = {name: page.text(name) for name in ("contact_id", "side", "currency") if page.text(name)}
    payable = await page.run(prepare_payment, chosen) if "contact_id" in chosen else None
    return page.render(
        "payments/new.html",
        payable=payable,
        side=chosen.get("side", "sales"),
        custom_fields=await fields_in_use(page, PAYMENT),
    )


@router.post("/payments/new")
async def record(page: WorkspacePage) -> Response:
    return await page.submit(
        record_payment,
        then=lambda payment: f"/payments/{payment.payment_id}",
        flash="Payment recorded.",
        again=lambda: new(page),
    )


@router.get("/payments/{payment_id:uuid}")
async def payment_page(page: WorkspacePage, payment_id: UUID) -> Response:
    payment = await page.run(examine_payment, {"payment_id": payment_id})
    return page.render("payments/record.html", payment=payment, panels=await load_panels(page, "payment", payment))


@router.post("/payments/{payment_id:uuid}/refund")
async def refund(page: WorkspacePage, payment_id: UUID) -> Response:
    return await page.submit(
        refund_payment,
        {"credit_id": payment_id},
        then=lambda refunded: f"/payments/{refunded.payment_id}",
        flash="Refund recorded.",
        again=lambda: payment_page(page, payment_id),
    )


@router.post("/payments/{payment_id:uuid}/reverse")
async def reverse(page: WorkspacePage, payment_id: UUID) -> Response:
    return await page.submit(
        reverse_payment,
        {"payment_id": payment_id},
        then=f"/payments/{payment_id}",
        flash="Reversed.",
        again=lambda: payment_page(page, payment_id),
    )
