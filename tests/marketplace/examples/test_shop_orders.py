"""The app Shop orders, installed in a workspace, against a stand-in for WooCommerce."""

import asyncio
import datetime as dt

import pytest
from playwright.async_api import expect
from starlette.responses import HTMLResponse

from marketplace.examples.shop_orders import syncing
from tests.browser.conftest import browse, chromium  # noqa: F401
from tests.support.agent_controls import approve, reject
from tests.support.browser import check_page
from tests.support.business import D
from tests.support.connectors import ATTENTION, Installed, running_connector
from tests.support.credits import balance, grant
from tests.support.woocommerce import JOHN, KEY, SECRET, WooCommerce, now

CARD = {"GBP orders paid by “Card”": "Bank (1000)"}


class Shop(Installed):
    async def install(self, origin, **more):
        first_day = str(now().date() - dt.timedelta(days=60))
        settings = {"shop_url": origin, "consumer_key": KEY, "consumer_secret": SECRET, "first_day": first_day}
        await self.owner.call("installApp", app=self.slug, settings=settings, background=True, **more)

    async def prepare(self, answers=CARD):
        await self.run(ATTENTION)
        await self.answer(answers)

    async def documents(self, kind="sales_invoice"):
        found = (await self.owner.call("searchInvoices", type=kind, limit=100))["items"]
        return sorted(found, key=lambda each: each["number"])

    async def booked(self, kind="sales_invoice"):
        return [(each["total"], each["status"]) for each in await self.documents(kind)]

    async def in_bank(self):
        return (await self.owner.call("listBankAccounts"))["items"][0]["balance"]

    async def charged(self):
        return 100 - (await balance(self.business))[0]

    async def held(self):
        return [
            row[0] for row in await self.business.sql("SELECT id FROM held_calls WHERE status = 'pending' ORDER BY id")
        ]

    async def reasons(self):
        return {each["order"]: each["reason"] for each in (await self.call("getStatus"))["orders"]}


@pytest.fixture(scope="module")
async def served(runtime, server, tmp_path_factory):
    woo = WooCommerce()
    async with running_connector(runtime, "shop-orders", woo, tmp_path_factory.mktemp("shop")) as running:
        yield running, woo


@pytest.fixture
def woo(served, monkeypatch):
    running, woo = served
    for name, value in running.environment.items():
        monkeypatch.setenv(name, value)
    woo.reset()
    woo.vat = woo.add_rate(20)
    return woo


@pytest.fixture
async def shop(business, woo):
    await grant(business, 100)
    shop = Shop(business, "shop-orders", "syncOrders")
    await shop.install(woo.origin)
    return shop


