"""An app cannot exceed its user's rights, outlast its call, or reach another workspace."""

import asyncio
from contextlib import asynccontextmanager
from uuid import UUID

import pytest

from marketplace.calling.callbacks import background_token, caller_for_app
from marketplace.catalogue.app_secrets import replace_secrets, secrets_of
from marketplace.publishing.publishers import own_app
from services.base.refusals import ApprovalRequired
from services.calls.approved import run_approved
from services.calls.pipeline import call_tool
from services.identity.tokens import create_personal_token
from tests.marketplace.sample import CONTACTS, TOOLS
from tests.support.agent_controls import approve
from tests.support.apps import install_app, publish_app
from tests.support.browser import signed_in
from tests.support.business import Member, eventually
from tests.support.credits import grant
from tests.support.http_clients import http_client
from tests.support.oauth import register


async def through(member, app_tool, tool, **arguments):
    return await member.call(app_tool, address=member.workspace.address, tool=tool, arguments=arguments)


@asynccontextmanager
async def during_a_call(member, slug, sample):
    """The headers with which the app would call back."""
    call = asyncio.create_task(call_tool(member.runtime, await member.caller(), f"{slug}_wait", {}))
    [received] = await eventually(lambda: asyncio.sleep(0, sample.calls))
    yield {"Authorization": f"Bearer {received['headers']['tradehall-callback-token']}"}
    sample.go_on.set()
    await call


async def status(http, address, headers, tool="searchContacts", **arguments):
    return (await http.post(f"{address}/api/tools/{tool}", headers=headers, json=arguments)).status_code


async def test_a_callback_is_audited_as_the_person_through_the_app(business, sample):
    slug = await install_app(business, sample.manifest(TOOLS, permissions=CONTACTS))
    assert (await through(business.owner, f"{slug}_relay", "createContact", name="Acme"))["status"] == 200
    inner, outer = (await business.owner.call("searchAuditLog", limit=2))["items"]
    assert (inner["tool"], inner["person"], inner["via_app"]) == ("createContact", business.owner.email, slug)
    assert (inner["parent_call_id"], inner["connection_id"]) == (outer["call_id"], outer["connection_id"])


async def test_the_role_the_connection_the_grant_and_the_tool_each_limit_a_callback(runtime, business, sample):
    slug = await install_app(business, sample.manifest(TOOLS, permissions=CONTACTS), roles=["owner", "viewer"])
    owner, viewer = business.owner, await business.member("viewer")
    person_id = (await owner.caller()).person_id
    async with business.transaction() as db:
        _, token = await create_personal_token(db, person_id, "Apps only", modules=["app"])
    narrow = Member(runtime, business.workspace, owner.email, token)
    attempts = [
        (viewer, "relay", "createContact", {"name": "Acme"}),
        (narrow, "relay", "searchContacts", {}),
        (owner, "relay", "searchAuditLog", {}),
        (owner, "peek", "createContact", {"name": "Acme"}),
        (owner.in_person, "relay", "uninstallApp", {"slug": slug}),
    ]
    for member, app_tool, tool, arguments in attempts:
        assert (await through(member, f"{slug}_{app_tool}", tool, **arguments))["body"]["code"] == "not_permitted"
    assert (await through(viewer.in_person, f"{slug}_peek", "searchContacts"))["body"]["items"] == []


async def test_the_token_works_on_every_worker_in_its_own_workspace_until_its_call_ends(
    business, new_business, sample, http, other_worker
):
    slug = await install_app(business, sample.manifest(TOOLS, permissions=CONTACTS))
    other = await new_business()
    await other.owner.in_person.call("installApp", slug=slug)
    elsewhere = f"{other_worker}/w/{business.workspace.slug}"
    async with during_a_call(business.owner, slug, sample) as headers:
        assert [await status(http, at, headers) for at in (elsewhere, other.workspace.address)] == [200, 401]
        assert await status(http, elsewhere, {"Authorization": headers["Authorization"][:-6]}) == 401
        assert await status(http, elsewhere, {"Authorization": sample.calls[0]["headers"]["authorization"]}) == 401
    assert [await status(http, at, headers) for at in (elsewhere, business.workspace.address)] == [401, 401]


