"""Price lists on documents, and where each line's price came from."""

from datetime import timedelta

import pytest

from tests.support.agent_controls import undo
from tests.support.browser import signed_in
from tests.support.business import D
from tests.workspaces.documents.test_line_fields import KINDS, save_unchanged
from tests.workspaces.exports.test_archive import archive_of, restored
from workspaces.invoicing.recurring.tools.issuing import issue_in

PRICES = [
    {"discount_percent": 10},
    {"category": "oils", "discount_percent": 20},
    {"sku": "OIL", "price": 9, "min_quantity": 60},
    {"sku": "OIL", "price": "8.5", "min_quantity": 100},
    {"discount_percent": 50, "min_quantity": 70},
]


@pytest.fixture
async def cafes(owner):
    taxed = {"sales_tax_type": "standard", "stocked": False}
    await owner.call("createItem", sku="OIL", name="Oil", category="Oils", sales_price=12, **taxed)
    await owner.call("createItem", sku="TEA", name="Tea", sales_price="0.95", **taxed)
    made = {"price_list_id": (await owner.call("savePriceList", name="Cafes", prices=PRICES))["price_list_id"]}
    await owner.call("createContact", name="Corner Cafe", **made)
    await owner.call("createContact", name="Walk In")
    return made


def prices(document):
    return [(line["unit_price"], line["price_note"] or line["price_source"]) for line in document["lines"]]


async def invoice(member, *lines, **more):
    return await member.call(
        "createInvoice", type="sales_invoice", contact_name="Corner Cafe", lines=list(lines), **more
    )


def oil(quantity, **more):
    return {"sku": "OIL", "quantity": quantity, **more}


async def test_the_most_specific_price_wins_and_then_the_highest_break(owner, cafes):
    made = await invoice(owner, oil(59), oil(60), oil(80), oil(-100), {"sku": "TEA", "quantity": 10})
    assert prices(made) == [
        (D("9.6"), "Cafes, 20% off"),
        (9, "Cafes, 60 or more"),
        (9, "Cafes, 60 or more"),
        (D("8.5"), "Cafes, 100 or more"),
        (D("0.855"), "Cafes, 10% off"),
    ]
    assert prices(await invoice(owner, oil(60), prices_include_tax=True))[0][0] == D("10.8")
    assert prices(await invoice(owner, oil(60), currency="EUR", exchange_rate="0.75"))[0][0] == 12
    await owner.refused("conflict", "savePriceList", **cafes, currency="EUR")
    await owner.call("savePriceList", **cafes, currency="EUR", prices=[{"sku": "OIL", "price": 11}])
    assert prices(await invoice(owner, oil(1), currency="EUR")) == [(11, "Cafes")]
    assert prices(await invoice(owner, oil(1))) == [(12, "its price on Cafes is in EUR")]


@pytest.mark.parametrize("kind", ["invoice", "quote", "recurring"])
async def test_prices_follow_edits_and_a_typed_one_stays(server, owner, cafes, kind):
    create, update, get, key, path, needed = KINDS[kind]
    lines = [oil(80), oil(80, unit_price=9), {"description": "Carriage", "unit_price": 6, "tax_rate": 20}]
    it = {key: (await owner.call(create, contact_name="Corner Cafe", lines=lines, **needed))[key]}

    async def after(**edit):
        if edit:
            await owner.call(update, **it, **edit)
        found = await owner.call(get, **it)
        first, *typed = prices(found["items"][0] if "items" in found else found)
        assert typed == [(9, "typed"), (6, "typed")]
        return first

    at_break = (9, "Cafes, 60 or more")
    assert await after() == at_break
    lowered = [{"line": 1, "quantity": 50}, {"line": 2, "quantity": 50}]
    assert await after(change_lines=lowered) == (D("9.6"), "Cafes, 20% off")
    await undo(owner, update)
    # A later change to the list leaves the document alone, also through the editor and an undo.
    await owner.call("savePriceList", **cafes, change_prices=[{"sku": "OIL", "min_quantity": 60, "price": 7}])
    async with signed_in(owner) as client:
        await save_unchanged(client, f"{path}/{it[key]}/edit")
    assert await after(notes="Thanks") == at_break
    assert await after(contact_name="Walk In") == (12, "item")
    await undo(owner, update)
    assert await after() == at_break
    assert await after(reprice=True) == (7, "Cafes, 60 or more")
    assert await after(currency="EUR", exchange_rate="0.5", confirm=True) == (14, "Cafes, 60 or more")
    assert await after(change_lines=[{"line": 1, "unit_price": 14}]) == (14, "typed")
    assert await after(change_lines=lowered) == (14, "typed")


