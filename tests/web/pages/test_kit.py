import re
from decimal import Decimal
from urllib.parse import urlsplit

import httpx2
import pytest
from fastapi import FastAPI

from services.accounts.people import give_password
from services.base.discovery import modules_in
from services.base.refusals import InvalidInput
from tests.support.accounts import sign_in
from tests.support.browser import signed_in, submit
from tests.support.http_clients import ToLoopback
from tests.support.processes import unused_port
from web.pages.kit.arguments import clearable, nest
from web.pages.kit.charts import Series, plot
from web.pages.kit.figures import figures
from web.pages.kit.templates import environment
from workspaces.contacts.schemas import UpdateContact

INVITE = {"email": "new@visitors.example", "role": "viewer"}


def test_flat_names_become_nested_arguments_without_their_empty_rows():
    arguments = nest(
        [
            ("_csrf", "x"),
            ("paid", "false"),
            ("paid", "true"),
            ("roles[]", ""),
            ("note", " "),
            ("lines[10].description", "Two\r\nlines"),
            ("lines[0].description", ""),
            ("lines[2].description", "First"),
            ("lines[2].quantity", ""),
        ]
    )
    lines = [{"description": "First"}, {"description": "Two\nlines"}]
    assert arguments.values == {"paid": "true", "roles": [], "lines": lines}
    assert arguments.name_of("lines[1].unit_price") == "lines[10].unit_price"


@pytest.mark.parametrize("names", [["a[x"], [""], ["a", "a.b"], ["a", "a[]"], ["a" + ".b" * 9]])
def test_names_that_no_form_has_are_refused(names):
    with pytest.raises(InvalidInput):
        nest((name, "1") for name in names)


def test_an_update_clears_only_the_fields_that_can_be_empty():
    assert clearable(UpdateContact, nest([("email", ""), ("name", ""), ("payment_days", "")])) == {"email": ""}


def test_a_tools_sentence_has_its_amounts_and_dates_as_the_page_has():
    told = {
        "paid GBP 1,294.20, then EUR -5.00 on 2026-10-31.": "paid £1,294.20, then \N{MINUS SIGN}€5.00 on 31 Oct 2026.",
        "JPY 4,076 and KWD 13.580": "¥4,076 and KWD\N{NO-BREAK SPACE}13.580",
    }
    kept = ["INV-2026-10-31", "2026-10-31.csv", "2026-13-45", "not '2026-10-31'", "SKU 100", "EUR 2026", "USD 1,2345"]
    assert [figures(each) for each in (*told, *kept)] == [*told.values(), *kept]


def test_money_keeps_its_currencys_scale():
    show = environment().from_string("{{ amount|money(currency) }}").render
    assert show(amount=Decimal("-1234.5"), currency="GBP") == "\N{MINUS SIGN}£1,234.50"
    assert show(amount=Decimal(4076), currency="JPY") == "¥4,076"
    assert show(amount=Decimal("13.58"), currency="KWD") == "KWD\N{NO-BREAK SPACE}13.580"


def test_a_price_finer_than_its_currency_keeps_its_digits_and_its_symbol():
    show = environment().from_string("{{ amount|price('GBP') }}").render
    assert [show(amount=Decimal(each)) for each in ("7.5", "0.0425", "1200.1250")] == ["£7.50", "£0.0425", "£1,200.125"]


def test_bars_stand_on_zero_or_on_each_other():
    drawn = plot(["a", "b"], [Series("x", [3000, -1000])])
    assert [label for label, _ in drawn.ticks] == ["3k", "2k", "1k", "0", "-1k"]
    assert [(mark.top, mark.height) for mark in drawn.marks[0]] == [(0, 75), (75, 25)]
    piled = plot(["a"], [Series("x", [1]), Series("y", [3])], stacked=True)
    assert [(mark.top, mark.height) for [mark] in piled.marks] == [(75, 25), (0, 75)]
    assert plot([], [Series("x", [])]).marks == [[]]


async def test_a_post_needs_this_sessions_token_and_this_site(server, owner):
    async with signed_in(owner) as client, signed_in(owner) as second:
        foreign = {"X-CSRF-Token": second.headers["X-CSRF-Token"]}
        for headers in ({"X-CSRF-Token": ""}, foreign, {"Sec-Fetch-Site": "same-site"}):
            assert (await client.post("/settings/team/invite", data=INVITE, headers=headers)).status_code == 403
    assert (await owner.in_person.call("listInvitations"))["items"] == []


