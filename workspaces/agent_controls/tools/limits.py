"""Setting what agents may do unasked, and stopping them all."""

from decimal import Decimal
from typing import Annotated
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect, Measure
from services.base.refusals import InvalidInput, NotFound
from services.billing.app_names import app_name
from services.calls.limits import COUNTED, NOBODY, VERBS, Limit, Period, actor_id, show_amount, stored_limits, with_use
from services.calls.models import AgentLimit
from services.calls.presets import standard_limits
from services.identity.members import person_known_as
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.fields import Amount, Args, Line, NoArgs, View
from services.tools.module import modules_of
from services.tools.outside import OutsideTool
from services.tools.tool import Kind, Tool, tool


class SetAgentLimit(Args):
    member: Line | None = Field(
        None, description="An email address. With no member or connection, all agents together."
    )
    connection_id: UUID | None = None
    app: Line | None = Field(None, description="Instead, an installed app's slug. It replaces Standard's figure.")
    own_agent: bool = Field(False, description="Instead, the workspace's own agent. It replaces Standard's figure.")
    effect: Measure
    period: Period
    amount: Annotated[Amount, Field(ge=0)] = Field(
        description="With tax, in the workspace's currency. For mail and prices, a count."
    )


class ChangeAgentLimit(SetAgentLimit):
    limit_id: UUID


class RemoveAgentLimit(Args):
    limit_id: UUID


class SetHeldTools(Args):
    tools: list[Line] = Field(default_factory=list, max_length=200)


class PauseAgents(Args):
    paused: bool = True


class LimitView(View):
    limit_id: UUID
    member: str | None
    connection_id: UUID | None
    connection: str | None
    effect: Measure
    period: Period
    amount: Decimal
    used: Decimal


class BuiltInLimit(View):
    limit_id: UUID | None = Field(description="Null while the figure is Standard's.")
    effect: Measure
    period: Period
    amount: Decimal
    used: Decimal


class BuiltInLimits(View):
    """The workspace's own agent and every app always have limits."""

    app: str | None = Field(description="Null for the workspace's own agent.")
    name: str
    limits: list[BuiltInLimit]


class Named(View):
    value: str
    label: str


class Safeguards(View):
    paused: bool
    held_tools: list[str]
    limits: list[LimitView]
    built_in: list[BuiltInLimits]
    timezone: str = Field(description="The zone at whose midnight a limit's day begins.")
    members: list[str]
    connections: list[Named]


@tool(Permission.AGENTS_MANAGE, Kind.READ, synonyms="AI spending caps allowance left guardrails")
async def get_agent_limits(ctx: Context, args: NoArgs) -> Safeguards:
    """Read the limits on agents with what has been used of each, the tools that always wait, and the pause.

    Example: getAgentLimits({})
    """
    [workspace] = await ctx.db.fetch(
        "SELECT agents_paused, held_tools, coalesce(limits_timezone, timezone) AS timezone FROM workspaces"
    )
    members = await ctx.db.fetch(
        "SELECT id, email FROM people JOIN memberships ON person_id = id WHERE removed_at IS NULL ORDER BY 2"
    )
    live = await ctx.db.fetch(
        """SELECT c.id, c.name, c.person_id, p.email FROM connections c JOIN known_people p ON p.id = c.person_id
           WHERE revoked_at IS NULL AND coalesce(expires_at > now(), true) ORDER BY c.id"""
    )
    emails = (
        {None: None} | {row["id"]: row["email"] for row in members} | {row["person_id"]: row["email"] for row in live}
    )
    names = {None: None} | {row["id"]: row["name"] for row in live}
    addresses = [row["email"] for row in members]
    stored = await with_use(ctx.db, await stored_limits(ctx.db))
    return Safeguards(
        paused=workspace["agents_paused"],
        held_tools=workspace["held_tools"],
        limits=[
            _view(limit, emails[limit.person_id], names[limit.connection_id])
            for limit in stored
            if limit.person_id in emails and limit.connection_id in names
        ],
        built_in=[await _built_in(ctx, app, name, stored) for app, name in (await _actors(ctx)).items()],
        timezone=workspace["timezone"],
        members=addresses,
        connections=[
            Named(value=str(row["id"]), label=row["name"] + f" ({row['email']})" * (row["email"] in addresses))
            for row in live
        ],
    )


