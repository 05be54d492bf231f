"""Authlib's server without a web framework: parameters in, a status, body and headers out."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, NamedTuple

from authlib.oauth2 import OAuth2Error
from authlib.oauth2.rfc6749 import AuthorizationServer, OAuth2Payload, OAuth2Request
from authlib.oauth2.rfc7636 import CodeChallenge

from services.base.settings import Settings
from services.oauth.clients import Client
from services.oauth.resources import may_mean


class Reply(NamedTuple):
    status: int
    body: dict[str, Any]
    headers: dict[str, str]
    when_sent: Callable[[], Awaitable[None]] | None = None


class InvalidTargetError(OAuth2Error):
    error = "invalid_target"
    description = "The resource is not the MCP URL of the workspace being connected."


class Parameters(OAuth2Payload):
    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self._lists: dict[str, list[str]] = {}
        for name, value in pairs:
            if value:  # RFC 6749, 3.1: a parameter without a value counts as omitted.
                self._lists.setdefault(name, []).append(value)

    @property
    def data(self) -> Mapping[str, str]:
        return {name: values[0] for name, values in self._lists.items()}

    @property
    def datalist(self) -> Mapping[str, list[str]]:
        return self._lists

    @property
    def resources(self) -> list[str]:
        return self._lists.get("resource", [])

    def require_resource(self, settings: Settings, slug: str | None) -> None:
        if not all(may_mean(settings, resource, slug) for resource in self.resources):
            raise InvalidTargetError()


class Request(OAuth2Request[Client, Any]):
    payload: Parameters

    def __init__(self, parameters: Parameters, authorization: str = "") -> None:
        # Authlib uses this URL only to insist on https. TLS ends at the operator's proxy, out of our sight.
        super().__init__("POST", "https://localhost", headers={"Authorization": authorization})
        self.payload = parameters

    @property
    def form(self) -> Mapping[str, str]:
        return self.payload.data


class Server(AuthorizationServer[Client, Any, Reply]):
    def create_oauth2_request(self, request: Request) -> Request:
        return request

    def handle_response(self, status: int | None, body: Any, headers: list[tuple[str, str]]) -> Reply:
        return Reply(status or 200, body or {}, dict(headers))

    def send_signal(self, name: str, *args: Any, **kwargs: Any) -> None:
        """Nothing listens."""


class RequiredS256(CodeChallenge):
    """Authlib would allow `plain`, and let a client with a secret go without."""

    SUPPORTED_CODE_CHALLENGE_METHOD = ["S256"]  # noqa: RUF012

    def is_code_challenge_required(self, request: OAuth2Request[Any, Any]) -> bool:
        return True
