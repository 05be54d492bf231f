"""A trial makes everything free until one date, once."""

from datetime import datetime, timedelta

from services.base import clock
from tests.support.apps import publish_app
from tests.support.credits import balance, grant, mail_subjects, mail_to, move_clock
from tests.support.metered_app import Reporter, metered_manifest
from workspaces.billing.jobs import renew_credits


async def test_all_is_free_until_the_end_which_nothing_moves(runtime, business, owner, origin, monkeypatch):
    manifest, person = metered_manifest(origin, monthly_credits=20, trial_days=14), owner.in_person
    await publish_app(runtime, manifest)
    app, slug = Reporter(business, manifest["slug"]), manifest["slug"]
    await person.call("installApp", app=slug, background=True, usage_cap=5)
    ends_at = (await person.call("examineApp", app=slug))["usage"]["trial_ends_at"]
    assert round((datetime.fromisoformat(ends_at) - clock.now()) / timedelta(days=1)) == 14
    await person.call(f"{slug}_priced")
    free = await app.report(10, "a")
    assert (free["credits"], free["left"], free["trial_ends_at"]) == (0, 0, ends_at)
    assert (await app.report(1, "b"))["code"] == "budget_exceeded"

    move_clock(monkeypatch, days=10)
    await person.call("uninstallApp", app=slug)
    await person.call("installApp", app=slug, background=True)
    await publish_app(runtime, manifest | {"version": "2.0.0", "trial_days": 60})
    await person.call("upgradeApp", app=slug, version="2.0.0")
    assert (await owner.call("listUsageCaps"))["items"][0]["trial_ends_at"] == ends_at
    reminders = []
    for _ in range(3):
        await renew_credits(runtime)
        reminders.append(sum("free trial of Shop ends on" in subject for subject in await mail_subjects(business)))
        move_clock(monkeypatch, hours=30)
    assert reminders == [0, 1, 1]
    [text] = [mail.get_content() for mail in mail_to(runtime, owner.email) if "trial" in mail["Subject"]]
    assert "monthly price of 20 credits is first charged then" in text

    await grant(business, 100)
    move_clock(monkeypatch, hours=7)
    await renew_credits(runtime)
    assert await balance(business) == (80, 0, 0)
    await person.call(f"{slug}_priced")
    assert (await app.report(10, "a"))["credits"] == 0
    assert (await app.report(10, "b"))["credits"] == 5
    move_clock(monkeypatch, days=40)
    await person.call("uninstallApp", app=slug)
    assert (await person.call("examineApp", app=slug))["usage"]["trial_is_over"]
    await person.call("installApp", app=slug)
    assert (await balance(business), await business.breaches()) == ((53, 0, 0), [])


async def test_an_upgrade_brings_the_first_meter_with_a_cap_and_a_trial(runtime, business, owner, origin):
    manifest, person = metered_manifest(origin, meters={}), owner.in_person
    await publish_app(runtime, manifest)
    slug = manifest["slug"]
    assert (await person.call("installApp", app=slug))["usage_cap"] is None
    await person.refused("conflict", "setUsageCap", app=slug, usage_cap=10**6)
    dear = {"audit": {"label": "Audits", "credits": 700}}
    await publish_app(runtime, manifest | {"version": "2.0.0", "meters": dear, "trial_days": 1})
    offer = (await person.call("examineApp", app=slug))["upgrade"]["usage"]
    assert (offer["usage_cap"], bool(offer["trial_ends_at"])) == (700, True)
    assert (await person.call("upgradeApp", app=slug, version="2.0.0"))["usage_cap"] == 700
    assert (await person.call("configureApp", app=slug, usage_cap=0))["usage_cap"] == 0
    await person.call(f"{slug}_priced")
    await person.call("rollBackApp", app=slug)
    assert (await person.call("upgradeApp", app=slug, version="2.0.0"))["usage_cap"] == 0
