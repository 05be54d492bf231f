from uuid import UUID

from fastapi import Response
from fastapi.responses import JSONResponse

from services.base.messages import sentence_of
from services.base.money import show_money
from services.identity.permissions import Permission
from web.pages.kit import Caution, WorkspacePage, workspace_router
from workspaces.invoicing.terms import InvoiceType, Status
from workspaces.invoicing.tools.search import InvoiceInFull, get_invoice, search_invoices
from workspaces.stock.landed_costs.tools import (
    LandedParts,
    add_landed_cost,
    get_landed_cost,
    list_landed_costs_of,
    reverse_landed_cost,
    update_landed_cost,
)
from workspaces.stock.landed_costs.views import LandedCostView
from workspaces.stock.tools.history import MoveView, search_stock_moves

router = workspace_router()

_POSTED = (Status.APPROVED, Status.PAID)
_RECEIPTS = {
    "filters": [{"field": "kind", "op": "eq", "value": "receipt"}, {"field": "reversed", "op": "eq", "value": False}],
    "limit": 100,
}
_MOST_OFFERED = 20


async def of_bill(page: WorkspacePage, invoice: InvoiceInFull) -> LandedParts | None:
    if invoice.type is not InvoiceType.PURCHASE_INVOICE or invoice.status not in _POSTED:
        return None
    return await page.run(list_landed_costs_of, {"invoice_id": invoice.invoice_id})


@router.get("/landed-costs/bills")
async def bill_choices(page: WorkspacePage) -> Response:
    wanted = {"type": InvoiceType.PURCHASE_INVOICE, "query": page.text("query")[:300] or None, "totals": False}
    choices = [
        {
            "value": str(bill.invoice_id),
            "label": bill.number,
            "hint": f"{bill.contact_name}, {show_money(bill.total, bill.currency)}",
        }
        for bill in (await page.run(search_invoices, wanted)).items
        if bill.status in _POSTED
    ]
    return JSONResponse(choices[:8], headers=page.site.headers())


@router.get("/landed-costs/new")
async def new(page: WorkspacePage) -> Response:
    """`?movement_id=` starts it with that receipt, and `?invoice_id=` with that bill."""
    page.require(Permission.LEDGER_POST)
    chosen = (await page.run(search_stock_moves, query)).items if (query := page.query("movement_id")) else []
    receipts: dict[UUID, list[MoveView]] = {}
    for move in [*chosen, *(await page.run(search_stock_moves, _RECEIPTS)).items]:
        if move not in (moves := receipts.setdefault(move.movement_id, [])):
            moves.append(move)
    return page.render(
        "purchasing/new_landed_cost.html",
        receipts=list(receipts.values())[:_MOST_OFFERED],
        bill=await page.run(get_invoice, query) if (query := page.query("invoice_id")) else None,
    )


@router.post("/landed-costs/new")
async def add(page: WorkspacePage) -> Response:
    return await page.submit(
        add_landed_cost,
        then=lambda cost: f"/landed-costs/{cost.landed_cost_id}",
        flash=lambda cost: _told("Added to the cost of the goods.", cost),
        again=lambda: new(page),
    )


@router.get("/landed-costs/{landed_cost_id:uuid}")
async def landed_cost(page: WorkspacePage, landed_cost_id: UUID) -> Response:
    cost = await page.run(get_landed_cost, {"landed_cost_id": landed_cost_id})
    return page.render("purchasing/landed_cost.html", cost=cost)


@router.post("/landed-costs/{landed_cost_id:uuid}")
async def change(page: WorkspacePage, landed_cost_id: UUID) -> Response:
    is_emptied = "invoice_id" in page.form and not page.text("invoice_id")
    return await page.submit(
        update_landed_cost,
        {"landed_cost_id": landed_cost_id, "clear": ["invoice_id"] if is_emptied else []},
        then=f"/landed-costs/{landed_cost_id}",
        flash=lambda cost: _told("Landed cost saved.", cost),
        again=lambda: landed_cost(page, landed_cost_id),
    )


@router.post("/landed-costs/{landed_cost_id:uuid}/reverse")
async def reverse(page: WorkspacePage, landed_cost_id: UUID) -> Response:
    return await page.submit(
        reverse_landed_cost,
        {"landed_cost_id": landed_cost_id},
        then=f"/landed-costs/{landed_cost_id}",
        flash=lambda cost: "Reversed." if cost.status == "reversed" else "Restored.",
        again=lambda: landed_cost(page, landed_cost_id),
    )


def _told(done: str, cost: LandedCostView) -> str:
    return Caution(" ".join([done, *map(sentence_of, cost.warnings)])) if cost.warnings else done
