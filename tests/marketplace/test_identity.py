"""An installation acts in its own name, and keeps its own idempotency keys and held calls."""

from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from marketplace.calling.callbacks import installation_caller
from marketplace.calling.directory import find_installed
from services.accounts.deletion import erase_account
from services.accounts.people import give_password
from services.base.jsonio import dumps, loads
from services.base.refusals import ApprovalRequired, NotPermitted, Unauthorised
from services.billing.plans import seats_taken
from services.calls import steps
from services.calls.pipeline import call_tool
from services.identity.members import person_known_as
from services.identity.roles import emails_of_those_who_may
from tests.marketplace.background_app import background_app
from tests.marketplace.sample import CONTACTS
from tests.support.accounts import PASSWORD, ask_for_link, fill, stranger
from tests.support.agent_controls import approve, held
from tests.support.books import untaxed
from tests.support.credits import mail_subjects
from tests.support.markup import select
from web.pages.account.disconnecting import disconnect

INVOICING = [*CONTACTS, "invoices.read", "invoices.draft", "invoices.approve", "invoices.send"]
APP = "Shop Sync (app)"


async def with_role(business, *permissions):
    name = f"role_{len(await business.sql('SELECT FROM roles'))}"
    await business.owner.in_person.call("createRole", name=name, permissions=list(permissions))
    return name, await business.member(name)


async def sale(business, amount=100):
    contact = await business.owner.call("createContact", name=f"Acme {amount}", email=f"a{amount}@acme.example")
    return {"type": "sales_invoice", "contact_id": contact["contact_id"], "lines": [untaxed(amount)]}


async def test_background_access_outlives_the_member_who_gave_it_and_is_shown_as_the_app(business, sample):
    owner, admin = business.owner.in_person, await business.member("admin")
    app = await background_app(business, sample, CONTACTS, by=admin)
    token = await app.token()
    await owner.call("changeMemberRole", member=admin.email, role="billing_admin")
    await token.call("createContact", name="Acme")
    await admin.in_person.call("leaveWorkspace")
    await token.call("createContact", name="Bolt")
    made = await (await app.token()).call("createContact", name="Crane")
    await token.refused("not_permitted", "searchInvoices")

    entries = (await owner.call("searchAuditLog", person=APP, tool="createContact"))["items"]
    assert [(each["person"], each["person_name"], each["via_app"]) for each in entries] == [(APP, APP, app.slug)] * 3
    [created] = (await owner.call("examineContact", contact_id=made["contact_id"]))["history"]
    assert (created["person"], created["app"]) == (None, "Shop Sync")
    [listed] = (await owner.call("listApps"))["items"]
    assert (listed["background_as"], listed["background_given_by"]) == (APP, admin.email)

    await owner.call("pauseAgents")
    assert "paused" in (await token.refused("not_permitted", "searchContacts")).message
    assert await business.breaches() == []


async def test_the_identity_takes_no_seat_gets_no_mail_and_is_no_member(business, sample):
    owner = business.owner.in_person
    app = await background_app(business, sample, INVOICING)
    token = await app.token()
    person_id = (await token.caller()).person_id
    assert [each["email"] for each in (await owner.call("listMembers"))["items"]] == [owner.email]
    async with business.transaction() as db:
        assert await seats_taken(db) == 1
        assert await emails_of_those_who_may(db, ["contacts.read"]) == [owner.email]
        assert await person_known_as(db, APP, even_former=False) is None
    # Signing in, invitations and `tradehall call` all find a person by an address in small letters.
    [(address,)] = await business.sql("SELECT email FROM people WHERE id = $1", person_id)
    assert "@" not in address
    assert address != address.lower()

    invoice = await token.call("createInvoice", **await sale(business))
    await token.call("approveInvoice", invoice_id=invoice["invoice_id"])
    await token.call("sendInvoice", invoice_id=invoice["invoice_id"])
    assert [row[0] for row in await business.sql("SELECT reply_to FROM mails")] == [owner.email]


async def test_limits_on_background_work_survive_switching_and_upgrading(business, sample):
    owner = business.owner.in_person
    app = await background_app(business, sample, INVOICING)
    first = await app.token()
    connection_id = str((await first.caller()).connection_id)
    await owner.call("setAgentLimit", connection_id=connection_id, effect="invoiced", period="day", amount=150)
    drafts = [(await first.call("createInvoice", **await sale(business, n)))["invoice_id"] for n in (100, 101)]
    await first.call("approveInvoice", invoice_id=drafts[0])

    await app.switch(False)
    await app.switch(True, by=await business.member("admin"))
    await app.publish("2.0.0", permissions=[*INVOICING, "items.read"])
    await owner.call("upgradeApp", app=app.slug, version="2.0.0")
    with pytest.raises(Unauthorised, match="withdrawn"):
        await first.caller()
    token = await app.token()
    await token.call("searchItems")
    approval_id = await held(token, "approveInvoice", invoice_id=drafts[1])
    [limit] = (await owner.call("getAgentLimits"))["limits"]
    assert (limit["connection_id"], limit["amount"], limit["used"] >= 100) == (connection_id, 150, True)
    done = await approve(business, approval_id)
    assert (done["outcome"], done["person"], done["through"]) == ("ok", APP, "its background access")


