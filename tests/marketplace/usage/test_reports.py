"""Usage is charged once, whole, and within the cap and every budget."""

import asyncio
import csv
import io
from collections import Counter
from dataclasses import replace

import asyncpg
import pytest

from marketplace.calling.callbacks import caller_for_app
from marketplace.publishing.publishers import open_sandbox
from marketplace.usage import reporting
from services.base.jsonio import loads
from services.calls.backlog import drain_backlog
from services.calls.pipeline import call_tool
from services.identity.authenticate import caller_for_person
from services.identity.caller import Channel
from services.tools.call import Dialogue
from tests.support.apps import publish_app
from tests.support.browser import signed_in
from tests.support.business import Business, D, Member
from tests.support.credits import balance, grant, mail_subjects, mail_to, move_clock, sell
from tests.support.metered_app import Reporter, metered_manifest


async def test_a_read_tool_reports_with_no_spend_key_and_the_developer_earns(business, owner, install):
    await sell(business, 100)
    app = await install()
    # None of these may make a report wait for a person.
    await owner.in_person.call("setHeldTools", tools=["createContact"])
    report = {"address": owner.workspace.address, "quantity": 3, "key": "o-1"}
    first = await owner.call(f"{app.slug}_count", **report)
    assert (first["credits"], first["cap"], first["used"], first["left"]) == (D("1.5"), 500, D("1.5"), D("98.5"))
    again = await (await business.member("admin")).call(f"{app.slug}_count", **report)
    assert (again["charge_id"], again["repeated"], first["repeated"]) == (first["charge_id"], True, False)
    await app.report(D("2.5"), "l-1", "label")
    assert await balance(business) == (91, 0, 0)
    assert await business.sql("SELECT charges, charged, millicredits FROM earnings") == [(2, 9000, 7650)]
    await owner.refused("not_permitted", "reportUsage", meter="order", quantity=1, idempotency_key="mine")

    await owner.in_person.call("uninstallApp", app=app.slug)
    lines = (await owner.call("getCreditStatement"))["lines"]
    assert [(line["title"], line["meter"], line["quantity"], line["credits"]) for line in lines] == [
        ("Shop: Labels <b>", "label", D("2.5"), D("7.5")),
        ("Shop: Orders synced", "order", 3, D("1.5")),
    ]
    [charge] = (await owner.call("searchCharges", tool=lines[1]["tool"]))["items"]
    assert (charge["call_id"], charge["quantity"]) == (first["charge_id"], 3)
    async with signed_in(owner) as browser:
        sheet, pdf = [await browser.get(f"/settings/billing/statement.{kind}") for kind in ("csv", "pdf")]
    rows = [row for row in csv.DictReader(io.StringIO(sheet.text)) if row["Meter"]]
    assert [(row["Meter"], row["Quantity"], row["Credits"]) for row in rows] == [
        ("label", "2.5", "-7.5"),
        ("order", "3", "-1.5"),
    ]
    assert pdf.content.startswith(b"%PDF")
    await drain_backlog(business.runtime, business.workspace.id)
    by_app = {group["name"]: group["credits"] for group in (await owner.call("getUsage"))["groups"]}
    assert (by_app[app.slug], await business.breaches()) == (9, [])


async def test_a_call_states_its_usage_and_a_view_cannot_charge_unasked(runtime, business, owner, install):
    await grant(business, 100)
    free, write = await install(), await install(tools={"count": "write"})
    person = await owner.in_person.caller()
    view = replace(person, channel=Channel.VIEW)

    async def count(app, caller, key, **dialogue):
        report = {"address": owner.workspace.address, "quantity": 3, "key": key}
        return await call_tool(runtime, caller, f"{app.slug}_count", report, Dialogue(**dialogue))

    # On our page, and in another host.
    for outcome in (await count(free, view, "a"), await count(free, await owner.caller(), "a", unconfirmed=True)):
        assert loads(outcome.body).get("code") == "not_permitted"
    assert await balance(business) == (100, 0, 0)
    for outcome in (await count(free, person, "a"), await count(write, view, "a")):
        assert outcome.meta["tradehall/usage_credits"] == D("1.5")
        assert outcome.content[-1]["text"] == "The app charged 1.5 credits for usage."
    assert "tradehall/usage_credits" not in (await count(free, person, "a")).meta
    async with signed_in(owner) as browser:
        listing, form = [
            (await browser.get(f"/apps/{free.slug}{page}")).text for page in ("", f"/tools/{free.slug}_count")
        ]
    assert ("Usage only" in listing, "costs nothing" in listing, "can charge for usage" in form) == (True, False, True)


