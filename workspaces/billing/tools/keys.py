"""A member's own means of spending: spend keys, and the budgets of their connections."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from services.audit.effects import Effect
from services.base import clock
from services.base.refusals import Conflict
from services.billing.amounts import show_credits, to_credits, to_millicredits
from services.billing.budgets import Period, Scope, Standing, set_budget, standings
from services.billing.keys import create_key
from services.billing.models import SpendKey
from services.identity.models import Connection
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Name, NoArgs, Secret, View
from services.tools.tool import Kind, tool
from workspaces.billing.fields import Credits


class CreateSpendKey(Args):
    name: Name
    period: Period
    credits: Credits


class SpendKeyId(Args):
    spend_key_id: UUID


class SetSpendKeyBudget(SpendKeyId):
    period: Period
    credits: Credits


class SetConnectionBudget(Args):
    connection_id: UUID
    period: Period
    credits: Credits


class CreatedSpendKey(View):
    spend_key_id: UUID
    name: str
    period: Period
    credits: Decimal
    key: Annotated[str, Secret]


class Allowance(View):
    period: Period
    credits: Decimal
    spent: Decimal

    @staticmethod
    def figures(budget: Standing) -> dict[str, object]:
        return {"period": budget.period, "credits": to_credits(budget.limit), "spent": to_credits(budget.spent)}


class SpendKeyView(Allowance):
    spend_key_id: UUID
    name: str
    hint: str
    person: str
    created_at: datetime


class ConnectionBudget(Allowance):
    connection_id: UUID


class SpendKeys(View):
    items: list[SpendKeyView]
    connection_budgets: list[ConnectionBudget]


class Revoked(View):
    spend_key_id: UUID


@tool(
    Permission.CONNECTIONS_OWN,
    Kind.CREATE,
    people_only=True,
    page="/settings/connections/spend-keys",
    synonyms="API key credits",
)
async def create_spend_key(ctx: Context, args: CreateSpendKey) -> CreatedSpendKey:
    """Make a key with which your scripts can spend up to so many credits a day or a month. It is shown only once. A
    script sends it as X-Api-Key, beside your personal token.

    Example: createSpendKey({"name": "Nightly import", "period": "month", "credits": 500})
    """
    limit = to_millicredits(args.credits)
    key, secret = await create_key(ctx.db, ctx.caller.person_id, args.name, args.period, limit)
    summary = f"made the spend key {key.name}, for {show_credits(limit)} a {args.period}"
    ctx.record(Effect("spend_key.created", key.id, summary))
    return CreatedSpendKey(spend_key_id=key.id, key=secret, **args.model_dump())


@tool(Permission.CONNECTIONS_OWN, Kind.READ, varies_by_role=True, synonyms="API keys credits")
async def search_spend_keys(ctx: Context, args: NoArgs) -> SpendKeys:
    """List your spend keys and the budgets of your connections, or everyone's if you manage them.

    Example: searchSpendKeys({})
    """
    whose = None if _manages(ctx) else ctx.caller.person_id
    budgets = {budget.subject: budget for budget in await standings(ctx.db, ctx.workspace.today())}
    live = "t.revoked_at IS NULL AND ($1::uuid IS NULL OR t.person_id = $1) ORDER BY t.id"
    keys = await ctx.db.fetch(
        f"""SELECT t.id AS spend_key_id, t.name, t.hint, p.email AS person, t.created_at
            FROM spend_keys t JOIN known_people p ON p.id = t.person_id WHERE {live}""",
        whose,
    )
    connections = await ctx.db.fetch(f"SELECT id FROM connections t WHERE {live}", whose)
    return SpendKeys(
        items=[SpendKeyView(**key, **Allowance.figures(budgets[Scope.KEY.of(key["spend_key_id"])])) for key in keys],
        connection_budgets=[
            ConnectionBudget(connection_id=row["id"], **Allowance.figures(budget))
            for row in connections
            if (budget := budgets.get(Scope.CONNECTION.of(row["id"])))
        ],
    )


@tool(
    Permission.CONNECTIONS_OWN,
    Kind.DESTROY,
    people_only=True,
    page="/settings/connections/spend-keys",
    while_suspended=True,
    synonyms="delete API key",
)
async def revoke_spend_key(ctx: Context, args: SpendKeyId) -> Revoked:
    """Stop a spend key for good, from the very next call.

    Example: revokeSpendKey({"spend_key_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    key = await ctx.load(SpendKey, args.spend_key_id, "spend key", lock=True)
    if key.person_id != ctx.caller.person_id and not ctx.caller.may(Permission.BILLING_MANAGE):
        ctx.require(Permission.CONNECTIONS_MANAGE, "revoke someone else's spend key")
    if key.revoked_at is None:
        key.revoked_at = clock.now()
        ctx.record(Effect("spend_key.revoked", key.id, f"revoked the spend key {key.name}"))
    return Revoked(spend_key_id=key.id)


@tool(
    Permission.CONNECTIONS_OWN,
    Kind.UPDATE,
    people_only=True,
    page="/settings/connections/spend-keys",
    synonyms="API key credits cap",
)
async def set_spend_key_budget(ctx: Context, args: SetSpendKeyBudget) -> Allowance:
    """Change how much a spend key may spend.

    Example: setSpendKeyBudget({"spend_key_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "period": "day", "credits": 50})
    """
    key = await ctx.load(SpendKey, args.spend_key_id, "spend key", lock=True)
    return await _set_own_budget(ctx, Scope.KEY, key, args.period, args.credits)


@tool(
    Permission.CONNECTIONS_OWN,
    Kind.UPDATE,
    people_only=True,
    page="/settings/connections",
    synonyms="agent credits cap",
)
async def set_connection_budget(ctx: Context, args: SetConnectionBudget) -> Allowance:
    """Change how much a connected agent may spend.

    Example: setConnectionBudget({"connection_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "period": "month",
    "credits": 500})
    """
    connection = await ctx.load(Connection, args.connection_id, "connection", lock=True)
    return await _set_own_budget(ctx, Scope.CONNECTION, connection, args.period, args.credits)


async def _set_own_budget(
    ctx: Context, scope: Scope, spender: SpendKey | Connection, period: Period, credits: Decimal
) -> Allowance:
    if spender.person_id != ctx.caller.person_id:
        ctx.require(Permission.BILLING_MANAGE, "change someone else's budget")
    if spender.revoked_at:
        raise Conflict(f"{spender.name} has been revoked, so it can spend nothing.")
    subject, limit = scope.of(spender.id), to_millicredits(credits)
    await set_budget(ctx.db, subject, period, limit)
    ctx.record(Effect("budget.set", spender.id, f"let {spender.name} spend {show_credits(limit)} a {period}"))
    [budget] = await standings(ctx.db, ctx.workspace.today(), [subject])
    return Allowance(**Allowance.figures(budget))


def _manages(ctx: Context) -> bool:
    return ctx.caller.may(Permission.CONNECTIONS_MANAGE) or ctx.caller.may(Permission.BILLING_MANAGE)
