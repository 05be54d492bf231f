from typing import Any, get_args
from uuid import UUID

from fastapi import Response
from fastapi.responses import JSONResponse

from services.identity.permissions import Permission
from services.tools.questions import Question
from web.pages.contacts import start_for_contact
from web.pages.documents import drop_blank_lines, live_totals, show_editor
from web.pages.invoicing.kinds import KINDS, Kind, kind_of
from web.pages.invoicing.record import approval_flash, invoice_page
from web.pages.invoicing.seen import as_saved, whole_invoice
from web.pages.kit import Caution, WorkspacePage, workspace_router
from workspaces.documents.schemas import STATED
from workspaces.invoicing.records import INVOICE
from workspaces.invoicing.schemas import InvoiceView
from workspaces.invoicing.terms import Status
from workspaces.invoicing.tools.approval import approve_invoice
from workspaces.invoicing.tools.drafts import Clearable, create_invoice, update_invoice
from workspaces.invoicing.tools.editor import preview_invoice
from workspaces.items.schemas import ItemView
from workspaces.items.tools import search_items
from workspaces.ledger.terms import Side

router = workspace_router()


async def new(page: WorkspacePage) -> Response:
    """`?contact_id=` starts it for that contact, and `?copy=` from another invoice."""
    page.require(Permission.INVOICES_DRAFT)
    if copied := page.parameters.get("copy"):
        start = dict(await whole_invoice(page, copied))
        start |= dict.fromkeys(("invoice_date", "due_date", "reference", "exchange_rate", *STATED))
        start["lines"] = [line for line in start["lines"] if not line.deposit_id]
    else:
        start = await start_for_contact(page)
    return await _editor(page, kind_of(page), start, None)


async def create(page: WorkspacePage) -> Response:
    drop_blank_lines(page)
    return await page.submit(
        create_invoice,
        {"type": kind_of(page).type},
        then=lambda draft: _saved(page, draft),
        again=lambda: new(page),
    )


async def totals(page: WorkspacePage) -> Response:
    return await live_totals(page, preview_invoice, "invoice", {"type": kind_of(page).type}, "invoicing/live.html")


for new_kind in KINDS.values():
    router.add_api_route(f"{new_kind.path}/new", new)
    router.add_api_route(f"{new_kind.path}/new", create, methods=["POST"])
    router.add_api_route(f"{new_kind.path}/totals", totals, methods=["POST"])


@router.get("/invoices/items")
async def item_choices(page: WorkspacePage, side: Side) -> Response:
    found = await page.run(search_items, {"query": page.text("query")[:300], "limit": 8})
    choices = [
        {"value": str(item.item_id), "label": item.sku, "hint": item.name, "fill": _line_for(item, side)}
        for item in found.items
    ]
    return JSONResponse(choices, headers=page.site.headers())


@router.get("/invoices/{invoice_id:uuid}/edit")
async def edit(page: WorkspacePage, invoice_id: UUID) -> Response:
    page.require(Permission.INVOICES_DRAFT)
    draft = await whole_invoice(page, invoice_id)
    # If it was approved while someone was typing, they still get their input back.
    if draft.status != Status.DRAFT and not page.forms.refusal:
        return page.redirect(f"/invoices/{invoice_id}")
    # A deposit's account is not for choosing, and its deductions are worked out again on saving.
    lines = [
        line.model_copy(update={"account": None}) if line.deposit_id else line
        for line in draft.lines
        if line.deposit_id in (None, invoice_id)
    ]
    return await _editor(page, KINDS[draft.type], dict(draft) | {"lines": lines}, draft)


@router.post("/invoices/{invoice_id:uuid}/edit")
async def save(page: WorkspacePage, invoice_id: UUID) -> Response:
    drop_blank_lines(page)
    given = await page.arguments(update_invoice)
    # To the tool, what is left out stays. In the editor, it was emptied. A bill's order is not in the editor.
    emptied = [name for name in get_args(Clearable) if not given.get(name) and name != "purchase_order_id"]
    extra = {"invoice_id": invoice_id, "clear": emptied, "lines": given.get("lines", [])}
    return await page.submit(
        update_invoice, extra, then=lambda draft: _saved(page, draft), again=lambda: edit(page, invoice_id)
    )


def _line_for(item: ItemView, side: Side) -> dict[str, str]:
    tax_type = getattr(item, f"{side}_tax_type")
    # The server gives a line with no account its item's, and one with no price the price for this contact.
    line = {"description": item.description or item.name, "unit_price": "", "priced_as": ""}
    return line | {"account": ""} | ({"tax_type": tax_type} if tax_type else {})


async def _editor(page: WorkspacePage, kind: Kind, start: dict[str, Any], draft: InvoiceView | None) -> Response:
    return await show_editor(page, "invoicing/editor.html", INVOICE, kind.type.side, start, kind=kind, draft=draft)


async def _saved(page: WorkspacePage, draft: InvoiceView) -> Response:
    path = f"/invoices/{draft.invoice_id}"
    if page.text("_then") != "approve":
        return page.redirect(path, "Draft saved.")
    if draft.blockers:
        return page.redirect(path, "Saved as a draft. It cannot be approved yet.")
    if draft.duplicate_of:
        return page.redirect(path, "Saved as a draft, since it may be a duplicate.")

    async def approve() -> Response:
        arguments = {"invoice_id": draft.invoice_id, "idempotency_key": page.text("idempotency_key") or None}
        dispatch = page.text("_dispatch")
        try:
            approved = await page.run(
                approve_invoice, arguments | {"dispatch": dispatch == "true"}, provided=as_saved(draft)
            )
        except Question:
            # Its answer would be posted to the editor, which has already saved the draft.
            return page.redirect(path, Caution("Saved as a draft. Press Approve to answer a question about it first."))
        return page.redirect(path, approval_flash(page, approved, dispatch))

    return await page.attempt(approve(), lambda: invoice_page(page, draft.invoice_id))
