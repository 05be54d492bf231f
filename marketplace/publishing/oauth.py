"""Checking a manifest's `oauth`, and reading the provider of an MCP server that asks for OAuth itself.

What is read is frozen with the version, so the reviewer and each workspace see where the sign-in goes.
"""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar, get_args

import httpx2
from pydantic import BaseModel

from marketplace.calling.mcp_client import Rejected
from marketplace.catalogue.manifest import Manifest
from marketplace.catalogue.oauth import ClientAuth, OAuth
from services.base.outbound import Blocked, check_url, guarded_client
from services.base.refusals import InvalidInput
from services.base.settings import Settings
from services.tools.validation import validate

if TYPE_CHECKING:
    from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata

M = TypeVar("M", bound=BaseModel)
_SECONDS = 20
_PROBE = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
# The best first. A public client has no secret to expire.
_FOR_A_NEW_CLIENT: tuple[ClientAuth, ...] = ("none", "client_secret_basic", "client_secret_post")


async def inspect_oauth(settings: Settings, manifest: Manifest) -> OAuth | None:
    """With every address filled in."""
    if (oauth := manifest.oauth) is None:
        return None
    if oauth.discovered:
        raise InvalidInput.at("oauth.discovered", "Publishing fills this in from the server. Remove it.")
    if not oauth.is_declared:
        try:
            async with asyncio.timeout(_SECONDS), guarded_client(settings, max_bytes=100_000) as client:
                oauth = await _discover(client, manifest.url, oauth)
        except Blocked as error:
            raise _blocked("oauth", error) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError, ValueError):
            raise _problem("The server, or its authorization server, could not be asked for its metadata.") from None
    addresses = {name: getattr(oauth, name) for name in ("authorization_url", "token_url", "revocation_url")}
    for name, url in (addresses | {"registration_url": oauth.discovered and oauth.discovered.registration_url}).items():
        try:
            if url:
                check_url(url, settings.private_app_origins)
        except Blocked as error:
            raise _blocked(f"oauth.{name}", error) from None
    return oauth


def oauth_notes(oauth: OAuth) -> list[str]:
    notes = []
    if oauth.client_id:
        notes.append(
            "oauth: the app's page in the developer portal, under Connected account, shows the redirect address to "
            "register with the provider, and takes the client secret."
        )
    if not oauth.revocation_url:
        notes.append(
            "oauth: there is no revocation address, so disconnecting deletes the tokens but cannot revoke them."
        )
    return notes


def advice_on_refusal(manifest: Manifest, error: Exception) -> str:
    """For a server that would not list its tools."""
    if not (isinstance(error, Rejected) and error.status == httpx2.codes.UNAUTHORIZED):
        return ""
    if manifest.oauth is None:
        return ' If it asks for OAuth, add "oauth" to the manifest.'
    if manifest.oauth.is_declared:
        return " It must list them without a connected account."
    return " Give a token of your own with --header, which is not kept. `tradehall app sign-in` gets you one."


async def _discover(client: httpx2.AsyncClient, url: str, given: OAuth) -> OAuth:
    from mcp.client.auth import utils
    from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata
    from mcp.shared.auth_utils import check_resource_allowed, resource_url_from_server_url

    accept = {"accept": "application/json, text/event-stream"}
    async with client.stream("POST", url, json=_PROBE, headers=accept) as challenge:
        named = utils.extract_resource_metadata_from_www_auth(challenge)
        asked_scopes = utils.extract_scope_from_www_auth(challenge)
    places = utils.build_protected_resource_metadata_discovery_urls(named, url)
    protected = await _first(client, ProtectedResourceMetadata, places)
    resource = str(protected.resource) if protected else resource_url_from_server_url(url)
    # Or the app could collect tokens that are good at somebody else's server.
    if not check_resource_allowed(url, resource):
        raise _problem(f"The server's metadata is for the resource {resource[:200]}, and not for {url}.")
    # A server of revision 2025-03-26 has no such document, and is its own authorization server.
    issuer = str(protected.authorization_servers[0]) if protected else None
    places = utils.build_oauth_authorization_server_metadata_discovery_urls(issuer, url)
    if (server := await _first(client, OAuthMetadata, places)) is None:
        raise _problem(
            f"No authorization server's metadata was found at {places[0][:300]}. Serve the metadata of RFC 9728 and "
            'RFC 8414, or name the provider with "authorization_url", "token_url" and "client_id".'
        )
    if not utils.issuers_match(str(server.issuer), issuer := issuer or str(httpx2.URL(url).join("/"))):
        raise _problem(f"The metadata of {issuer[:200]} names another issuer, {str(server.issuer)[:200]}.")
    if "S256" not in (server.code_challenge_methods_supported or ()):
        raise _problem('The authorization server must list S256 in "code_challenge_methods_supported".')
    if not (given.client_id or server.client_id_metadata_document_supported or server.registration_endpoint):
        raise _problem(
            "The authorization server takes neither client ID metadata documents nor dynamic registration. Register "
            'a client with it, and give its "client_id".'
        )
    return _completed(given, server, resource, given.scopes or _scopes(asked_scopes, protected))


def _scopes(asked: str | None, protected: "ProtectedResourceMetadata | None") -> list[str]:
    return asked.split() if asked else list(protected.scopes_supported or ()) if protected else []


def _completed(given: OAuth, server: "OAuthMetadata", resource: str, scopes: list[str]) -> OAuth:
    if scopes and "offline_access" in (server.scopes_supported or ()):
        scopes = [*scopes, "offline_access"]
    offered = server.token_endpoint_auth_methods_supported or ["client_secret_basic"]
    methods = [
        method for method in (get_args(ClientAuth) if given.client_id else _FOR_A_NEW_CLIENT) if method in offered
    ]
    found: dict[str, Any] = {
        "authorization_url": str(server.authorization_endpoint),
        "token_url": str(server.token_endpoint),
        "revocation_url": str(server.revocation_endpoint or ""),
        "scopes": list(dict.fromkeys(scopes)),
        "discovered": {
            "issuer": str(server.issuer),
            "resource": resource,
            "registration_url": str(server.registration_endpoint or ""),
            "takes_client_documents": bool(server.client_id_metadata_document_supported),
            "sends_issuer": bool(server.authorization_response_iss_parameter_supported),
        },
    }
    try:
        return validate(OAuth, {"client_auth": (*methods, "none")[0]} | given.model_dump(exclude_unset=True) | found)
    except InvalidInput as refusal:
        raise _problem(f"The authorization server's metadata cannot be used. {refusal.message}") from None


async def _first(client: httpx2.AsyncClient, model: type[M], urls: Iterable[str]) -> M | None:
    for url in urls:
        if (response := await client.get(url)).is_server_error:
            response.raise_for_status()
        with suppress(ValueError):
            if response.is_success:
                return model.model_validate_json(response.content)
    return None


def _problem(sentence: str) -> InvalidInput:
    return InvalidInput.at("oauth", sentence)


def _blocked(name: str, error: Blocked) -> InvalidInput:
    return InvalidInput.at(name, f"{error} The operator can allow it in TRADEHALL_PRIVATE_APP_ORIGINS.")
