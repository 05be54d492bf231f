import base64
import csv
import html
import io
import re
from datetime import date
from decimal import Decimal

import pytest
from python_calamine import CalamineWorkbook

from services.base.sheets import csv_bytes
from tests.support.books import approved, customer, untaxed
from tests.support.browser import signed_in
from tests.support.imports import file_of
from tests.support.lists import where
from tests.support.random_work import RandomWork
from workspaces.exports.tools import lists

AWKWARD = [
    "=2+3",
    "'=2+3",
    "+44 20",
    "-x",
    "@SUM(A1)",
    "007",
    "'Tis",
    'a,"b"',
    "<r><t>x</t></r>",
    "_x000D_",
    "見本商事",
]


def table_of(response):
    assert response.status_code == 200, (response.url, response.text[-1500:])
    if response.url.path.endswith(".csv"):
        headings, *rows = csv.reader(io.StringIO(response.content.decode("utf-8-sig")))
    else:
        book = CalamineWorkbook.from_filelike(io.BytesIO(response.content))
        headings, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    return [dict(zip(headings, row, strict=True)) for row in rows]


def test_only_text_is_marked_as_text():
    row = ["=2+3", "'=2+3", "'Tis", "\t=1", Decimal("-13.580"), Decimal("1E+3"), None, True, date(2027, 2, 3)]
    assert csv_bytes([row]).decode("utf-8-sig") == "'=2+3,''=2+3,'Tis,'\t=1,-13.580,1000,,true,2027-02-03\r\n"


async def test_text_stays_text_over_every_page(server, owner, monkeypatch):
    monkeypatch.setattr(lists, "_RECORDS_PAGE", 4)
    for name in AWKWARD:
        await owner.call("createContact", name=name, postal_code="01067")
    async with signed_in(owner) as client:
        workbook = table_of(await client.get("/export/contacts.xlsx"))
        text = table_of(await client.get("/export/contacts.csv"))
        found = table_of(await client.get("/export/contacts.xlsx?query=007"))
    assert sorted(row["Name"] for row in workbook) == sorted(AWKWARD)
    assert {row["Postal code"] for row in workbook + text} == {"01067"}
    assert {row["Name"] for row in text} == {"'" + name for name in AWKWARD[:5]} | set(AWKWARD[5:])
    assert found[0]["Name"] == "007"
    assert len(found) < len(AWKWARD)


async def test_every_listing_can_be_exported(server, runtime, owner):
    work = RandomWork(1)
    await work.begin(owner)
    for _ in range(40):
        await work.step(owner)
    await owner.call("createDeal", title="Refit", value=100)
    [bank, *_] = (await owner.in_person.call("listBankAccounts"))["items"]
    today = owner.workspace.today()
    filters = {
        "general-ledger": {"account": bank["account"]},
        "bank-lines": {"account": bank["account"]},
        "customer-statement": {"contact_id": work.made["contact_id"][0]},
        "charges": {"tool": "none", "month": f"{today:%Y-%m}"},
        "activity": {"tool": "createContact"},
    } | {name: {"date_from": today, "date_to": today} for name in ("tax-report", "vat-return", "tax-lines")}
    counts = {}
    async with signed_in(owner) as client:
        for name in runtime.exports:
            counts[name] = len(table_of(await client.get(f"/export/{name}.xlsx", params=filters.get(name))))
    assert all(counts[name] for name in ("invoices", "journal", "deals", "pipeline", "balance-sheet", "activity"))


async def test_a_report_has_numbers_dates_and_its_total(server, owner):
    await approved(owner, untaxed(100), contact_id=await customer(owner, "Acme"))
    async with signed_in(owner) as client:
        *lines, total = table_of(await client.get("/export/trial-balance.xlsx"))
        profit = table_of(await client.get("/export/profit-and-loss.csv"))[-1]
    assert (len(lines), total["Name"], total["Debit"], total["Credit"]) == (2, "Total", 100, 100)
    assert (total["Date"], total["Currency"]) == (owner.workspace.today(), "GBP")
    assert (profit["Name"], profit["Amount"]) == ("Profit", "100.00")


