"""What every request to a page shares: the templates, the links, the keys and the security headers."""

import hmac
import re
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit
from uuid import UUID

from starlette.responses import Response

from services.tools.runtime import Runtime
from web.pages.kit.navigation import Link, in_order
from web.pages.kit.templates import environment

_POLICY = "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; frame-ancestors 'none'"


class Site:
    def __init__(self, runtime: Runtime, links: Iterable[Link] = ()) -> None:
        settings = runtime.settings
        self.runtime = runtime
        self.templates = environment()
        ordered = in_order(links)
        self.personal_links = [link for link in ordered if link.section.is_personal]
        self.workspace_links = [link for link in ordered if not link.section.is_personal]
        self.host = urlsplit(settings.url).hostname or ""
        workspaces = urlsplit(settings.address_template)
        self.workspaces_share_host = workspaces.hostname == self.host
        self._secure = settings.url.startswith("https:")
        self._keys = runtime.vault.keys("pages")
        # A browser applies form-action to the redirects that follow a form, which may cross our own hosts.
        any_workspace = re.sub(r"^.*\{slug\}[^.]*", "*", workspaces.netloc)
        self._own_origins = (
            "" if self.workspaces_share_host else f" {settings.url} {workspaces.scheme}://{any_workspace}"
        )

    def headers(self, form_targets: Sequence[str] = ()) -> dict[str, str]:
        targets = "".join(f" {target}" for target in form_targets if re.fullmatch(r"[\w:/.*\[\]+-]+", target, re.ASCII))
        headers = {
            "content-security-policy": f"{_POLICY}; form-action 'self'{self._own_origins}{targets}",
            "cache-control": "no-store",
            "referrer-policy": "same-origin",
            "x-content-type-options": "nosniff",
        }
        return headers | {"strict-transport-security": "max-age=31536000"} if self._secure else headers

    def sign(self, purpose: str, value: str) -> str:
        return _signature(self._keys[0], purpose, value)

    def has_signed(self, purpose: str, value: str, signature: str) -> bool:
        """With this secret key or an old one."""
        return any(same(signature, _signature(key, purpose, value)) for key in self._keys)

    def session_cookie(self, session_id: UUID, host: str) -> str:
        """Good on one host only, so what a workspace's host is given opens nothing else."""
        return f"{session_id.hex}.{self.sign('session', f'{session_id.hex} {host}')}"

    def session_in(self, cookie: str, host: str) -> UUID | None:
        given, _, signature = cookie.partition(".")
        try:
            session_id = UUID(given)
        except ValueError:
            return None
        return session_id if self.has_signed("session", f"{session_id.hex} {host}", signature) else None

    def cookie_name(self, name: str) -> str:
        # The prefix keeps a sibling host from planting one.
        return f"__Host-tradehall_{name}" if self._secure else f"tradehall_{name}"

    def set_cookie(self, response: Response, name: str, value: str, seconds: int | None) -> None:
        response.set_cookie(self.cookie_name(name), value, seconds, secure=self._secure, httponly=True, samesite="lax")

    def workspace_link(self, slug: str) -> str:
        """A workspace's address, as a bare path where it is on the installation's own host."""
        address = self.runtime.settings.address_of(slug)
        return urlsplit(address).path if self.workspaces_share_host else address


def _signature(key: bytes, purpose: str, value: str) -> str:
    return hmac.digest(key, f"{purpose} {value}".encode(), "sha256").hex()


def same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())