async def test_orders_and_refunds_are_booked_to_the_cent_and_nothing_is_guessed(shop, woo):
    reduced, french = woo.add_rate(5), woo.add_rate(20, "FR", "TVA")
    known = await shop.owner.call("createContact", name="Ann Lee", email="Ann@example.com")
    pens = [woo.item(f"Pen {n}", "1.07", woo.vat) for n in range(3)]
    seat = woo.item("Seat – <b>red</b> {{1.total}}", "33.33", reduced, quantity=3, sku="SEAT")  # noqa: RUF001
    mixed = woo.add_order(
        *pens,
        seat,
        woo.item("Book", "7.99", tax_class="zero-rate"),
        shipping=[woo.item("Flat rate", "4.99", woo.vat), woo.item("Free", "0")],
        fees=[woo.item("Loyalty", "-1.00", woo.vat)],
        coupons=["spring"],
        customer_id=26,
        transaction_id="{{9.x}}",
    )
    free = woo.add_order(woo.item("Sample", "0"), billing=JOHN | {"email": "ann@EXAMPLE.com"}, payment_method="")
    marie = JOHN | {"first_name": "Marie", "email": "not an address", "country": "FR"}
    euros = woo.add_order(woo.item("Mug", "10.00", french), currency="EUR", billing=marie)
    on_delivery = woo.add_order(woo.item("Mug", "10.00", woo.vat), paid=False, status="processing")
    woo.add_order(woo.item("Old", "10.00", woo.vat), at=now() - dt.timedelta(days=61))
    woo.refund(mixed, (seat, "11.11"), reason="{{2.x}}")

    assert "Booked 1 order and 0 refunds. 2 orders wait for your answers." in await shop.run(ATTENTION)
    assert await shop.booked() == [(0, "paid")]
    assert (
        "not one of the choices"
        in (
            await shop.owner.refused(
                "app_failed", shop.tool("answerQuestions"), answers=[{"question": 1, "answer": "x"}]
            )
        ).message
    )
    await shop.owner.call("saveTaxType", tax_type="oss_fr", name="French VAT", category="domestic", rate=20)
    await shop.run(ATTENTION)
    await shop.answer(
        CARD
        | {"zero-rate": "Zero-rated", "“VAT” of 20% for GB": "Standard rate", "“TVA” of 20% for FR": "French VAT"}
        | {"EUR orders": "bank (1000)", "How many GBP was one EUR": "0.85"}
    )
    # Nobody has used euros here before.
    assert await shop.run() == "Booked 1 order and 1 refund. 1 order waits for approval."
    await approve(shop.business, *await shop.held())
    await shop.run()

    _, invoice, foreign = [await shop.owner.call("getInvoice", invoice_id=f"INV-000{n}") for n in (1, 2, 3)]
    assert (invoice["total"], invoice["tax_total"]) == (mixed["total"], mixed["total_tax"]) == (D("51.62"), D("3.10"))
    assert [(line["description"], line["quantity"], line["tax_type"]) for line in invoice["lines"][3:]] == [
        ("Seat – <b>red</b> {{1.total}} (SEAT)", 3, "reduced"),  # noqa: RUF001
        ("Book", 1, "zero_rated"),
        ("Shipping: Flat rate", 1, "standard"),
        ("Loyalty", 1, "standard"),
    ]
    assert (invoice["custom"], "spring" in invoice["notes"]) == ({"shop-orders.order_number": mixed["number"]}, True)
    assert (foreign["total"], foreign["exchange_rate"], foreign["lines"][0]["tax_type"]) == (12, D("0.85"), "oss_fr")
    assert (await shop.documents())[0]["contact_id"] == known["contact_id"]
    note = await shop.owner.call("getInvoice", invoice_id="CN-0001")
    assert (note["total"], note["tax_total"], note["notes"]) == (D("11.67"), D("0.56"), "Refund: {{2.x}}")
    assert await shop.call("getOrder", invoice_id=note["invoice_id"]) == {
        "order": mixed["number"],
        "url": f"{woo.origin}/wp-admin/post.php?post={mixed['id']}&action=edit",
        "waiting": None,
    }

    # Later: money comes for one order, and goes back for others. One refund does not mark its order as changed.
    woo.change(on_delivery, status="completed", paid=True)
    woo.refund(mixed, amount="5.00")
    woo.refund(mixed, amount="34.95")
    euros["date_modified_gmt"] = (now() - dt.timedelta(days=3)).isoformat()
    woo.refund(euros, amount="12.00", marks_order=False)
    await shop.prepare({"names no items": "Share them over the order's lines"})
    await shop.run()
    assert len(await shop.booked("sales_credit_note")) == 3
    assert await shop.run(everything=True) == "Booked 0 orders and 1 refund."
    assert await shop.booked("sales_credit_note") == [(D(each), "paid") for each in ("11.67", "5", "34.95", "12")]
    assert sum(each["tax_total"] for each in (await shop.documents("sales_credit_note"))[:3]) == mixed["total_tax"]
    assert (await shop.in_bank(), await shop.charged(), free["total"]) == (12, 2, 0)
    assert len((await shop.owner.call("searchContacts"))["items"]) == 3
    assert await shop.business.breaches() == []


