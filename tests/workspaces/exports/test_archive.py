import base64
import io
import json
import re
import secrets
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile

import pytest

from services.audit.keys import audit_keys
from services.audit.verify import verify_export
from services.base.ids import new_id
from services.base.refusals import InvalidInput, NotFound, NotPermitted, TooLarge
from services.identity.authenticate import find_workspace
from services.identity.caller import Channel
from services.identity.members import ensure_person
from services.identity.roles import OWNER
from services.records.tables import Treatment
from tests.support.books import approved, customer, line
from tests.support.browser import signed_in, submit
from tests.support.business import Business, Member, open_business
from tests.support.credits import balance, grant
from tests.support.processes import environment_for, tradehall
from tests.support.random_work import RandomWork
from tradehall.enrol import enrol
from workspaces.exports import unpacking
from workspaces.exports.restoring import import_archive
from workspaces.exports.tables import tables_with, treatments
from workspaces.exports.tools.archive import write_archive

DAY = "2020-01-10"


def new_slug():
    return f"t{secrets.token_hex(5)}"


async def archive_of(member):
    await write_archive(member.runtime, await member.in_person.caller(), file := io.BytesIO())
    return file.getvalue()


async def restored(runtime, content, slug=None):
    slug = slug or new_slug()
    async with runtime.database.transaction() as db:
        owner_id = await ensure_person(db, email := f"owner@{slug}.example")
    workspace = await import_archive(runtime, io.BytesIO(content), slug, owner_id, Channel.OPERATOR)
    return Business(
        runtime, workspace, Member(runtime, workspace, email, await enrol(runtime, workspace, email, OWNER))
    )


def parts_of(content):
    with ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(parts, method=ZIP_DEFLATED):
    with ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


@pytest.fixture(scope="module")
async def source(runtime):
    business = await open_business(runtime)
    owner, work = business.owner, RandomWork(2)
    await work.begin(owner)
    for _ in range(60):
        await work.step(owner)
    contact_id = await customer(owner, "=2+3")
    invoice = await approved(owner, line(100, 20), contact_id=contact_id)
    await owner.call("createDeal", title="Refit", contact_id=contact_id, value=100)
    await owner.call(
        "saveRecurringInvoice",
        type="sales_invoice",
        contact_id=contact_id,
        lines=[line(5, 20)],
        start_date="2100-01-01",
    )
    content = base64.b64encode(bytes(range(256))).decode()
    await owner.call("attachFile", record_id=invoice["invoice_id"], filename="Łódź.pdf", content_base64=content)
    fee = [{"account": "6600", "tax_type": "exempt"}]
    spent = await owner.call("recordBankTransaction", direction="out", amount=8, date=DAY, parts=fee)
    added = await owner.call("addStatementLines", lines=[{"date": DAY, "amount": -8, "description": "Fee"}])
    await owner.call("reconcileLines", lines=[{"line_id": added["line_ids"][0], "entry_ids": [spent["entry_id"]]}])
    await owner.call("saveBankRule", name="Fees", words="fee", account="1000", contact_id=contact_id, parts=fee)
    await business.member("sales")
    await grant(business, 500)
    return business


@pytest.fixture(scope="module")
async def content(source):
    return await archive_of(source.owner)


async def test_every_table_is_classified_and_none_that_is_written_holds_a_credential(runtime, as_owner_role):
    tables = await as_owner_role.fetch(
        """SELECT relname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
           WHERE attname = 'workspace_id' AND relkind = 'r'"""
    )
    unclassified = [row[0] for row in tables if treatments(runtime).get(row[0]) is None]
    assert unclassified == [], "Declare these in their module's `tables`."
    written = tables_with(runtime, Treatment.CARRIED, Treatment.FOR_REFERENCE)
    columns = [str(column) for table in written for column in table.columns]
    assert [name for name in columns if re.search("hash|token|secret|sealed|password", name)] == [
        "credit_refunds.key_hash"  # Of an idempotency key, which opens nothing.
    ]
    carried = tables_with(runtime, Treatment.CARRIED)
    assert {key.referred_table.name for table in carried for key in table.foreign_key_constraints} <= {
        "memberships",
        *(table.name for table in carried),
    }


async def test_an_import_reproduces_the_books_and_brings_nothing_else(runtime, source, content, monkeypatch):
    monkeypatch.setattr(unpacking, "_BATCH_BYTES", 700)
    copy = await restored(runtime, content)
    for report in ("getTrialBalance", "getBalanceSheet", "getAgedBalances", "getStockValuation", "searchInvoices"):
        assert await copy.owner.call(report) == await source.owner.call(report)
    assert await copy.owner.call("listBankRules") == await source.owner.call("listBankRules")
    assert await copy.breaches() == []
    before, after = parts_of(content), parts_of(await archive_of(copy.owner))
    changed = {name for name in before if name.startswith(("records/", "files/")) and before[name] != after[name]}
    assert changed == {"records/deals.jsonl", "records/recurring_invoices.jsonl"}
    assert [tuple(row) for row in await copy.sql("SELECT active, next_date FROM recurring_invoices")] == [(False, None)]
    assert [member["email"] for member in (await copy.owner.call("listMembers"))["items"]] == [copy.owner.email]
    assert await balance(copy) != await balance(source)
    await approved(copy.owner, line(1, 20), contact_id=await customer(copy.owner, "New"))
    assert await copy.breaches() == []


