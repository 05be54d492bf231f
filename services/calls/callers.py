"""From a token or a connection to a caller, with whether a limit or a rejection could apply. Nothing is cached."""

from collections.abc import Iterable
from uuid import UUID

from services.base.ids import hash_secret
from services.base.refusals import Unauthorised
from services.base.settings import Settings
from services.db.database import Database
from services.db.transaction import Row, Transaction
from services.identity.authenticate import member_of
from services.identity.caller import Caller, Channel
from services.tools.module import modules_of
from services.tools.runtime import Runtime


async def caller_for_token(database: Database, settings: Settings, slug: str, token: str) -> Caller:
    rows = await database.fetch("SELECT * FROM caller_for_token($1, $2)", slug, hash_secret(token), line=slug)
    if not rows:
        raise Unauthorised("This token is not valid for this workspace: it may have expired or been revoked.")
    return _connected(settings, rows[0])


async def caller_for_connection(database: Database, settings: Settings, slug: str, connection_id: UUID) -> Caller:
    """For work that continues on a connection's behalf after its request has ended."""
    rows = await database.fetch("SELECT * FROM caller_for_connection($1, $2)", slug, connection_id, line=slug)
    if not rows:
        raise Unauthorised("The connection that asked for this has expired or been revoked.")
    return _connected(settings, rows[0])


async def caller_in(
    db: Transaction, settings: Settings, slug: str, person_id: UUID, connection_id: UUID | None
) -> Caller | None:
    """A connection, or else a member as an app acts for them, from inside a transaction. None if it has ended."""
    if connection_id:
        row = await db.fetchrow("SELECT * FROM caller_for_connection($1, $2)", slug, connection_id)
        return _connected(settings, row) if row else None
    row = await db.fetchrow("SELECT * FROM caller_for_person($1, $2)", slug, person_id)
    return member_of(settings, row, Channel.APP) if row else None


async def as_app(runtime: Runtime, member: Caller, app: str, granted: Iterable[str]) -> Caller | None:
    """The app acting for this member, with what it was granted earlier and still has. None if it is not installed."""
    [caller] = [await each.app_caller(runtime, member, app, granted) for each in modules_of(runtime) if each.app_caller]
    return caller


def _connected(settings: Settings, row: Row) -> Caller:
    caller = member_of(settings, row, Channel(row["channel"]))
    caller.connection_id, caller.views = row["connection_id"], row["views"]
    caller.read_only, caller.restricted = row["read_only"], row["restricted"]
    caller.modules = None if row["modules"] is None else frozenset(row["modules"])
    return caller
