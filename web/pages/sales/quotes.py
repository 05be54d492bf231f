from typing import Any
from uuid import UUID

from fastapi import Response

from services.identity.permissions import Permission
from web.pages.contacts import start_for_contact
from web.pages.documents import chosen_part, drop_blank_lines, live_totals, show_editor
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.lists import open_list
from web.pages.shared import delivery_flash, load_panels
from workspaces.ledger.terms import Side
from workspaces.sales.records import QUOTE
from workspaces.sales.tools.deal_search import examine_deal
from workspaces.sales.tools.quote_search import examine_quote, preview_quote
from workspaces.sales.tools.quote_sending import print_quote, send_quote
from workspaces.sales.tools.quotes import convert_quote, save_quote

router = workspace_router()


@router.get("/quotes")
async def listed(page: WorkspacePage) -> Response:
    quotes = await open_list(page, QUOTE, page.query("query", "status", "contact_id"), totals_argument="with_totals")
    return page.render("sales/quotes.html", listed=quotes)


@router.get("/quotes/new")
async def new(page: WorkspacePage) -> Response:
    """`?contact_id=` starts it for that contact, `?deal_id=` for that deal, and `?copy=` from another quote."""
    page.require(Permission.SALES_WRITE)
    query = page.query("copy", "deal_id")
    if "copy" in query:
        start = dict(await page.run(examine_quote, {"quote_id": query["copy"]}))
        start |= dict.fromkeys(
            ("quote_id", "deal_id", "deal_title", "quote_date", "valid_until", "reference", "exchange_rate")
        )
    elif query:
        deal = await page.run(examine_deal, query)
        start = deal.model_dump(include={"deal_id", "contact_id", "contact_name", "currency"})
        start["deal_title"] = deal.title
    else:
        start = await start_for_contact(page)
    return await _editor(page, start)


@router.post("/quotes/new")
async def create(page: WorkspacePage) -> Response:
    drop_blank_lines(page)
    return await page.submit(
        save_quote,
        then=lambda quote: f"/quotes/{quote.quote_id}",
        flash=lambda quote: f"Saved as {quote.number}.",
        again=lambda: new(page),
    )


@router.post("/quotes/totals")
async def totals(page: WorkspacePage) -> Response:
    return await live_totals(page, preview_quote, "priced")


@router.get("/quotes/{quote_id:uuid}")
async def quote_page(page: WorkspacePage, quote_id: UUID) -> Response:
    quote = await page.run(examine_quote, {"quote_id": quote_id})
    return page.render("sales/quote.html", quote=quote, panels=await load_panels(page, "quote", quote))


@router.get("/quotes/{quote_id:uuid}/pdf")
async def pdf(page: WorkspacePage, quote_id: UUID) -> Response:
    printed = await page.run(print_quote, {"quote_id": quote_id})
    return page.download(await printed.pdf(), printed.filename, "application/pdf", inline=True)


@router.get("/quotes/{quote_id:uuid}/edit")
async def edit(page: WorkspacePage, quote_id: UUID) -> Response:
    page.require(Permission.SALES_WRITE)
    return await _editor(page, dict(await page.run(examine_quote, {"quote_id": quote_id})))


@router.post("/quotes/{quote_id:uuid}/edit")
async def save(page: WorkspacePage, quote_id: UUID) -> Response:
    drop_blank_lines(page)
    emptied = {"reference": "", "notes": "", "lines": []}
    return await page.submit(
        save_quote,
        emptied | await page.arguments(save_quote) | {"quote_id": quote_id},
        then=f"/quotes/{quote_id}",
        flash="Quote saved.",
        again=lambda: edit(page, quote_id),
    )


@router.post("/quotes/{quote_id:uuid}/status")
async def answer(page: WorkspacePage, quote_id: UUID) -> Response:
    return await page.submit(
        save_quote,
        {"quote_id": quote_id},
        then=f"/quotes/{quote_id}",
        flash=lambda quote: f"Marked as {quote.status.replace('_', ' ')}.",
        again=lambda: quote_page(page, quote_id),
    )


@router.post("/quotes/{quote_id:uuid}/send")
async def send(page: WorkspacePage, quote_id: UUID) -> Response:
    return await page.submit(
        send_quote,
        {"quote_id": quote_id, "to": page.listed("to")},
        then=f"/quotes/{quote_id}",
        flash=delivery_flash,
        again=lambda: quote_page(page, quote_id),
    )


@router.post("/quotes/{quote_id:uuid}/convert")
async def convert(page: WorkspacePage, quote_id: UUID) -> Response:
    sees_invoices = page.may(Permission.INVOICES_READ)
    return await page.submit(
        convert_quote,
        await chosen_part(page, convert_quote) | {"quote_id": quote_id},
        then=lambda invoice: f"/invoices/{invoice.invoice_id}" if sees_invoices else f"/quotes/{quote_id}",
        flash=lambda invoice: "Draft invoice made." if invoice.created else "The quote had this invoice already.",
        again=lambda: quote_page(page, quote_id),
    )


async def _editor(page: WorkspacePage, start: dict[str, Any]) -> Response:
    return await show_editor(page, "sales/quote_editor.html", QUOTE, Side.SALES, start)
