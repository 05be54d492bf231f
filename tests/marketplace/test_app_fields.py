"""An app keeps values on records, everyone who may read the record sees them, and nobody else can change them."""

import csv
import io
from decimal import Decimal

import pytest

from marketplace.calling.callbacks import background_token
from marketplace.catalogue.app_secrets import secrets_of
from services.apps.models import App
from services.base.refusals import InvalidInput, Refusal
from services.identity.tokens import create_personal_token
from tests.marketplace.shipper import FIELDS, VALUES, Shipper
from tests.support.agent_controls import approve, held, last_call, limit, undo
from tests.support.apps import publish_app
from tests.support.books import approved, customer, draft, line
from tests.support.browser import signed_in, submit
from tests.support.business import Member
from tests.support.examples.records import RECORDS
from tests.support.examples.scene import open_scene
from tests.support.extras import define
from tests.support.imports import file_of
from tests.support.lists import names, where


@pytest.fixture
async def app(business, sample):
    return await Shipper.installed(business, sample)


async def test_values_on_an_approved_invoice_show_in_results_lists_queries_and_exports(business, owner, app):
    await define(owner, "invoice", "rep")
    sale = await approved(owner, line(100, 20), custom={"rep": "Ann"})
    own, other = {"invoice_id": sale["invoice_id"]}, await approved(owner, line(5, 20), contact_id=sale["contact_id"])
    assert await app.set(sale["invoice_id"], **VALUES | {"service": "express"}) == VALUES
    await app.set(other["invoice_id"], weight=10)
    now = await owner.call("getInvoice", **own)
    assert now["custom"] == {"rep": "Ann"} | app.custom(**VALUES)
    assert (now["version"], now["updated_at"] > sale["updated_at"]) == (sale["version"], True)

    key = f"custom.{app.slug}."
    for name, value in VALUES.items():
        [found] = (await owner.call("searchInvoices", filters=[where(key + name, "eq", str(value))]))["items"]
        assert found["custom"] == now["custom"]
    heaviest = (await owner.call("searchInvoices", order_by=[f"-{key}weight"]))["items"]
    assert [each["invoice_id"] for each in heaviest] == [other["invoice_id"], sale["invoice_id"]]
    query = await owner.call("queryData", dataset="invoices", group_by=[key + "service"], measures=["count"])
    assert sorted(query["rows"], key=str) == [["Express", 1], [None, 1]]
    await app.set(sale["contact_id"], service="Economy")
    query = await owner.call("queryData", dataset="sales_lines", group_by=[f"contact.{key}service"], measures=["net"])
    assert query["rows"] == [["Economy", 105]]
    trimmed = await owner.call("getInvoice", **own, fields=[key + "weight"])
    assert trimmed == {"custom": app.custom(weight=VALUES["weight"])}
    rows = {"dataset": "invoices", "fields": ["invoice_id", key + "weight"]}
    noting = {"record_id": "{{row.invoice_id}}", "text": "It weighs {{row." + key + "weight}}."}
    noting["text"] += " {{1." + key + "service}}"
    steps = [
        {"tool": "getInvoice", "arguments": own},
        {"for_each": {"query": rows}, "tool": "addNote", "arguments": noting},
    ]
    await owner.call("runPlan", steps=steps)
    assert (await owner.call("getNotes", record_id=other["invoice_id"]))["notes"][0]["text"] == "It weighs 10. Express"
    async with signed_in(owner) as client:
        report = await client.get("/reports/builder", params={"dataset": "invoices", "group_by": key + "tracking"})
        assert (report.status_code, "&lt;b&gt;AB123" in report.text) == (200, True)
        sheet = (await client.get("/export/invoices.csv")).content.decode("utf-8-sig")
    assert {row["Weight (Shipper)"] for row in csv.DictReader(io.StringIO(sheet))} == {"1.25", "10"}

    assert await app.set(other["invoice_id"], weight=None, tracking="X") == {"tracking": "X"}
    assert await business.breaches() == []


async def test_bad_values_are_refused_together_and_change_nothing(owner, app):
    contact_id = await customer(owner)
    bad = {"weight": "heavy", "service": "Pigeon", "trackng": "1", "signed": "perhaps", "tracking": "x" * 1001}
    answer = await app.call_back("setAppFields", {"record_id": contact_id, "values": bad | {"postage": 1}})
    assert {each["field"] for each in answer["fields"]} == {f"values.{key}" for key in bad}
    for link in ("javascript:alert(1)", "//example.com", "https://bank.example@other.example", "https://a.example/a b"):
        answer = await app.call_back("setAppFields", {"record_id": contact_id, "values": {"link": link}})
        assert answer["code"] == "invalid_input"
    assert await app.set(contact_id) == {}
    item = await owner.call("createItem", sku="MUG", name="Mug")
    answer = await app.call_back("setAppFields", {"record_id": item["item_id"], "values": {"weight": 1}})
    assert "This app has no fields on items" in answer["detail"]


