"""The dashboard, the search and the activity show each role its own part, and no more."""

import re

import pytest

from services.base.discovery import modules_in
from services.identity.roles import BUILT_IN_ROLES
from tests.support.books import approved, customer, line, untaxed
from tests.support.browser import signed_in, submit


@pytest.fixture
async def invoice(server, owner):
    contact = await customer(owner, "Larchwood Joinery")
    return await approved(owner, line(4321, 20), contact_id=contact, invoice_date="2026-03-02")


@pytest.mark.parametrize("role", ["viewer", "sales", "warehouse", "billing_admin"])
async def test_a_role_is_shown_only_what_it_may_see(business, invoice, role):
    held = BUILT_IN_ROLES[role]
    async with signed_in(await business.member(role)) as client:
        home = await client.get("/")
        assert ("5,185.20" in home.text) == ("invoices.read" in held)
        assert ("Profit in 12 months" in home.text) == ("reports.read" in held)
        assert ("Credits available" in home.text) == (role == "billing_admin")
        found = (await client.get("/search", params={"query": "larch"})).text
        assert ("/contacts/" in found) == ("contacts.read" in held)
        assert ("INV-0001" in found) == ("invoices.read" in held)


async def test_the_search_finds_reports_tabs_and_short_numbers(server, business, owner):
    contact_id = await customer(owner)
    await approved(owner, untaxed(5), contact_id=contact_id)
    await owner.in_person.call("updateNumberSeries", kind="sales_invoice", prefix="2027/", digits=2)
    await approved(owner, untaxed(5), contact_id=contact_id)
    await owner.call("saveQuote", contact_id=contact_id, lines=[untaxed(5)])
    await owner.call("createPurchaseOrder", contact_id=contact_id, lines=[untaxed(5)])

    async def hits(client, query):
        return re.findall(
            r'<span class="truncate">([^<]*)', (await client.get("/search", params={"query": query})).text
        )

    async with signed_in(owner) as client, signed_in(await business.member("warehouse")) as warehouse:
        for query, expected in {
            "0001": ["INV-0001", "QUO-0001", "PO-0001"],
            "inv 1": ["INV-0001"],
            "2": ["2027/02"],
            "3": [],
            "credit notes": ["Credit notes", "Supplier credits"],
            "aged": ["Aged receivables", "Aged payables"],
            "balance": [
                "Balance sheet",
                "Opening balances",
                "Trial balance",
                "Aged receivables",
                "Aged payables",
                "3900 Opening balances",
            ],
            "vendors": ["Contacts"],
            "estimate": ["Quotes", "New quote"],
            "reconcile": ["Bank", "Bank rules"],
            "6600": ["6600 Bank fees"],
            "bank fees": ["6600 Bank fees"],
            "vat": ["Tax report"],
        }.items():
            assert await hits(client, query) == expected
        assert await hits(warehouse, "balance") == []


async def test_the_search_leads_to_every_report_and_to_no_missing_page(server, owner):
    declared = [inner for file in modules_in("web.pages") for inner in getattr(file, "PAGES", ())]
    async with signed_in(owner) as client:
        reports = re.findall(r'class="cover" href="([^"]+)">([^<]+)', (await client.get("/reports")).text)
        assert len(reports) > 10
        for address, name in reports:
            assert address in (await client.get("/search", params={"query": name})).text, name
        for inner in declared:
            assert (await client.get(inner.path)).status_code == 200
            assert inner.path in (await client.get("/search", params={"query": inner.label})).text


async def test_the_search_finds_pages_by_the_start_of_their_words(server, business, owner):
    async with signed_in(owner) as client, signed_in(await business.member("viewer")) as viewer:
        assert "/settings/tax-types" in (await client.get("/search?query=TYP+set")).text
        assert "/invoices/new" in (await client.get("/search?query=new+inv")).text
        assert "Nothing matches" in (await viewer.get("/search?query=new+inv")).text
        assert "Nothing matches" in (await client.get("/search", params={"query": "%_'" * 500})).text


async def test_the_checklist_ends_with_an_invoice_and_an_agent_or_when_hidden(server, new_business, owner, invoice):
    async with signed_in(owner) as client:
        assert "Get started" not in (await client.get("/")).text
    async with signed_in((await new_business()).owner) as client:
        home = await client.get("/")
        assert "0 of 4 done" in home.text
        assert "Get started" not in (await submit(client, home, "/checklist/hide")).text


async def test_the_activity_is_filtered_and_keeps_others_entries_from_a_member(business, owner, invoice):
    clerk = await business.member("sales")
    await clerk.call("searchContacts")
    await clerk.refused("not_permitted", "approveInvoice", invoice_id=invoice["invoice_id"])
    [approval] = (await owner.call("searchAuditLog", tool="approveInvoice", outcome="ok"))["items"]

    async def rows(client, **filters):
        return re.findall(r'class="sentence">.*?</a>', (await client.get("/activity", params=filters)).text, re.S)

    async with signed_in(owner) as client:
        refused, read, *_ = theirs = await rows(client, person=clerk.email)
        assert "was refused “Approve invoice”" in refused
        assert "used “Search contacts”" in read
        assert len(await rows(client, connection_id=approval["connection_id"], writes_only="true")) == 3
        assert len(await rows(client, tool="approveInvoice")) == 2
        assert not await rows(client, date_to="2020-01-01")
        entry = await client.get(f"/activity/{approval['call_id']}")
        assert f"/invoices/{invoice['invoice_id']}" in entry.text
        assert "&#34;total&#34;: 5185.20" in entry.text
    async with signed_in(clerk) as client:
        assert len(await rows(client)) == len(theirs)
        assert owner.email not in (await client.get("/activity")).text
        assert (await client.get(f"/activity/{approval['call_id']}")).status_code == 404


async def test_a_list_shows_the_first_of_many_effects_and_the_entry_all(server, owner):
    contact = await customer(owner)
    invoices = [await approved(owner, line(10, 20), contact_id=contact) for _ in range(12)]
    await owner.call("recordPayment", amount=144, allocations=[{"invoice_id": one["invoice_id"]} for one in invoices])
    [listed] = (await owner.call("searchAuditLog", tool="recordPayment"))["items"]
    [whole] = (await owner.call("searchAuditLog", call_id=listed["call_id"]))["items"]
    assert listed["effects"] == whole["effects"][:5]
    assert listed["effect_count"] == len(whole["effects"]) == 13
    async with signed_in(owner) as client:
        assert "+12 more" in (await client.get("/activity")).text


@pytest.mark.parametrize(("role", "asked"), [("finance", True), ("viewer", False)])
async def test_the_dashboard_asks_for_attention_only_from_those_who_can_give_it(business, owner, invoice, role, asked):
    await owner.call("createInvoice", type="sales_invoice", contact_id=invoice["contact_id"], lines=[line(1, 20)])
    member = await business.member(role)
    async with signed_in(member) as client:
        assert ("1 draft invoice waits" in (await client.get("/")).text) == asked
    briefed = {matter["kind"]: matter["yours"] for matter in (await member.call("getBriefing"))["items"]}
    assert briefed["draft_invoices"] == asked