async def test_a_part_invoice_keeps_the_quotes_price(business, owner, cafes):
    quote = await owner.call("saveQuote", contact_name="Corner Cafe", lines=[oil(80)])
    part = await owner.call("convertQuote", quote_id=quote["quote_id"], lines=[{"line": 1, "quantity": 50}])
    it = {"invoice_id": part["invoice_id"]}
    edited = await owner.call("updateInvoice", **it, change_lines=[{"line": 1, "quantity": 44}], reprice=True)
    assert (prices(edited), edited["net_total"]) == ([(9, "Cafes, 60 or more")], 396)
    copy = await restored(business.runtime, await archive_of(owner))
    assert prices(await copy.owner.call("getInvoice", **it)) == prices(await invoice(copy.owner, oil(60)))


async def test_dates_and_a_recurring_invoice(business, owner, cafes):
    today = business.workspace.today()
    start, last = today - timedelta(days=7), today - timedelta(days=1)
    await owner.call("savePriceList", **cafes, change_prices=[{"category": "Oils", "price": 5, "date_to": last}])
    draft = await invoice(owner, oil(1), date=last)
    assert prices(draft) == [(5, "Cafes")]
    assert prices(await owner.call("updateInvoice", invoice_id=draft["invoice_id"], date=today))[0][0] == D("9.6")
    await owner.call("deleteInvoice", invoice_id=draft["invoice_id"])
    pattern = {"contact_name": "Corner Cafe", "lines": [oil(1), oil(1, unit_price=1)], "frequency": "weekly"}
    await owner.call("saveRecurringInvoice", start_date=start, **pattern)
    await issue_in(business.runtime, business.workspace)
    assert sorted(each["total"] for each in (await owner.call("searchInvoices"))["items"]) == [D("7.2"), D("12.72")]
    await owner.call("savePriceList", **cafes, valid_until=last)
    assert prices(await invoice(owner, oil(1))) == [(12, "item")]


async def test_bad_prices_are_refused_and_changes_are_undone(owner, cafes):
    before = await owner.call("getPriceList", price_list_id="cafes")
    for wrong in (
        [{"sku": "OIL"}],
        [{"price": 1, "discount_percent": 1}],
        [{"sku": "OIL", "category": "Oils", "price": 1}],
        [{"sku": "NONE", "price": 1}],
        [{"category": "a", "price": 1}, {"category": "A", "price": 2}],
        [{"price": 1, "date_from": "2027-02-01", "date_to": "2027-01-01"}],
        [{"sku": "TEA", "remove": True}],
    ):
        await owner.refused("invalid_input", "savePriceList", **cafes, change_prices=wrong)
    await owner.refused("conflict", "savePriceList", name="CAFES")
    changed = await owner.call(
        "savePriceList", **cafes, name="Bars", prices=[{"category": "Oil", "price": 1}, PRICES[0]]
    )
    assert (changed["warnings"], changed["version"]) == (["No item is in the category Oil."], before["version"] + 1)
    await undo(owner, "savePriceList")
    first = await owner.call("searchPrices", **cafes, limit=3)
    rest = await owner.call("searchPrices", **cafes, cursor=first["next_cursor"])
    assert [{name: each[name] for name in before["prices"][0]} for each in first["items"] + rest["items"]] == before[
        "prices"
    ]
    contact_id = before["customers"][0]["contact_id"]
    assert (await owner.call("updateContact", contact_id=contact_id, price_list_id=""))["price_list_id"] is None
    await undo(owner, "updateContact")
    assert prices(await invoice(owner, oil(60)))[0][0] == 9
    await owner.call("savePriceList", **cafes, archived=True)
    assert prices(await invoice(owner, oil(60)))[0][0] == 12
    await owner.refused("conflict", "createContact", name="Late", **cafes)
