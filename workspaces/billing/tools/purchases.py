"""Plans, packs and top-ups. These tools permit and record a purchase; the page then takes the person to Stripe."""

from datetime import datetime, timedelta
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field
from sqlmodel import col, select

from services.audit.effects import Effect
from services.base import clock
from services.base.refusals import Conflict, InvalidInput
from services.billing.amounts import show_cents, to_credits
from services.billing.app_names import app_names
from services.billing.ledger import lock_purse
from services.billing.models import MonthlyPrice, Subscription
from services.billing.plans import FREE, PACKS, PLANS, current_plan, seats_taken
from services.billing.settings import billing_settings
from services.billing.stripe.client import require_stripe
from services.billing.stripe.models import Receipt, TopUp
from services.billing.stripe.plan_changes import NO_SUBSCRIPTION
from services.billing.stripe.top_ups import top_up_if_low, topped_up_this_month
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Line, NoArgs, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool

Pack = Annotated[int, Field(ge=min(PACKS), le=max(PACKS))]
_RECEIPTS_SHOWN = 100
_FAILURE_SHOWN_FOR = timedelta(days=30)


class BuyCredits(Args):
    credits: Pack


class ChoosePlan(Args):
    plan: Line


class SetTopUp(Args):
    enabled: Annotated[bool, renamed("enabled", to="active")] = True
    below: int = Field(ge=1, le=max(PACKS))
    credits: Pack
    monthly_ceiling: int = Field(ge=1, le=100 * max(PACKS))


class Order(View):
    order_id: UUID
    credits: int
    price: str
    pay_at: str = Field(description="Nothing is bought until it is paid for in a browser, from this page.")


class PlanOrder(Order):
    plan: str


class PlanChange(View):
    plan: str
    confirm_at: str = Field(description="Nothing changes until it is confirmed in a browser, on this page.")


class PortalVisit(View):
    open_at: str


class TopUpView(View):
    enabled: bool
    below: int
    credits: int
    monthly_ceiling: int
    failure: str | None


class ReceiptView(View):
    at: datetime
    description: str
    status: str
    currency: str
    cents: int
    refunded_cents: int
    disputed_cents: int
    url: str | None


class MonthlyApp(View):
    app: str
    name: str
    credits: Decimal
    paid_until: datetime


class PlanView(View):
    takes_payments: bool
    # The plan whose limits apply, and the one subscribed to. They differ once a grace period has run out.
    plan: str
    subscribed_to: str
    next_plan: str | None = Field(description="The plan that it changes to when it next renews.")
    status: str | None
    ended_unpaid: bool = Field(description="A paid plan ended lately because its payment failed.")
    seats_taken: int
    renews_at: datetime | None
    ends_at: datetime | None
    grace_until: datetime | None
    top_up: TopUpView | None
    topped_up_this_month: int
    monthly_apps: list[MonthlyApp]
    receipts: list[ReceiptView]


@tool(Permission.BILLING_READ, Kind.READ, synonyms="subscription tier pricing receipts seats")
async def get_plan(ctx: Context, args: NoArgs) -> PlanView:
    """See the workspace's plan, its automatic top-up, apps' monthly prices and the latest receipts.

    Example: getPlan({})
    """
    [subscription] = await ctx.db.all(select(Subscription))
    monthly = await ctx.db.all(select(MonthlyPrice).where(MonthlyPrice.millicredits > 0).order_by(MonthlyPrice.app))
    names = await app_names(ctx.db, [row.app for row in monthly])
    return PlanView(
        takes_payments=billing_settings().sells,
        plan=(await current_plan(ctx.db)).key,
        subscribed_to=subscription.plan,
        ended_unpaid=subscription.plan == FREE.key and await _last_plan_payment_failed(ctx),
        seats_taken=await seats_taken(ctx.db),
        top_up=await ctx.db.first(select(TopUp)),
        topped_up_this_month=await topped_up_this_month(ctx.db, ctx.workspace),
        monthly_apps=[
            MonthlyApp(name=names[row.app], credits=to_credits(row.millicredits), **row.model_dump()) for row in monthly
        ],
        receipts=await ctx.db.all(select(Receipt).order_by(col(Receipt.at).desc()).limit(_RECEIPTS_SHOWN)),
        **subscription.model_dump(include={"next_plan", "status", "renews_at", "ends_at", "grace_until"}),
    )


@tool(
    Permission.BILLING_MANAGE,
    Kind.CREATE,
    people_only=True,
    page="/settings/billing/plan",
    synonyms="purchase top up more",
)
async def buy_credits(ctx: Context, args: BuyCredits) -> Order:
    """Start buying credits, at a cent each. They are added once Stripe reports the payment, and never expire.

    Example: buyCredits({"credits": 2500})
    """
    require_stripe()
    ctx.record(Effect("credits.ordered", ctx.call.id, f"began a checkout for {args.credits:,} credits"))
    return Order(order_id=ctx.call.id, credits=args.credits, price=show_cents(args.credits), pay_at=_page(ctx))


