"""Seeing connections, and revoking them."""

from datetime import datetime
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base import clock
from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.identity.models import Connection
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Page, Paging, View
from services.tools.module import modules_of
from services.tools.tool import Kind, tool


class SearchConnections(Paging):
    ended: bool = Field(False, description="List those that were revoked or have expired, instead of the live ones.")
    own: bool = Field(False, description="Only your own, though you may see everyone's.")


class ConnectionId(Args):
    connection_id: UUID


class ConnectionView(View):
    connection_id: UUID
    name: str
    channel: str
    site: str | None
    person: str
    read_only: bool
    modules: list[str] | None
    created_at: datetime
    last_used_at: datetime | None
    expires_at: datetime | None
    revoked_at: datetime | None


class RevokedConnection(View):
    connection_id: UUID
    name: str


@tool(
    Permission.CONNECTIONS_OWN,
    Kind.READ,
    varies_by_role=True,
    synonyms="connected agents API tokens integrations clients",
)
async def search_connections(ctx: Context, args: SearchConnections) -> Page[ConnectionView]:
    """List the agents, personal tokens and apps that act as you, newest first, or everyone's if you manage connections.

    Example: searchConnections({})
    """
    where = Conditions(args.limit + 1)
    live = "c.revoked_at IS NULL AND coalesce(c.expires_at > now(), true)"
    where.add(f"NOT ({live})" if args.ended else live)
    where.add("c.id < {}", read_cursor(args.cursor, UUID))
    if args.own or not ctx.caller.may(Permission.CONNECTIONS_MANAGE):
        where.add("c.person_id = {}", ctx.caller.person_id)
    # The last use comes from the trail's index, so that a call has nothing more to write. BETWEEN holds the planner
    # to that index: given `=`, it reads the whole trail backwards for each connection that was never used.
    found = await ctx.db.fetch(
        f"""SELECT c.*, c.id AS connection_id, g.site,
                   (SELECT email FROM known_people WHERE id = c.person_id) AS person,
                   (SELECT at FROM audit_entries e WHERE e.connection_id BETWEEN c.id AND c.id
                    ORDER BY e.connection_id DESC, e.id DESC LIMIT 1) AS last_used_at
            FROM connections c LEFT JOIN oauth_grants g ON g.connection_id = c.id
            WHERE {where} ORDER BY c.id DESC LIMIT $1""",
        *where.values,
    )
    rows, cursor = cut_page(found, args.limit, lambda row: row["id"])
    return Page[ConnectionView](items=[ConnectionView(**row) for row in rows], next_cursor=cursor)


@tool(
    Permission.CONNECTIONS_OWN,
    Kind.DESTROY,
    people_only=True,
    page="/settings/connections",
    while_suspended=True,
    synonyms="disconnect agent delete API token access",
)
async def revoke_connection(ctx: Context, args: ConnectionId) -> RevokedConnection:
    """Stop a connection for good, from its very next call.

    Example: revokeConnection({"connection_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    connection = await ctx.load(Connection, args.connection_id, "connection", lock=True)
    if connection.person_id != ctx.caller.person_id:
        ctx.require(Permission.CONNECTIONS_MANAGE, "revoke someone else's connection")
    if connection.revoked_at is None:
        connection.revoked_at = clock.now()
        ctx.record(Effect("connection.revoked", connection.id, f"revoked the connection {connection.name}"))
        for module in modules_of(ctx.runtime):
            if module.after_revocation:
                await module.after_revocation(ctx, connection.id)
    return RevokedConnection(connection_id=connection.id, name=connection.name)