async def test_every_page_that_takes_a_post_guards_it(server, owner):
    site = FastAPI()
    for file in modules_in("web.pages"):
        if hasattr(file, "router"):
            site.include_router(file.router)
    paths = [path for path, methods in site.openapi()["paths"].items() if "post" in methods]
    assert "/sign-in" in paths
    async with signed_in(owner) as client:
        del client.headers["X-CSRF-Token"]
        for path in paths:
            filled = re.sub(
                r"\{\w+\}", "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", path.replace("{slug}", owner.workspace.slug)
            )
            assert "form has expired" in (await client.post(server + filled)).text, path


async def test_a_form_posted_twice_acts_once_and_flashes_once(server, business, owner):
    async with signed_in(owner) as client:
        form = await client.get("/settings/team")
        for _ in range(2):
            assert "Invited new@" in (await submit(client, form, "/invite", INVITE)).text
        assert "Invited new@" not in (await client.get("/settings/team")).text
    assert len(await business.sql("SELECT FROM invitations")) == 1


async def test_a_refused_form_keeps_its_input_as_text(server, owner):
    async with signed_in(owner) as client:
        refused = await submit(
            client, await client.get("/settings/team?a=1"), "/invite", INVITE | {"email": '"><b>x</b>'}
        )
    assert refused.status_code == 422
    assert 'value="&#34;&gt;&lt;b&gt;x&lt;/b&gt;" aria-invalid="true"' in refused.text
    assert re.search(r'<input [^>]*name="email"[^>]* required autocomplete="off">', refused.text)
    assert "<b>" not in refused.text
    assert 'name="_page" value="/settings/team?a=1"' in refused.text


async def test_refusals_are_pages_and_another_workspace_looks_like_none(server, business, new_business):
    another = (await new_business()).workspace
    async with signed_in(await business.member("viewer")) as client:
        assert (
            'href="/w/' + business.workspace.slug + '/settings/roles"' not in (await client.get("/settings/team")).text
        )
        refused = await client.get("/settings/roles")
        assert (refused.status_code, "default-src 'self'" in refused.headers["content-security-policy"]) == (403, True)
        real, unreal = [await client.get(f"{server}/w/{slug}/settings/team") for slug in (another.slug, "no-such-one")]
        assert (real.status_code, real.text) == (404, unreal.text)
        assert (await client.get("/settings/roles/a%00")).status_code == 422
        assert (await client.post("/settings/team/leave", content=b"x" * (17 * 2**20))).status_code == 413
        assert "may not use “Invite member”" in (await client.post("/settings/team/invite", data=INVITE)).text
        toast = await client.get("/settings/roles", headers={"HX-Request": "true"})
        assert toast.headers["hx-retarget"] == "#toasts"


async def test_a_session_is_handed_to_a_workspaces_own_host_and_ends_everywhere(launch, runtime, owner):
    port = unused_port()
    site, template = f"http://hall.test:{port}", f"http://{{slug}}.hall.test:{port}"
    await launch(port=port, TRADEHALL_URL=site, TRADEHALL_WORKSPACE_URL=template)
    address, password = (
        template.format(slug=owner.workspace.slug),
        await give_password(runtime.database, owner.email, "O"),
    )
    async with (
        httpx2.AsyncClient(transport=ToLoopback(), follow_redirects=True, timeout=60) as client,
        httpx2.AsyncClient(transport=ToLoopback(), follow_redirects=True, timeout=60) as other,
    ):
        team = await sign_in(client, owner.email, password, f"{address}/settings/team?a=1%262")
        assert str(team.url) == f"{address}/settings/team?a=1%262"
        assert (await submit(client, team, "/invite", INVITE)).url == f"{address}/settings/team"
        assert (await client.get(f"{site}/w/{owner.workspace.slug}/settings/roles")).url == f"{address}/settings/roles"

        # Neither the ticket nor the workspace host's cookie opens anything else.
        assert (await other.get(team.history[-1].url)).status_code == 403
        [cookie] = [c for c in client.cookies.jar if c.domain == urlsplit(address).hostname and "session" in c.name]
        elsewhere = await other.get(f"{site}/account", headers={"Cookie": f"{cookie.name}={cookie.value}"})
        assert elsewhere.url.path == "/sign-in"

        await submit(client, team, "/sign-out")
        assert (await client.get(f"{site}/account")).url.path == "/sign-in"