async def test_the_archive_has_the_files_and_a_trail_that_verifies_and_no_token(runtime, source, content):
    parts = parts_of(content)
    assert [part for name, part in parts.items() if name.endswith("/Łódź.pdf")] == [bytes(range(256))]
    async with source.transaction() as db:
        key = await audit_keys(db, runtime.vault)
    assert verify_export(io.BytesIO(parts["audit/trail.jsonl"]), key, []).entries > 60
    assert b"exportWorkspace" in parts["audit/trail.jsonl"]
    [(hashed,)] = await source.sql("SELECT hash FROM tokens LIMIT 1")
    assert not any(source.owner.token.encode() in part or hashed.hex().encode() in part for part in parts.values())


def in_manifest(change):
    def alter(parts):
        change(manifest := json.loads(parts["manifest.json"]))
        parts["manifest.json"] = json.dumps(manifest)

    return alter


def in_first_row(table, change):
    def alter(parts):
        first, _, rest = parts[f"records/{table}.jsonl"].partition(b"\n")
        row = json.loads(first)
        parts[f"records/{table}.jsonl"] = json.dumps(row | change(row)).encode() + b"\n" + rest

    return alter


FAULTS = {
    "format": in_manifest(lambda manifest: manifest.update(format="tradehall-archive/2")),
    "credit_lots": in_manifest(
        lambda manifest: manifest["records"].update(credit_lots=manifest["reference"]["credit_lots"])
    ),
    "other columns": in_manifest(lambda manifest: manifest["records"]["contacts"]["columns"].append("workspace_id")),
    "no companies": in_manifest(lambda manifest: manifest["records"].pop("companies")),
    "currency": in_manifest(lambda manifest: manifest["workspace"].update(currency="???")),
    "missing": lambda parts: parts.pop("records/invoices.jsonl"),
    "should have": lambda parts: parts.update({"records/tax_lines.jsonl": b""}),
    "does not fit": in_first_row("journal_lines", lambda row: {"account_id": str(new_id())}),
    "do not agree": in_first_row("journal_lines", lambda row: {"amount": 123456}),
    "out of range": in_first_row("deals", lambda row: {"value": "NaN"}),
    "merged contact": in_first_row("contacts", lambda row: {"merged_into": row["id"]}),
    "not the file": in_first_row("attachments", lambda row: {"size": 1}),
    "name that no upload": in_first_row("attachments", lambda row: {"filename": "../x.pdf"}),
}


@pytest.mark.parametrize("fault", FAULTS)
async def test_a_faulty_archive_is_refused_and_makes_nothing(runtime, content, fault):
    FAULTS[fault](parts := parts_of(content))
    with pytest.raises(InvalidInput, match=fault):
        await restored(runtime, zipped(parts), slug := new_slug())
    with pytest.raises(NotFound):
        await find_workspace(runtime.database, runtime.settings, slug)


async def test_a_row_that_names_another_workspace_lands_in_the_new_one(runtime, content, business):
    in_first_row("contacts", lambda row: {"workspace_id": str(business.workspace.id)})(parts := parts_of(content))
    copy = await restored(runtime, zipped(parts))
    assert await business.sql("SELECT FROM contacts") == []
    assert len(await copy.sql("SELECT FROM contacts")) == parts["records/contacts.jsonl"].count(b"\n")


async def test_what_is_no_archive_or_unpacks_without_bound_is_refused(runtime, content):
    with pytest.raises(TooLarge, match="unpacks to"):
        await restored(runtime, zipped(parts_of(content) | {"records/notes.jsonl": b" " * 2**26}))
    for given in (b"", content[: len(content) // 2], zipped(parts_of(content), ZIP_BZIP2)):
        with pytest.raises(InvalidInput, match="cannot be imported"):
            await restored(runtime, given)


async def test_only_an_owner_exports_and_suspension_does_not_stop_them(server, business):
    with pytest.raises(NotPermitted):
        await archive_of(await business.member("admin"))
    await business.sql("UPDATE workspaces SET suspended_at = now()")
    async with signed_in(business.owner) as client:
        download = await submit(client, await client.get("/settings/export"), "/archive")
        form, slug = await client.get(f"{server}/workspaces/import"), new_slug()
        refused = await submit(client, form, "/import", {"slug": slug}, files={"file": ("a.zip", b"nothing")})
        made = await submit(client, form, "/import", {"slug": slug}, files={"file": ("a.zip", download.content)})
    assert "not a ZIP file" in refused.text
    assert (made.status_code, made.url.path.rstrip("/")) == (200, f"/w/{slug}")


async def test_the_commands(runtime, source, tmp_path):
    environment, file, slug = environment_for(runtime.settings), str(tmp_path / "books.zip"), new_slug()
    saved = await tradehall(environment, "workspace", "export", source.workspace.slug, file)
    assert saved.returncode == 0, saved.stderr
    made = await tradehall(environment, "workspace", "import", slug, file, "--owner", "new@books.example", "--json")
    workspace = await find_workspace(runtime.database, runtime.settings, slug)
    owner = Member(runtime, workspace, "new@books.example", json.loads(made.stdout)["token"])
    assert await owner.call("getTrialBalance") == await source.owner.call("getTrialBalance")
