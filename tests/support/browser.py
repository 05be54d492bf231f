"""Pages as a person meets them: in Chromium, or over plain HTTP where no script is involved."""

import os
import shutil
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from axe_playwright_python.base import AXE_SCRIPT

from services.accounts.sessions import start_session
from tests.support.http_clients import http_client
from tests.support.markup import select
from tests.support.offline import network_block
from tests.support.plain_errors import require_plain_errors
from web.pages.kit.site import Site

DESKTOP, PHONE = {"width": 1360, "height": 860}, {"width": 390, "height": 844}
# The headless shell is the same engine without the browser's own windows, which take much of the tests' time.
_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, _NAMES)), None)
# The rules apply to addresses as well as names, so Chromium can connect to nothing else.
OFFLINE = [
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE ::1, EXCLUDE localhost, EXCLUDE *.localhost",
]
# No page lives long enough to repay an optimising compiler or a collector's threads.
THRIFTY = ["--js-flags=--no-maglev --no-turbofan --single-threaded-gc --min-semi-space-size=32"]
# A fault has its rule's impact, so the lesser rules could find none that counts. Only the faults cross to Python:
# the whole report takes longer to pass than to make.
_FIND_FAULTS = """axe.run({
    resultTypes: ["violations"],
    rules: Object.fromEntries(axe._audit.rules
        .filter((rule) => ["minor", "moderate"].includes(rule.impact))
        .map((rule) => [rule.id, {enabled: false}])),
}).then((report) => report.violations)"""
# Playwright would type into a page that has not been drawn yet, which no person can.
_DISABLED_UNTIL_DRAWN = """new MutationObserver((_, observer) => {
    observer.disconnect();
    document.documentElement.ariaDisabled = "true";
    requestAnimationFrame(() => (document.documentElement.ariaDisabled = null));
}).observe(document, {childList: true})"""


async def session_of(member):
    """The cookie's name and value, and the CSRF token, of a new session."""
    site = Site(member.runtime)
    [person] = await member.runtime.database.fetch("SELECT id FROM people WHERE email = $1", member.email)
    session_id = await start_session(member.runtime.database, person["id"])
    return site.cookie_name("session"), site.session_cookie(session_id, site.host), site.sign("csrf", session_id.hex)


@asynccontextmanager
async def signed_in(member):
    """An HTTP client that follows redirects and passes the CSRF check. Paths are from the workspace's address."""
    name, value, token = await session_of(member)
    options = {"headers": {"X-CSRF-Token": token}, "follow_redirects": True}

    async def check(response):
        if response.headers.get("content-type", "").startswith("text/html"):
            await response.aread()
            require_plain_errors(member.runtime, response.url, response.text)

    hooks = {"response": [check]}
    async with http_client(base_url=member.workspace.address, event_hooks=hooks, **options) as client:
        client.cookies.set(name, value, urlsplit(member.runtime.settings.url).hostname)
        yield client


def _forms(html):
    """Each form's action and hidden fields."""
    found = []
    for element in select(html, "//form | //input[@type='hidden']"):
        if element.tag == "form":
            found.append((element.get("action", ""), {}))
        else:
            found[-1][1][element.attrib["name"]] = element.attrib["value"]
    return found


async def submit(client, response, action, fields=None, *, last=False, **options):
    """Post the page's first (or last) form whose action ends with `action`, with its hidden fields and these."""
    forms = _forms(response.text)
    matching = [form for form in forms if form[0].partition("?")[0].endswith(action)]
    assert matching, f"No form for {action} among {[form[0] for form in forms]}"
    path, hidden = matching[-1 if last else 0]
    return await client.post(response.url.join(path), data=hidden | (fields or {}), **options)


def _note_if_blocked(request):
    with suppress(OSError):
        network_block.check(urlsplit(request.url).hostname)


async def open_tab(browser, member=None):
    """A tab in a browser of its own. Console errors, which include CSP violations, collect in `tab.problems`."""
    context = await browser.new_context(viewport=DESKTOP, reduced_motion="reduce")
    context.set_default_timeout(30_000)
    context.on("requestfailed", _note_if_blocked)
    await context.add_init_script(_DISABLED_UNTIL_DRAWN)
    if member:
        name, value, _ = await session_of(member)
        await context.add_cookies([{"name": name, "value": value, "url": member.runtime.settings.url}])
    tab = await context.new_page()
    tab.problems, tab.member = [], member

    def note(message):
        # A refused form is a page with a 4xx status, which the console also reports.
        refused = "status of 4" in message.text and "/static/" not in message.location["url"]
        if message.type == "error" and not refused:
            tab.problems.append(f"{message.text} ({message.location['url']})")

    tab.on("console", note)
    tab.on("pageerror", lambda error: tab.problems.append(str(error)))
    return tab


async def check_page(tab, name=None):
    """No serious axe fault, no sideways scroll on a phone, no console error. A name also asks for screenshots."""
    await tab.wait_for_load_state()
    await tab.evaluate("new Promise(requestAnimationFrame)")
    if name and (folder := os.environ.get("SCREENSHOTS")):
        await screenshots(tab, Path(folder) / name)
    await tab.evaluate(AXE_SCRIPT + ";0")
    violations = await tab.evaluate(_FIND_FAULTS)
    serious = [
        f"{fault['id']}: {node['html'][:200]} {node['failureSummary']}"
        for fault in violations
        if fault["impact"] in ("serious", "critical")
        for node in fault["nodes"][:3]
    ]
    assert not serious, "\n".join([tab.url, *serious])
    await tab.set_viewport_size(PHONE)
    width = await tab.evaluate("document.documentElement.scrollWidth")
    await tab.set_viewport_size(DESKTOP)
    assert width <= PHONE["width"], f"{tab.url} is {width} px wide on a phone"
    assert not tab.problems, tab.problems
    if tab.member:
        require_plain_errors(tab.member.runtime, tab.url, await tab.content())


async def screenshots(tab, stem):
    """Saves STEM.png, STEM-phone.png (in the dark theme) and leaves the tab as it was."""
    for suffix, size, theme in (("-phone", PHONE, "dark"), ("", DESKTOP, "light")):
        await tab.set_viewport_size(size)
        await tab.emulate_media(color_scheme=theme)
        await tab.evaluate("scrollTo(0, 0)")
        await tab.screenshot(path=f"{stem}{suffix}.png", full_page=True)
