"""The plan, and buying. A tool permits each purchase; only once it has committed is Stripe called."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta

from fastapi import Response
from limits import RateLimitItemPerMinute

from services.base import clock
from services.base.refusals import Unavailable
from services.billing.plans import PACKS, PLANS
from services.billing.settings import billing_settings
from services.billing.stripe.checkout import checkout_for_credits, checkout_for_plan, open_portal
from services.billing.stripe.client import hosted_origins
from services.billing.stripe.reading import Status
from services.billing.stripe.sync import sync_workspace
from web.pages.kit import PersonalPage, WorkspacePage, workspace_router
from workspaces.spending.buying import buy_credits, choose_plan, get_plan, open_billing_portal, set_top_up

router = workspace_router()
PATH = "/settings/billing/plan"
_NEWS = {Status.PAID: "Paid: {}.", Status.PENDING: "{}: the payment is on its way. The credits come when it does."}
_VISITS = RateLimitItemPerMinute(20)


@router.get(PATH)
async def plan(page: WorkspacePage) -> Response:
    return page.render(
        "billing/plan.html",
        form_targets=hosted_origins(),
        plan=await page.run(get_plan),
        plans=PLANS,
        packs=PACKS,
        currency=billing_settings().billing_currency,
    )


@router.post(PATH + "/credits")
async def buy(page: WorkspacePage) -> Response:
    async def checkout() -> str:
        order = await page.post(buy_credits)
        return await checkout_for_credits(page.runtime.database, page.caller, order.order_id, order.credits)

    return await _to_stripe(page, checkout)


@router.post(PATH + "/subscribe")
async def subscribe(page: WorkspacePage) -> Response:
    async def checkout() -> str:
        order = await page.post(choose_plan)
        return await checkout_for_plan(page.runtime.database, page.caller, order.order_id, PLANS[order.plan])

    return await _to_stripe(page, checkout)


@router.post(PATH + "/portal")
async def manage(page: WorkspacePage) -> Response:
    async def portal() -> str:
        await page.run(open_billing_portal)
        return await open_portal(page.runtime.database, page.caller)

    return await _to_stripe(page, portal)


@router.post(PATH + "/top-up")
async def top_up(page: WorkspacePage) -> Response:
    return await page.submit(set_top_up, then=PATH, again=lambda: plan(page), flash="Automatic top-up saved.")


@router.get("/settings/billing/return")
async def back_from_stripe(page: WorkspacePage) -> Response:
    """Coming back proves nothing, so Stripe is asked. If it cannot be, its event will bring the same news."""
    await page.run(open_billing_portal)
    await limit_visits(page)
    news = None
    with suppress(Unavailable):
        payments = (await sync_workspace(page.runtime.database, page.workspace)).payments
        if page.text("from") == "checkout" and payments and clock.now() - payments[-1].at < timedelta(hours=1):
            news = _NEWS.get(payments[-1].status, "").format(payments[-1].description)
    return page.redirect(PATH, news)


async def _to_stripe(page: WorkspacePage, address: Callable[[], Awaitable[str]]) -> Response:
    async def work() -> Response:
        await limit_visits(page)
        return page.send_to(await address())

    return await page.attempt(work(), lambda: plan(page))


async def limit_visits(page: PersonalPage) -> None:
    """Stripe's own rate limit is shared by every workspace."""
    await page.runtime.limiter.hit(_VISITS, "stripe", page.person.id.hex, what="visits to Stripe")
