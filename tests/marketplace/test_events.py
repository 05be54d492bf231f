import asyncio
from datetime import datetime

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from marketplace.catalogue.app_secrets import secrets_of
from marketplace.catalogue.statistics import statistics_of
from marketplace.events.delivery import WAITS
from marketplace.installing.subscriptions import fan_out
from marketplace.publishing.publishers import own_app
from services.base import clock
from services.base.ids import new_id
from services.tools.module import Job
from tests.marketplace.receiver import Receiver
from tests.support.apps import manifest_for, publish_app, serving
from tests.support.background import keep_job_worker_off
from tests.support.browser import signed_in
from tests.support.processes import unused_port


@pytest.fixture(scope="module")
async def listening(runtime):
    receiver = Receiver()
    async with serving(runtime, receiver, "off") as receiver.url:
        yield receiver


@pytest.fixture
def receiver(listening):
    listening.received, listening.status = [], 204
    return listening


@pytest.fixture
async def hook(business, receiver):
    return await business.owner.in_person.call("createWebhook", url=receiver.url, events=["contact.created"])


async def add_contact(business):
    made = await business.owner.call("createContact", name="Acme")
    await business.run_jobs()
    return made["contact_id"]


async def deliveries(business, **filters):
    return (await business.owner.in_person.call("searchDeliveries", **filters))["items"]


async def skip_the_wait(business):
    await business.sql("UPDATE outbox SET run_after = now() WHERE attempts = 0")
    await business.run_jobs()


async def test_an_event_continues_the_trace_of_its_call_until_it_is_long_put_off(business, http, receiver, hook):
    trace = {"traceparent": f"00-{'4b' * 16}-{'f0' * 8}-01", "tracestate": "vendor=7"}
    receiver.status = 503
    url = f"{business.workspace.address}/api/tools/createContact"
    await http.post(url, headers=business.owner.headers | trace, json={"name": "Acme"})
    while len(receiver.received) < 3:
        await skip_the_wait(business)
    receiver.status = 204
    await add_contact(business)
    traces = [{name: headers[name] for name in trace if name in headers} for _, headers in receiver.received]
    assert traces[:2] == [trace, trace]
    assert (any(traces[2:]), len(traces) > 3) == (False, True)


async def test_a_webhook_gets_its_own_workspaces_events_signed(business, new_business, receiver, hook):
    contact_id = await add_contact(business)
    await business.owner.call("archiveContact", contact_id=contact_id)
    await add_contact(await new_business())
    await business.run_jobs()
    [event] = receiver.events(hook["secret"])
    assert (event["type"], event["data"]["record_id"]) == ("contact.created", contact_id)
    assert [(each["status"], each["last_answer"]) for each in await deliveries(business)] == [("delivered", "HTTP 204")]
    stored = await business.sql("SELECT w::text FROM webhooks w UNION SELECT d::text FROM audit_details d")
    assert hook["secret"] not in str(stored)


async def test_a_failure_is_retried_with_growing_waits_then_can_be_sent_again(business, receiver, hook, monkeypatch):
    keep_job_worker_off(monkeypatch)
    receiver.status = 500
    await add_contact(business)
    waits = []
    for _ in WAITS:
        [delivery] = await deliveries(business, status="pending")
        waits.append(datetime.fromisoformat(delivery["next_attempt_at"]) - clock.now())
        await skip_the_wait(business)
    [delivery] = await deliveries(business, status="failed")
    assert (waits == sorted(waits), delivery["attempts"], await business.sql("SELECT FROM outbox")) == (True, 10, [])
    receiver.status, person = 200, business.owner.in_person
    secret = (await person.call("replaceWebhookSecret", webhook_id=hook["webhook_id"]))["secret"]
    await person.call("redeliverEvent", delivery_id=delivery["delivery_id"])
    await business.run_jobs()
    assert {headers["webhook-id"] for _, headers in receiver.received} == {delivery["delivery_id"]}
    assert Webhook(secret).verify(*receiver.received[-1])["type"] == "contact.created"
    with pytest.raises(WebhookVerificationError):
        Webhook(hook["secret"]).verify(*receiver.received[-1])