async def test_the_cap_refuses_whole_mails_once_and_outlasts_reinstalling(business, owner, install, monkeypatch):
    await grant(business, 1000)
    app, admin = await install(usage_cap=10), await business.member("billing_admin")
    for key in "ab":
        await app.report(8, key)
    await app.report(1, "c")
    for _ in range(2):
        refused = await app.report(4, "d")
        assert (refused["code"], refused["budget"], refused["left"]) == ("budget_exceeded", "usage_cap", D("1.5"))
    assert (await app.call("getUsageAllowance"))["units_left"] == {"order": 3, "label": 0}
    subjects = ["the app Shop has used 80% of its usage cap", "the app Shop has reached its usage cap"]
    assert sorted(await mail_subjects(business)) == sorted(subjects)
    assert ["/settings/billing/apps" in mail.get_content() for mail in mail_to(app.business.runtime, admin.email)] == [
        True,
        True,
    ]

    await owner.in_person.call("uninstallApp", app=app.slug)
    assert (await owner.in_person.call("installApp", app=app.slug, background=True))["usage_cap"] == 10
    assert (await app.report(4, "d"))["code"] == "budget_exceeded"
    assert (await app.call("setUsageCap", app=app.slug, usage_cap=99))["code"] == "not_permitted"
    await owner.refused("not_permitted", "setUsageCap", app=app.slug, usage_cap=99)
    await owner.refused("not_permitted", "configureApp", app=app.slug, usage_cap=99)
    await (await business.member("finance")).in_person.refused(
        "not_permitted", "setUsageCap", app=app.slug, usage_cap=9
    )
    await admin.in_person.call("setUsageCap", app=app.slug, usage_cap=20)
    assert await balance(business) == (D("991.5"), 0, 0)
    assert (await app.report(4, "e"))["left"] == D("9.5")

    await business.sql("DELETE FROM idempotency_keys")
    move_clock(monkeypatch, days=400)
    late = await app.report(8, "a")
    assert (late["repeated"], late["used"], late["left"]) == (True, 0, 20)
    assert (await app.report(9, "a"))["code"] == "conflict"
    assert (await balance(business), await business.breaches()) == ((D("989.5"), 0, 0), [])


async def test_budgets_the_balance_and_bad_input_refuse_a_report(business, owner, install):
    app = await install()
    assert (await app.report(1, "a"))["code"] == "insufficient_credits"
    await grant(business, 100)
    await owner.in_person.call("setBudget", app=app.slug, period="day", credits=5)
    await owner.in_person.call("setBudget", member=owner.email, period="month", credits=1)
    through_member = await owner.call(f"{app.slug}_count", address=owner.workspace.address, quantity=3, key="a")
    assert (through_member["code"], through_member["left"]) == ("budget_exceeded", 1)
    assert owner.email not in str(through_member)
    assert (await app.report(6, "a"))["left"] == 2
    assert (await app.report(5, "b"))["budget"] == f"app:{app.slug}"
    good = {"meter": "order", "quantity": 1, "idempotency_key": "c"}
    for bad in (
        *({"quantity": quantity} for quantity in (0, -1, "NaN", 10**30, D("0.0001"), None)),
        *({"idempotency_key": key} for key in (None, "", " ", "k" * 256)),
        {"meter": "orders"},
    ):
        assert (await app.call("reportUsage", **good | bad))["code"] == "invalid_input", bad
    assert (await app.report(D("0.001"), 7))["credits"] == D("0.001")
    assert (await balance(business), await business.breaches()) == ((D("96.999"), 0, 0), [])


async def test_an_app_that_asks_first_stops_short_and_hears_of_a_higher_cap(business, owner, install, origin):
    await grant(business, 100)
    app = await install(usage_cap=5, events=["app.usage_cap_changed"], events_url=f"{origin}/events")
    as_app = Member(business.runtime, business.workspace, "", await app.token())
    async with as_app.mcp() as client:
        assert {"reportUsage", "getUsageAllowance"} <= {tool.name for tool in (await client.list_tools()).tools}
        reported = await client.call_tool("reportUsage", {"meter": "label", "quantity": 1, "idempotency_key": "a"})
    assert reported.structured_content["left"] == 2
    assert await mail_subjects(business) == ["the app Shop has reached its usage cap"]
    for _ in range(2):
        await owner.in_person.call("setUsageCap", app=app.slug, usage_cap=6)
    assert await business.sql("SELECT event FROM deliveries") == [("app.usage_cap_changed",)]
    await owner.in_person.call("pauseAgents", paused=True)
    assert (await app.report(1, "b"))["code"] == "not_permitted"


