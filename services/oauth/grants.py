"""The life of an OAuth connection: consent, a code, rotating tokens, and its end."""

import base64
import hmac
from contextlib import suppress
from datetime import timedelta
from uuid import UUID

from services.audit.effects import Effect
from services.audit.record import Entry, write_entry
from services.base import clock
from services.base.ids import hash_secret, new_id, new_secret
from services.base.jsonio import dumps
from services.base.refusals import Unavailable
from services.base.vault import Vault
from services.db.database import Database
from services.db.transaction import Transaction
from services.identity.caller import Caller, Channel, Tenant
from services.identity.models import Connection
from services.identity.tokens import issue_token, with_workspace
from services.oauth.models import OAuthGrant

CODE_LIFE = timedelta(minutes=5)
ACCESS_LIFE = timedelta(hours=1)
REFRESH_LIFE = timedelta(days=60)
# Long enough for processes that refresh together, and for a retry after a lost answer.
REUSE_WINDOW = timedelta(seconds=30)
_USED_CLIENT_LIFE = timedelta(days=365)


async def open_grant(
    db: Transaction, connection: Connection, site: str, code_challenge: str, redirect_uri: str | None
) -> str:
    """Store a new connection, and return its code. It lapses with the code unless that is redeemed."""
    code = with_workspace(new_secret("c"), db.workspace_id)
    connection.expires_at = clock.now() + CODE_LIFE
    await db.add(connection)
    await db.add(
        OAuthGrant(
            workspace_id=db.workspace_id,
            connection_id=connection.id,
            site=site,
            code_hash=hash_secret(code),
            code_challenge=code_challenge,
            redirect_uri=redirect_uri,
        )
    )
    return code


async def lock_live_connection(db: Transaction, connection_id: UUID) -> Connection | None:
    """Everything that redeems, rotates or revokes takes turns on the connection's row."""
    connection = await db.get(Connection, connection_id, lock=True)
    return connection if connection and _is_live(connection) else None


def _is_live(connection: Connection) -> bool:
    return connection.revoked_at is None and (connection.expires_at is None or connection.expires_at > clock.now())


def scope_of(connection: Connection) -> str:
    return "read offline_access" if connection.read_only else "read write offline_access"


async def issue_tokens(db: Transaction, vault: Vault, connection: Connection, exchanged: str) -> dict[str, object]:
    """The refresh token is derived from what was `exchanged` for it.

    So a repeat within the reuse window gets the same one again, and a copied token cannot start a second chain.
    """
    now = clock.now()
    refresh_token = await _next_refresh_token(db, vault, exchanged)
    connection.expires_at = now + REFRESH_LIFE
    await db.execute(
        """INSERT INTO refresh_tokens (workspace_id, hash, connection_id, expires_at) VALUES ($1, $2, $3, $4)
           ON CONFLICT DO NOTHING""",
        db.workspace_id,
        hash_secret(refresh_token),
        connection.id,
        connection.expires_at,
    )
    # Whoever holds this token was answered, so its predecessor is spent even if an outage kept that from being noted.
    await db.execute(
        """UPDATE refresh_tokens SET used_at = $4 WHERE connection_id = $1 AND used_at IS NULL AND hash NOT IN ($2, $3)
           AND EXISTS (SELECT FROM refresh_tokens WHERE hash = $2 AND used_at IS NULL)""",
        connection.id,
        hash_secret(exchanged),
        hash_secret(refresh_token),
        now,
    )
    # Seldom written: one client's row is shared by everyone who uses that client.
    await db.execute(
        "UPDATE oauth_clients SET expires_at = $2 WHERE id = $1 AND expires_at < $3",
        connection.client_id,
        now + _USED_CLIENT_LIFE,
        now + _USED_CLIENT_LIFE - timedelta(days=30),
    )
    return {
        "token_type": "Bearer",
        "access_token": await issue_token(db, connection, now + ACCESS_LIFE),
        "expires_in": int(ACCESS_LIFE.total_seconds()),
        "refresh_token": refresh_token,
        "scope": scope_of(connection),
    }


async def spend_refresh_token(database: Database, workspace_id: UUID, token: str) -> None:
    """Start its reuse window, once the answer has been sent. A client that an outage left unanswered can try again.

    That its successor is still unused would not be proof enough: a thief could then trail the client for ever.
    """
    with suppress(Unavailable):
        async with database.transaction(workspace_id) as db:
            spend = "UPDATE refresh_tokens SET used_at = $2 WHERE hash = $1 AND used_at IS NULL"
            await db.execute(spend, hash_secret(token), clock.now())


async def _next_refresh_token(db: Transaction, vault: Vault, exchanged: str) -> str:
    derived = (hmac.digest(key, exchanged.encode(), "sha256") for key in vault.keys("oauth refresh token"))
    current, *others = (
        with_workspace("thr_" + base64.urlsafe_b64encode(each).decode().rstrip("="), db.workspace_id)
        for each in derived
    )
    # While the secret key is being changed, the first answer may have come from a machine on the other key.
    for token in others:
        if await db.fetchval("SELECT true FROM refresh_tokens WHERE hash = $1", hash_secret(token)):
            return token
    return current


async def end_connection(db: Transaction, workspace: Tenant, connection: Connection, because: str) -> None:
    """Revoke it outside any tool, and tell its owner why in the trail."""
    connection.revoked_at = clock.now()
    entry = Entry(
        id=new_id(),
        caller=Caller.on_record(workspace, connection.person_id, Channel.OAUTH, connection.id),
        tool="revokeConnection",
        duration_ms=0,
        arguments=dumps({"connection_id": connection.id}),
        result=dumps({"because": because}),
        effects=[Effect("connection.revoked", connection.id, f"lost the connection {connection.name}: {because}")],
    )
    await write_entry(db, entry)
