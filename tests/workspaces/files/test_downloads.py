import base64
from dataclasses import replace

import pytest

from services.calls.pipeline import run_tool
from services.identity.caller import Channel
from tests.marketplace.sample import Sample
from tests.support import einvoices
from tests.support.apps import install_app, serving
from tests.support.books import approved, customer, untaxed
from tests.support.invoicing import pdf_text
from tests.support.links import downloaded, send
from workspaces.files.downloads import get_download_link

pytestmark = pytest.mark.usefixtures("server")


async def test_each_kind_of_file_is_given_as_a_safe_download_and_audited(new_business):
    person, contact = await einvoices.ready_seller(new_business)
    owner = replace(person, channel=Channel.TOKEN)
    invoice = await einvoices.approved(owner, contact, [einvoices.line("4321.75")])
    number, lines = invoice["number"], [einvoices.line(7)]
    pdf = await downloaded(owner, record_id=number)
    assert number in pdf_text(pdf.content)
    assert {
        "content-type": "application/pdf",
        "content-disposition": f'attachment; filename="{number}.pdf"',
        "x-content-type-options": "nosniff",
        "cache-control": "no-store",
        "referrer-policy": "no-referrer",
    }.items() <= pdf.headers.items()
    for tool, key in (("saveQuote", "quote_id"), ("createPurchaseOrder", "order_id")):
        made = await owner.call(tool, contact_id=contact, lines=lines)
        assert made["number"] in pdf_text((await downloaded(owner, record_id=made[key])).content)
    assert number in pdf_text((await downloaded(owner, record_id=contact)).content)
    long_ago = {"date_from": "2001-01-01", "date_to": "2001-01-31"}
    assert number not in pdf_text((await downloaded(owner, record_id=contact, arguments=long_ago)).content)
    assert (await downloaded(owner, record_id=number, format="peppol")).content == await einvoices.download(
        person, invoice, "peppol"
    )

    for least, is_listed in ((100, True), (10**6, False)):
        filters = [{"field": "total", "op": "gte", "value": least}]
        sheet = await downloaded(owner, export="invoices", arguments={"filters": filters})
        assert (number in sheet.text) == is_listed
    assert (await downloaded(owner, export="profit-and-loss", format="xlsx")).content.startswith(b"PK")

    file = {"filename": 'ü"; x=.xml', "content_base64": base64.b64encode(b"<script/>").decode()}
    kept = await owner.call("attachFile", record_id=number, **file)
    headers = (await downloaded(owner, record_id=number, attachment_id=kept["attachment_id"])).headers
    assert (headers["content-type"], headers["content-disposition"]) == (
        "application/octet-stream",
        "attachment; filename=\"___ x_.xml\"; filename*=UTF-8''%C3%BC%22%3B%20x%3D.xml",
    )
    async with owner.runtime.database.transaction(owner.workspace.id) as db:
        uses = await db.fetch(
            """SELECT e.connection_id, made.tool, d.result FROM audit_entries e
               JOIN audit_entries made ON made.id = e.parent_id JOIN audit_details d ON d.id = made.id
               WHERE e.tool = 'downloadFile'"""
        )
    assert len(uses) == 10
    assert {(by, tool, "thf_" in result) for by, tool, result in uses} == {
        ((await owner.caller()).connection_id, "getDownloadLink", False)
    }


async def test_no_link_is_made_for_what_the_caller_cannot_have(business, owner):
    invoice = await approved(owner, untaxed(1))
    record = {"record_id": invoice["invoice_id"]}
    payment = await owner.call("recordPayment", invoice_id=invoice["invoice_id"], amount=1)
    for wrong in (
        {},
        record | {"export": "invoices"},
        record | {"format": "csv"},
        record | {"arguments": {"colour": "red"}},
        {"record_id": payment["payment_id"]},
        {"record_id": invoice["contact_id"], "format": "peppol"},
        {"export": "invoices", "format": "pdf"},
    ):
        await owner.refused("invalid_input", "getDownloadLink", **wrong)
    await owner.refused("not_found", "getDownloadLink", export="everything")
    await owner.refused("conflict", "getDownloadLink", **record, format="peppol")
    storekeeper = await business.member("warehouse")
    for withheld in (record, {"record_id": invoice["contact_id"]}, {"export": "trial-balance"}):
        await storekeeper.refused("not_permitted", "getDownloadLink", **withheld)
    await owner.in_person.call("setHeldTools", tools=["exportList"])
    await owner.refused("not_permitted", "getDownloadLink", export="contacts")
    assert await business.sql("SELECT FROM download_links") == []


async def test_a_link_ends_with_its_makers_rights(business, owner, runtime):
    async def status(url):
        return (await send("GET", url)).status_code

    async def link_of(member):
        return (await member.call("getDownloadLink", export="trial-balance"))["url"]

    boss, viewer, leaver = owner.in_person, await business.member("viewer"), await business.member("finance")
    url = await link_of(viewer)
    assert await status(url) == 200
    await boss.call("changeMemberRole", member=viewer.email, role="warehouse")
    assert await status(url) == 403
    url = await link_of(leaver)
    await boss.call("removeMember", member=leaver.email)
    assert await status(url) == 404

    sample, contact = Sample(), await customer(owner)
    await owner.call("attachFile", record_id=contact, filename="a.txt", content_base64="eA==")
    [file] = (await owner.call("getAttachments", record_id=contact))["files"]
    granted = ["workspace.read", "contacts.read"]
    async with serving(runtime, sample) as sample.origin:
        slug = await install_app(business, sample.manifest({"add": "read"}, permissions=granted))
    app = replace(await owner.caller(), app=slug, grant=frozenset(granted))
    wanted = {"record_id": contact, "attachment_id": file["attachment_id"]}
    url = (await run_tool(runtime, app, get_download_link, wanted)).url
    assert await status(url) == 200
    assert len(await business.sql("SELECT FROM audit_links WHERE event = 'contact.shared'")) == 1
    await boss.call("uninstallApp", slug=slug)
    assert await status(url) == 404

    url = await link_of(owner)
    await boss.call("pauseAgents", paused=True)
    assert await status(url) == 403
    await boss.call("revokeConnection", connection_id=(await owner.caller()).connection_id)
    page = await send("GET", url, headers={"accept": "text/html"})
    assert (page.status_code, "<h1>" in page.text, "no longer works" in page.text) == (404, True, True)


async def test_a_download_that_cannot_be_made_as_asked_gets_no_link(owner):
    async def refusal(code="invalid_input", **wanted):
        return (await owner.refused(code, "getDownloadLink", **wanted)).message

    backwards = {"date_from": "2027-01-01", "date_to": "2026-12-31"}
    assert "after the end of the period" in await refusal(export="profit-and-loss", arguments=backwards)
    assert "sales_lines" in await refusal(export="report", arguments={"query": {"dataset": "sales"}})
    assert "every row" in await refusal(export="invoices", arguments={"limit": 2})
    assert "Did you mean profit-and-loss?" in await refusal("not_found", export="profit_and_loss")
    invoice = await approved(owner, untaxed(100))
    assert "updateEinvoiceBuyer" in await refusal("conflict", record_id=invoice["invoice_id"], format="peppol")