async def test_many_reports_on_two_workers_fill_the_cap_exactly(business, install, other_worker, http):
    await sell(business, 100)
    app = await install(usage_cap=10)
    headers = {"Authorization": f"Bearer {await app.token()}"}
    addresses = [business.workspace.address, f"{other_worker}/w/{business.workspace.slug}"]

    async def send(address, number):
        report = {"meter": "order", "quantity": 1, "idempotency_key": f"order-{number}"}
        return (await http.post(f"{address}/api/tools/reportUsage", json=report, headers=headers)).json()

    answers = await asyncio.gather(*(send(address, number) for number in range(30) for address in addresses))
    outcomes = Counter(answer.get("code") or answer["repeated"] for answer in answers)
    assert outcomes == {False: 20, True: 20, "budget_exceeded": 20}
    assert (await balance(business), await business.breaches()) == ((90, 0, 0), [])


async def test_a_flood_waits_on_one_connection_and_the_rest_is_refused(business, owner, install, monkeypatch):
    monkeypatch.setattr(reporting, "MAX_WAITING", 20)
    await grant(business, 100)
    app = await install()
    caller = await app.caller()
    async with business.transaction() as db:
        await db.execute("SELECT FROM credit_accounts FOR UPDATE")
        flood = [asyncio.create_task(app.report(1, f"k{number}", caller=caller)) for number in range(50)]
        first = asyncio.as_completed(flood)
        assert {(await next(first))["code"] for _ in range(30)} == {"rate_limited"}
        # More reports are waiting than the workspace may have connections.
        await owner.call("createContact", name="Served meanwhile")
    assert sum("charge_id" in answer for answer in await asyncio.gather(*flood)) == 20
    assert await business.sql("SELECT count(*) FROM audit_entries WHERE tool = 'reportUsage'") == [(20,)]


async def test_a_job_reports_with_its_token_until_the_app_is_uninstalled(business, owner, install):
    await grant(business, 100)
    app = await install(tools={"start": {"access": "write", "job_minutes": 5}})
    token = (await owner.call(f"{app.slug}_start"))["result"]
    job = await caller_for_app(business.runtime, business.workspace.slug, token)
    assert (await app.report(2, "a", caller=job))["credits"] == 1
    assert (await app.report(2, "a"))["repeated"]
    await owner.in_person.call("uninstallApp", app=app.slug)
    assert (await app.report(2, "b", caller=job))["code"] == "conflict"


async def test_the_sandbox_is_free_and_still_counts(runtime, origin):
    manifest = metered_manifest(origin, trial_days=7)
    publisher = await publish_app(runtime, manifest, approved=False)
    sandbox = Business(runtime, await open_sandbox(runtime, publisher), None)
    where = (runtime.database, runtime.settings, sandbox.workspace.slug)
    developer = await caller_for_person(*where, publisher.person_id, Channel.BROWSER)
    await call_tool(runtime, developer, "installApp", {"app": manifest["slug"], "background": True, "usage_cap": 2})
    app = Reporter(sandbox, manifest["slug"])
    counted = await app.report(4, "a")
    assert (counted["credits"], counted["used"], counted["free"], counted["trial_ends_at"]) == (0, 2, True, None)
    assert (await app.report(1, "b"))["code"] == "budget_exceeded"
    [line] = (await call_tool(runtime, developer, "getCreditStatement", {})).view.lines
    assert (line.quantity, line.free_quantity, line.credits) == (4, 4, 0)


async def test_check_finds_a_month_that_differs_from_its_reports(business, install):
    await grant(business, 10)
    app = await install()
    await app.report(2, "a")
    await business.sql("UPDATE meter_months SET millicredits = 0")
    await app.report(2, "b")
    breaches = "\n".join(await business.breaches())
    assert "counts 1000 millicredits, but its reports come to 2000" in breaches
    assert "was allowed with 1000 millicredits used, but the reports up to it come to 2000" in breaches
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        await business.sql("DELETE FROM usage_reports")
