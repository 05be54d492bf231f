"""The rows of the sweep: the registry's tools and the application's routes, each with its case."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any
from urllib.parse import urlencode

from fastapi import FastAPI
from fastapi.routing import iter_route_contexts

from benchmarks.cases.pages import BY_NUMBER, MORE_PAGES, PAGES
from benchmarks.cases.reads import READS
from benchmarks.cases.values import Values
from benchmarks.cases.writes import WRITES
from benchmarks.load import LEGACY, Request, rest_request
from services.base.discovery import modules_named
from services.tools.runtime import Runtime
from web.addresses import Addresses

_STRIPE, _MODEL = "It needs Stripe.", "It needs a model, whose own time is nearly all of it."
_WHOLE = "It writes out everything, so its time is that of its size."
_LED_ON = {"_redirects": True, "_after": ["postJournal"]}
# Tools and routes without a row, and why.
UNTIMED = {
    **dict.fromkeys(("buyCredits", "choosePlan", "changePlan", "openBillingPortal", "setTopUp"), _STRIPE),
    **dict.fromkeys(("~/settings/billing/return", "/developers/earnings/return"), _STRIPE),
    "askAgent": _MODEL,
    "/api/apps/builds/{app}/activity": "It takes a publisher token, and reads a few minutes of a sandbox's trail.",
    "/api/apps/installations": "It takes an app's key, and reads one page by an index.",
    "/api/apps/charges": "It takes an app's key. The portal's page of charges makes the same query.",
    **dict.fromkeys(("reportUsage", "getUsageAllowance"), "Only an app can call it. See the suite `usage`."),
    **dict.fromkeys(("reportProgress", "finishJob"), "Only the token of an app's job can call it."),
    "setAppFields": "Only an app's token can call it.",
    "getAppFields": "Only an app's token can call it.",
    "correctPurchaseTax": "It needs entries that reclaimed sales tax, which a workspace corrects only once.",
    "correctForeignAccount": "It needs spending that an earlier release booked, which an account corrects only once.",
    **dict.fromkeys(("exportWorkspace", "exportTrail"), _WHOLE),
    **dict.fromkeys(("/sign-in/oidc", "/sign-in/oidc/callback"), "It needs an outside identity provider."),
    **dict.fromkeys(
        ("/app-accounts/{app}/callback", "~/apps/{app}/account/return"), "It needs an app's OAuth provider."
    ),
    "/account/email/{token}": "It is opened once, from a mailed link, after a password hash.",
    "/sign-in/code": "It is a step of signing in, whose time is the password hash's.",
    **dict.fromkeys(
        (
            "~/arrive",
            "~/oauth/authorize",
            "~/.well-known/oauth-authorization-server",
            "~/.well-known/oauth-protected-resource{path}",
        ),
        "It is used only where each workspace has a host of its own.",
    ),
}


class Way(StrEnum):
    MCP = "MCP 2026"
    LEGACY = "MCP 2025"
    REST = "REST"
    BROWSER = "Browser"


@dataclass(frozen=True)
class Row:
    # A tool's name and any words after it, or a path.
    name: str
    case: dict[str, Any]
    ways: tuple[Way, ...] = (Way.BROWSER,)
    writes: bool = False

    @property
    def is_page(self) -> bool:
        return self.name[0] in "~/"

    async def request(self, values: Values, way: Way) -> Request:
        """Makes whatever it needs first."""
        shop, arguments = values.shop, await values.fill(self.case)
        tool = self.name.split()[0]
        if way is Way.REST:
            return rest_request(shop.workspace.address, shop.token, tool, arguments)
        if way is not Way.BROWSER:
            return shop.call(tool, arguments, **({"version": LEGACY} if way is Way.LEGACY else {}))
        path = await values.fill(self.name if self.is_page else "~" + self.case["_form"])
        url = shop.workspace.address + path[1:] if path[0] == "~" else shop.runtime.settings.url + path
        who = self.case.get("_as") or ("staff" if re.match("/(operator|developers)", path) else None)
        headers = (await values.get(who))["browser"] if who else values.subject.browser
        if self.is_page and "_fields" not in self.case:
            return Request(url, headers, may_redirect=self.case.get("_redirects", False))
        fields = (
            arguments
            | await _fields(values, self.case)
            | ({"idempotency_key": str(values.known["n"])} if self.writes else {})
        )
        posted = headers | {"content-type": "application/x-www-form-urlencoded"}
        return Request(url, posted, urlencode(list(_flat(fields))).encode(), may_redirect=True)

    async def tidy_up(self, values: Values) -> None:
        values.known[self.name] = None
        for name in self.case.get("_then", ()):
            await values.get(name)


async def _fields(values: Values, case: dict[str, Any]) -> dict[str, Any]:
    return {name: await values.fill(value) for name, value in case.get("_fields", {}).items()}


def _flat(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    """As a form names them."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _flat(inner, f"{name}[{index if isinstance(inner, dict) else ''}]")
    else:
        yield name, str(value).lower() if isinstance(value, bool) else str(value)


def all_rows(runtime: Runtime) -> list[Row]:
    """Writes come last. A read for people or pages has no row of its own: it is timed in the pages that make it."""
    by_agents = (Way.MCP, Way.LEGACY, Way.REST)
    named = {name.split()[0] for name in READS} | UNTIMED.keys()
    plain = {
        tool.name: {name: f"{{{name}}}" for name in tool.input_schema.get("required", ())}
        for tool in runtime.tools.values()
        if not (tool.writes or tool.people_only or tool.pages_only or tool.name in named)
    }
    rows = [Row(name, case, by_agents) for name, case in sorted((plain | READS).items())]
    rows += [Row(path, case) for path, case in sorted(_pages(runtime).items())]
    for name, case in sorted(WRITES.items()):
        tool = runtime.tools.get(name)
        ways = by_agents if tool and not (tool.people_only or tool.pages_only) else ()
        rows.append(Row(name, case, ways + ((Way.BROWSER,) if "_form" in case else ()), writes=True))
    return rows


def _pages(runtime: Runtime) -> dict[str, dict[str, Any]]:
    site = FastAPI(openapi_url=None)
    site.state.runtime, site.state.addresses = runtime, Addresses(runtime.settings)
    for file in modules_named("routes", "web"):
        file.install(site)
    routes = [route for route in iter_route_contexts(site.routes) if "GET" in (route.methods or ())]
    bare = {str(route.path_format).replace("/w/{slug}", "~", 1): route for route in routes}
    for path in (path for path, case in PAGES.items() if "_fields" not in case):
        # Any sample would do, so long as it fits where an id is wanted.
        asked = re.sub(r"\{.*?\}", "0" * 32, path.partition("?")[0].replace("~", "/w/x"))
        first = next(route for route in routes if route.path_regex.match(asked))
        bare = {name: route for name, route in bare.items() if route is not first}
    plain: dict[str, dict[str, Any]] = {path: {} for path in (*bare, *MORE_PAGES) if path not in UNTIMED | BY_NUMBER}
    return plain | dict.fromkeys(BY_NUMBER.values(), _LED_ON) | PAGES
