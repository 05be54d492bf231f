"""`if_exists`: creating, keeping or updating a record by its external id."""

import asyncio

from services.base.jsonio import loads
from tests.support.agent_controls import approve, held, undo
from tests.support.books import approved, customer, line
from tests.support.business import D
from tests.support.races import interleave
from tests.support.sync import as_app

KEEP, UPDATE = {"if_exists": "keep"}, {"if_exists": "update"}


async def test_every_create_tool_makes_its_record_once(runtime, business, owner):
    shop, done = as_app(owner), set()

    async def twice(tool, **arguments):
        first, again = [await shop.call(tool, external_id=tool, **KEEP, **arguments) for _ in range(2)]
        assert (first.pop("created"), again.pop("created")) == (True, False)
        assert first | {"warnings": []} == again | {"warnings": []}
        if "update" in runtime.tools[tool].input_schema["properties"]["if_exists"]["enum"]:
            updated = await shop.call(tool, external_id=tool, tags=["synced"], **UPDATE, **arguments)
            assert (updated["created"], updated["tags"]) == (False, ["synced"])
        else:
            await shop.refused("invalid_input", tool, external_id=tool, **UPDATE, **arguments)
        await shop.refused("conflict", tool, external_id=tool, if_exists="refuse", **arguments)
        done.add(tool)
        return first

    contact = {"contact_id": (await twice("createContact", name="Acme Ltd"))["contact_id"]}
    lines, mugs = [line(100, 20)], [{"sku": "MUG", "quantity": 2}]
    await twice("createItem", sku="MUG", name="Mug")
    invoice = {"invoice_id": (await twice("createInvoice", type="sales_invoice", lines=lines, **contact))["invoice_id"]}
    await shop.call("approveInvoice", **invoice)
    await twice("recordPayment", amount=120, **invoice)
    await twice("refundPayment", amount=120, credit_id=(await twice("creditInvoice", **invoice))["invoice_id"])
    await twice("saveQuote", lines=lines, **contact)
    await twice("saveRecurringInvoice", lines=lines, start_date="2190-01-01", **contact)
    await twice("createPurchaseOrder", lines=lines, **contact)
    await twice("createDeal", title="Mugs", value=5, **contact)
    await twice("createFollowUp", title="Call", **contact)
    await twice("postJournal", memo="Wear", lines=[{"account": "6800", "debit": 1}, {"account": "0100", "credit": 1}])
    await twice("recordBankTransaction", direction="out", amount=5, parts=[{"account": "6600", "tax_type": "exempt"}])
    await owner.in_person.call("saveAccount", code="1010", name="Savings", type="asset", bank_currency="GBP")
    await twice("transferMoney", from_account="1000", to_account="1010", amount=5)
    receipt = await twice("receiveStock", sku="MUG", quantity=9, unit_cost=2)
    await twice("addLandedCost", movement_id=receipt["movement_id"], amount=9)
    await twice("savePriceList", name="Cafes", prices=[{"sku": "MUG", "price": 8}])
    sold = await twice("createSalesOrder", lines=[line(8, 20, sku="MUG")], **contact)
    await shop.call("confirmSalesOrder", order_id=sold["order_id"])
    await twice("deliverSalesOrder", order_id=sold["order_id"])
    reservation = {"reservation_id": (await twice("reserveStock", lines=mugs))["reservation_id"]}
    await twice("dispatchStock", **reservation)
    await twice("returnStock", **reservation)
    await owner.in_person.call("saveLocation", name="Van")
    await twice("transferStock", lines=mugs, to_location="Van")
    await twice("countStock", lines=[{"sku": "MUG", "quantity": 1}], location="Van")
    assert done == {name for name, tool in runtime.tools.items() if "if_exists" in tool.input_schema["properties"]}
    assert done >= {name for each in runtime.record_types.values() for name in each.create_tools}

    # A record that the call could not have made is never passed off as its result.
    for tool, taken, arguments in [
        ("createInvoice", "createInvoice", {"type": "sales_credit_note"}),
        ("creditInvoice", "createInvoice", invoice),
        ("recordPayment", "refundPayment", {"amount": 1, **contact}),
        ("transferMoney", "recordBankTransaction", {"from_account": "1000", "to_account": "1010", "amount": 1}),
        ("receiveStock", "dispatchStock", {"sku": "MUG", "quantity": 1, "unit_cost": 2}),
    ]:
        assert "external ID" in (await shop.refused("conflict", tool, external_id=taken, **KEEP, **arguments)).message
    other = {"contact_id": await customer(owner, "Other Ltd")}
    await shop.refused(
        "invalid_input", "createPurchaseOrder", lines=lines, external_id="createPurchaseOrder", **UPDATE, **other
    )
    assert await business.breaches() == []


