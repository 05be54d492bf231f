"""No copy, conversion, edit, undo or export loses a field of a line. A new field fails here until `SAMPLE` has it."""

from dataclasses import fields

import lxml.html
import pytest

from tests.support.agent_controls import undo
from tests.support.books import customer, line
from tests.support.browser import signed_in
from tests.support.business import D
from tests.workspaces.exports.test_archive import archive_of, restored
from tests.workspaces.exports.test_lists import table_of
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.models import DocumentLine
from workspaces.documents.schemas import LineChange, LineInput, LineView
from workspaces.invoicing.models import InvoiceLine
from workspaces.invoicing.recurring.tools.issuing import issue_in

# No value is one that the line would get by default or from its item.
SAMPLE = {
    "sku": "FIT",
    "description": "Fitting on site",
    "unit_price": D("12.345"),
    "quantity": 3,
    "tax_rate": 5,
    "tax_type": "reduced",
    "discount_percent": D("7.5"),
    "account": "4100",
    "tracking": {"Department": "Workshop"},
}
# By kind: the tools that make, change and read one, its key, its pages, and what else a new one needs.
KINDS = {
    "invoice": ("createInvoice", "updateInvoice", "getInvoice", "invoice_id", "/invoices", {"type": "sales_invoice"}),
    "quote": ("saveQuote", "saveQuote", "searchQuotes", "quote_id", "/quotes", {}),
    "order": ("createPurchaseOrder", "updatePurchaseOrder", "searchPurchaseOrders", "order_id", "/purchase-orders", {}),
    "recurring": (
        *("saveRecurringInvoice", "saveRecurringInvoice", "searchRecurringInvoices", "recurring_id", "/recurring"),
        {"start_date": "2190-01-01"},
    ),
}
# Where a price came from is followed along these paths in test_prices.py.
GIVEN = set(LineInput.model_fields) - {"priced_as"}
every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.fixture
async def whole(owner):
    """The sample, with the field that only the workspace can give."""
    await owner.call("saveTrackingCategory", name="Department", add=["Shop", "Workshop"])
    await customer(owner)
    item = await owner.call("createItem", sku="FIT", name="Fitting", stocked=False, sales_price=9, purchase_price=4)
    return SAMPLE | {"item_id": item["item_id"]}


async def make(member, kind, *lines, **more):
    create, _, _, key, _, needed = KINDS[kind]
    made = await member.call(create, contact_name="Acme Ltd", lines=list(lines or [SAMPLE]), **needed | more)
    return {key: made[key]}


def first_line(document):
    return {name: document["lines"][0][name] for name in GIVEN}


async def read(member, kind, it):
    found = await member.call(KINDS[kind][2], **it)
    return first_line(found["items"][0] if "items" in found else found)


async def save_unchanged(client, path):
    [form] = lxml.html.fromstring((page := await client.get(path)).text).xpath("//form[.//*[@data-totals]]")
    # A browser posts nothing from a template, and drops the line break that opens a text area.
    values = {name: value.strip() for name, value in form.form_values() if "__row__" not in name}
    saved = await client.post(page.url.join(form.action), data=values)
    assert (saved.status_code, bool(saved.history)) == (200, True), saved.text[-3000:]
    return saved.url.path.rpartition("/")[2]


def test_the_definitions_of_a_line_agree():
    given, priced = GIVEN, {each.name for each in fields(PricedLine)}
    assert given == {*SAMPLE, "item_id"}
    assert given <= set(LineChange.model_fields) & set(LineView.model_fields)
    assert given - {"sku", "account"} <= set(DocumentLine.model_fields) - {"workspace_id"} <= priced
    assert priced <= set(InvoiceLine.model_fields)


@every_kind
async def test_edits_and_their_undoing(owner, whole, kind):
    it, update = await make(owner, kind), KINDS[kind][1]
    assert await read(owner, kind, it) == whole
    for edit in ({"notes": "Thank you", "prices_include_tax": True}, {"add_lines": [line(1, 20)]}):
        await owner.call(update, **it, **edit)
        assert await read(owner, kind, it) == whole
    for edit in (
        {"lines": [line(1, 20)]},
        {"change_lines": [{"line": 1, "remove": True}]},
        {"currency": "EUR", "exchange_rate": "0.8", "convert_prices": True},
    ):
        await owner.call(update, **it, **edit)
        assert await read(owner, kind, it) != whole
        assert (await undo(owner, update))["not_reversed"] == []
        assert await read(owner, kind, it) == whole
    await owner.call(update, **it, change_lines=[{"line": 1, "quantity": 8}])
    assert await read(owner, kind, it) == whole | {"quantity": 8}


@every_kind
async def test_a_change_sets_each_field(owner, whole, kind):
    it = await make(owner, kind, line(1, 20))
    await owner.call(KINDS[kind][1], **it, change_lines=[SAMPLE | {"line": 1}])
    assert await read(owner, kind, it) == whole


@every_kind
async def test_the_editor(server, owner, whole, kind):
    it = await make(owner, kind)
    async with signed_in(owner) as client:
        await save_unchanged(client, f"{KINDS[kind][4]}/{it[KINDS[kind][3]]}/edit")
    assert await read(owner, kind, it) == whole


@pytest.mark.parametrize(("kind", "copy"), [("invoice", "invoice"), ("quote", "quote"), ("invoice", "recurring")])
async def test_a_copy_from_a_page(server, owner, whole, kind, copy):
    [original] = (await make(owner, kind)).values()
    async with signed_in(owner) as client:
        made = await save_unchanged(client, f"{KINDS[copy][4]}/new?copy={original}")
    assert made != original
    assert await read(owner, copy, {KINDS[copy][3]: made}) == whole


@pytest.mark.parametrize(("kind", "convert"), [("quote", "convertQuote"), ("order", "billPurchaseOrder")])
async def test_conversion_deletion_approval_and_credit(owner, whole, kind, convert):
    it = {"invoice_id": (await owner.call(convert, **await make(owner, kind)))["invoice_id"]}
    await owner.call("deleteInvoice", **it)
    await undo(owner, "deleteInvoice")
    assert first_line(await owner.call("approveInvoice", **it)) == whole
    assert first_line(await owner.call("creditInvoice", **it)) == whole


async def test_an_invoice_that_repeats(business, owner, whole):
    first = await make(owner, "invoice", invoice_date="2020-01-01")
    today = business.workspace.today()
    await owner.call("saveRecurringInvoice", copy_invoice_id=first["invoice_id"], start_date=today)
    await issue_in(business.runtime, business.workspace)
    [schedule] = (await owner.call("searchRecurringInvoices"))["items"]
    assert await read(owner, "invoice", {"invoice_id": schedule["last_invoice_id"]}) == whole


async def test_an_archive(business, owner, whole):
    made = {kind: await make(owner, kind) for kind in KINDS}
    copy = await restored(business.runtime, await archive_of(owner))
    assert {kind: await read(copy.owner, kind, it) for kind, it in made.items()} == dict.fromkeys(KINDS, whole)


@pytest.mark.parametrize(("kind", "name"), [("order", "purchase-orders"), ("recurring", "recurring-invoices")])
async def test_a_spreadsheet_that_has_lines(server, owner, whole, kind, name):
    await make(owner, kind)
    async with signed_in(owner) as client:
        [row] = table_of(await client.get(f"/export/{name}.csv"))
    cells = {**whole, "tracking": "Department: Workshop"}.values()
    assert [cell for cell in map(str, cells) if cell not in row.values()] == []