async def test_a_crash_after_any_write_or_a_reinstall_doubles_and_misses_nothing(shop, woo, served, monkeypatch):
    running, _ = served
    http, writes_left = running.module.app._http, [0]
    post = http.post

    async def dying(url, **options):
        response = await post(url, **options)
        if url.endswith(("createContact", "createInvoice", "reportUsage", "setAppFields", "runPlan")):
            writes_left[0] -= 1
            if not writes_left[0]:
                raise asyncio.CancelledError
        return response

    monkeypatch.setattr(http, "post", dying)
    woo.add_order(woo.item("Mug", "10.00", woo.vat))
    await shop.prepare()
    await shop.run()
    for writes in range(1, 8):
        order = woo.add_order(woo.item("Mug", "10.00", woo.vat), billing=JOHN | {"email": f"{writes}@example.com"})
        woo.refund(order, amount="2.00")
        writes_left[0] = writes
        assert "was stopped" in await shop.run("failed")
        if writes == 3:
            await shop.owner.call("uninstallApp", app=shop.slug)
            await shop.business.run_jobs()
            assert running.rows_of(shop.business) == []
            await shop.install(woo.origin)
            await shop.prepare()
        await shop.run()
    assert (await shop.booked(), await shop.booked("sales_credit_note")) == ([(12, "paid")] * 8, [(2, "paid")] * 7)
    assert (await shop.in_bank(), await shop.charged()) == (8 * 12 - 7 * 2, 4)
    assert len((await shop.owner.call("searchContacts"))["items"]) == 8
    assert all(each["custom"] for each in await shop.documents() + await shop.documents("sales_credit_note"))


async def test_a_cancel_and_the_cap_stop_it_and_the_next_run_goes_on(shop, woo):
    orders = [woo.add_order(woo.item("Mug", "10.00", woo.vat)) for _ in range(4)]
    await shop.prepare()
    reached, go_on = asyncio.Event(), asyncio.Event()

    async def pause(request):
        if request.url.path.endswith(f"/{orders[1]['id']}"):
            reached.set()
            await go_on.wait()

    woo.on_request = pause
    run_id = await shop.start()
    await reached.wait()
    await shop.owner.call("cancelAppRun", app_run_id=run_id)
    await shop.owner.call("setUsageCap", app=shop.slug, usage_cap=1)
    second = await shop.start()
    go_on.set()
    stopped = await shop.ended(second)
    assert (stopped["status"], stopped["total"]) == (ATTENTION, 3)
    assert "Booked 1 order" in stopped["message"] and "cap" in stopped["message"]  # noqa: PT018
    assert (sorted(await shop.booked()), await shop.charged()) == ([(12, "draft"), (12, "paid"), (12, "paid")], 1)

    await shop.owner.call("setUsageCap", app=shop.slug, usage_cap=10)
    assert await shop.run() == "Booked 2 orders and 0 refunds."
    assert (await shop.booked(), await shop.charged()) == ([(12, "paid")] * 4, 2)


async def test_held_calls_wait_and_a_locked_period_is_asked_about(shop, woo, monkeypatch):
    lock_date = now().date() - dt.timedelta(days=10)
    await shop.owner.call("lockPeriod", date=str(lock_date))
    early = woo.add_order(woo.item("Mug", "10.00", woo.vat), at=now() - dt.timedelta(days=20))
    large, unwanted = (woo.add_order(woo.item("Piano", price, woo.vat)) for price in ("5000", "6000"))
    first_open = lock_date + dt.timedelta(days=1)
    await shop.prepare(CARD | {"locked up to": f"Date them {first_open.day} {first_open:%B %Y}"})

    with monkeypatch.context() as patched:
        patched.setattr(syncing, "_MOST_HELD_IN_A_ROW", 1)
        assert "1 order waits for the next sync. The app has stopped" in await shop.run(ATTENTION)
    for _ in range(2):
        assert await shop.run() == "Booked 0 orders and 0 refunds. 2 orders wait for approval."
    first, second = await shop.held()
    assert (await approve(shop.business, first))["outcome"] == "ok"
    await reject(shop.business, second)
    woo.refund(large, amount="600.00")
    await shop.run(ATTENTION)
    assert "rejected" in (await shop.reasons())[unwanted["number"]]
    await approve(shop.business, *await shop.held())
    await shop.call("skipOrder", order=unwanted["number"])
    await shop.run(everything=True)

    _, dated, _ = await shop.documents()
    assert (dated["reference"], dated["invoice_date"]) == (f"Order {early['number']}", str(first_open))
    assert await shop.booked() == [(7200, "draft"), (12, "paid"), (6000, "paid")]
    assert (await shop.in_bank(), await shop.reasons(), await shop.held()) == (5412, {}, [])
    assert await shop.charged() == 1, "The rejected order is free."


