"""The billing admin's caps on the workspace, its members and its apps."""

from datetime import date
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from services.audit.effects import Effect
from services.base.formats import SLUG
from services.base.refusals import InvalidInput
from services.billing.amounts import show_credits, to_credits, to_millicredits
from services.billing.app_names import app_name, app_names
from services.billing.budgets import Period, Scope, Standing, name_subject, standings
from services.billing.budgets import set_budget as store_budget
from services.identity.members import person_known_as
from services.identity.permissions import Permission, module_of
from services.identity.roles import load_roles
from services.tools.context import Context
from services.tools.field_errors import IfMalformed
from services.tools.fields import Args, Email, NoArgs, View
from services.tools.tool import Kind, tool
from workspaces.billing.fields import Credits


class WhichBudget(Args):
    """With neither a member nor an app, it is the workspace's."""

    member: Email | None = None
    app: Annotated[str | None, IfMalformed("Choose an app.")] = Field(
        None, pattern=f"^{SLUG}$", description="The app's slug. It need not be installed yet."
    )
    period: Period


class SetBudget(WhichBudget):
    credits: Credits


class SetLowBalanceAlert(Args):
    credits: Credits | None = Field(None, description="By default a tenth of the balance after credits last came in.")


class BudgetView(View):
    scope: Scope
    # An app's slug, or the id of a member, connection or spend key.
    target: str
    name: str
    member: str | None
    period: Period
    credits: Decimal
    spent: Decimal
    held: Decimal
    left: Decimal
    resets_on: date


class Budgets(View):
    items: list[BudgetView]
    # What a budget can be set for.
    members: list[str]
    apps: list[str]
    # By slug.
    app_names: dict[str, str]
    low_balance_alert: Decimal | None = None


async def view_budget(ctx: Context, budget: Standing) -> BudgetView:
    name, member = await name_subject(ctx.db, budget)
    return BudgetView(
        scope=budget.scope,
        target=budget.target,
        name=name,
        member=member,
        period=budget.period,
        credits=to_credits(budget.limit),
        spent=to_credits(budget.spent),
        held=to_credits(budget.held),
        left=to_credits(budget.left),
        resets_on=budget.period.next_start(ctx.workspace.today()),
    )


@tool(Permission.BILLING_READ, Kind.READ, synonyms="credits caps spending")
async def search_budgets(ctx: Context, args: NoArgs) -> Budgets:
    """List every budget, with how much of it is gone.

    Example: searchBudgets({})
    """
    members = await ctx.db.fetch(
        """SELECT p.id, p.email FROM memberships m JOIN people p ON p.id = m.person_id
           WHERE m.removed_at IS NULL ORDER BY p.email"""
    )
    live = await ctx.db.fetch(
        """SELECT id FROM connections WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now())
           UNION ALL SELECT id FROM spend_keys WHERE revoked_at IS NULL"""
    )
    present = {str(row["id"]) for row in (*members, *live)}
    budgets = [
        budget
        for budget in await standings(ctx.db, ctx.workspace.today())
        if budget.scope in (Scope.WORKSPACE, Scope.APP) or budget.target in present
    ]
    budgets.sort(key=lambda budget: list(Scope).index(budget.scope))
    low = await ctx.db.fetchval("SELECT low_balance FROM credit_accounts")
    apps = await _installed_apps(ctx)
    return Budgets(
        items=[await view_budget(ctx, budget) for budget in budgets],
        members=[member["email"] for member in members],
        apps=apps,
        app_names=await app_names(ctx.db, apps),
        low_balance_alert=None if low is None else to_credits(low),
    )


@tool(
    Permission.BILLING_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/settings/billing/budgets",
    synonyms="credits cap spending limit",
)
async def set_budget(ctx: Context, args: SetBudget) -> BudgetView:
    """Cap the credits that the workspace, one member or one app may spend in a day or a month. What was spent earlier
    in the period counts. For a spend key use setSpendKeyBudget, and for a connection setConnectionBudget.

    Example: setBudget({"member": "sales@acme.example", "period": "month", "credits": 500})
    """
    subject = await _subject(ctx, args)
    await store_budget(ctx.db, subject, args.period, to_millicredits(args.credits))
    budget = next(one for one in await standings(ctx.db, ctx.workspace.today(), [subject]) if one.period is args.period)
    view = await view_budget(ctx, budget)
    summary = f"let {view.name} spend {show_credits(budget.limit)} a {args.period}"
    ctx.record(Effect("budget.set", ctx.workspace.id, summary))
    return view


class Removed(View):
    removed: bool


@tool(
    Permission.BILLING_MANAGE,
    Kind.DESTROY,
    people_only=True,
    page="/settings/billing/budgets",
    synonyms="delete credits cap",
)
async def remove_budget(ctx: Context, args: WhichBudget) -> Removed:
    """Lift the cap on the workspace, a member or an app. Spend keys and connections always have one.

    Example: removeBudget({"app": "timesheets", "period": "day"})
    """
    removed = await ctx.db.fetchval(
        "DELETE FROM budgets WHERE subject = $1 AND period = $2 RETURNING true", await _subject(ctx, args), args.period
    )
    if removed:
        whose = f"the app {await app_name(ctx.db, args.app)}" if args.app else args.member or "the workspace"
        summary = f"removed the {args.period.adjective} budget of {whose}"
        ctx.record(Effect("budget.removed", ctx.workspace.id, summary))
    return Removed(removed=bool(removed))


class LowBalanceAlert(View):
    credits: Decimal | None


@tool(
    Permission.BILLING_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/settings/billing",
    synonyms="credits warning notification",
)
async def set_low_balance_alert(ctx: Context, args: SetLowBalanceAlert) -> LowBalanceAlert:
    """Choose the balance at which billing admins get a mail.

    Example: setLowBalanceAlert({"credits": 200})
    """
    level = None if args.credits is None else to_millicredits(args.credits)
    await ctx.db.execute("UPDATE credit_accounts SET low_balance = $1, low_balance_mailed = false", level)
    ctx.record(Effect("budget.alert_set", ctx.workspace.id, "changed the low balance alert"))
    return LowBalanceAlert(credits=args.credits)


async def _installed_apps(ctx: Context) -> list[str]:
    """Known by their permissions, which installing gives to roles."""
    held = {permission for permissions in (await load_roles(ctx.db)).values() for permission in permissions}
    return sorted({permission.split(".")[1] for permission in held if module_of(permission) == "app"})


async def _subject(ctx: Context, args: WhichBudget) -> str:
    if args.member and args.app:
        raise InvalidInput("A budget is for a member or for an app. Give one of them, or neither for the workspace.")
    if not args.member:
        return Scope.APP.of(args.app) if args.app else Scope.WORKSPACE.of()
    person_id = await person_known_as(ctx.db, args.member)
    if person_id is None:
        raise InvalidInput.at("member", f"{args.member} is not a member of this workspace.")
    return Scope.MEMBER.of(person_id)