@pytest.mark.parametrize(
    ("change", "then"),
    [
        ("uninstall", 401),
        ("UPDATE connections SET revoked_at = now()", 401),
        ("UPDATE workspaces SET agents_paused = true", 403),
        ("UPDATE memberships SET role = 'billing_admin'", 403),
    ],
)
async def test_the_token_follows_changes_made_during_its_call(business, sample, http, change, then):
    slug = await install_app(business, sample.manifest(TOOLS, permissions=CONTACTS))
    async with during_a_call(business.owner, slug, sample) as headers:
        assert await status(http, business.workspace.address, headers) == 200
        await (
            business.owner.in_person.call("uninstallApp", slug=slug) if change == "uninstall" else business.sql(change)
        )
        assert await status(http, business.workspace.address, headers) == then


async def test_an_app_cannot_spend_and_gains_nothing_through_another(business, sample):
    await grant(business, 10)
    tools = {"add": {"access": "write", "credits": 1}, "relay": "write"}
    second = await install_app(business, sample.manifest(tools, permissions=CONTACTS))
    first = await install_app(business, sample.manifest(TOOLS, permissions=[f"app.{second}.write"]))
    person, address = business.owner.in_person, business.workspace.address
    assert "cannot spend" in (await through(person, f"{first}_relay", f"{second}_add", a=1, b=2))["body"]["detail"]
    nested = {"address": address, "tool": "searchContacts"}
    answer = await person.call(f"{first}_relay", address=address, tool=f"{second}_relay", arguments=nested)
    assert (answer["status"], answer["body"]["status"]) == (200, 403)


async def test_a_chain_of_apps_ends_three_deep(business, sample):
    manifest = sample.manifest(TOOLS)
    slug = await install_app(business, manifest | {"permissions": [f"app.{manifest['slug']}.write"]})
    arguments = {}
    for _ in range(5):
        arguments = {"address": business.workspace.address, "tool": f"{slug}_relay", "arguments": arguments}
    assert "at most 3 deep" in str(await business.owner.call(f"{slug}_relay", **arguments))
    assert len(sample.calls) == 3


async def test_the_trail_links_the_contacts_that_an_app_was_given(business, sample):
    slug = await install_app(business, sample.manifest(TOOLS | {"total": "read"}, permissions=CONTACTS))
    named, fetched, _ = [(await business.owner.call("createContact", name=name))["contact_id"] for name in "ABC"]
    await business.owner.call(f"{slug}_total", lines=[], note=f"for {named}", contact=str(business.workspace.id))
    await through(business.owner, f"{slug}_peek", "searchContacts", query="B")
    links = await business.sql(
        """SELECT l.record_id::text, coalesce(e.app, e.via_app) FROM audit_links l
           JOIN audit_entries e ON e.id = l.call_id WHERE l.event = 'contact.shared' ORDER BY 1"""
    )
    assert list(map(tuple, links)) == [(named, slug), (fetched, slug)]


async def test_background_access_is_a_consent_of_its_own(runtime, business, sample, http):
    manifest = sample.manifest(TOOLS, permissions=["contacts.read"], background="To sync every night.")
    publisher, slug, address = await publish_app(runtime, manifest), manifest["slug"], business.workspace.address
    admin = (await business.member("admin")).in_person
    async with runtime.database.transaction() as db:
        key = secrets_of(runtime.vault, await own_app(db, publisher.id, slug)).app_key

    async def ask(key=key):
        body = {"app": slug, "workspace_id": str(business.workspace.id)}
        return await http.post("/api/apps/token", json=body, headers={"Authorization": f"Bearer {key}"})

    await admin.call("installApp", slug=slug)
    assert (await ask()).status_code == 403
    assert (await admin.call("setBackgroundAccess", slug=slug, allowed=True))["background_given_by"] == admin.email
    headers = {"Authorization": f"Bearer {(await ask()).json()['access_token']}"}
    assert [await status(http, address, headers), await status(http, address, headers, "createContact", name="A")] == [
        200,
        403,
    ]
    [entry] = (await admin.call("searchAuditLog", tool="searchContacts"))["items"]
    assert (entry["person"], entry["via_app"], entry["parent_call_id"]) == ("Sample (app)", slug, None)
    await admin.call("setBackgroundAccess", slug=slug, allowed=False)
    assert (await status(http, address, headers), (await ask()).status_code) == (401, 403)
    async with runtime.database.transaction() as db:
        await replace_secrets(db, runtime.vault, await own_app(db, publisher.id, slug))
    assert (await ask()).status_code == 401