@tool(
    Permission.AGENTS_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/settings/limits",
    synonyms="AI spending cap guardrail restrict raise daily maximum",
)
async def set_agent_limit(ctx: Context, args: SetAgentLimit) -> LimitView:
    """Limit what one member's agents, one connection, or all agents together may do in a period. A call past the limit
    waits for approval, so 0 means always ask. It replaces a limit with the same scope, effect and period.

    Example: setAgentLimit({"member": "finance@acme.example", "effect": "invoiced", "period": "day", "amount": 5000})
    """
    if args.effect not in VERBS:
        raise InvalidInput.at("effect", "A change of bank details always waits for approval, so it takes no limit.")
    if args.effect in COUNTED and args.amount % 1:
        raise InvalidInput.at("amount", f"This limit counts {COUNTED[args.effect]}s, so give a whole number.")
    person_id, connection_id, member, connection = await _scope(ctx, args)
    await ctx.db.lock("agent limits")
    await ctx.db.execute(
        """DELETE FROM agent_limits
           WHERE (measure, period) = ($1, $2) AND (person_id, connection_id) IS NOT DISTINCT FROM ($3, $4)""",
        args.effect,
        args.period,
        person_id,
        connection_id,
    )
    limit = AgentLimit(
        workspace_id=ctx.workspace.id,
        person_id=person_id,
        connection_id=connection_id,
        measure=args.effect,
        period=args.period,
        amount=args.amount,
    )
    await ctx.db.add(limit)
    whose = connection or (f"the agents of {member}" if member else "all agents")
    most = show_amount(args.effect, args.amount, ctx.workspace.currency)
    ctx.record(Effect("agent_limit.set", limit.id, f"let {whose} {VERBS[args.effect]} {most} a {args.period}"))
    [stored] = await with_use(ctx.db, await stored_limits(ctx.db, "id = $1", limit.id))
    return _view(stored, member, connection)


@tool(
    Permission.AGENTS_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/settings/limits",
    synonyms="raise lower AI spending cap",
)
async def change_agent_limit(ctx: Context, args: ChangeAgentLimit) -> LimitView:
    """Replace one limit on agents with another, such as a daily limit with a weekly one.

    Example: changeAgentLimit({"limit_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "effect": "invoiced", "period":
    "week", "amount": 20000})
    """
    await ctx.db.session.delete(await ctx.load(AgentLimit, args.limit_id, "limit"))
    return await set_agent_limit.run(ctx, args)


