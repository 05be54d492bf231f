"""Whatever is reported, repeated, refunded or capped, in whatever order, a simple model says what is charged."""

import random
from contextlib import suppress
from datetime import timedelta
from math import ceil

import pytest

from services.base import clock
from services.base.refusals import Conflict
from services.billing.ledger import Source
from tests.support.business import D
from tests.support.credits import balance, move_clock, sell
from tests.support.metered_app import METERS

BUDGET = 45


@pytest.mark.parametrize("seed", range(3))
async def test_charges_follow_the_model(business, owner, install, monkeypatch, seed):
    dice, app = random.Random(seed), await install(usage_cap=(cap := 30))
    await owner.in_person.call("setBudget", app=app.slug, period="month", credits=BUDGET)
    funds, used, reports, left, outcomes = D(0), {}, {}, {}, set()
    for step in range(70):
        roll, month = dice.random(), business.workspace.today().replace(day=1)
        if roll < 0.15:
            source = dice.choice(list(Source))
            expires = clock.now() + timedelta(days=3000) if "plan" in source else None
            await sell(business, credits := dice.randint(1, 25), source, expires)
            funds += credits
        elif roll < 0.7:
            key, new = f"k{dice.randint(0, 40)}", (dice.choice(list(METERS)), D(dice.randint(1, 6000)) / 1000)
            meter, quantity = reports.get(key, new)
            price = D(ceil(quantity * D(METERS[meter]["credits"]) * 1000)) / 1000
            room = max(0, min(cap, BUDGET) - used.get(month, 0))
            short = "budget_exceeded" if price > room else "insufficient_credits" if price > funds else False
            answer = await app.report(quantity, key, meter)
            outcomes.add(outcome := answer.get("code") or answer["repeated"])
            assert outcome == (key in reports or short)
            if outcome is False:
                reports[key], left[answer["charge_id"]] = (meter, quantity), price
                funds, room, used[month] = funds - price, room - price, used.get(month, 0) + price
            assert answer["left"] == min(room, funds)
        elif roll < 0.87 and left:
            charge, amount = dice.choice(list(left)), D(dice.randint(1, 4000)) / 1000
            with suppress(Conflict):
                await app.refund(charge, str(step), amount)
                funds, left[charge] = funds + amount, left[charge] - amount
        elif roll < 0.95:
            await owner.in_person.call("setUsageCap", app=app.slug, usage_cap=(cap := dice.randint(0, 60)))
        else:
            move_clock(monkeypatch, days=20)
    assert outcomes >= {True, False, "budget_exceeded"}
    assert (await balance(business), await business.breaches()) == ((funds, 0, 0), [])

    for charge in (charge for charge, amount in left.items() if amount):
        assert (await app.refund(charge, "the rest")).credits == left[charge]
    assert await business.sql("SELECT id FROM credit_lots WHERE remaining <> millicredits") == []
    assert await business.sql("SELECT day FROM earnings WHERE millicredits <> 0 OR charged <> 0") == []