async def test_an_export_obeys_the_role_and_is_audited_even_when_suspended(server, business):
    await business.sql("UPDATE workspaces SET suspended_at = now()")
    async with signed_in(await business.member("warehouse")) as client:
        assert (await client.get("/export/journal.csv")).status_code == 403
        assert table_of(await client.get("/export/items.csv")) == []
    entries = await business.sql("SELECT outcome FROM audit_entries WHERE tool = 'exportList' ORDER BY id")
    assert [entry["outcome"] for entry in entries] == ["not_permitted", "ok"]


@pytest.mark.parametrize("path", ["tokens.csv", "contacts.pdf", "trial-balance.csv?date=soon"])
async def test_what_cannot_be_exported_is_refused(server, owner, path):
    async with signed_in(owner) as client:
        assert (await client.get(f"/export/{path}")).status_code in (400, 404, 422)


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
async def test_contacts_come_back_unchanged_through_an_import(server, owner, new_business, ending):
    for name in AWKWARD:
        await owner.call("createContact", name=name, postal_code="01067", phone="+44 20 7946 0000")
    async with signed_in(owner) as client:
        content = base64.b64encode((await client.get(f"/export/contacts.{ending}")).content).decode()
    other = await new_business()
    await other.owner.call("importContacts", filename=f"contacts.{ending}", content_base64=content, confirm=True)
    rows = await other.sql("SELECT name, postal_code, phone FROM contacts")
    assert {tuple(row) for row in rows} == {(name, "01067", "+44 20 7946 0000") for name in AWKWARD}


@pytest.mark.parametrize(
    ("record_type", "labels", "own"),
    [
        ("contact", ["Company", "Mobile", "Email", "E-mail"], {"payment_days": 5, "payment_basis": "after_month_end"}),
        ("item", ["Type", "Quantity", "Stocked", "Cost"], {"sku": "A", "stocked": False, "reorder_quantity": 6}),
    ],
)
async def test_custom_fields_named_like_an_import_s_columns_come_back(
    server, owner, new_business, record_type, labels, own
):
    other, custom = (await new_business()).owner, {f"f{place}": f"Of {label}" for place, label in enumerate(labels)}
    for member in (owner, other):
        for key, label in zip(custom, labels, strict=True):
            await member.call("saveCustomField", record_type=record_type, key=key, label=label, type="text")
    await owner.call(f"create{record_type.title()}", name="Acme", custom=custom, **own)
    async with signed_in(owner) as client:
        export = await client.get(f"/export/{record_type}s.csv")
    assert table_of(export)[0][f"{labels[2]} (custom field)"] == custom["f2"]
    tool, kind = ("importContacts", {}) if record_type == "contact" else ("importRecords", {"kind": "items"})
    await other.call(tool, **kind, **file_of(export.text), confirm=True)
    same = [where(key, "eq", value) for key, value in own.items()]
    [copy] = (await other.call(f"search{record_type.title()}s", filters=same))["items"]
    assert copy["custom"] == custom


async def test_a_page_s_export_has_the_page_s_filters(server, owner):
    contact_id = await customer(owner, "Acme")
    await approved(owner, untaxed(100), contact_id=contact_id)
    await approved(owner, untaxed(7), contact_id=contact_id, type="purchase_invoice")
    await owner.call("createInvoice", type="purchase_invoice")
    async with signed_in(owner) as client:
        page = await client.get("/bills?status=approved&sort=largest")
        [link] = re.findall(r'href="([^"]*/export/invoices.csv[^"]*)', page.text)
        rows = table_of(await client.get(server + html.unescape(link)))
    assert [row["Total"] for row in rows] == ["7.00"]


async def test_the_settings_lists_are_exported_without_secrets_or_others_connections(server, business, owner):
    hook = await owner.in_person.call("createWebhook", url="https://hooks.example/in", events=["contact.created"])
    await owner.in_person.call("setBudget", period="month", credits=5)
    seller = await business.member("sales")
    pages = {"roles": "/settings/roles", "webhooks": "/settings/webhooks", "budgets": "/settings/billing/budgets"}
    async with signed_in(owner) as client:
        for name, path in pages.items():
            assert f"/export/{name}.csv" in (await client.get(path)).text
            exported = await client.get(f"/export/{name}.csv")
            assert table_of(exported)
            assert hook["secret"] not in exported.text
    async with signed_in(seller) as client:
        assert {row["Person"] for row in table_of(await client.get("/export/connections.csv"))} == {seller.email}
        assert (await client.get("/export/webhooks.csv")).status_code == 403
