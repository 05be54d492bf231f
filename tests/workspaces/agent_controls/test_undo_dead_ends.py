"""Mail never blocks an undo, a record that is in use is not archived, and the trail says what has been undone."""

from base64 import b64encode

import pytest

from tests.support.agent_controls import SALE, last_call, undo
from tests.support.books import approved, customer, draft, line, trial_balance, untaxed

MUG = {"sku": "MUG", "name": "Mug", "sales_price": 9, "sales_tax_type": "standard"}


def csv_file(text):
    return {"filename": "list.csv", "content_base64": b64encode(text.encode()).decode()}


async def entry_of(member, call_id):
    return (await member.call("searchAuditLog", call_id=call_id))["items"][0]


@pytest.mark.parametrize("mail", ["sendInvoice", "sendReminder", "sendStatement"])
async def test_an_approval_is_undone_after_mail_with_a_warning(business, owner, mail):
    contact_id = await customer(owner, email="a@acme.example")
    invoice = await approved(owner, line(100, 20), contact_id=contact_id)
    about = {"contact_id": contact_id} if mail == "sendStatement" else {"invoice_id": invoice["invoice_id"]}
    await owner.call(mail, **about)
    done = await undo(owner, "approveInvoice")
    [warning] = done["reversed"][0]["warnings"]
    assert "a@acme.example. That mail cannot be recalled" in warning
    assert (await owner.call("getInvoice", invoice_id=invoice["invoice_id"]))["status"] == "void"
    # The invoice is void, so nothing is left of the draft, and the contact is free again.
    for tool in ("createInvoice", "createContact"):
        assert (await undo(owner, tool))["not_reversed"] == []
    assert (await trial_balance(business), await business.breaches()) == ({}, [])


async def test_an_edit_is_undone_after_a_statement_a_quote_or_an_order_was_sent(owner):
    person, contact_id = owner.in_person, await customer(owner, email="a@acme.example", phone="1")
    await approved(owner, line(100, 20), contact_id=contact_id)
    await owner.call("updateContact", contact_id=contact_id, phone="2")
    await owner.call("sendStatement", contact_id=contact_id)
    quote = await owner.call("saveQuote", contact_id=contact_id, lines=[line(5, 20)])
    await person.call("sendQuote", quote_id=quote["quote_id"])
    order = await owner.call("createPurchaseOrder", contact_id=contact_id, lines=[line(5, 20)])
    await person.call("sendPurchaseOrder", order_id=order["order_id"])
    for tool in ("updateContact", "saveQuote", "createPurchaseOrder"):
        [reversal] = (await undo(person, tool))["reversed"]
        assert ["cannot be recalled" in warning for warning in reversal["warnings"]] == [True]
    assert (await owner.call("getContact", contact_id=contact_id))["phone"] == "1"


async def test_the_warning_keeps_another_members_mail_private(business, owner):
    seller = await business.member("sales")
    contact_id = await customer(owner, email="a@acme.example")
    await approved(owner, line(100, 20), contact_id=contact_id)
    await seller.call("updateContact", contact_id=contact_id, phone="2")
    await owner.call("sendStatement", contact_id=contact_id, to=["lawyer@firm.example"])
    [warning] = (await undo(seller, "updateContact"))["reversed"][0]["warnings"]
    assert ("cannot be recalled" in warning, "lawyer" in warning) == (True, False)


async def test_only_a_change_that_can_be_undone_is_to_be_undone_first(owner):
    invoice = await approved(owner, untaxed(100))
    payment = await owner.call("recordPayment", invoice_id=invoice["invoice_id"], amount=10)
    [blocked] = (await undo(owner, "approveInvoice"))["not_reversed"]
    assert blocked["undo_first"] == await last_call(owner, "recordPayment")
    await owner.call("reversePayment", payment_id=payment["payment_id"])
    [blocked] = (await undo(owner, "approveInvoice"))["not_reversed"]
    assert (blocked["undo_first"], "by hand" in blocked["reason"], "first" in blocked["reason"]) == (None, True, False)


async def test_a_new_contact_who_now_has_an_unpaid_invoice_stays(owner):
    contact_id = await customer(owner)
    await approved(owner, untaxed(100), contact_id=contact_id)
    done = await undo(owner, "createContact")
    assert "Acme Ltd is now in use: it has an unpaid invoice" in done["not_reversed"][0]["reason"]
    assert not (await owner.call("getContact", contact_id=contact_id))["archived"]
    assert (await entry_of(owner, await last_call(owner, "createContact")))["undo"] == "available"