async def test_an_update_is_the_update_tools_own_work(business, owner):
    known = {"name": "Acme", "external_id": 41}
    made = await owner.call("createContact", email="a@acme.example", phone="1", tags=["wine"], **known)
    changed = await owner.call("createContact", phone="2", **known, **UPDATE)
    assert changed | {"updated_at": 0} == made | {"phone": "2", "version": 2, "created": False, "updated_at": 0}
    assert (await undo(owner, "createContact"))["not_reversed"] == []
    now = await owner.call("getContact", contact_id=made["contact_id"])
    assert (now["phone"], now["archived"], now["external_id"]) == ("1", False, "41")
    assert "created" not in await owner.call("createContact", name="No id")
    await owner.refused("invalid_input", "createContact", name="No id", **KEEP)

    await owner.in_person.call("setHeldTools", tools=["updateContact", "createContact"])
    assert not (await owner.call("createContact", phone="3", **known, **KEEP))["created"]
    assert not (await owner.call("createContact", phone="1", **known, **UPDATE))["created"]
    await owner.in_person.call("setHeldTools", tools=["updateContact"])
    await approve(business, await held(owner, "createContact", phone="3", **known, **UPDATE))
    assert (await owner.call("getContact", contact_id=made["contact_id"]))["phone"] == "3"
    await held(owner, "createContact", bank_account="GB33BUKB20201555555555", **known, **UPDATE)

    order = {"type": "sales_invoice", "contact_id": made["contact_id"], "external_id": "o-1"}
    await owner.call("createInvoice", lines=[line(10, 20)], reference="A", **order)
    invoice = await owner.call("createInvoice", lines=[line(20, 20)], **order, **UPDATE)
    assert (invoice["total"], invoice["reference"]) == (D(24), "A")
    await owner.call("approveInvoice", invoice_id=invoice["invoice_id"])
    refusal = await owner.refused("conflict", "createInvoice", lines=[line(30, 20)], **order, **UPDATE)
    assert str(refusal.details["invoice_id"]) == invoice["invoice_id"]
    await owner.call("voidInvoice", invoice_id=invoice["invoice_id"])
    assert (await owner.call("createInvoice", **order, **KEEP))["status"] == "void"

    deal = {"title": "Mugs", "external_id": "d-1", "contact_id": made["contact_id"]}
    await owner.call("createDeal", **deal)
    assert (await owner.call("createDeal", stage="won", **deal, **UPDATE))["status"] == "won"


async def test_calls_that_arrive_together_make_one_record(business, owner):
    invoice = await approved(owner, line(100, 20))
    shop = as_app(owner)
    for tool, key, arguments in [
        ("createContact", "contact_id", {"name": "Racer", **UPDATE}),
        ("recordPayment", "payment_id", {"invoice_id": invoice["invoice_id"], "amount": 120, **KEEP}),
        ("creditInvoice", "invoice_id", {"invoice_id": invoice["invoice_id"], **KEEP}),
    ]:
        results = await asyncio.gather(*(shop.call(tool, external_id="x", **arguments) for _ in range(6)))
        assert (len({each[key] for each in results}), sum(each["created"] for each in results)) == (1, 1)
    assert await business.breaches() == []


async def test_archived_merged_erased_and_deleted_records(owner):
    shop, person = as_app(owner), owner.in_person

    async def sync(external_id, **details):
        return await shop.call(
            "createContact", **{"name": f"Customer {external_id}"} | details, external_id=external_id, **UPDATE
        )

    a, b = [(await sync(each))["contact_id"] for each in "ab"]
    assert (await as_app(owner, "other").call("createContact", name="Theirs", external_id="a", **KEEP))["created"]
    await person.call("mergeContacts", contact_id=a, duplicate_id=b, confirm=True)
    merged = await sync("b", phone="9")
    assert (merged["contact_id"], merged["name"], merged["phone"], len(merged["warnings"])) == (
        a,
        "Customer a",
        None,
        1,
    )
    await person.call("archiveContact", contact_id=a)
    assert [(await sync("a", phone="1"))[name] for name in ("archived", "phone")] == [True, "1"]

    # The erasure lands after the sync has found the contact, and must not be written over.
    anew, _ = await interleave(sync("a"), person.call("eraseContact", contact_id=a), after="FROM external_ids")
    assert (anew["created"], anew["contact_id"] != a) == (True, True)
    assert "Customer" not in (await person.call("getContact", contact_id=a))["name"]

    order = {"type": "sales_invoice", "external_id": "o-1", **KEEP}
    await person.call("deleteInvoice", invoice_id=(await shop.call("createInvoice", **order))["invoice_id"])
    assert (await shop.call("createInvoice", **order))["created"]


async def test_the_default_list_leaves_these_arguments_to_apps(runtime, owner):
    tool = runtime.tools["createInvoice"]
    for caller, listed in ((await owner.caller(), False), (await as_app(owner).caller(), True)):
        arguments = loads(tool.definition_for(caller))["inputSchema"]["properties"]
        assert ("if_exists" in arguments, "tax_amount" in arguments["lines"]["items"]["properties"]) == (listed, listed)