async def test_nobody_grants_what_they_lack(business, sample):
    app = await background_app(business, sample, ["contacts.read"])
    _, weak = await with_role(business, "apps.manage", "contacts.read")
    await app.publish("2.0.0", permissions=CONTACTS)
    await weak.in_person.refused("not_permitted", "upgradeApp", app=app.slug, version="2.0.0")
    await (await app.token()).refused("not_permitted", "createContact", name="Acme")
    await business.owner.in_person.call("upgradeApp", app=app.slug, version="2.0.0")
    await (await app.token()).call("createContact", name="Acme")
    await app.switch(False, by=weak)
    await weak.in_person.refused("not_permitted", "setBackgroundAccess", app=app.slug, allowed=True)
    await app.switch(True)
    await weak.in_person.call("rollBackApp", app=app.slug)
    await (await app.token()).refused("not_permitted", "createContact", name="Bolt")


async def test_an_installation_runs_its_own_tools_while_it_has_background_access(runtime, business, sample):
    app = await background_app(business, sample, CONTACTS)
    owner = business.owner.in_person

    async def run(name):
        workspace = (await owner.caller()).workspace
        installed = await find_installed(runtime, workspace, app.slug)
        caller = await installation_caller(runtime, workspace, installed)
        arguments = {"address": workspace.address, "tool": "createContact", "arguments": {"name": name}}
        return loads((await call_tool(runtime, caller, f"{app.slug}_relay", arguments)).body)

    assert (await run("Acme"))["status"] == 200
    inner, outer = (await owner.call("searchAuditLog", limit=2))["items"]
    assert (inner["person"], outer["person"], inner["parent_call_id"]) == (APP, APP, outer["call_id"])
    await owner.call("setHeldTools", tools=[f"{app.slug}_relay"])
    with pytest.raises(ApprovalRequired) as waiting:
        await run("Bolt")
    assert (await approve(business, waiting.value.details["approval_id"]))["outcome"] == "ok"
    assert len((await owner.call("searchContacts"))["items"]) == 2
    await owner.call("revokeConnection", connection_id=outer["connection_id"])
    with pytest.raises(NotPermitted, match="background access"):
        await run("Crane")
    assert (await owner.call("listApps"))["items"][0]["background_as"] is None


async def test_a_second_admins_consent_does_not_double_an_invoice(business, sample):
    app = await background_app(business, sample, INVOICING)
    order = await sale(business) | {"idempotency_key": "order-1"}
    await (await app.token()).call("createInvoice", **order)
    await app.switch(False)
    await app.switch(True, by=await business.member("admin"))
    await (await app.token()).call("createInvoice", **order)
    assert len((await business.owner.call("searchInvoices"))["items"]) == 1


async def test_an_idempotency_key_is_the_apps_whoever_it_acts_for(business, sample):
    owner, admin = business.owner, await business.member("admin")
    role, blind = await with_role(business, "invoices.draft")
    app = await background_app(business, sample, INVOICING, roles=["owner", "admin", role])
    order = await sale(business) | {"idempotency_key": "order-1"}
    first = await (await app.token()).call("createInvoice", **order)
    await app.switch(True, by=admin)
    assert await (await app.token()).call("createInvoice", **order) == first
    assert (await app.calls_back(admin, "createInvoice", **order))["invoice_id"] == first["invoice_id"]
    withheld = await app.calls_back(blind, "createInvoice", **order)
    assert withheld["code"] == "conflict"
    assert first["invoice_id"] not in str(withheld)

    # Whoever made the first call may always see it again, and the app knows it already.
    second = order | {"idempotency_key": "order-2"}
    made = (await app.calls_back(blind, "createInvoice", **second))["invoice_id"]
    assert (await app.calls_back(blind, "createInvoice", **second))["invoice_id"] == made
    await owner.in_person.call("uninstallApp", app=app.slug)
    await owner.in_person.call("installApp", app=app.slug, background=True)
    assert (await (await app.token()).call("createInvoice", **second))["invoice_id"] == made

    # The member's own keys and another app's are apart.
    other = await (await background_app(business, sample, INVOICING)).token()
    ids = {(await each.call("createInvoice", **order))["invoice_id"] for each in (owner, other)}
    assert len(ids | {first["invoice_id"]}) == 3
    assert len((await owner.call("searchInvoices"))["items"]) == 4


