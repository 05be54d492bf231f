"""The requests that go to an OAuth provider. Authlib makes them, through the outbound guard."""

import re
import time
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import TYPE_CHECKING, Annotated, Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from pydantic import BaseModel, Field

from marketplace.catalogue.oauth import ClientAuth, OAuth
from services.base.outbound import Blocked, guard_options, guarded_client
from services.base.settings import Settings

if TYPE_CHECKING:
    from authlib.integrations.httpx_client import AsyncOAuth2Client

# Generous, because a rotating refresh token is spent even if we stop waiting for its successor.
SECONDS = 30
# A job does this, and the job worker serves every workspace.
_SECONDS_TO_REVOKE = 5
_MAX_BYTES = 100_000
_PASSING = {"temporarily_unavailable", "server_error", "slow_down"}
_ABOUT_THE_CLIENT = {"invalid_client", "unauthorized_client", "incorrect_client_credentials"}
# It goes in a header.
_Token = Annotated[str, Field(pattern=r"^[!-~]+$", max_length=16_000, repr=False)]


class ProviderError(Exception):
    """Its text completes a sentence that starts with the provider's name. It never quotes the provider's own words,
    which can hold a token."""


class GrantRefused(ProviderError):
    """The provider itself says that the code or the refresh token is no good."""


class ClientRefused(ProviderError):
    pass


class Client(BaseModel):
    """Who Tradehall is to the provider. The names are those of a registration's answer (RFC 7591)."""

    client_id: str = Field(min_length=1, max_length=2000)
    client_secret: str | None = Field(None, max_length=4000, repr=False)
    token_endpoint_auth_method: ClientAuth = "client_secret_basic"


class Tokens(BaseModel):
    access_token: _Token
    refresh_token: str | None = Field(None, max_length=16_000, repr=False)
    issued_at: float
    expires_at: float | None = None
    # The client that was made for this account alone, if the manifest names none.
    own_client: Client | None = None

    def lasts(self, seconds: float) -> bool:
        return self.expires_at is None or self.expires_at > time.time() + seconds

    def is_due(self, seconds: float) -> bool:
        """Whether to refresh before work that takes this long. A new token will do, since no other would be better."""
        if self.expires_at is None or self.lasts(seconds):
            return False
        return time.time() - self.issued_at >= min(60, (self.expires_at - self.issued_at) / 2)


class Provider:
    def __init__(self, settings: Settings, oauth: OAuth, client: Client) -> None:
        self._settings, self._oauth, self._client = settings, oauth, client
        self._resource: dict[str, Any] = {"resource": oauth.discovered.resource} if oauth.discovered else {}

    async def sign_in_url(self, redirect_uri: str, state: str, verifier: str) -> str:
        async with self._session() as session:
            return session.create_authorization_url(
                self._oauth.authorization_url,
                state,
                verifier,
                redirect_uri=redirect_uri,
                scope=self._oauth.scopes or None,
                **self._resource,
            )[0]

    async def exchange(self, redirect_uri: str, code: str, verifier: str) -> Tokens:
        async with self._session() as session:
            asked_at = time.time()
            answer = await session.fetch_token(
                self._oauth.token_url,
                grant_type="authorization_code",
                code=code,
                code_verifier=verifier,
                redirect_uri=redirect_uri,
                **self._resource,
            )
            return self._tokens(answer, asked_at, None)

    async def refresh(self, old: Tokens) -> Tokens:
        async with self._session() as session:
            asked_at = time.time()
            answer = await session.refresh_token(self._oauth.token_url, old.refresh_token, **self._resource)
            return self._tokens(answer, asked_at, old.refresh_token)

    async def revoke(self, tokens: Tokens) -> None:
        """Both, since RFC 7009 does not promise that either ends the other."""
        async with self._session(_SECONDS_TO_REVOKE) as session:
            for kind, token in (("refresh_token", tokens.refresh_token), ("access_token", tokens.access_token)):
                if token:
                    response = await session.revoke_token(self._oauth.revocation_url, token, kind)
                    if response.status_code == httpx2.codes.UNAUTHORIZED:
                        raise ClientRefused("does not accept the app's credentials")

    def _tokens(self, answer: Mapping[str, Any], asked_at: float, kept_refresh_token: str | None) -> Tokens:
        lifetime = float(answer.get("expires_in") or 0)
        return Tokens(
            access_token=answer["access_token"],
            refresh_token=answer.get("refresh_token") or kept_refresh_token,
            issued_at=asked_at,
            expires_at=asked_at + lifetime if lifetime > 0 else None,
            own_client=None if self._oauth.client_id else self._client,
        )

    @asynccontextmanager
    async def _session(self, seconds: float = SECONDS) -> AsyncIterator["AsyncOAuth2Client"]:
        from authlib.integrations.httpx_client import AsyncOAuth2Client

        client = self._client
        method = client.token_endpoint_auth_method if client.client_secret else "none"
        with _explaining():
            async with AsyncOAuth2Client(
                client.client_id,
                client.client_secret,
                method,
                method,
                code_challenge_method="S256",
                event_hooks={"response": [_require_an_answer]},
                **guard_options(self._settings, _MAX_BYTES, seconds),
            ) as session:
                yield session


async def register(settings: Settings, url: str, metadata: Mapping[str, Any]) -> Client:
    """RFC 7591, for which Authlib has no client."""
    with _explaining():
        async with guarded_client(settings, max_bytes=_MAX_BYTES) as http:
            answer = (await http.post(url, json=metadata)).raise_for_status().json()
        asked = {"token_endpoint_auth_method": metadata["token_endpoint_auth_method"]}
        return Client.model_validate(asked | {name: value for name, value in dict(answer).items() if value})


def error_code(given: object) -> str:
    """For a sentence: the provider's code in brackets, if it looks like one."""
    return f" ({given.replace('_', ' ')})" if isinstance(given, str) and re.fullmatch(r"[a-z_]{1,40}", given) else ""


async def _require_an_answer(response: httpx2.Response) -> None:
    """Only these statuses carry a provider's verdict. A rate limit or a proxy's error can look like one too."""
    if response.status_code not in (400, 401, 403):
        response.raise_for_status()


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except AuthlibBaseError as error:
        code = error.error
        if not isinstance(code, str) or code in _PASSING:
            raise ProviderError(f"is not working at present{error_code(code)}") from None
        if code in _ABOUT_THE_CLIENT:
            raise ClientRefused("does not accept the app's credentials") from None
        raise GrantRefused(f"refused the sign-in{error_code(code)}") from None
    except httpx2.HTTPStatusError as error:
        raise ProviderError(f"answered with HTTP status {error.response.status_code}") from None
    except Blocked:
        raise ProviderError("is at an address that may not be reached") from None
    except httpx2.TimeoutException:
        raise ProviderError("did not answer in time") from None
    except (httpx2.HTTPError, httpx2.InvalidURL):
        raise ProviderError("could not be reached") from None
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        raise ProviderError("sent an answer that could not be read") from None
