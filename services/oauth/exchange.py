"""The token and revocation endpoints. Authlib is synchronous, so it runs in a greenlet from which it can await."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from authlib.oauth2.rfc6749 import (
    AuthorizationCodeGrant,
    AuthorizationCodeMixin,
    InvalidGrantError,
    InvalidRequestError,
    RefreshTokenGrant,
    TokenMixin,
)
from authlib.oauth2.rfc7009 import RevocationEndpoint
from sqlalchemy.util import await_, greenlet_spawn
from sqlmodel import select

from services.base import clock
from services.base.ids import hash_secret
from services.base.settings import Settings
from services.base.vault import Vault
from services.db.database import PLATFORM, Database
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.models import Connection, Token
from services.identity.tokens import workspace_in
from services.oauth.assertions import SignedAssertion
from services.oauth.bridge import Reply, Request, RequiredS256, Server
from services.oauth.clients import AUTH_METHODS, KEY_METHOD, Client, stored_client
from services.oauth.grants import (
    REUSE_WINDOW,
    end_connection,
    issue_tokens,
    lock_live_connection,
    scope_of,
    spend_refresh_token,
)
from services.oauth.models import OAuthGrant, RefreshToken
from services.oauth.resources import issuer_of

T = TypeVar("T", Token, RefreshToken)


async def exchange(
    database: Database, settings: Settings, vault: Vault, issuer: str, request: Request, *, revoking: bool
) -> Reply:
    if any(len(values) > 1 for name, values in request.payload.datalist.items() if name != "resource"):
        raise InvalidRequestError("A parameter was sent twice.")
    field = "token" if revoking else "code" if request.payload.grant_type == "authorization_code" else "refresh_token"
    secret = request.form.get(field, "")
    # Authlib returns its errors, so this commits after one too. It must: a replay's revocation has to last.
    async with database.transaction(workspace_in(secret) or PLATFORM) as db:
        server = _TokenServer(db, settings, vault, issuer, secret)
        if revoking:
            return await greenlet_spawn(server.create_endpoint_response, _Revocation.ENDPOINT_NAME, request)
        reply = await greenlet_spawn(server.create_token_response, request)
    if reply.status == 200 and field == "refresh_token":
        return reply._replace(when_sent=partial(spend_refresh_token, database, db.workspace_id, secret))
    return reply


@dataclass
class _Credential(TokenMixin, Generic[T]):
    """An access or refresh token, with its connection locked."""

    connection: Connection
    row: T

    def check_client(self, client: Client) -> bool:
        return self.connection.client_id == client.row.id

    def get_scope(self) -> str:
        return scope_of(self.connection)


@dataclass
class _Code(AuthorizationCodeMixin):
    connection: Connection
    row: OAuthGrant
    code_challenge: str
    code_challenge_method: str = "S256"

    def get_redirect_uri(self) -> str | None:
        return self.row.redirect_uri

    def get_scope(self) -> str:
        return scope_of(self.connection)


class _TokenServer(Server):
    """Serves one request, about one `secret`: a code or a token."""

    def __init__(self, db: Transaction, settings: Settings, vault: Vault, issuer: str, secret: str) -> None:
        super().__init__()
        self._db, self._settings, self._vault, self._issuer, self._secret = db, settings, vault, issuer, secret
        self.register_client_auth_method(KEY_METHOD, SignedAssertion(db, issuer))
        self.register_token_generator("default", self._issue)
        self.register_grant(_CodeGrant, [RequiredS256()])
        self.register_grant(_RefreshGrant)
        self.register_endpoint(_Revocation)

    def query_client(self, client_id: str) -> Client | None:
        row = await_(stored_client(self._db, client_id))
        return Client(row) if row else None

    def save_token(self, token: dict[str, Any], request: object) -> None:
        """Stored as they were issued."""

    async def find_code(self) -> _Code | None:
        grant = await self._db.first(select(OAuthGrant).where(OAuthGrant.code_hash == hash_secret(self._secret)))
        if grant is None or (connection := await lock_live_connection(self._db, grant.connection_id)) is None:
            return None
        await self._db.session.refresh(grant)  # It may have been redeemed while we waited for the lock.
        return _Code(connection, grant, grant.code_challenge)

    async def find_token(self, table: type[T]) -> _Credential[T] | None:
        row = await self._db.get(table, hash_secret(self._secret))
        if row is None or (connection := await lock_live_connection(self._db, row.connection_id)) is None:
            return None
        row = await self._db.get(table, row.hash)  # Likewise.
        return _Credential(connection, row) if row else None

    async def check_audience(self, request: Any) -> None:
        slug = (await tenant_of(self._db, self._settings)).slug
        if issuer_of(self._settings, slug) != self._issuer:
            raise InvalidGrantError("It was issued for another workspace.")
        request.payload.require_resource(self._settings, slug)

    async def end(self, connection: Connection, because: str) -> None:
        await end_connection(self._db, await tenant_of(self._db, self._settings), connection, because)

    def _issue(self, user: Connection, **_: object) -> dict[str, Any]:
        return await_(issue_tokens(self._db, self._vault, user, self._secret))


class _CodeGrant(AuthorizationCodeGrant[Client, Connection, _Code]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: _TokenServer

    def query_authorization_code(self, code: str, client: Client) -> _Code | None:
        found = await_(self.server.find_code())
        return found if found and found.connection.client_id == client.row.id else None

    def authenticate_user(self, authorization_code: _Code) -> Connection:
        # Only now that the verifier has passed: a code seen in a browser's history must not end a connection.
        if authorization_code.row.redeemed:
            await_(self.server.end(authorization_code.connection, "its sign-in code was used twice"))
            raise InvalidGrantError("This code was already used, so its tokens are revoked. Connect again.")
        await_(self.server.check_audience(self.request))
        return authorization_code.connection

    def delete_authorization_code(self, authorization_code: _Code) -> None:
        authorization_code.row.redeemed = True


class _RefreshGrant(RefreshTokenGrant[Client, Connection, _Credential[RefreshToken]]):
    TOKEN_ENDPOINT_AUTH_METHODS = AUTH_METHODS
    server: _TokenServer

    def authenticate_refresh_token(self, refresh_token: str) -> _Credential[RefreshToken] | None:
        found = await_(self.server.find_token(RefreshToken))
        return found if found and found.row.expires_at > clock.now() else None

    def _validate_token_scope(self, token: _Credential[RefreshToken]) -> None:
        """A client may repeat what it first asked for. It gets what was granted, and is told so (RFC 6749, 3.3)."""

    def authenticate_user(self, refresh_token: _Credential[RefreshToken]) -> Connection:
        used_at = refresh_token.row.used_at
        if used_at and clock.now() > used_at + REUSE_WINDOW:
            await_(self.server.end(refresh_token.connection, "an old token was used again, so it may have been copied"))
            raise InvalidGrantError("This token was already used, so the connection is revoked. Connect again.")
        await_(self.server.check_audience(self.request))
        return refresh_token.connection

    def revoke_old_credential(self, refresh_token: _Credential[RefreshToken]) -> None:
        """Not yet: see `spend_refresh_token`."""


class _Revocation(RevocationEndpoint[Client, Any, _Credential[Any]]):
    """Either token ends the whole connection, as RFC 7009 allows: a client revokes when its user disconnects."""

    CLIENT_AUTH_METHODS = AUTH_METHODS
    # A _TokenServer, which Authlib's protocol for endpoints does not let us say.
    server: Any

    def query_token(self, token_string: str, token_type_hint: str) -> _Credential[Any] | None:
        table = RefreshToken if token_type_hint == "refresh_token" else Token
        found: _Credential[Any] | None = await_(self.server.find_token(table))
        return found

    def revoke_token(self, token: _Credential[Any], request: object) -> None:
        await_(self.server.end(token.connection, "the program signed out"))