@tool(
    Permission.AGENTS_MANAGE, Kind.DESTROY, people_only=True, page="/settings/limits", synonyms="delete AI spending cap"
)
async def remove_agent_limit(ctx: Context, args: RemoveAgentLimit) -> Safeguards:
    """Remove a limit on agents. An app or the workspace's own agent then has Standard's figure again.

    Example: removeAgentLimit({"limit_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    limit = await ctx.load(AgentLimit, args.limit_id, "limit")
    await ctx.db.session.delete(limit)
    ctx.record(
        Effect("agent_limit.removed", limit.id, f"removed a limit on what agents {VERBS[Measure(limit.measure)]}")
    )
    return await get_agent_limits.run(ctx, NoArgs())


@tool(
    Permission.AGENTS_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/settings/limits",
    synonyms="always ask require approval confirmation",
)
async def set_held_tools(ctx: Context, args: SetHeldTools) -> Safeguards:
    """Choose the tools that always wait for a person's approval when an agent or app uses them. It replaces the list.

    Example: setHeldTools({"tools": ["voidInvoice", "refundPayment"]})
    """
    names, titles = sorted(set(args.tools)), []
    for name in names:
        if not ((found := await ctx.runtime.find_tool(ctx.workspace, name)) and can_be_held(found)):
            raise InvalidInput.at("tools", f"{name!r} is not a tool that an agent can change records with.")
        titles.append(found.title if found.app else found.title.lower())
    await ctx.db.execute("UPDATE workspaces SET held_tools = $1", names)
    ctx.record(
        Effect(
            "agents.tools_held", ctx.workspace.id, f"set what always needs approval: {', '.join(titles) or 'nothing'}"
        )
    )
    return await get_agent_limits.run(ctx, NoArgs())


@tool(
    Permission.AGENTS_MANAGE,
    Kind.UPDATE,
    people_only=True,
    page="/settings/limits",
    while_suspended=True,
    synonyms="stop resume unpause AI kill switch emergency",
)
async def pause_agents(ctx: Context, args: PauseAgents) -> Safeguards:
    """Stop every agent, script and app in this workspace from its next call, or let them go on.

    Example: pauseAgents({"paused": true})
    """
    await ctx.db.execute("UPDATE workspaces SET agents_paused = $1", args.paused)
    verb = "paused" if args.paused else "resumed"
    ctx.record(Effect(f"agents.{verb}", ctx.workspace.id, f"{verb} all agents and apps"))
    return await get_agent_limits.run(ctx, NoArgs())


def can_be_held(found: Tool) -> bool:
    """Not askAgent: each call that its run makes is held in its own right, and cancelling a run must never wait."""
    if not found.writes or found.people_only:
        return False
    return found.app is not None or not isinstance(found, OutsideTool)


def _view(limit: Limit, member: str | None, connection: str | None) -> LimitView:
    assert limit.id
    connection_id = None if limit.person_id == NOBODY else limit.connection_id
    figures = {"effect": limit.measure, "period": limit.period, "amount": limit.amount, "used": limit.used}
    return LimitView.model_validate(
        figures | {"limit_id": limit.id, "member": member, "connection_id": connection_id, "connection": connection}
    )


async def _actors(ctx: Context) -> dict[str | None, str]:
    """The names of the workspace's own agent and of its apps, by slug."""
    actors: dict[str | None, str] = {None: "The workspace's own agent"}
    for module in modules_of(ctx.runtime):
        if module.installed_apps:
            actors |= (await module.installed_apps(ctx.runtime, ctx.workspace)).items()
    return actors


async def _built_in(ctx: Context, app: str | None, name: str, stored: list[Limit]) -> BuiltInLimits:
    own = [limit for limit in stored if limit.connection_id == actor_id(app)]
    limits = own + await with_use(ctx.db, standard_limits(ctx.workspace, NOBODY, actor_id(app), unless=own))
    views = [
        BuiltInLimit(limit_id=each.id, effect=each.measure, period=each.period, amount=each.amount, used=each.used)
        for each in limits
    ]
    return BuiltInLimits(app=app, name=name, limits=views)


async def _scope(ctx: Context, args: SetAgentLimit) -> tuple[UUID | None, UUID | None, str | None, str | None]:
    """The ids of the person and the connection, then the person's address and the connection's name."""
    if args.app or args.own_agent:
        if args.member or args.connection_id or (args.app and args.own_agent):
            raise InvalidInput(
                "A limit is for one member, connection or app, or for the workspace's own agent. Choose just one.",
                next_step="Give just one of member, connection_id, app and own_agent.",
            )
        if (name := (await _actors(ctx)).get(args.app or None)) is None:
            raise NotFound(f"The app {await app_name(ctx.db, args.app or '')} is not installed in this workspace.")
        return NOBODY, actor_id(args.app), None, name if args.app else name.lower()
    if args.connection_id:
        row = await ctx.db.fetchrow(
            "SELECT p.id, p.email, c.name FROM connections c JOIN known_people p ON p.id = c.person_id WHERE c.id = $1",
            args.connection_id,
        )
        if row is None:
            raise not_found("connection", args.connection_id)
        if args.member and args.member.lower() != row["email"].lower():
            raise InvalidInput.at("member", "That connection is another member's. Give just one of the two.")
        return row["id"], args.connection_id, row["email"], row["name"]
    if not args.member:
        return None, None, None, None
    if (person_id := await person_known_as(ctx.db, args.member)) is None:
        raise NotFound(f"{args.member} is not a member of this workspace.")
    return person_id, None, args.member.lower(), None
