"""Which calls go from the trail when a contact is erased, and which stay."""

import pytest

from tests.support.books import approved, customer, line
from tests.support.safety import held

PERSON = {"name": "Łucja O'Neil", "email": "lucja@home.example", "phone": "+44 20 7946 0958"}


@pytest.mark.parametrize(
    ("contact", "going", "staying"),
    [
        (
            PERSON,
            ["Ask\nłucja  O'NEIL, please", "Write to Lucja@home.example.", "Ring +44 (20) 7946-0958 today"],
            ["Łucja O'Neill", "a.lucja@home.example", "lucja@home.example.org", "44207946095800"],
        ),
        ({"name": "Jo", "phone": "030/123 4567"}, ["Ring 030/123 4567", "Or 0301234567"], ["030/123 45678"]),
        ({"name": "Mark"}, ["Sent by Mark today"], ["Marketing", "Please mark it paid"]),
        ({"name": "見本商事"}, ["昨日見本商事に電話した"], ["見本です"]),
        ({"name": 'The "A" (Co) \\ *'}, ['For the "a" (co) \\ * only'], ["The A Co"]),
    ],
)
async def test_a_contact_is_found_inside_other_text(business, owner, contact, going, staying):
    contact_id = (await owner.call("createContact", **contact))["contact_id"]
    for notes in going + staying:
        await owner.call("createContact", name="Other", notes=notes)
    await owner.in_person.call("eraseContact", contact_id=contact_id)
    entries = (await owner.call("searchAuditLog", tool="createContact"))["items"]
    assert [entry["arguments"]["notes"] for entry in reversed(entries) if entry["arguments"]] == staying


async def test_a_contact_named_like_an_account_leaves_the_postings_to_it(business, owner):
    lines = [{"account": "6600", "debit": 50}, {"account": "3000", "credit": 50}]
    await owner.call("postJournal", memo="Accrual", lines=lines)
    [(name,)] = await business.sql("SELECT name FROM accounts WHERE code = '6600'")
    await owner.in_person.call("eraseContact", contact_id=await customer(owner, name.split()[0]))
    assert (await owner.call("searchAuditLog", tool="postJournal"))["items"][0]["withheld"] is None


@pytest.mark.parametrize("name", ["Standard", "Sales", "Approved"])
async def test_a_contact_named_like_a_code_or_an_account_leaves_the_calls_that_use_that(owner, name):
    await approved(owner, line(100, tax_type="standard"))
    journal = [{"account": "6600", "debit": 50}, {"account": "4000", "credit": 50}]
    await owner.call("postJournal", memo="Accrual", lines=journal)
    await owner.call("searchContacts", query=name.upper())
    await owner.in_person.call("eraseContact", contact_id=await customer(owner, name, email=None))
    entries = (await owner.call("searchAuditLog"))["items"]
    assert [entry["tool"] for entry in entries if entry["withheld"] == "erased"] == ["createContact", "searchContacts"]


async def test_erasing_a_contact_again_leaves_the_calls_about_other_erased_contacts(owner):
    first, second = await customer(owner, "Ann Birch"), await customer(owner, "Tom Alder")
    for contact_id in (first, second):
        await owner.in_person.call("eraseContact", contact_id=contact_id)
    await owner.call("getContact", contact_id=second)
    await owner.in_person.call("eraseContact", contact_id=first)
    assert (await owner.call("searchAuditLog", tool="getContact"))["items"][0]["withheld"] is None


async def test_a_contact_is_found_in_the_note_of_whoever_rejected_a_call(owner):
    contact_id = await customer(owner, "Ann Birch")
    await owner.in_person.call("setHeldTools", tools=["createContact"])
    approval = {"approval_id": await held(owner, "createContact", name="Other")}
    await owner.in_person.call("decideApproval", **approval, decision="reject", note="That is Ann Birch's firm")
    await owner.in_person.call("eraseContact", contact_id=contact_id)
    assert (await owner.call("getApproval", **approval))["note"] is None
