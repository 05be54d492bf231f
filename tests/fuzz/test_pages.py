"""Junk in every route's path, query, headers and form: never a fault, and every page still opens afterwards."""

import re
from collections import defaultdict
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import pytest
from starlette.datastructures import ImmutableMultiDict

from tests.fuzz import edges
from tests.fuzz.crawling import crawl, targets_of
from tests.fuzz.files import bad_file, good_file
from tests.support.browser import session_of
from tests.support.oauth import Program
from web.addresses import Addresses

_HEADERS = [
    "hx-request",
    "hx-request",
    "idempotency-key",
    "x-forwarded-for",
    "user-agent",
    "referer",
    "cookie",
    "range",
]
_SHAPES = ["{}[]", "{}[0]", "{}.a", "{}[0].a", "{}[999999]"]
# A browser is sent on to these, or the server fetches them.
_ADDRESSES = ("url", "client_id", "redirect_uri", "website")

# What a form needs though it does not mark it as required.
_NEEDED_RECORDS = ("contact_id", "item_id", "account", "tax_type")
_NEEDED_TEXT = dict.fromkeys(("quantity", "unit_price", "unit_cost", "amount"), "1") | {"description": "Work"}


class Browser:
    def __init__(self, world, http):
        self.world, self.http, self.dice = world, http, world.dice
        self.session = {}
        # By route: the names of the parameters and fields that it was seen to read.
        self.read = defaultdict(set)
        self.route = None
        self.answered = set()

    async def sign_in(self):
        name, value, token = await session_of(self.world.business.owner)
        self.session = {"cookie": f"{name}={value}", "x-csrf-token": token}

    async def send(self, method, url, headers=(), **body):
        self.http.cookies.clear()
        response = await self.http.request(method, url, headers=self.session | dict(headers), **body)
        if response.is_server_error and response.status_code != 502:
            self.world.fault((method, url, headers, body, response.status_code))
        elif not response.is_client_error:
            self.answered.add((method, self.route))
        return response

    async def visit(self, url):
        response = await self.send("GET", url)
        if "digits that an amount" in response.text and response.is_client_error:
            self.world.fault(("GET", url, "What is stored makes it refuse."))
        return response

    async def exercise(self, target, times):
        self.route = target.route
        for turn in range(times + 1):
            url, fields = self.dice.choice(target.examples) if target.examples else (await self._url(target), [])
            if target.method == "GET":
                url, fields = url.partition("?")[0], fields or parse_qsl(urlsplit(url).query)
            fields, headers = [await self._filled(name, value) for name, value in fields], {}
            if turn:
                url, fields, headers = await self._spoil(target, url, fields)
            if target.method == "POST":
                await self._post(target, url, fields, headers)
            elif turn or not target.examples:
                await self.send("GET", f"{url}?{_encoded(fields)}"[:8000], headers)
        if target.method == "POST":
            await self.world.recover()
            if "sign-out" in target.route or "password" in target.route or "/two-step" in target.route:
                await self.sign_in()

    async def _filled(self, name, value):
        if name in ("idempotency_key", "_key"):
            return name, str(self.dice.random())
        noun = name.removesuffix("[]").rpartition(".")[2]
        if noun in _ADDRESSES or (not value and noun in _NEEDED_RECORDS):
            return name, self.dice.choice(await self.world.real(noun) or [""])
        return name, value or _NEEDED_TEXT.get(noun, "")

    async def _url(self, target, junk=None):
        """With real values in its path where some are known, and junk for the parameter of that name."""
        path = target.route
        for whole, name in re.findall(r"(\{(\w+)[^}]*\})", path):
            real = [self.world.business.workspace.slug] if name == "slug" else await self.world.real(name)
            value = self.dice.choice(real or [edges.NIL])
            if name == junk:
                value = edges.NIL if "uuid" in whole else edges.text(self.dice, self.world.today)[:500]
            path = path.replace(whole, quote(edges.in_bytes(value), safe=""))
        return path

    async def _spoil(self, target, url, fields):
        dice, today, fields = self.dice, self.world.today, list(fields)
        if (in_path := re.findall(r"\{(\w+)", target.route.removeprefix("/w/{slug}"))) and dice.random() < 0.15:
            url = await self._url(target, dice.choice(in_path))
        for _ in range(dice.choice([1, 1, 2, 4])):
            sent = [name for name, _ in fields if name not in ("_csrf", "_form")]
            name = dice.choice([*sent, *sorted(self.read[target.route] - {"_csrf"}), "cursor"])
            value = edges.like(dice, today, dict(fields).get(name, ""))
            if name in _ADDRESSES:
                value = dice.choice(edges.URLS)
            elif name.endswith("cursor"):
                value = edges.cursor(dice)
            elif "date" in name or name in ("as_at", "month"):
                value = dice.choice([value, edges.day(dice, today), edges.day(dice, today), dice.choice(edges.MONTHS)])
            elif dice.random() < 0.2:
                value = dice.choice(await self.world.real(name) or [value])
            without = [each for each in fields if each[0] != name]
            replaced = [*without, (name, value)]
            repeated, misshapen = [(name, value), *fields], [*without, (dice.choice(_SHAPES).format(name), value)]
            fields = dice.choice([*[replaced] * 6, without, repeated, repeated[::-1], misshapen, without[:3]])
        headers = {dice.choice(_HEADERS): edges.header(dice, today)} if dice.random() < 0.2 else {}
        return url, fields, headers

    async def _post(self, target, url, fields, headers):
        dice = self.dice
        if not target.files and dice.random() < 0.93:
            headers |= {"content-type": "application/x-www-form-urlencoded"}
            return await self.send("POST", url, headers, content=_encoded(fields))
        # A file where one belongs, or else where text does.
        name = dice.choice(sorted(target.files) or [name for name, _ in fields] or ["file"])
        content = good_file(dice, "setLogo" if "logo" in url else "", dict(fields).get("kind"))
        filename = dice.choice(["old.csv", "old.csv", dice.choice(edges.TEXTS)[:400].encode(errors="replace").decode()])
        file = filename, dice.choice([content, bad_file(dice, self.world.today, content)])
        parts = [(each, (None, edges.in_bytes(value))) for each, value in fields if each != name]
        return await self.send("POST", url, headers, files=[*parts, (name, file)])


