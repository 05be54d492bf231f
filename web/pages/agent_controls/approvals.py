from typing import Any
from uuid import UUID

from fastapi import Response

from services.base.jsonio import indented
from services.calls.approved import run_approved
from services.tools.fields import Page
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.shared import record_path
from workspaces.agent_controls.tools.agent_text import AgentDestinations, check_agent_text
from workspaces.agent_controls.tools.approvals import (
    PART_SIZE,
    ApprovalView,
    decide_approval,
    get_approval,
    lift_rejection,
    search_approvals,
)

router = workspace_router()


@router.get("/approvals")
async def inbox(page: WorkspacePage) -> Response:
    return page.render(
        "agent_controls/approvals.html", found=await page.run(search_approvals, page.query("decided", "cursor"))
    )


@router.get("/approvals/{approval_id:uuid}")
async def approval(page: WorkspacePage, approval_id: UUID) -> Response:
    held = await page.run(get_approval, {"approval_id": approval_id} | page.query("part"))
    return page.render(
        "agent_controls/approval.html", held=held, part_size=PART_SIZE, record_path=record_path, indented=indented
    )


@router.post("/approvals/{approval_id:uuid}")
async def decide(page: WorkspacePage, approval_id: UUID) -> Response:
    async def run_now(_: ApprovalView) -> Response:
        await run_approved(page.runtime, page.workspace.id, approval_id)
        return page.redirect(f"/approvals/{approval_id}")

    return await page.submit(
        decide_approval, {"approval_id": approval_id}, then=run_now, again=lambda: approval(page, approval_id)
    )


@router.post("/approvals/{approval_id:uuid}/lift")
async def lift(page: WorkspacePage, approval_id: UUID) -> Response:
    return await page.submit(
        lift_rejection,
        {"approval_id": approval_id},
        then=f"/approvals/{approval_id}",
        flash="The rejection is lifted.",
        again=lambda: approval(page, approval_id),
    )


async def load_agent_text(page: WorkspacePage, invoice: Any) -> AgentDestinations | None:
    if invoice.type.side != "sales" or invoice.status not in ("draft", "approved"):
        return None
    return await page.run(check_agent_text, {"invoice_id": invoice.invoice_id})


async def load_waiting(page: WorkspacePage, _: Any) -> Page[ApprovalView]:
    return await page.run(search_approvals, {"limit": 9})
