from typing import Any, get_args
from uuid import UUID

from fastapi import Response

from services.identity.permissions import Permission
from web.pages.contacts import start_for_contact
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.lists import open_list
from web.pages.shared import fields_in_use
from workspaces.sales.records import DEAL
from workspaces.sales.tools.board import get_deal_board, list_sales_choices
from workspaces.sales.tools.deal_search import examine_deal
from workspaces.sales.tools.deals import Clearable, create_deal, delete_deal, update_deal
from workspaces.sales.tools.report import get_pipeline_report
from workspaces.sales.tools.stages import save_deal_stages

router = workspace_router()
_FILTERS = ("query", "owner", "contact_id")


@router.get("/deals")
async def board(page: WorkspacePage) -> Response:
    if page.text("filter") or page.text("order_by"):
        # The board would show every deal, as if all of them matched.
        return page.redirect(f"/deals/list?{page.parameters}")
    shown = await page.run(get_deal_board, page.query(*_FILTERS))
    return page.render("sales/board.html", board=shown, choices=await page.run(list_sales_choices))


@router.get("/deals/list")
async def listed(page: WorkspacePage) -> Response:
    arguments: dict[str, Any] = page.query(*_FILTERS, "stage", "currency", "closed_from", "closed_to")
    if page.text("stage") == "late":
        arguments |= {"stage": "open", "expected_before": page.workspace.today()}
    deals = await open_list(page, DEAL, arguments | {"limit": 50})
    return page.render("sales/deals.html", listed=deals, choices=await page.run(list_sales_choices))


@router.get("/deals/new")
async def new(page: WorkspacePage) -> Response:
    page.require(Permission.SALES_WRITE)
    return await _form(page, await start_for_contact(page))


@router.post("/deals/new")
async def create(page: WorkspacePage) -> Response:
    return await page.submit(
        create_deal, then=lambda deal: f"/deals/{deal.deal_id}", flash="Deal opened.", again=lambda: new(page)
    )


@router.get("/deals/stages")
async def stages(page: WorkspacePage) -> Response:
    page.require(Permission.SALES_WRITE)
    return page.render("sales/stages.html", choices=await page.run(list_sales_choices))


@router.post("/deals/stages")
async def save_stages(page: WorkspacePage) -> Response:
    return await page.submit(save_deal_stages, then="/deals", flash="Stages saved.", again=lambda: stages(page))


@router.get("/deals/{deal_id:uuid}")
async def deal_page(page: WorkspacePage, deal_id: UUID) -> Response:
    deal = await page.run(examine_deal, {"deal_id": deal_id})
    return page.render("sales/deal.html", deal=deal, choices=await page.run(list_sales_choices))


@router.get("/deals/{deal_id:uuid}/edit")
async def edit(page: WorkspacePage, deal_id: UUID) -> Response:
    page.require(Permission.SALES_WRITE)
    return await _form(page, dict(await page.run(examine_deal, {"deal_id": deal_id})))


@router.post("/deals/{deal_id:uuid}/edit")
async def save(page: WorkspacePage, deal_id: UUID) -> Response:
    emptied = [name for name in get_args(Clearable) if not page.text(name).strip()]
    return await page.submit(
        update_deal,
        {"deal_id": deal_id, "clear": emptied, "value": page.text("value").strip() or 0},
        then=f"/deals/{deal_id}",
        flash="Deal saved.",
        again=lambda: edit(page, deal_id),
    )


@router.post("/deals/{deal_id:uuid}/delete")
async def delete(page: WorkspacePage, deal_id: UUID) -> Response:
    return await page.submit(
        delete_deal, {"deal_id": deal_id}, then="/deals", flash="Deal deleted.", again=lambda: deal_page(page, deal_id)
    )


@router.get("/reports/pipeline")
async def report(page: WorkspacePage) -> Response:
    shown = await page.run(get_pipeline_report, page.query("as_at", "date_from", "owner"))
    return page.render("sales/report.html", report=shown, choices=await page.run(list_sales_choices))


async def _form(page: WorkspacePage, start: dict[str, Any]) -> Response:
    choices, custom_fields = await page.run(list_sales_choices), await fields_in_use(page, DEAL)
    return page.render("sales/deal_form.html", start=start, choices=choices, custom_fields=custom_fields)
