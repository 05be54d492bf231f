from typing import Any

from fastapi import Response

from services.audit.effects import Measure
from services.calls.limits import COUNTED, show_amount
from services.identity.permissions import module_of
from services.tools.tool import CoreTool
from web.pages.kit import WorkspacePage, workspace_router
from workspaces.agent_controls.tools.limits import (
    can_be_held,
    change_agent_limit,
    get_agent_limits,
    pause_agents,
    remove_agent_limit,
    set_agent_limit,
    set_held_tools,
)

router = workspace_router()
HERE = "/settings/limits"
_EFFECTS = {
    Measure.INVOICED: "Invoiced",
    Measure.CREDITED: "Credited or voided",
    Measure.BILLED: "Bills approved",
    Measure.ORDERED: "Purchase orders sent and sales orders confirmed",
    Measure.PAID_OUT: "Paid out",
    Measure.RECEIVED: "Money received",
    Measure.WRITTEN_OFF: "Written off",
    Measure.JOURNALLED: "Journals and other postings",
    Measure.STOCK_ADJUSTED: "Stock adjusted",
    Measure.STOCK_MOVED: "Stock moved for orders and invoices",
    Measure.MAIL_SENT: "Emails sent",
    Measure.PRICES_CHANGED: "Item prices changed",
}


@router.get(HERE)
async def limits(page: WorkspacePage) -> Response:
    core = sorted(page.runtime.tools.values(), key=lambda tool: module_of(tool.permission))
    holdable = filter(can_be_held, [*core, *(await page.runtime.workspace_tools(page.workspace)).values()])
    state, order = await page.run(get_agent_limits), list(_EFFECTS)
    state.limits.sort(key=lambda each: (each.member or "", str(each.connection_id or ""), order.index(each.effect)))
    for actor in state.built_in:
        actor.limits.sort(key=lambda each: order.index(each.effect))
    return page.render(
        "agent_controls/limits.html",
        state=state,
        effects=_EFFECTS,
        holdable=[(tool.name, tool.title) for tool in holdable],
        show_amount=show_amount,
        counted=COUNTED,
    )


@router.post(HERE)
async def set_limit(page: WorkspacePage) -> Response:
    # One list offers every scope, as "member:address", "connection_id:id", "app:slug" or "own_agent:true".
    kind, _, value = page.text("_whose").partition(":")
    scope = {kind: value} if kind in ("member", "connection_id", "app", "own_agent") else {}
    if replaced := page.text("_replaces"):
        scope["limit_id"] = replaced
    saving: CoreTool[Any, Any] = change_agent_limit if replaced else set_agent_limit
    return await page.submit(saving, scope, then=HERE, flash="Limit saved.", again=lambda: limits(page))


@router.post(f"{HERE}/remove")
async def remove(page: WorkspacePage) -> Response:
    return await page.submit(remove_agent_limit, then=HERE, flash="Limit removed.", again=lambda: limits(page))


@router.post(f"{HERE}/tools")
async def hold_tools(page: WorkspacePage) -> Response:
    return await page.submit(set_held_tools, then=HERE, flash="Saved.", again=lambda: limits(page))


@router.post(f"{HERE}/pause")
async def pause(page: WorkspacePage) -> Response:
    return await page.submit(
        pause_agents,
        then=HERE,
        flash=lambda state: "All agents and apps are paused." if state.paused else "Agents and apps can work again.",
        again=lambda: limits(page),
    )
