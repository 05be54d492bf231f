"""Which clients may connect. Tightening it revokes what no longer fits, so no call has to consult it."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from services.audit.effects import Effect
from services.identity.caller import Channel
from services.identity.permissions import Permission
from services.oauth.models import ClientPolicy
from services.oauth.redirects import HOST
from services.tools.context import Context
from services.tools.fields import Args, NoArgs, View
from services.tools.tool import Kind, tool

_LOCK = "client policy"


def _site(text: str) -> str:
    if not re.fullmatch(HOST, text):
        raise ValueError(f"{text[:40]!r} is not a host name. Give one such as agent.example, with no https:// or path.")
    return text.lower()


class SetClientPolicy(Args):
    sites: list[Annotated[str, AfterValidator(_site)]] | None = Field(
        None, max_length=100, description="The only sites whose clients may connect. Left out, any may."
    )
    personal_tokens: bool = True


class PolicyView(View):
    sites: list[str] | None = None
    personal_tokens: bool = True

    def allows(self, site: str) -> bool:
        return self.sites is None or site in self.sites


class ChangedPolicy(PolicyView):
    revoked: int


async def policy_in_force(ctx: Context) -> PolicyView:
    """For a tool that makes a connection: the policy cannot change until that connection is there to be revoked."""
    await ctx.db.lock(_LOCK, shared=True)
    return await _read(ctx)


@tool(Permission.CONNECTIONS_OWN, Kind.READ, synonyms="allowed agents OAuth")
async def get_client_policy(ctx: Context, args: NoArgs) -> PolicyView:
    """See which clients may connect to this workspace.

    Example: getClientPolicy({})
    """
    return await _read(ctx)


@tool(
    Permission.CONNECTIONS_MANAGE,
    Kind.DESTROY,
    people_only=True,
    page="/settings/connections/clients",
    synonyms="allow block agents OAuth",
)
async def set_client_policy(ctx: Context, args: SetClientPolicy) -> ChangedPolicy:
    """Choose which clients may connect, and whether members may have personal tokens. Every connection that no
    longer fits is revoked for good.

    Example: setClientPolicy({"sites": ["claude.ai", "chatgpt.com"], "personal_tokens": true})
    """
    await ctx.db.lock(_LOCK)
    sites = None if args.sites is None else sorted(set(args.sites))
    await ctx.db.session.merge(
        ClientPolicy(workspace_id=ctx.workspace.id, sites=sites, personal_tokens=args.personal_tokens)
    )
    allowed = "any client" if sites is None else f"only clients from {', '.join(sites)}" if sites else "no client"
    tokens = "allowed" if args.personal_tokens else "forbade"
    ctx.record(Effect("client_policy.set", ctx.workspace.id, f"let {allowed} connect, and {tokens} personal tokens"))
    revoked = await ctx.db.fetch(
        """UPDATE connections c SET revoked_at = now()
           WHERE revoked_at IS NULL AND (expires_at IS NULL OR expires_at > now()) AND (
               channel = $1 AND NOT $2
               OR id IN (SELECT connection_id FROM oauth_grants WHERE $3::text[] IS NOT NULL AND site <> ALL($3)))
           RETURNING id, name""",
        Channel.TOKEN,
        args.personal_tokens,
        sites,
    )
    for row in revoked:
        ctx.record(Effect("connection.revoked", row["id"], f"revoked the connection {row['name']}"))
    return ChangedPolicy(sites=sites, personal_tokens=args.personal_tokens, revoked=len(revoked))


async def _read(ctx: Context) -> PolicyView:
    row = await ctx.db.fetchrow("SELECT sites, personal_tokens FROM client_policies")
    return PolicyView(**row) if row else PolicyView()