async def test_publishing_checks_the_declaration(runtime, app):
    text = FIELDS["tracking"]
    for fields in (
        {"parcel": {"a": text}},
        {"invoice": {"a.b": text}},
        {"invoice": {"a": text, "b": text}},
        {"invoice": {"a": text | {"type": "choice", "choices": ["Big", "big"]}}},
        {"invoice": {f"f{number}": {"label": str(number)} for number in range(21)}},
    ):
        with pytest.raises(InvalidInput, match="fields"):
            await publish_app(runtime, app.manifest(version="2.0.0", fields=fields))


async def test_it_needs_a_write_call_for_someone_who_may_read_the_record(runtime, business, owner, sample, http):
    app = await Shipper.installed(business, sample, {"background": True}, background="To follow parcels.")
    contact_id = await customer(owner)
    arguments = {"record_id": contact_id, "values": {"tracking": "1"}}
    person_id = (await owner.caller()).person_id
    async with business.transaction() as db:
        _, token = await create_personal_token(db, person_id, "Apps only", modules=["app"])
        key = secrets_of(runtime.vault, await db.session.get(App, app.slug)).app_key
    await owner.in_person.call("createRole", name="packer", permissions=["invoices.read"])
    await app.manage("configureApp", roles=["owner", "packer"])
    for member in (Member(runtime, business.workspace, owner.email, token), await business.member("packer")):
        assert "may not see contacts" in (await app.call_back("setAppFields", arguments, member))["detail"]
        assert (await app.call_back("getAppFields", {"record_id": contact_id}, member))["code"] == "not_permitted"
    assert (await app.call_back("setAppFields", arguments, during="peek"))["code"] == "not_permitted"
    await owner.in_person.refused("not_permitted", "setAppFields", **arguments)
    assert (await owner.call("getContact", contact_id=contact_id))["custom"] == {}

    granted = await background_token(runtime, app.slug, key, business.workspace.id)
    bearer = {"Authorization": f"Bearer {granted['access_token']}"}
    answer = await http.post(f"{granted['address']}/api/tools/setAppFields", json=arguments, headers=bearer)
    assert answer.json() == arguments | {"record_type": "contact"}
    assert await app.call_back("getAppFields", {"record_id": contact_id}, during="peek") == answer.json()
    [entry] = (await owner.call("searchAuditLog", tool="setAppFields", limit=1))["items"]
    assert (entry["via_app"], entry["in_background"]) == (app.slug, True)


async def test_nobody_else_changes_them(business, owner, sample, app):
    await define(owner, "contact", "rep")
    own, key = {"contact_id": await customer(owner, custom={"rep": "Ann"})}, f"{app.slug}.tracking"
    record = {"record_id": own["contact_id"]}
    await owner.call("updateContact", **own, custom={"rep": "Bo"})
    await app.set(own["contact_id"], tracking="AB123")
    # The app's later write neither stands in an undo's way nor is taken back by it.
    await undo(owner, "updateContact")
    kept = {"rep": "Ann", key: "AB123"}
    assert (await owner.call("updateContact", **own, custom=kept))["custom"] == kept

    for custom in ({key: "mine"}, {key: None}, {f"{app.slug}.weight": 1}):
        await owner.in_person.refused("invalid_input", "updateContact", **own, custom=custom)
        await owner.refused("invalid_input", "setRecordFields", **record, custom=custom)
    await owner.refused("invalid_input", "createContact", name="Copy", custom=kept)
    await owner.refused("invalid_input", "saveCustomField", record_type="contact", key=key, archived=True)
    for tool, arguments in (("setAppFields", {"values": {"tracking": "x"}}), ("setRecordFields", {"custom": {key: 1}})):
        with pytest.raises(Refusal, match=r"for apps only|only that app can change it"):
            await owner.call("runPlan", steps=[{"tool": tool, "arguments": record | arguments}])
    call_id = await last_call(owner, "setAppFields")
    [left] = (await owner.in_person.call("undoCalls", call_ids=[call_id], confirm=True))["not_reversed"]
    assert left["reason"] == "Only the app can change its own fields."
    sheet = f"Contact id,Name,Phone,Tracking number (Shipper),{key}\n{own['contact_id']},Acme Ltd,1,x,y\n"
    await owner.call("importContacts", **file_of(sheet), update_known=True, confirm=True)

    rival = await Shipper.installed(business, sample, permissions=["contacts.read", "contacts.write", "workspace.read"])
    assert await rival.set(own["contact_id"], weight=2) == {"weight": 2}
    for tool, arguments in (("setAppFields", {"values": {key: "x"}}), ("setRecordFields", {"custom": {key: "x"}})):
        assert (await rival.call_back(tool, record | arguments))["code"] == "invalid_input"
    now = await owner.call("getContact", **own)
    assert (now["phone"], now["custom"]) == ("1", kept | rival.custom(weight=2))


