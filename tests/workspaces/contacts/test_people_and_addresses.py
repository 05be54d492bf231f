"""A contact's people, addresses, kind and account code."""

import asyncio

import pytest

from services.base.refusals import InvalidInput, Refusal
from tests.support.agent_controls import approve, held, on_preset, undo
from tests.support.books import approved, customer, draft, untaxed
from workspaces.contacts.addresses import delivery_address
from workspaces.contacts.schemas import ContactView

ANN = {"name": "Ann Lee", "email": "ann@acme.example", "roles": ["accounts"]}
BOB = {"name": "Bob Ray", "email": "bob@acme.example", "roles": ["buyer"]}
DOCK = {"label": "Dock Road unit", "street": "4 Dock Road", "city": "Hull"}


async def found(member, query):
    return [each["name"] for each in (await member.call("searchContacts", query=query))["items"]]


async def test_each_document_goes_to_its_person(business, owner):
    acme = {"contact_id": await customer(owner, email="office@acme.example", people=[ANN, BOB])}
    invoice = await approved(owner, untaxed(10), invoice_date="2020-01-01", due_date="2020-01-02", **acme)
    invoice = {"invoice_id": invoice["invoice_id"]}
    quote = await owner.call("saveQuote", lines=[untaxed(10)], **acme)
    order = {"order_id": (await owner.call("createPurchaseOrder", lines=[untaxed(10)], **acme))["order_id"]}
    assert (await owner.call("sendStatement", **acme))["to"] == [ANN["email"]]
    assert (await owner.call("sendQuote", quote_id=quote["quote_id"]))["to"] == [BOB["email"]]
    assert (await owner.call("sendPurchaseOrder", **order))["to"] == "office@acme.example"
    await owner.call("saveContactPerson", **acme, name="Cy", email="cy@acme.example", roles=["payments", "sales"])
    assert (await owner.call("sendInvoice", **invoice))["to"] == [ANN["email"]]
    assert (await owner.call("sendReminder", **invoice))["to"] == ["cy@acme.example"]
    assert (await owner.call("getPurchaseOrder", **order))["default_to"] == ["cy@acme.example"]

    renamed = await owner.call("saveContactPerson", **acme, name="Ann Day", replaces="ann lee")
    assert renamed["people"][0] == ANN | {"name": "Ann Day", "phone": None, "job_title": None}
    await owner.refused("invalid_input", "saveContactPerson", **acme, name="Cy", replaces="Ann Day")
    await owner.call("removeContactPerson", **acme, name="Ann Day")
    assert (await owner.call("examineContact", **acme))["emailed_to"]["invoice"] == ["office@acme.example"]
    await undo(owner, "removeContactPerson")

    # As with the contact's own address, once its mail goes out unattended.
    await owner.in_person.call("setReminderSchedule", days=[7])
    agent = await on_preset(owner, "standard")
    approval = await held(agent, "saveContactPerson", **acme, name="Ann Day", email="new@else.example")
    assert "new@else.example" in str(await owner.in_person.call("getApproval", approval_id=approval))
    assert (await approve(business, approval))["outcome"] == "ok"
    assert await business.breaches() == []


async def test_addresses_and_their_defaults(owner):
    acme = {
        "contact_id": (await owner.call("createContact", name="Acme", street="1 High St", city="York"))["contact_id"]
    }

    async def delivered_to(label=None):
        return delivery_address(ContactView(**await owner.call("getContact", **acme)), label).street

    assert await delivered_to() == "1 High St"
    await owner.call("saveContactAddress", **acme, **DOCK)
    await owner.call("saveContactAddress", **acme, label="Shop", street="9 Mill Road")
    assert [await delivered_to(each) for each in (None, "shop", "dock")] == [
        "4 Dock Road",
        "9 Mill Road",
        "4 Dock Road",
    ]
    with pytest.raises(InvalidInput, match="more than one"):
        await delivered_to("road")
    await owner.call("saveContactAddress", **acme, label="Shop", is_default=True)
    assert await delivered_to() == "9 Mill Road"
    await owner.refused("invalid_input", "saveContactAddress", **acme, label="Nowhere")

    before = await owner.call("getContact", **acme)
    moved = await owner.call(
        "saveContactAddress", **acme, label="HQ", use="billing", street="2 Bank St", is_default=True
    )
    assert (moved["street"], moved["city"], moved["addresses"][-1]["street"]) == ("2 Bank St", None, "1 High St")
    await undo(owner, "saveContactAddress")
    after = await owner.call("getContact", **acme)
    assert [after[name] for name in ("street", "city", "addresses")] == ["1 High St", "York", before["addresses"]]
    await owner.call("saveContactAddress", **acme, label="HQ", use="billing", street="2 Bank St", is_default=True)
    assert (await owner.call("updateContact", **acme, city="Leeds"))["addresses"][2]["city"] == "Leeds"


