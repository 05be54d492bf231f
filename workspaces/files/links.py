"""Making a link, and acting as its maker when somebody uses it."""

from dataclasses import replace
from datetime import timedelta
from typing import Any, TypeVar, cast

from services.base import clock
from services.base.ids import hash_secret, new_secret
from services.base.refusals import NotFound, Refusal
from services.calls.callers import as_app, caller_in
from services.calls.pipeline import attempt, limit_rate
from services.db.transaction import Row
from services.identity.authenticate import find_workspace
from services.identity.caller import Caller, Channel
from services.tools.call import Call
from services.tools.context import Context
from services.tools.fields import View
from services.tools.runtime import Runtime
from services.tools.tool import CoreTool
from workspaces.files.models import Link

V = TypeVar("V", bound=View)
LINK_MINUTES = 30
_LIFETIME = timedelta(minutes=LINK_MINUTES)
_MAKER = "id, call_id, person_id, channel, connection_id, app, app_grant"


def new_link(ctx: Context) -> tuple[str, dict[str, Any]]:
    """The secret, and the columns of a `Link`. The secret has a credential's shape, which logs and the trail hide."""
    caller, token, now = ctx.caller, new_secret("f"), clock.now()
    return token, {
        "workspace_id": ctx.workspace.id,
        "created_at": now,
        "expires_at": now + _LIFETIME,
        "token_hash": hash_secret(token),
        "call_id": ctx.call.id,
        "person_id": caller.person_id,
        "channel": caller.channel,
        "connection_id": caller.connection_id,
        "app": caller.app,
        "app_grant": None if caller.grant is None else sorted(caller.grant),
    }


async def open_link(runtime: Runtime, table: type[Link], columns: str, slug: str, token: str) -> tuple[Caller, Row]:
    """The link's maker as they are now, and these columns of its row."""
    try:
        workspace = await find_workspace(runtime.database, runtime.settings, slug)
    except NotFound:
        raise link_gone() from None
    async with runtime.database.transaction(workspace.id) as db:
        link = await db.fetchrow(
            f"SELECT {_MAKER}, {columns} FROM {table.__tablename__} WHERE token_hash = $1 AND created_at > $2",
            hash_secret(token),
            clock.now() - _LIFETIME,
        )
        maker = link and await caller_in(db, runtime.settings, slug, link["person_id"], link["connection_id"])
    if link and maker and link["app"]:
        maker = await as_app(runtime, maker, link["app"], link["app_grant"])
    if not link or not maker:
        raise link_gone()
    return replace(maker, channel=Channel(link["channel"]), parent_call_id=link["call_id"]), link


async def call_as(runtime: Runtime, maker: Caller, tool: CoreTool[Any, V], arguments: dict[str, Any]) -> V:
    """A link's use is a call like any other: counted, authorised and audited."""
    await limit_rate(runtime, maker)
    if isinstance(outcome := await attempt(runtime, Call(maker, tool, arguments)), Refusal):
        raise outcome
    return cast(V, outcome.view)


def link_gone() -> NotFound:
    # One answer for every reason, so that it says nothing about the workspace.
    return NotFound(f"This link no longer works. A link lasts {LINK_MINUTES} minutes, so ask for a new one.")