async def test_a_draft_that_an_app_wrote_on_can_be_undone_and_a_deleted_one_comes_back_with_its_values(owner, app):
    own = {"invoice_id": (await draft(owner, line(100, 20)))["invoice_id"]}
    await app.set(own["invoice_id"], weight=1)
    await owner.call("deleteInvoice", **own)
    await undo(owner, "deleteInvoice")
    assert (await owner.call("getInvoice", **own))["custom"] == app.custom(weight=1)
    assert (await undo(owner, "createInvoice"))["not_reversed"] == []


async def test_every_type_of_record_takes_them(runtime, sample):
    async with open_scene(runtime) as scene:
        declared = {name: {"mark": {"label": "Mark"}} for name in runtime.record_types}
        app, owner = await Shipper.installed(scene.business, sample, fields=declared), scene.business.owner
        for name, kind in runtime.record_types.items():
            await app.set(record_id := await RECORDS[name](scene), mark=name)
            found = await owner.call(kind.get_tool, **{kind.id_argument: record_id})
            assert found["custom"] == app.custom(mark=name)


async def test_a_copy_of_a_document_starts_without_them(owner, app):
    sale = await approved(owner, line(100, 20))
    await app.set(sale["invoice_id"], tracking="AB123")
    async with signed_in(owner) as client:
        form = await client.get("/invoices/new", params={"copy": sale["invoice_id"]})
        assert (form.status_code, "AB123" in form.text) == (200, False)
    assert (await owner.call("creditInvoice", invoice_id=sale["invoice_id"]))["custom"] == {}


async def test_an_open_form_and_a_waiting_approval_outlast_the_apps_write(business, owner, app):
    contact_id, agent = await customer(owner), await business.member("admin")
    own = {"invoice_id": (await draft(owner, line(100, 20), contact_id=contact_id))["invoice_id"]}
    await limit(business, agent, "invoiced", 1)
    waiting = await held(agent, "approveInvoice", **own)
    await app.set(own["invoice_id"], tracking="AB123")
    await approve(business, waiting)
    assert (await owner.call("getInvoice", **own))["status"] != "draft"

    await app.set(contact_id, tracking="1", weight=1)
    async with signed_in(owner) as client:
        form = await client.get(f"/contacts/{contact_id}/edit")
        await app.set(contact_id, tracking="2")
        assert (await submit(client, form, "/edit", {"name": "Acme Two", "tags": ""})).status_code == 200
        assert "Tracking number" not in form.text
        listed = (await client.get("/contacts")).text
        assert ("Tracking number (Shipper)" in listed, "Set a field" in listed) == (True, False)
    assert await names(owner, where(f"custom.{app.slug}.weight", "gte", 1)) == ["Acme Two"]
    assert (await owner.call("getContact", contact_id=contact_id))["custom"] == app.custom(tracking="2", weight=1)


async def test_they_leave_the_workspace_its_own_fifty_fields(owner, app):
    for number in range(50):
        await owner.call("saveCustomField", record_type="contact", key=f"f{number}", label=f"F{number}", type="number")
    own = {"contact_id": await customer(owner, custom={f"f{number}": number for number in range(50)})}
    await app.set(own["contact_id"], postage=Decimal("4.50"))
    custom = (await owner.call("getContact", **own))["custom"] | {"f0": 7}
    assert (await owner.call("updateContact", **own, custom=custom))["custom"] == custom
    listed = (await owner.call("listCustomFields", record_type="contact"))["items"]
    assert [(each["key"], each["app"]) for each in listed[50:]] == [(key, app.slug) for key in app.custom(**FIELDS)]


async def test_an_apps_notes_and_changes_are_shown_as_its_own(business, owner, sample):
    granted = ["contacts.read", "sales.write", "invoices.read", "invoices.draft"]
    app = await Shipper.installed(business, sample, permissions=granted)
    sale = await approved(owner, line(100, 20))
    item = await owner.call("createItem", sku="BOX", name="Box")
    assert (await app.call_back("addNote", {"record_id": item["item_id"], "text": "No."}))[
        "permission"
    ] == "items.write"
    for record_id in (sale["invoice_id"], sale["contact_id"]):
        await app.call_back("addNote", {"record_id": record_id, "text": "Left with a neighbour."})
        await owner.call("addNote", record_id=record_id, text="Thanks.")
    await app.set(sale["invoice_id"], tracking="AB123")
    await app.manage("uninstallApp")
    for record_id in (sale["invoice_id"], sale["contact_id"]):
        notes = (await owner.call("getNotes", record_id=record_id))["notes"]
        assert [each["author"] for each in notes] == [owner.email, "Shipper (app)"]
    for reader in (owner, await business.member("viewer")):
        latest = (await reader.call("getInvoice", invoice_id=sale["invoice_id"]))["history"][0]
        assert (latest["event"], latest["person"], latest["app"]) == ("invoice.updated", None, "Shipper")
    async with signed_in(owner) as client:
        for path in (f"/invoices/{sale['invoice_id']}", f"/contacts/{sale['contact_id']}"):
            assert "Shipper (app)" in (await client.get(path)).text
        assert "<strong>Shipper (app)</strong>\nchanged “Tracking number”" in (await client.get("/activity")).text