ADDED = {
    "createContact": ({"name": "Birch"}, None),
    "createItem": (MUG, {"sku": "MUG"}),
    "saveAccount": ({"code": "4321", "name": "Talks", "type": "income"}, line(5, 20, account="4321")),
    "saveTaxType": ({"tax_type": "hotel", "name": "Hotel", "rate": 12.5}, line(5, tax_type="hotel")),
}
USED_BY = {
    "createInvoice": ({"type": "sales_invoice"}, "an invoice"),
    "saveQuote": ({}, "a quote"),
    "saveRecurringInvoice": ({"type": "sales_invoice", "start_date": "2100-01-01"}, "a recurring invoice"),
}


@pytest.mark.parametrize("adding", ADDED)
async def test_a_record_is_archived_only_once_nothing_uses_it(owner, adding):
    person, (arguments, using) = owner.in_person, ADDED[adding]
    contact_id = await customer(person)
    contact_id = (await person.call(adding, **arguments)).get("contact_id", contact_id)
    for tool, (more, use) in USED_BY.items():
        await person.call(tool, contact_id=contact_id, lines=[using or line(5, 20)], **more)
        [left] = (await undo(person, adding))["not_reversed"]
        assert "is now in use" in left["reason"]
        assert use in left["reason"]
        assert (await undo(person, tool))["not_reversed"] == []
    assert len((await undo(person, adding))["reversed"]) == 1


async def test_an_account_with_a_balance_stays(owner):
    person = owner.in_person
    for code in ("4321", "4322"):
        await person.call("saveAccount", code=code, name=f"Talks {code}", type="income")
    lines = [{"account": "4321", "debit": 5}, {"account": "4322", "credit": 5}]
    await person.call("postJournal", memo="Moved", lines=lines)
    assert "it has a balance" in (await undo(person, "saveAccount"))["not_reversed"][0]["reason"]
    await undo(person, "postJournal")
    assert len((await undo(person, "saveAccount"))["reversed"]) == 1


async def test_undoing_an_import_leaves_the_items_that_are_in_use(owner):
    rows = "SKU,Name,Sales price\n" + "".join(f"A{n},Thing {n},5\n" for n in range(4))
    await owner.call("importRecords", kind="items", **csv_file(rows), confirm=True)
    await draft(owner, {"sku": "A0", "tax_rate": 20}, {"sku": "A3", "tax_rate": 20})
    await undo(owner, "importRecords")
    assert [item["sku"] for item in (await owner.call("searchItems"))["items"]] == ["A0", "A3"]


async def test_the_trail_says_how_much_of_a_plan_is_undone(owner):
    await owner.call("runPlan", steps=SALE)
    plan = await last_call(owner, "runPlan")
    assert (await entry_of(owner, plan))["undo"] == "available"
    await undo(owner, "recordPayment")
    assert (await entry_of(owner, plan))["undo"] == "partly_undone"
    await undo(owner, "runPlan")
    entries = (await owner.call("searchAuditLog", writes_only=True, limit=50))["items"]
    assert {entry["tool"]: entry["undo"] for entry in entries if entry["undo"]} == dict.fromkeys(
        ("runPlan", "createContact", "createInvoice", "approveInvoice", "recordPayment"), "undone"
    )


async def test_previews_are_not_changes(owner):
    kept, duplicate = await customer(owner), await customer(owner, "Acme")
    changes = (await owner.call("searchAuditLog", writes_only=True))["items"]
    previews = {
        "undoCalls": {"call_ids": [changes[0]["call_id"]]},
        "runPlan": {"steps": SALE, "preview": True},
        "mergeContacts": {"contact_id": kept, "duplicate_id": duplicate},
        "importContacts": csv_file("Name\nBirch\n"),
    }
    for tool, arguments in previews.items():
        await owner.call(tool, **arguments)
        entry = await entry_of(owner, await last_call(owner, tool))
        assert (entry["preview"], entry["undo"]) == (True, None)
    assert (await owner.call("searchAuditLog", writes_only=True))["items"] == changes


async def test_only_the_same_setting_stands_in_the_way_of_undoing_one(business, owner):
    async def stages(name):
        await owner.call("saveDealStages", stages=[{"name": name, "probability": 10}])
        return await last_call(owner, "saveDealStages")

    first, second = await stages("Enquiry"), await stages("Prospect")
    await owner.call("updateNumberSeries", type="quote", prefix="Q-")
    [blocked] = (await owner.call("undoCalls", call_ids=[first], confirm=True))["not_reversed"]
    assert blocked["undo_first"] == second
    await owner.call("updateCompany", phone="1")
    company = await last_call(owner, "updateCompany")
    await owner.call("updateCompany", phone="2")
    done = await owner.call("undoCalls", call_ids=[second, company], confirm=True)
    assert [[each["call_id"] for each in done[key]] for key in ("reversed", "not_reversed")] == [[second], [company]]
    assert [each["name"] for each in (await owner.call("listSalesChoices"))["stages"]] == ["Enquiry"]
