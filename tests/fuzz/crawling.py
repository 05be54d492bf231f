"""Finding the site's routes, and the links and filled-in forms that lead to them."""

from dataclasses import dataclass, field
from functools import cache
from urllib.parse import urljoin, urlsplit

import lxml.html
from fastapi import FastAPI
from fastapi.routing import iter_route_contexts
from starlette.routing import compile_path

from services.base.discovery import modules_named


@dataclass
class Target:
    """A method and a route, with real requests for it: a URL and the fields sent."""

    method: str
    route: str
    examples: list = field(default_factory=list)
    files: set = field(default_factory=set)

    def matches(self, path):
        return _pattern(self.route).match(path)


@cache
def _pattern(route):
    return compile_path(route)[0]


def targets_of(runtime, addresses):
    site = FastAPI(openapi_url=None)
    site.state.runtime, site.state.addresses = runtime, addresses
    for file in modules_named("routes", "web"):
        file.install(site)
    routes = iter_route_contexts(site.routes)
    return [
        Target(method, each.path) for each in routes for method in ("GET", "POST") if method in (each.methods or ())
    ]


def requests_in(page):
    """Method, URL, fields and the names of file fields, for each link and form of a response."""
    if not page.headers.get("content-type", "").startswith("text/html") or not page.content.strip():
        return
    here, tree = str(page.url), lxml.html.fromstring(page.content)
    for link in tree.xpath("//a/@href | //@hx-get | //iframe/@src | //img/@src"):
        yield "GET", urljoin(here, link).partition("#")[0], [], set()
    for form in tree.iter("form"):
        fields, files = _fields_of(form), {each.get("name") for each in form.xpath(".//input[@type='file']")}
        action = urljoin(here, form.get("action") or "")
        yield form.get("method", "get").upper(), action, fields, files
        for button in form.xpath(".//button[@name or @formaction] | .//*[@hx-post]"):
            pressed = [(button.get("name"), button.get("value", ""))] if button.get("name") else []
            other = button.get("formaction") or button.get("hx-post") or action
            yield form.get("method", "get").upper(), urljoin(here, other), fields + pressed, files


def _fields_of(form):
    fields = []
    for control in form.xpath("(.//input | .//select | .//textarea)[@name][not(ancestor::template)]"):
        if control.tag == "select":
            options = control.xpath(".//option[@selected]/@value") or control.xpath(".//option/@value")
            fields.append((control.get("name"), next(filter(None, options), "")))
        elif control.get("type") != "file" and (control.get("type") != "radio" or control.checked):
            fields.append((control.get("name"), control.text or control.get("value") or _filled(control)))
    return fields


def _filled(control):
    if control.get("required") is None:
        return ""
    if control.get("inputmode") or control.get("type") == "number":
        return "1"
    return {"email": "someone@acme.example", "date": "2190-01-01"}.get(control.get("type"), "Alder grove lantern")


async def crawl(visit, starts, targets, each):
    """Follow links within the site until every route that they lead to has `each` examples."""
    origin, waiting = urlsplit(starts[0]).netloc, [("GET", url, [], set()) for url in starts]
    while waiting:
        method, url, fields, files = waiting.pop(0)
        parts = urlsplit(url)
        target = next((one for one in targets if one.method == method and one.matches(parts.path)), None)
        if parts.netloc != origin or not target or any(url == known for known, _ in target.examples):
            continue
        # A record's page differs by its state, and with it the forms that it holds.
        if len(target.examples) < (each * each + 1 if target.route.endswith("_id:uuid}") else each):
            target.examples.append((url, fields))
            target.files |= files
            if method == "GET":
                waiting += requests_in(await visit(url))