async def test_a_repeated_job_delivers_once(runtime, business, receiver, hook):
    [call] = await business.sql("SELECT id::text FROM audit_entries LIMIT 1")
    job = Job(
        new_id(), business.workspace.id, {"event": "contact.created", "record_id": call[0], "call_id": call[0]}, 1
    )
    for _ in range(2):
        await fan_out(runtime, job)
        await business.run_jobs()
    assert len(receiver.received) == 1


async def test_410_switches_a_webhook_off_and_no_more_jobs_are_made(business, receiver, hook):
    receiver.status = 410
    await add_contact(business)
    assert (await business.owner.in_person.call("listWebhooks"))["items"][0]["enabled"] is False
    assert (await business.owner.caller()).workspace.event_topics == []
    await business.owner.in_person.call("deleteWebhook", webhook_id=hook["webhook_id"])
    assert await deliveries(business) == []


async def test_a_webhook_needs_a_public_address_and_the_right_to_read_its_events(business, receiver):
    await business.sql("UPDATE roles SET permissions = '{apps.manage}' WHERE name = 'warehouse'")
    person = (await business.member("warehouse")).in_person
    unlisted = f"https://127.0.0.1:{unused_port()}"
    await person.refused("invalid_input", "createWebhook", url=unlisted, events=["contact.created"])
    await person.refused("not_permitted", "createWebhook", url=receiver.url, events=["invoice.paid"])
    hook = await person.call("createWebhook", url=receiver.url, events=["contact.created"])
    await person.refused("not_permitted", "updateWebhook", webhook_id=hook["webhook_id"], events=["invoice.paid"])


async def test_a_burst_is_delivered_in_full(business, receiver, hook):
    await asyncio.gather(*(business.owner.call("createContact", name=f"Firm {n}") for n in range(20)))
    await business.run_jobs()
    while await deliveries(business, status="pending"):
        await skip_the_wait(business)
    assert (
        len({event["data"]["record_id"] for event in receiver.events(hook["secret"])}) == len(receiver.received) == 20
    )


async def test_an_app_is_told_while_it_is_installed_and_not_paused(runtime, business, receiver):
    events = ["app.installed", "contact.created", "app.uninstalled"]
    manifest = manifest_for(receiver.url, {}, permissions=["contacts.read"], events=events, events_url=receiver.url)
    publisher, slug, person = await publish_app(runtime, manifest), manifest["slug"], business.owner.in_person
    await person.call("installApp", slug=slug)
    await business.run_jobs()
    await add_contact(business)
    await business.sql("UPDATE workspaces SET agents_paused = true")
    await person.call("createContact", name="Held back")
    await business.run_jobs()
    assert len(receiver.received) == 2
    await person.call("uninstallApp", slug=slug)
    await business.run_jobs()
    await business.sql("UPDATE workspaces SET agents_paused = false")
    await skip_the_wait(business)
    async with runtime.database.transaction() as db:
        secret = secrets_of(runtime.vault, await own_app(db, publisher.id, slug)).events_secret
        assert (await statistics_of(db, slug)).deliveries.count == 3
    assert [event["type"] for event in receiver.events(secret)] == events
    assert [each["event"] for each in await deliveries(business, app=slug, status="failed")] == ["contact.created"]


@pytest.mark.parametrize("switched_off_first", [True, False])
async def test_sending_again_to_a_webhook_that_is_off_leaves_the_event_delivered(
    business, receiver, hook, monkeypatch, switched_off_first
):
    keep_job_worker_off(monkeypatch)
    await add_contact(business)
    [delivery], person = await deliveries(business), business.owner.in_person
    if not switched_off_first:
        await person.call("redeliverEvent", delivery_id=delivery["delivery_id"])
    await person.call("updateWebhook", webhook_id=hook["webhook_id"], enabled=False)
    refusal = await person.refused("conflict", "redeliverEvent", delivery_id=delivery["delivery_id"])
    await business.run_jobs()
    assert ("switched off" in refusal.message, await deliveries(business), len(receiver.received)) == (
        True,
        [delivery],
        1,
    )
    async with signed_in(person) as client:
        assert "Send again" not in (await client.get(f"/settings/webhooks/{hook['webhook_id']}")).text