@tool(
    Permission.BILLING_MANAGE,
    Kind.CREATE,
    people_only=True,
    page="/settings/billing/plan",
    synonyms="subscribe upgrade subscription tier",
)
async def choose_plan(ctx: Context, args: ChoosePlan) -> PlanOrder:
    """Start subscribing to a paid plan. To change or cancel a subscription, use changePlan.

    Example: choosePlan({"plan": "team"})
    """
    require_stripe()
    paid = {key: plan for key, plan in PLANS.items() if plan.cents}
    if (plan := paid.get(args.plan)) is None:
        raise InvalidInput.at("plan", "Choose one of the paid plans.", next_step=f"Choose from: {', '.join(paid)}.")
    ctx.record(Effect("plan.ordered", ctx.call.id, f"began a checkout for the {plan.name} plan"))
    price = show_cents(plan.cents)
    return PlanOrder(order_id=ctx.call.id, plan=plan.key, credits=plan.credits, price=price, pay_at=_page(ctx))


@tool(
    Permission.BILLING_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/settings/billing/plan",
    while_suspended=True,
    synonyms="upgrade downgrade subscription tier",
)
async def change_plan(ctx: Context, args: ChoosePlan) -> PlanChange:
    """Start moving a subscription to another plan. A larger plan is paid for at once, and a smaller one begins when the
    paid month ends. "free" cancels the subscription, and the present plan takes back a change that is waiting.

    Example: changePlan({"plan": "free"})
    """
    require_stripe()
    if (plan := PLANS.get(args.plan)) is None:
        raise InvalidInput.at("plan", "Choose one of the plans.", next_step=f"Choose from: {', '.join(PLANS)}.")
    present = await ctx.db.fetchval("SELECT plan FROM subscriptions")
    if present == FREE.key:
        raise Conflict(NO_SUBSCRIPTION)
    wishes = {FREE.key: "cancel the subscription", present: f"keep the {plan.name} plan"}
    wish = wishes.get(plan.key, f"change to the {plan.name} plan")
    ctx.record(Effect("plan.change_asked", ctx.call.id, f"asked to {wish}"))
    return PlanChange(plan=plan.key, confirm_at=_page(ctx))


# A read, so that a suspended workspace can still pay or cancel.
@tool(
    Permission.BILLING_MANAGE,
    Kind.READ,
    people_only=True,
    page="/settings/billing/plan",
    synonyms="update payment card cancel subscription",
)
async def open_billing_portal(ctx: Context, args: NoArgs) -> PortalVisit:
    """Go to Stripe to change the card or the billing address, to see invoices, or to cancel.

    Example: openBillingPortal({})
    """
    require_stripe()
    return PortalVisit(open_at=_page(ctx))


@tool(
    Permission.BILLING_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/settings/billing/plan",
    synonyms="automatic recharge credits",
)
async def set_top_up(ctx: Context, args: SetTopUp) -> TopUpView:
    """Buy credits with the saved card whenever the balance falls below a level, up to a ceiling each month.

    Example: setTopUp({"below": 200, "credits": 1000, "monthly_ceiling": 5000})
    """
    require_stripe()
    if args.monthly_ceiling < args.credits:
        raise InvalidInput.at("monthly_ceiling", f"Allow at least one top-up of {args.credits:,} credits.")
    await lock_purse(ctx.db)
    rule = await ctx.db.first(select(TopUp)) or TopUp(workspace_id=ctx.workspace.id, **args.model_dump())
    await ctx.db.add(rule.sqlmodel_update(args.model_dump() | {"failure": None}))
    terms = f"{args.credits:,} credits below {args.below:,}, up to {args.monthly_ceiling:,} a month"
    summary = f"set automatic top-ups of {terms}" if args.enabled else "switched automatic top-ups off"
    ctx.record(Effect("top_up.set", ctx.workspace.id, summary))
    await top_up_if_low(ctx.db, ctx.workspace)
    return TopUpView.model_validate(rule)


async def _last_plan_payment_failed(ctx: Context) -> bool:
    last = "SELECT status FROM credit_receipts WHERE kind = 'plan' AND at > $1 ORDER BY at DESC LIMIT 1"
    return bool(await ctx.db.fetchval(last, clock.now() - _FAILURE_SHOWN_FOR) == "failed")


def _page(ctx: Context) -> str:
    return f"{ctx.workspace.address}/settings/billing/plan"