async def test_rates_on_top_of_each_other_a_changed_draft_and_a_period_that_is_left_out(new_business, woo):
    shop = Shop(await new_business(country="CA", currency="CAD"), "shop-orders", "syncOrders")
    await grant(shop.business, 100)
    await shop.install(woo.origin, usage_cap=0)
    await shop.owner.call("saveTaxType", tax_type="both", name="Both taxes", category="domestic", rate=15.5)
    await shop.owner.call("lockPeriod", date=str(now().date() - dt.timedelta(days=10)))
    rates = woo.add_rate(5, "CA", "GST"), woo.add_rate(10, "CA", "PST", compound=True)
    woo.rates[rates[1]]["state"] = "PE"
    woo.add_order(woo.item("Mug", "10.00", *rates), currency="CAD", at=now() - dt.timedelta(days=20))
    order = woo.add_order(woo.item("Mug", "10.00", *rates), currency="CAD")
    answers = {"CAD orders": "Bank (1000)", "“GST + PST” of 15.5% for CA, CA PE": "Both taxes"}
    await shop.prepare(answers | {"locked up to": "Leave them out: they are in the books already"})
    assert "1 order waits for the next sync" in await shop.run(ATTENTION)
    assert await shop.booked() == [(D("11.55"), "draft")]

    larger = woo.orders.pop(woo.add_order(woo.item("Mug", "33.33", *rates, quantity=3))["id"])
    woo.change(order, **{key: larger[key] for key in ("line_items", "tax_lines", "total", "total_tax")})
    await shop.owner.call("setUsageCap", app=shop.slug, usage_cap=10)
    assert await shop.run(everything=True) == "Booked 1 order and 0 refunds."
    assert (await shop.booked(), await shop.charged()) == ([(D("38.50"), "paid")], D("0.5"))


async def test_an_erased_customer_comes_back_only_by_ordering_again(shop, woo):
    def mug(**more):
        return woo.add_order(woo.item("Mug", "10.00", woo.vat), **more)

    async def customers():
        return {each["name"]: each["contact_id"] for each in (await shop.owner.call("searchContacts"))["items"]}

    booked, as_member = mug(), mug(customer_id=26, paid=False)
    await shop.prepare()
    await shop.run()
    await shop.owner.call("eraseContact", contact_id=(await customers())["John Doe"])
    woo.change(as_member, status="processing", paid=True)
    woo.refund(booked, amount="2.00")
    assert await shop.run(everything=True) == "Booked 1 order and 1 refund."
    assert (list(await customers()), await shop.in_bank(), await shop.charged()) == (["Erased shop customers"], 22, 1)
    mug(date_created_gmt=(now() + dt.timedelta(seconds=1)).isoformat())
    await shop.run()
    assert "John Doe" in await customers()


async def test_a_business_that_is_not_registered_books_only_orders_without_tax(shop, woo):
    await shop.owner.call("updateCompany", tax_registered=False)
    woo.refund(woo.add_order(woo.item("Mug", "10.00")), amount="4.00")
    taxed = woo.add_order(woo.item("Mug", "10.00", woo.vat))
    await shop.prepare()
    await shop.run(ATTENTION)
    assert (await shop.in_bank(), "not registered" in (await shop.reasons())[taxed["number"]]) == (6, True)


async def test_a_bad_order_waits_with_its_reason_and_the_rest_go_on(shop, woo):
    def mug(**more):
        return woo.add_order(woo.item("Mug", "10.00", woo.vat), **more)

    gift_card, unreadable, crashing, cancelled = mug(total=D(7)), mug(total="lots"), mug(), mug(status="cancelled")
    old = mug(at=now() - dt.timedelta(days=90))
    edited, credited, unrefunded = mug(), mug(), mug()
    woo.refund(old, amount="1.00")
    woo.refund(unrefunded, amount="1.00")

    async def crash(request):
        return HTMLResponse("<h1>Fatal error</h1>", 500) if request.url.path.endswith(f"/{crashing['id']}") else None

    woo.on_request = crash
    await shop.prepare()
    assert "Booked 3 orders and 1 refund. 5 orders wait" in await shop.run(ATTENTION)
    woo.change(edited, total=D(15))
    await shop.owner.call("creditInvoice", invoice_id="INV-0002", lines=[{"line": 1, "amount": 3}])
    woo.refund(credited, amount="3.00")
    woo.refund(credited, amount="2.00")
    woo.change(unrefunded, refunds=[])
    await shop.run(ATTENTION)
    expected = [
        (gift_card, "its lines come to 12.00"),
        (unreadable, "cannot read (total)"),
        (crashing, "HTTP 500"),
        (cancelled, "marks it “cancelled”"),
        (old, "did not book the order itself"),
        (edited, "The shop's total is 15.00 GBP"),
        (credited, "not the shop's earlier refunds"),
        (unrefunded, "deleted in the shop"),
    ]
    reasons, woo.on_request = await shop.reasons(), None
    for order, words in expected:
        assert words in reasons[order["number"]]
        if order is not crashing:
            await shop.call("skipOrder", order=order["number"])
    # Skipping the refund that was booked by hand does not skip the one after it.
    assert await shop.run() == "Booked 1 order and 1 refund."
    woo.refund(gift_card, amount="2.00")
    await shop.run(ATTENTION)
    assert list(await shop.reasons()) == [gift_card["number"]]
    assert await shop.charged() == 2