async def test_a_held_callback_runs_once_approved_as_that_app(business, sample):
    slug = await install_app(business, sample.manifest(TOOLS, permissions=CONTACTS))
    person = business.owner.in_person
    added = await through(person, f"{slug}_relay", "createContact", name="Acme", bank_account="GB82WEST12345698765432")
    approval_id = added["body"]["pending_approval"]["approval_id"]
    await person.call("decideApproval", approval_id=approval_id, decision="approve")
    for _ in range(2):
        await run_approved(business.runtime, business.workspace.id, UUID(approval_id))
    entries = (await person.call("searchAuditLog", tool="updateContact"))["items"]
    assert [(entry["outcome"], entry["via_app"]) for entry in entries] == [("ok", slug), ("approval_required", slug)]


async def test_an_apps_tool_cannot_join_a_plan(business, sample):
    slug = await install_app(business, sample.manifest({"add": "write"}))
    steps = [{"tool": f"{slug}_add", "arguments": {"a": 1, "b": 2}}]
    assert "cannot be rolled back" in (await business.owner.refused("invalid_input", "runPlan", steps=steps)).message
    assert sample.calls == []


async def test_a_held_call_of_an_app_without_tools_runs_once_approved(runtime, business, sample):
    manifest = sample.manifest({}, permissions=CONTACTS, background="To sync.", events=["contact.updated"])
    publisher, slug = await publish_app(runtime, manifest | {"events_url": manifest["url"]}), manifest["slug"]
    person = business.owner.in_person
    await person.call("installApp", slug=slug)
    await person.call("setBackgroundAccess", slug=slug, allowed=True)
    async with runtime.database.transaction() as db:
        key = secrets_of(runtime.vault, await own_app(db, publisher.id, slug)).app_key
    token = (await background_token(runtime, slug, key, business.workspace.id))["access_token"]
    await person.call("setHeldTools", tools=["createContact"])
    app = await caller_for_app(runtime, business.workspace.slug, token)
    with pytest.raises(ApprovalRequired) as held:
        await call_tool(runtime, app, "createContact", {"name": "Acme"})
    assert (await approve(business, held.value.details["approval_id"]))["outcome"] == "ok"


async def test_an_app_starts_on_standard_even_when_a_person_runs_it(business, sample):
    manifest = sample.manifest(TOOLS, permissions=["payments.record", "workspace.manage"])
    slug, person = await install_app(business, manifest), business.owner.in_person

    async def spend(amount):
        spending = {"direction": "out", "amount": amount, "parts": [{"account": "3000"}]}
        return (await through(person, f"{slug}_relay", "recordBankTransaction", **spending))["status"] == 200

    assert [await spend(amount) for amount in (900, 101)] == [True, False]
    assert (await through(person, f"{slug}_relay", "updateCompany", street="Elsewhere"))["status"] != 200
    await person.call("setAgentLimit", app=slug, effect="paid_out", period="week", amount=2000)
    await person.call("setAgentLimit", effect="paid_out", period="day", amount=5000)
    assert await spend(102)
    state = await person.call("getAgentLimits")
    own = [limit for each in state["built_in"] for limit in each["limits"] if limit["used"]]
    assert [(limit["amount"], limit["used"]) for limit in (*own, *state["limits"])] == [(2000, 1002), (5000, 1002)]


async def test_pages_call_the_app_that_acted_by_its_name(server, business, sample):
    slug = await install_app(business, sample.manifest(TOOLS, permissions=CONTACTS, name="Time Keeper"))
    made = await through(business.owner, f"{slug}_relay", "createContact", name="Acme")
    pages = {
        "/activity": ["Time Keeper (app)", "“Time Keeper: relay”"],
        f"/contacts/{made['body']['contact_id']}": ["· Time Keeper (app)", ">Time Keeper<"],
    }
    async with signed_in(business.owner) as client:
        for path, wanted in pages.items():
            page = (await client.get(path)).text
            assert [each for each in wanted if each not in page] == [], path
        async with http_client(base_url=server) as http:
            request = (await register(http)).request(business.workspace)
        assert "Use the app Time Keeper" in (await client.get(f"{server}/oauth/authorize", params=request)).text