async def test_a_result_that_an_earlier_release_wrote_is_repeated_in_todays_shape(business, monkeypatch):
    owner, order = business.owner, await sale(business)
    newer = {"created_at": True, "version": True, "lines": {"__all__": {"item_id"}}}
    with monkeypatch.context() as patch:
        patch.setattr(steps, "kept_result", lambda _, view, body: dumps(view.model_dump(exclude=newer)))
        first, deleted = [await owner.call("createInvoice", idempotency_key=key, **order) for key in "ab"]
    assert await owner.call("createInvoice", idempotency_key="a", **order) == first
    await owner.call("deleteInvoice", invoice_id=deleted["invoice_id"])
    refusal = await owner.refused("conflict", "createInvoice", idempotency_key="b", **order)
    assert refusal.details["result"]["invoice_id"] == deleted["invoice_id"]


async def test_every_app_can_ask_about_its_own_held_calls_and_no_others(business, sample):
    owner, viewer = business.owner, await business.member("viewer")
    app = await background_app(business, sample, ["contacts.write"], roles=["owner", "viewer"])
    wide = await background_app(business, sample, [*CONTACTS, "workspace.read"])
    await owner.in_person.call("setHeldTools", tools=["createContact"])
    token = await app.token()
    own = await held(token, "createContact", name="Acme")
    for_owner = (await app.calls_back(owner, "createContact", name="Bolt"))["approval_id"]
    not_its = [await held(each, "createContact", name="Crane") for each in (owner, await wide.token())]

    assert (await token.call("getApproval", approval_id=own))["status"] == "pending"
    for approval_id, name in ((own, "Acme"), (for_owner, "Bolt")):
        await approve(business, approval_id)
        assert (await token.call("getApproval", approval_id=approval_id))["result"]["name"] == name
    assert (await app.calls_back(owner, "getApproval", approval_id=for_owner))["result"]["name"] == "Bolt"
    # Acting for someone who could not have made the call, it learns only what became of it.
    fate = await app.calls_back(viewer, "getApproval", approval_id=for_owner)
    assert fate["outcome"] == "ok"
    assert "Bolt" not in str(fate)
    assert owner.email not in str(fate)
    for approval_id in not_its:
        await token.refused("not_found", "getApproval", approval_id=approval_id)
    assert (await wide.calls_back(owner, "getApproval", approval_id=for_owner))["code"] == "not_found"


async def test_a_refusal_says_who_lacks_the_permission(business, sample):
    owner, viewer = business.owner, await business.member("viewer")
    app = await background_app(business, sample, [*CONTACTS, "invoices.draft"], roles=["owner", "viewer"])
    token, order = await app.token(), await sale(business)
    of_the_app = [
        ("items.write", await app.calls_back(viewer, "createItem", name="Mug", sku="MUG")),
        ("items.write", await app.calls_back(owner, "createItem", name="Mug", sku="MUG")),
        ("items.read", await app.calls_back(owner, "createInvoice", **order | {"lines": [{"sku": "MUG"}]})),
    ]
    for permission, refusal in of_the_app:
        assert refusal["detail"].startswith("This app was not given")
        assert "role" not in refusal["detail"]
        assert permission in refusal["detail"]
        assert refusal["permission"] == permission
    assert "role" not in (await token.refused("not_permitted", "searchItems")).message
    assert (await app.calls_back(viewer, "createContact", name="Bolt"))["detail"].startswith("The role viewer")
    assert "only reads" in (await app.calls_back(owner, "createContact", within="peek", name="Bolt"))["detail"]
    reader = await (await background_app(business, sample, ["workspace.read"])).token()
    assert "role" not in (await reader.refused("not_permitted", "runPlan", steps=[])).message


async def test_it_survives_a_deleted_account_but_not_the_disconnecting_of_a_stolen_one(runtime, business, sample):
    leaver, victim = await business.member("admin"), await business.member("admin")
    kept, stolen = [await background_app(business, sample, CONTACTS, by=each) for each in (leaver, victim)]
    person = await leaver.caller()
    await leaver.in_person.call("leaveWorkspace")
    await erase_account(runtime, SimpleNamespace(id=person.person_id, email=person.email))
    await business.sql("UPDATE workspaces SET suspended_at = now()")
    await disconnect(runtime, (await victim.caller()).person_id, agents=False, apps=True)
    await business.owner.in_person.refused("not_permitted", "setBackgroundAccess", app=stolen.slug, allowed=True)
    await (await kept.token()).call("searchContacts")
    with pytest.raises(NotPermitted):
        await stolen.token()


async def test_a_password_reset_stops_it_only_when_asked_and_tells_the_admins(runtime, business, sample, server):
    admin = await business.member("admin")
    app = await background_app(business, sample, CONTACTS, by=admin)
    await give_password(runtime.database, admin.email, "Admin")

    async def reset(**ticked):
        async with stranger(server) as browser:
            link = await ask_for_link(browser, runtime, admin.email)
            defaults = {
                box.attrib["name"]: "true" for box in select((await browser.get(link)).text, "//input[@checked]")
            }
            await fill(browser, link, {"password": PASSWORD} | defaults | ticked, urlsplit(link).path)

    await reset()
    await (await app.token()).call("searchContacts")
    await reset(_stop_apps="true")
    with pytest.raises(NotPermitted):
        await app.token()
    assert (await mail_subjects(business)).count("Shop Sync has lost background access") == 1
