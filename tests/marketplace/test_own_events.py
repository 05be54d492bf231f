"""What an app learns about its own installations: their list, and the events that need no permission."""

import pytest

from marketplace.publishing.review import suspend
from services.calls.approved import run_approved
from tests.marketplace.background_app import background_app
from tests.marketplace.receiver import Receiver
from tests.marketplace.sample import CONTACTS
from tests.support.agent_controls import held, reject
from tests.support.apps import serving
from tests.support.background import keep_job_worker_off
from tests.support.browser import signed_in

LIFE = ["app.upgraded", "app.rolled_back", "app.background_allowed", "app.background_withdrawn"]


@pytest.fixture
async def receiver(runtime, monkeypatch):
    keep_job_worker_off(monkeypatch)
    async with serving(runtime, receiver := Receiver(), "off") as receiver.url:
        yield receiver


async def told(app, receiver, *keys):
    """The events since the last look, each as its type and these parts of its data."""
    await app.business.run_jobs()
    events, receiver.received = receiver.events(app.events_secret), []
    return sorted((each["type"], *(each["data"][key] for key in keys)) for each in events)


async def test_an_app_is_told_of_every_move_between_versions_and_of_background_access(business, sample, receiver):
    owner = business.owner.in_person
    app = await background_app(business, sample, CONTACTS, events=LIFE, events_url=receiver.url)
    assert await told(app, receiver) == [("app.background_allowed",)]
    await app.switch(True)
    await app.publish("1.0.1", summary="Better.")
    assert await told(app, receiver, "previous_version", "version", "call_id") == [
        ("app.upgraded", "1.0.0", "1.0.1", None)
    ]
    async with signed_in(business.owner) as client:
        assert "/activity/None" not in (await client.get(f"/apps/{app.slug}", params={"view": "events"})).text

    await app.publish("2.0.0", permissions=["contacts.read"])
    assert await told(app, receiver) == []
    for _ in range(2):
        await owner.call("upgradeApp", app=app.slug, version="2.0.0")
    await owner.call("rollBackApp", app=app.slug)
    assert await told(app, receiver, "previous_version", "version") == [
        ("app.rolled_back", "2.0.0", "1.0.1"),
        ("app.upgraded", "1.0.1", "2.0.0"),
    ]

    for _ in range(2):
        await app.switch(False)
    assert await told(app, receiver) == [("app.background_withdrawn",)]
    await app.switch(True)
    await owner.call("revokeConnection", connection_id=(await (await app.token()).caller()).connection_id)
    assert await told(app, receiver) == [("app.background_allowed",), ("app.background_withdrawn",)]

    # The version that is left is told, where the new one does not subscribe.
    await app.switch(True)
    await told(app, receiver)
    await app.publish("3.0.0", background="", events=[], events_url="")
    await owner.call("upgradeApp", app=app.slug, version="3.0.0")
    assert await told(app, receiver) == [("app.background_withdrawn",), ("app.upgraded",)]


async def test_an_app_is_told_of_decisions_on_its_own_calls_once_they_have_run(runtime, business, sample, receiver):
    owner, events = business.owner, ["approval.approved", "approval.rejected"]
    app = await background_app(business, sample, ["contacts.write"], events=events, events_url=receiver.url)
    await owner.in_person.call("setHeldTools", tools=["createContact"])
    token, other = await app.token(), await (await background_app(business, sample, CONTACTS)).token()
    approved = await held(token, "createContact", name="Acme")
    rejected = (await app.calls_back(owner, "createContact", name="Bolt"))["approval_id"]
    for approval_id in (
        rejected,
        await held(other, "createContact", name="C"),
        await held(owner, "createContact", name="D"),
    ):
        await reject(business, approval_id)
    assert await told(app, receiver, "record_id") == [("approval.rejected", rejected)]

    await owner.in_person.call("decideApproval", approval_id=approved, decision="approve")
    await business.sql("DELETE FROM outbox WHERE kind = 'held.run'")
    assert await told(app, receiver) == []
    await run_approved(runtime, business.workspace.id, approved)
    await business.sql("UPDATE outbox SET run_after = now()")
    assert await told(app, receiver, "record_id", "outcome") == [("approval.approved", str(approved), "ok")]
    await owner.in_person.refused("invalid_input", "createWebhook", url=receiver.url, events=events)


