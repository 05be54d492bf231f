"""The two documents through which a client finds its way from an MCP URL to a token."""

from services.base.settings import Settings
from services.oauth.assertions import SIGNING_ALGORITHMS
from services.oauth.clients import AUTH_METHODS, GRANT_TYPES
from services.oauth.resources import issuer_of, with_query


def resource_metadata(settings: Settings, slug: str, query: bytes) -> dict[str, object]:
    """RFC 9728. It is the same whether or not the workspace exists, and so tells a stranger nothing."""
    return {
        "resource": with_query(f"{settings.address_of(slug)}/api/mcp", query),
        "resource_name": "Tradehall",
        "authorization_servers": [issuer_of(settings, slug)],
        "scopes_supported": ["read", "write"],
        "bearer_methods_supported": ["header"],
    }


def server_metadata(issuer: str) -> dict[str, object]:
    """RFC 8414."""
    return {
        "issuer": issuer,
        "authorization_endpoint": f"{issuer}/oauth/authorize",
        "token_endpoint": f"{issuer}/oauth/token",
        "registration_endpoint": f"{issuer}/oauth/register",
        "revocation_endpoint": f"{issuer}/oauth/revoke",
        "scopes_supported": ["read", "write", "offline_access"],
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": AUTH_METHODS,
        "token_endpoint_auth_signing_alg_values_supported": SIGNING_ALGORITHMS,
        "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
        "revocation_endpoint_auth_signing_alg_values_supported": SIGNING_ALGORITHMS,
        "authorization_response_iss_parameter_supported": True,
        "client_id_metadata_document_supported": True,
    }
