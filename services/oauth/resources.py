"""Which issuer serves a workspace, and which workspace a `resource` (RFC 8707) means."""

import re
from urllib.parse import quote, urlsplit

from services.base.formats import SLUG
from services.base.settings import Settings

_LONGEST_QUERY = 500
_DEFAULT_PORT = re.compile(r"^(http://[^/]+):80(?=/|$)|^(https://[^/]+):443(?=/|$)")


def each_has_a_host(settings: Settings) -> bool:
    return not urlsplit(settings.address_template).path


def issuer_of(settings: Settings, slug: str) -> str:
    """Always a bare origin, since several clients lose an issuer's path."""
    return settings.address_of(slug) if each_has_a_host(settings) else settings.url


def with_query(url: str, query: bytes) -> str:
    """Strict clients want the metadata to name the very URL that they were given (RFC 9728, 3.3)."""
    return f"{url}?{quote(query, safe='=&,%+:/;@')}" if 0 < len(query) <= _LONGEST_QUERY else url


def slug_in(settings: Settings, resource: str) -> str | None:
    """The workspace whose MCP URL or address this is."""
    address = re.escape(_normal(settings.address_template)).replace(re.escape("{slug}"), f"({SLUG})")
    found = re.fullmatch(f"{address}(?:/api/mcp)?", _normal(resource))
    return found[1] if found else None


def may_mean(settings: Settings, resource: str, slug: str | None) -> bool:
    """Whether it fits this workspace or, with None, one that is yet to be chosen."""
    if slug and slug_in(settings, resource) == slug:
        return True
    # Some clients send only the origin of the URL that they were given.
    address = urlsplit(settings.address_of(slug or ""))
    return _normal(resource) == _normal(f"{address.scheme}://{address.netloc}")


def _normal(url: str) -> str:
    # A query only chooses the list of tools, so it is the same resource.
    return _DEFAULT_PORT.sub(r"\1\2", url.partition("?")[0].lower()).removesuffix("/")