async def test_an_app_is_told_of_erasing_a_contact_that_it_was_given_even_once_uninstalled(business, sample, receiver):
    owner = business.owner.in_person
    app = await background_app(business, sample, ["contacts.read"], events=["contact.erased"], events_url=receiver.url)
    token = await app.token()
    given, duplicate, later, survivor, unseen = [
        (await owner.call("createContact", name=f"Ann {name}"))["contact_id"]
        for name in ("Ash", "Box", "Cole", "Dee", "Elm")
    ]
    for contact_id in (given, duplicate, later):
        await token.call("getContact", contact_id=contact_id)
    await owner.call("mergeContacts", contact_id=survivor, duplicate_id=duplicate, confirm=True)
    for contact_id in (given, survivor, unseen):
        await owner.call("eraseContact", contact_id=contact_id)
    installation_id = str((await token.caller()).installation_id)
    assert await told(app, receiver, "record_id", "installation_id") == [
        ("contact.erased", contact_id, installation_id) for contact_id in (given, duplicate)
    ]
    await owner.call("uninstallApp", app=app.slug)
    await owner.call("eraseContact", contact_id=later)
    assert await told(app, receiver, "record_id", "workspace_id", "installation_id") == [
        ("contact.erased", later, str(business.workspace.id), None)
    ]


async def test_a_suspended_app_is_told_only_to_delete_data(runtime, business, sample, receiver):
    owner, events = business.owner.in_person, ["contact.updated", "contact.erased", "app.uninstalled"]
    app = await background_app(business, sample, ["contacts.read"], events=events, events_url=receiver.url)
    contact_id = (await owner.call("createContact", name="Ann Ash"))["contact_id"]
    await (await app.token()).call("getContact", contact_id=contact_id)
    async with runtime.database.transaction() as db:
        await suspend(db, app.slug, "Under review")
    await owner.call("updateContact", contact_id=contact_id, name="Ann Box")
    await owner.call("eraseContact", contact_id=contact_id)
    assert await told(app, receiver, "record_id") == [("contact.erased", contact_id)]
    await owner.call("uninstallApp", app=app.slug)
    assert await told(app, receiver) == [("app.uninstalled",)]


async def test_an_app_lists_its_own_installations_with_its_key(business, new_business, sample, http):
    app, other = await background_app(business, sample, CONTACTS), await background_app(business, sample, CONTACTS)
    second = await new_business()
    await second.owner.in_person.call("installApp", app=app.slug)

    async def ask(key=app.key, **query):
        headers = {"Authorization": f"Bearer {key}"}
        return await http.get("/api/apps/installations", params={"app": app.slug} | query, headers=headers)

    first = (await ask(limit=1)).json()
    last = (await ask(limit=1, cursor=first["next_cursor"])).json()
    items = first["items"] + last["items"]
    assert [(each["workspace_id"], each["address"], each["version"], each["background"]) for each in items] == [
        (str(each.workspace.id), each.workspace.address, "1.0.0", each is business) for each in (business, second)
    ]
    assert last["next_cursor"] is None
    assert (await ask(installation_id=items[1]["installation_id"])).json()["items"] == items[1:]
    others = str((await (await other.token()).caller()).installation_id)
    assert (await ask(installation_id=others)).json()["items"] == []
    await second.owner.in_person.call("uninstallApp", app=app.slug)
    assert (await ask()).json()["items"] == items[:1]
    refused = [await ask(other.key), await ask(limit=101), await ask(cursor="?"), await ask(app="\0")]
    assert [each.json()["code"] for each in refused] == ["unauthorised", *["invalid_input"] * 3]