async def test_an_account_code_is_unique_and_stands_for_the_id(owner):
    made = await asyncio.gather(
        *(owner.call("createContact", name=f"Firm {n}", account_code="ac-01") for n in range(3)), return_exceptions=True
    )
    [first] = [each for each in made if not isinstance(each, Refusal)]
    assert (await draft(owner, untaxed(1), contact_id="ac-01"))["contact_id"] == first["contact_id"]
    await customer(owner, "Ac-01 Holdings")
    assert await found(owner, "AC-01") == [first["name"], "Ac-01 Holdings"]
    await owner.call("archiveContact", contact_id="AC-01")
    heir = await customer(owner, "Heir", account_code="AC-01")
    assert (await owner.call("getContact", contact_id="AC-01"))["contact_id"] == heir
    await owner.refused("conflict", "archiveContact", contact_id=first["contact_id"], archived=False)


async def test_documents_make_a_customer_or_a_supplier_and_leave_the_version(owner):
    acme = {"contact_id": await customer(owner)}
    kinds = []
    for tool in ("createPurchaseOrder", "saveQuote"):
        await owner.call(tool, lines=[untaxed(1)], **acme)
        contact = await owner.call("getContact", **acme)
        kinds.append([contact[name] for name in ("is_customer", "is_supplier", "version")])
    assert kinds == [[False, True, 1], [True, True, 1]]
    await draft(owner, untaxed(1), contact_id=await customer(owner, "Buyer"))
    assert [each["name"] for each in (await owner.call("searchContacts", only="suppliers"))["items"]] == ["Acme Ltd"]
    assert len((await owner.call("searchContacts", only="customers"))["items"]) == 2


async def test_search_merging_and_erasure_reach_them(business, owner):
    kept = await customer(owner, people=[ANN], credit_limit=900)
    other = {"name": "Zed Orr", "email": "zed@acme.example", "roles": ["accounts"]}
    details = {
        "people": [BOB, other],
        "addresses": [DOCK],
        "account_code": "OLD1",
        "credit_limit": 100,
        "on_stop": True,
    }
    await customer(owner, "Acme Trading", **details)
    assert [await found(owner, each) for each in ("ann lee", "bob@acme", "dock road")] == [
        ["Acme Ltd"],
        ["Acme Trading"],
        ["Acme Trading"],
    ]
    merge = await owner.call("mergeContacts", contact_id=kept, duplicate_id="OLD1", confirm=True)
    contact = await owner.call("examineContact", contact_id="OLD1")
    assert (contact["contact_id"], contact["on_stop"], float(contact["credit_limit"])) == (kept, True, 100)
    assert [contact["emailed_to"][kind] for kind in ("invoice", "quote")] == [[ANN["email"]], [BOB["email"]]]
    assert (len(contact["people"]), len(contact["addresses"])) == (3, 1)
    assert "will go to bob@acme.example" in " ".join(merge["warnings"])

    await owner.call("removeContactPerson", contact_id=kept, name="Ann Lee")
    await owner.call("searchItems", query="for Ann Lee")
    await owner.in_person.call("eraseContact", contact_id=kept)
    await business.run_jobs()
    left = await business.sql("SELECT c::text FROM contacts c UNION ALL SELECT d::text FROM audit_details d")
    assert not [
        word for word in ("Ann Lee", BOB["email"], "Dock Road", "OLD1") if word in str([row[0] for row in left])
    ]
