"""A refund gives back the credits that paid, and takes back the share that they earned, once."""

import asyncio
from collections import Counter
from datetime import timedelta

import pytest

from marketplace.publishing.publishers import create_publisher_token, ensure_publisher
from services.base import clock
from services.base.refusals import Conflict
from services.billing.earnings import read_earnings, unpaid_cents
from services.billing.ledger import Source
from services.billing.lots import expire_lots, set_withdrawn
from services.billing.settings import billing_settings
from services.billing.stripe.payouts import PAYOUT_JOB, open_onboarding, start_payout
from tests.support.credits import balance, grant, move_clock, sell
from tests.support.stripe import fixtures
from tests.support.stripe.fixtures import run_platform_jobs

stripe = fixtures.stripe


async def lots(business):
    return [(lot["source"], lot["credits"]) for lot in (await business.owner.call("examineCredits"))["lots"]]


async def test_each_kind_of_charge_is_refunded_over_the_api_and_never_twice(runtime, business, owner, install, http):
    await sell(business, 100)
    app, other = await install(monthly_credits=20), await install()
    await owner.in_person.call(f"{app.slug}_priced")
    await app.charge(20, "a")
    async with runtime.database.transaction() as db:
        tokens = [
            await create_publisher_token(db, (await ensure_publisher(db, f"developer@{slug}.example")).id, "CI")
            for slug in (app.slug, other.slug)
        ]

    async def ask(path, credential, **body):
        headers = {"Authorization": f"Bearer {credential}"}
        url, sent = f"{runtime.settings.url}/api/apps/{path}", {"app": app.slug} | body
        method, where = ("GET", "params") if path == "charges" else ("POST", "json")
        return (await http.request(method, url, headers=headers, **{where: sent})).json()

    first = await ask("charges", tokens[0], limit=2)
    rest = await ask("charges", tokens[0], cursor=first["next_cursor"], workspace_id=str(business.workspace.id))
    usage, call, month = charges = first["items"] + rest["items"]
    assert [(each["kind"], each["name"], each["credits"]) for each in charges] == [
        ("usage", "order", 10),
        ("call", f"{app.slug}_priced", 2),
        ("monthly", None, 20),
    ]
    assert owner.email not in str(charges)

    whole = {"charge_id": month["charge_id"], "idempotency_key": "m", "reason": "=Outage"}
    strangers = [
        await ask("refunds", tokens[1], **whole),
        await ask("refunds", tokens[1], **whole, app=other.slug),
        await ask("refunds", await other.key(), **whole),
        await ask("charges", await other.key()),
    ]
    assert [each["code"] for each in strangers] == ["not_found", "not_found", "unauthorised", "unauthorised"]
    repeats = await asyncio.gather(*(ask("refunds", tokens[0], **whole) for _ in range(4)))
    assert Counter((each["credits"], each["share_reversed"], each["repeated"]) for each in repeats) == {
        (20, 17, False): 1,
        (20, 17, True): 3,
    }
    key, part = await app.key(), {"charge_id": usage["charge_id"], "credits": 3}
    parts = await asyncio.gather(*(ask("refunds", key, **part, idempotency_key=number) for number in range(6)))
    assert Counter(each.get("code") for each in parts) == {None: 3, "conflict": 3}
    await ask("refunds", key, charge_id=call["charge_id"], idempotency_key="c")
    for code, change in (
        ("conflict", {"credits": 1}),
        ("conflict", {"idempotency_key": "again"}),
        ("invalid_input", {"credits": -1}),
        ("invalid_input", {"idempotency_key": None}),
        ("invalid_input", {"reason": "a\x00b"}),
    ):
        assert (await ask("refunds", key, **whole | change))["code"] == code, change

    statement = await owner.call("getCreditStatement")
    assert {moved["description"]: moved["credits"] for moved in statement["movements"][1:]} == {
        "Refund of Shop: monthly price (“=Outage”)": 20,
        "3 refunds of Shop: Orders synced": 9,
        "Refund of Shop: priced": 2,
    }
    assert (statement["spent"], statement["closing"]) == (32, 99)
    assert await business.sql("SELECT charged, millicredits FROM earnings") == [(1000, 850)]
    entries = (await owner.call("searchAuditLog", tool="refundCharge"))["items"]
    assert [entry["via_app"] for entry in entries] == [app.slug] * 5
    assert await business.breaches() == []


async def test_credits_go_back_to_their_kind_the_last_taken_first(business, install, monkeypatch):
    await sell(business, 4, Source.PLAN, clock.now() + timedelta(days=1))
    await grant(business, 3)
    purchase = await sell(business, 3)
    app = await install()
    charge = await app.charge(20, "a")
    assert str((await app.refund(charge, "1", 4)).share_reversed) == "2.55"
    assert await lots(business) == [("granted", 1), ("bought", 3)]

    move_clock(monkeypatch, days=2)
    await app.refund(charge, "2")
    async with business.transaction() as db:
        await expire_lots(db)
    assert await lots(business) == [("plan", 4), ("granted", 3), ("bought", 3)]

    spent = await app.charge(20, "b")
    async with business.transaction() as db:
        await set_withdrawn(db, purchase, 3000)
    assert await balance(business) == (0, 0, 3)
    await app.refund(spent, "1")
    assert (await balance(business), await business.breaches()) == ((7, 0, 0), [])


async def test_a_share_that_was_paid_out_comes_off_later_payouts(runtime, business, install, stripe, monkeypatch):
    await sell(business, 20_000)
    app = await install(usage_cap=20_000)
    [(publisher,)] = await business.sql("SELECT publisher_id FROM apps WHERE slug = $1", app.slug)
    await open_onboarding(runtime.database, publisher, "developer@apps.example", runtime.settings.url)
    stripe.all("account")[0]["capabilities"]["transfers"] = "active"

    async def pay_a_month_later():
        move_clock(monkeypatch, days=31)
        await start_payout(runtime.database, publisher)
        await run_platform_jobs(runtime, PAYOUT_JOB)
        return [transfer["amount"] for transfer in stripe.all("transfer")]

    charge = await app.charge(4000, "a")
    assert await pay_a_month_later() == [1700]
    monkeypatch.setattr(billing_settings(), "refund_overdraft_credits", 1000)
    with pytest.raises(Conflict, match="owing at most 1,000 credits"):
        await app.refund(charge, "all")
    await app.refund(charge, "half", 1000)
    assert (await read_earnings(runtime.database, publisher)).total("payable") == -850_000
    assert await unpaid_cents(runtime.database, publisher) == 0
    await app.charge(400, "b")
    assert await pay_a_month_later() == [1700]
    await app.charge(4000, "c")
    assert sorted(await pay_a_month_later()) == [170 + 1700 - 850, 1700]
    assert await business.breaches() == []