async def test_wrong_settings_and_private_addresses_are_named(shop, woo, served, monkeypatch, http):
    async def configure(**settings):
        await shop.owner.call("configureApp", app=shop.slug, settings=settings)

    async def refusal():
        return (await shop.owner.refused("app_failed", shop.tool("syncOrders"))).message

    await configure(consumer_secret="wrong")
    assert "refused the consumer key" in await shop.run(ATTENTION)
    await configure(shop_url=f"{woo.origin}/blog")
    assert "Check the shop's address" in await shop.run(ATTENTION)

    asked = []

    async def note(request):
        asked.append(request)

    woo.on_request = note
    monkeypatch.delenv("APP_PRIVATE_ORIGINS")
    assert "https://" in await refusal()
    await configure(shop_url=woo.origin.replace("http://127.0.0.1", "https://localhost"))
    assert ("not a public address" in await shop.run(ATTENTION), asked) == (True, [])
    refused = await shop.owner.refused("invalid_input", "configureApp", app=shop.slug, settings={"first_day": "1/2/27"})
    assert "year-month-day" in refused.message

    assert (await http.post(f"{served[0].origin}/events", json={"type": "app.uninstalled"})).status_code == 401
    monkeypatch.delenv("APP_EVENTS_SECRET")
    assert "events secret" in await refusal()


async def test_a_person_answers_in_a_form_and_the_panel_leads_to_the_order(shop, woo, browse):  # noqa: F811
    order = woo.add_order(woo.item("Mug", "10.00", woo.vat), woo.item("Book", "7.99"), number="<i>W-7</i>")
    assert (await shop.run_on_schedule())["status"] == ATTENTION
    owner, pages = shop.business.owner, f"/apps/{shop.slug}/tools"
    tab = await browse(owner, f"{pages}/{shop.tool('getStatus')}")
    await tab.get_by_role("button", name="Run", exact=True).click()
    await expect(tab.locator("main")).to_contain_text("It needs an answer")
    await check_page(tab, "shop-status")
    await tab.goto(f"{owner.workspace.address}{pages}/{shop.tool('answerQuestions')}")
    await tab.get_by_role("button", name="Run", exact=True).click()
    await tab.get_by_label("Which account receives").select_option("Bank (1000)")
    await tab.get_by_label("Which tax type").select_option("Zero-rated")
    await check_page(tab, "shop-questions")
    await tab.get_by_role("button", name="Continue").click()
    await expect(tab.locator("main")).to_contain_text("No question is open")
    assert (await shop.run_on_schedule())["message"] == "Booked 1 order and 0 refunds."

    other = await shop.owner.call(
        "createInvoice",
        type="sales_invoice",
        contact_name="John Doe",
        lines=[{"description": "Advice", "unit_price": 1}],
    )
    assert (
        "Shop order"
        not in await (await tab.request.get(f"{owner.workspace.address}/app-panels/{other['invoice_id']}")).text()
    )
    await tab.goto(f"{owner.workspace.address}/invoices/INV-0001")
    panel = tab.frame_locator("app-view iframe")
    await tab.locator("app-view").scroll_into_view_if_needed()
    await expect(panel.get_by_role("status")).to_have_text("Order <i>W-7</i>")
    await check_page(tab, "shop-panel")
    await panel.get_by_role("button", name="Open in the shop").click()
    await expect(tab.locator("body")).to_contain_text(f"{woo.origin}/wp-admin/post.php?post={order['id']}&action=edit")