def _encoded(fields):
    return urlencode([(edges.in_bytes(name), edges.in_bytes(value)) for name, value in fields])


@pytest.fixture
async def browser(world, http, monkeypatch):
    # An address of its own, so that it uses up no other test's attempts to sign in.
    http.headers["x-forwarded-for"] = "10.{}.{}.{}".format(*world.business.workspace.id.bytes[-3:])
    browser = Browser(world, http)

    def note_reads(method):
        original = getattr(ImmutableMultiDict, method)

        def noting(fields, name):
            browser.read[browser.route].add(name)
            return original(fields, name)

        monkeypatch.setattr(ImmutableMultiDict, method, noting)

    for method in ("__getitem__", "__contains__", "getlist"):
        note_reads(method)
    await browser.sign_in()
    return browser


async def test_nothing_that_a_browser_sends_makes_a_page_fail(world, browser, runtime, http, seed, effort):
    workspace, site = world.business.workspace, runtime.settings.url
    await runtime.database.fetch("UPDATE people SET is_operator = true WHERE email = $1", world.business.owner.email)
    targets = targets_of(runtime, Addresses(runtime.settings))
    consent = urlencode(Program(http, world.fixed["client_id"][0]).request(workspace))
    starts = [f"{workspace.address}/connect?{consent}", f"{site}/oauth/authorize?{consent}"]
    starts += [site + each.route.format(slug=workspace.slug) for each in targets if _is_plain_page(each)]
    await crawl(browser.visit, starts, targets, min(effort, 3))

    # The operator's forms would suspend the workspace, or touch other tests'.
    ours = [each for each in targets if each.method == "GET" or not each.route.startswith("/operator")]
    world.dice.shuffle(ours)
    if effort == 1:
        del ours[len(ours) // 4 :]
    for target in sorted(ours, key=lambda each: each.method):
        # Else what other tests have left in the catalogue would change the requests to every later page.
        world.dice.seed(f"{seed} {target.method} {target.route}")
        await browser.exercise(target, effort if target.examples else min(effort, 2))
    for target in ours:
        for url, _ in target.examples[:effort] if target.method == "GET" else ():
            await browser.visit(url)

    posts = [each.route for each in ours if each.method == "POST"]
    missed = [route for route in posts if ("POST", route) not in browser.answered]
    print(f"REACHED {sum(bool(each.examples) for each in targets)} of {len(targets)} routes by links and forms.")
    print(f"REACHED {len(posts) - len(missed)} of {len(posts)} forms to a success. Not: {missed}")
    await world.verdict()
    assert len(missed) < len(posts) * 0.75


def _is_plain_page(target):
    return target.method == "GET" and "{" not in target.route.removeprefix("/w/{slug}")
