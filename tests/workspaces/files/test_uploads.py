import base64
import hashlib
import os
from dataclasses import replace
from uuid import UUID

import pytest

from services.base.refusals import NotFound
from services.billing.operator import set_allowances
from services.calls.pipeline import call_tool
from services.upkeep.expiry import expire_rows
from tests.support.agent_controls import approve, held
from tests.support.books import customer, untaxed
from tests.support.einvoices import BILL
from tests.support.links import downloaded, send, uploaded
from tests.support.registry import CALLABLE
from workspaces.files import uploads

pytestmark = pytest.mark.usefixtures("server")


async def test_a_file_goes_in_by_link_and_comes_back_whole(business, owner):
    contact, content = await customer(owner), os.urandom(180_000)
    link = await owner.call("createUploadLink", filename="scans/Rechnung \u202eü.pdf")
    use = {"record_id": contact, "file_id": link["file_id"]}
    assert "has not arrived" in (await owner.refused("conflict", "attachFile", **use)).message
    first, again = [(await send("PUT", link["url"], content=content)).json() for _ in range(2)]
    assert first == again
    assert (first["size"], first["sha256"]) == (180_000, hashlib.sha256(content).hexdigest())
    kept = await owner.call("attachFile", **use)
    assert kept["filename"] == "Rechnung ü.pdf"
    assert (await downloaded(owner, record_id=contact, attachment_id=kept["attachment_id"])).content == content

    await owner.refused("invalid_input", "attachFile", **use, content_base64="eA==")
    await owner.refused("invalid_input", "attachFile", **use, filename="page.html")
    await owner.refused("invalid_input", "attachFile", record_id=contact, filename="a.txt")
    await owner.refused("invalid_input", "attachFile", record_id=contact, content_base64="eA==")
    trail = await business.sql(
        "SELECT tool, parent_id, arguments || result FROM audit_entries JOIN audit_details USING (id)"
    )
    assert [bool(parent) for tool, parent, _ in trail if tool == "uploadFile"] == [True, True]
    for hidden in ("thf_", base64.b64encode(content[:30]).decode()):
        assert not [text for *_, text in trail if hidden in text]


async def test_every_tool_that_takes_a_file_takes_an_upload(business, owner):
    for tool in CALLABLE:
        names = tool.input_schema["properties"]
        assert "file_id" in names or not any(name.endswith("_base64") for name in names), tool.name
    people = await uploaded(owner, "Name\nAcme Ltd\n", "people.csv")
    assert not (await owner.call("importContacts", file_id=people))["confirmed"]
    assert await business.sql("SELECT FROM uploaded_files WHERE used") == []
    assert (await owner.call("importContacts", file_id=people, confirm=True))["added"] == 1
    refusal = await owner.in_person.refused("invalid_input", "setLogo", file_id=people)
    assert [error.field for error in refusal.fields] == ["file_id"]
    einvoice = await uploaded(owner, BILL, "R-1.xml")
    bill = await owner.call("receiveEinvoice", file_id=einvoice, exchange_rate=1)
    assert (await owner.call("getAttachments", record_id=bill["invoice_id"]))["files"][0]["filename"] == "R-1.xml"
    steps = [
        {
            "tool": "createInvoice",
            "arguments": {"type": "purchase_invoice", "contact_name": "Acme Ltd", "lines": [untaxed(5)]},
        },
        {
            "tool": "attachFile",
            "arguments": {"record_id": "{{1.invoice_id}}", "file_id": await uploaded(owner, b"%PDF")},
        },
    ]
    assert (await owner.call("runPlan", steps=steps))["steps"][1]["result"]["size"] == 4


async def test_a_held_call_keeps_the_very_file_that_was_shown(business, owner, runtime):
    await owner.in_person.call("setHeldTools", tools=["attachFile"])
    contact, link = await customer(owner), await owner.call("createUploadLink", filename="terms.txt")
    await send("PUT", link["url"], content=b"shown")
    await uploaded(owner, b"never used")
    await owner.call("getDownloadLink", record_id=contact)
    approval = await held(owner, "attachFile", record_id=contact, file_id=UUID(link["file_id"]).hex.upper())
    assert (await send("PUT", link["url"], content=b"swapped")).status_code == 409

    for table in ("uploaded_files", "download_links"):
        await business.sql(f"UPDATE {table} SET expires_at = now() - interval '1 second'")
    await expire_rows(runtime)
    left = "SELECT id::text FROM uploaded_files UNION ALL SELECT id::text FROM download_links"
    assert [row[0] for row in await business.sql(left)] == [link["file_id"]]
    await approve(business, approval)
    assert [row[0] for row in await business.sql("SELECT content FROM attachments")] == [b"shown"]
    await business.sql("UPDATE uploaded_files SET expires_at = now() - interval '1 second'")
    await expire_rows(runtime)
    assert await business.sql(left) == []


async def test_a_link_and_its_file_are_only_for_whoever_asked(business, owner, new_business, runtime):
    use = {"record_id": await customer(owner), "file_id": await uploaded(owner, b"mine")}
    colleague, other = await business.member("admin"), await new_business()
    await colleague.refused("not_found", "attachFile", **use)
    await other.owner.refused("not_found", "importContacts", file_id=use["file_id"])
    with pytest.raises(NotFound, match="no such upload"):
        await call_tool(runtime, replace(await owner.caller(), app="sample"), "attachFile", use)
    await (await business.member("viewer")).refused("not_permitted", "createUploadLink", filename="a.txt")

    url = (await colleague.call("createUploadLink", filename="a.txt"))["url"]
    assert (
        await send("PUT", url.replace(business.workspace.slug, other.workspace.slug), content="x")
    ).status_code == 404
    await owner.in_person.call("revokeConnection", connection_id=(await colleague.caller()).connection_id)
    assert (await send("PUT", url, content="x")).json()["code"] == "not_found"
    url = (await owner.call("createUploadLink", filename="a.txt"))["url"]
    await business.sql("UPDATE uploaded_files SET created_at = created_at - interval '31 minutes'")
    assert [(await send(method, url)).status_code for method in ("PUT", "GET")] == [404, 404]

    await owner.in_person.call("eraseContact", contact_id=await customer(owner, "Jo Bloggs"))
    await owner.refused("not_found", "attachFile", **use)


async def test_the_limits_refuse_a_file_and_leave_the_link_open(business, owner, runtime, monkeypatch):
    async def without_a_length():
        for _ in range(13):
            yield bytes(10**6)

    url = (await owner.call("createUploadLink", filename="a.txt"))["url"]
    for options, status in (
        ({"content": bytes(uploads.MAX_BYTES + 1)}, 413),
        ({"content": without_a_length()}, 413),
        ({"content": b""}, 422),
        ({"files": {"file": b"in a form"}}, 422),
    ):
        assert (await send("PUT", url, **options)).status_code == status

    monkeypatch.setattr(uploads, "WAITING_MEGABYTES", 2)
    content = os.urandom(1_200_000)
    earlier = await uploaded(owner, content)
    assert "2 MB" in (await send("PUT", url, content=content)).json()["detail"]
    await owner.call("attachFile", record_id=await customer(owner), file_id=earlier)
    await set_allowances(runtime.database, business.workspace, {"storage_megabytes": 1})
    assert (await send("PUT", url, content=content)).json()["allowance"] == "storage"
    await set_allowances(runtime.database, business.workspace, {"storage_megabytes": 100})
    assert (await send("PUT", url, content=content)).status_code == 200
