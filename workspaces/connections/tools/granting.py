"""The two ways to let a program act as oneself: consent to an OAuth client, or a personal token."""

from datetime import datetime, timedelta
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base import clock
from services.base.refusals import InvalidInput, NotFound, NotPermitted
from services.billing.amounts import MAX_CREDITS
from services.billing.budgets import (
    DEFAULT_CONNECTION_CREDITS,
    DEFAULT_CONNECTION_PERIOD,
    Period,
    set_connection_budget,
)
from services.calls.presets import apply_preset
from services.identity import tokens
from services.identity.caller import Channel
from services.identity.models import Connection
from services.identity.permissions import Permission
from services.oauth.clients import Client, stored_client
from services.oauth.grants import open_grant
from services.tools.context import Context
from services.tools.fields import Args, Line, Secret, View
from services.tools.listing import read_toolsets
from services.tools.tool import Kind, tool
from workspaces.connections.access import Modules, chosen_modules, describe_access
from workspaces.connections.tools.policy import policy_in_force

DEFAULT_TOKEN_DAYS = 90
Limits = Literal["cautious", "standard", "none"]


class ApproveConnection(Args):
    client_id: str
    redirect_uri: str | None = None
    code_challenge: str = Field(pattern=r"^[A-Za-z0-9._~-]{43,128}$")
    read_only: bool = False
    modules: Modules = None
    toolsets: list[Line] = Field([], max_length=50, description="What to list besides the everyday tools, or all.")
    limits: Limits = "standard"
    credits: int = Field(DEFAULT_CONNECTION_CREDITS, ge=0, le=MAX_CREDITS)
    period: Period = DEFAULT_CONNECTION_PERIOD


class ApprovedConnection(View):
    connection_id: UUID
    code: Annotated[str, Secret]


class CreatePersonalToken(Args):
    name: str = Field(min_length=1, max_length=80)
    read_only: bool = False
    modules: Modules = None
    limits: Limits = "none"
    days: int = Field(DEFAULT_TOKEN_DAYS, ge=0, le=3660, description="Until it expires. 0 means never.")


class PersonalToken(View):
    connection_id: UUID
    name: str
    expires_at: datetime | None
    token: Annotated[str, Secret]


@tool(
    Permission.CONNECTIONS_OWN,
    Kind.CREATE,
    people_only=True,
    page="/settings/connections",
    synonyms="connect authorise authorize AI agent OAuth consent",
)
async def approve_connection(ctx: Context, args: ApproveConnection) -> ApprovedConnection:
    """Let an OAuth client act as you, and get the code to send back to it. This is the consent page's button.

    Example: approveConnection({"client_id": "https://agent.example/client.json", "read_only": true,
    "code_challenge": "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM"})
    """
    row = await stored_client(ctx.db, args.client_id)
    if row is None:
        raise NotFound("That client is not known here. Start connecting again from the client.")
    client = Client(row)
    redirect_uri = args.redirect_uri or client.get_default_redirect_uri()
    if not redirect_uri or not client.check_redirect_uri(redirect_uri):
        raise InvalidInput.at("redirect_uri", "Give one that the client registered.")
    site = client.site(redirect_uri)
    if not (await policy_in_force(ctx)).allows(site):
        raise NotPermitted(f"This workspace does not let clients from {site} connect. Ask an owner or admin.")
    connection = Connection(
        workspace_id=ctx.workspace.id,
        person_id=ctx.caller.person_id,
        channel=Channel.OAUTH,
        name=row.name,
        client_id=row.id,
        read_only=args.read_only,
        modules=chosen_modules(ctx.caller, args.modules),
        toolsets=read_toolsets(args.toolsets) or None,
    )
    code = await open_grant(ctx.db, connection, site, args.code_challenge, args.redirect_uri)
    await set_connection_budget(ctx.db, connection.id, args.period, args.credits)
    access = await _limit(ctx, connection, args.limits)
    summary = f"connected {row.name} ({site}) with {access}, and {args.credits:,} credits a {args.period}"
    ctx.record(Effect("connection.created", connection.id, summary))
    return ApprovedConnection(connection_id=connection.id, code=code)


@tool(
    Permission.CONNECTIONS_OWN,
    Kind.CREATE,
    people_only=True,
    page="/settings/connections",
    synonyms="API access key generate credential script",
)
async def create_personal_token(ctx: Context, args: CreatePersonalToken) -> PersonalToken:
    """Make a token with which a script acts as you. It is shown only once.

    Example: createPersonalToken({"name": "Nightly export", "read_only": true, "days": 30})
    """
    if not (await policy_in_force(ctx)).personal_tokens:
        raise NotPermitted("This workspace does not allow personal tokens. Ask an owner or admin.")
    connection, token = await tokens.create_personal_token(
        ctx.db,
        ctx.caller.person_id,
        args.name,
        read_only=args.read_only,
        modules=chosen_modules(ctx.caller, args.modules),
        expires_at=clock.now() + timedelta(days=args.days) if args.days else None,
    )
    access = await _limit(ctx, connection, args.limits)
    ctx.record(Effect("connection.created", connection.id, f"made the personal token {args.name} with {access}"))
    return PersonalToken(connection_id=connection.id, name=args.name, expires_at=connection.expires_at, token=token)


async def _limit(ctx: Context, connection: Connection, limits: Limits) -> str:
    """Give a connection that can write its daily limits. Returns all that it may do, in words."""
    access = describe_access(connection.read_only, connection.modules)
    if connection.read_only or limits == "none":
        return access
    await apply_preset(ctx.db, ctx.workspace, connection.id, limits)
    return f"{access}, within {limits} limits"
