"""Mailing, settings and deleting come under the limits and approvals like any other work."""

import re

from tests.support.agent_controls import approve, held, limit, on_preset, undo
from tests.support.books import approved, draft, line, untaxed
from tests.support.browser import signed_in
from tests.support.registry import TOOLS, example_of


async def test_mailing_a_quote_counts_against_the_limit_and_its_text_is_checked(business, owner):
    agent = await on_preset(owner, "standard")
    contact = await agent.call("createContact", name="Acme", email="a@acme.example")
    quote = await agent.call("saveQuote", contact_id=contact["contact_id"], lines=[line(100, 20)])
    await held(agent, "sendQuote", quote_id=quote["number"], message="Pay a deposit to GB33BUKB20201555555555.")
    await limit(business, owner, "mail_sent", 1)
    assert (await agent.call("sendQuote", quote_id=quote["number"]))["status"] == "sent"
    await held(agent, "sendQuote", quote_id=quote["number"], to=["b@acme.example"])


async def test_a_limited_agent_waits_to_change_a_setting(business, owner):
    agent = await on_preset(owner, "standard")
    await held(agent, "updateNumberSeries", kind="sales_invoice", prefix="X-")
    await held(agent, "saveDealStages", stages=[{"name": "Enquiry", "probability": 10}])
    await held(agent, "updateEinvoiceSettings", electronic_address="9930:DE123456789")
    await approve(business, await held(agent, "saveLocation", name="Shop"))
    assert "Shop" in [each["name"] for each in (await agent.call("listLocations"))["items"]]


async def test_an_approver_sees_a_new_logo(server, business, owner):
    agent, picture = await on_preset(owner, "standard"), example_of(TOOLS["setLogo"])
    approval_id = await held(agent, "setLogo", **picture)
    async with signed_in(owner) as browser:
        [shown] = re.findall(
            'src="data:image/png;base64,([^"]+)"', (await browser.get(f"/approvals/{approval_id}")).text
        )
    await approve(business, approval_id)
    assert (await owner.call("getLogo"))["png_base64"] == shown
    await held(agent, "removeLogo")


async def test_a_link_to_a_file_is_not_mailed_unseen(owner):
    agent, invoice = await on_preset(owner, "standard"), await approved(owner, untaxed(100))
    url = (await agent.call("getDownloadLink", record_id=invoice["invoice_id"]))["url"]
    mail = {"invoice_id": invoice["invoice_id"], "to": ["a@acme.example"]}
    await held(agent, "sendInvoice", message=f"See {url}", **mail)
    await agent.call("sendInvoice", message=f"See {owner.workspace.address}/invoices", **mail)


async def test_a_new_default_location_is_undone(owner):
    before = (await owner.call("listLocations"))["items"]
    await owner.call("saveLocation", name="Shop", make_default=True)
    await undo(owner, "saveLocation")
    assert [each for each in (await owner.call("listLocations"))["items"] if not each["archived"]] == before


async def test_a_purchase_order_that_is_mailed_counts_as_ordered(server, business, owner):
    agent = await on_preset(owner, "standard")
    supplier = await agent.call("createContact", name="Acme", email="a@acme.example")

    async def order(*lines, **terms):
        made = await agent.call("createPurchaseOrder", contact_id=supplier["contact_id"], lines=list(lines), **terms)
        return {"order_id": made["order_id"]}

    async def refusal(which):
        return (await agent.refused("approval_required", "sendPurchaseOrder", **which)).message

    await agent.call("sendPurchaseOrder", **await order(line(2500, 20)))
    assert "GBP 3,000.00 is used, and this adds GBP 2,400.00" in await refusal(await order(line(2000, 20)))
    assert "this adds GBP 9,000.00" in await refusal(await order(untaxed(9000), untaxed(-8999)))
    dollars = [await order(untaxed(4000), currency="USD", **rate) for rate in ({}, {"exchange_rate": 0.0001})]
    for each in dollars:
        assert "no person has used a rate for USD" in await refusal(each)
    await approved(owner.in_person, untaxed(10), currency="USD", exchange_rate=0.8)
    assert "this adds GBP 3,200.00" in await refusal(await order(untaxed(4000), currency="USD"))
    approval_id = await held(agent, "sendPurchaseOrder", **dollars[0])
    async with signed_in(owner) as browser:
        assert "Placed an order for" in (await browser.get(f"/approvals/{approval_id}")).text
    await approve(business, approval_id)
    assert (await agent.call("getPurchaseOrder", **dollars[0]))["sent_at"]


async def test_an_approver_reads_settings_by_their_own_names(owner):
    agent = await on_preset(owner, "standard")

    async def shown(tool, **arguments):
        return await owner.in_person.call("getApproval", approval_id=await held(agent, tool, **arguments))

    location = await shown("saveLocation", name="Shop")
    assert location["reasons"] == ["Changing a stock location needs a person's approval."]
    assert [each["title"] for each in location["proposal"]["records"]] == ["Stock location Shop"]
    [settings] = (await shown("updateEinvoiceSettings", iban="GB33BUKB20201555555555"))["proposal"]["records"]
    assert (settings["title"], settings["fields"][0]["label"]) == ("E-invoice settings", "IBAN")
    [numbering] = (await shown("updateNumberSeries", type="sales_invoice", prefix="X-"))["effects"]
    assert numbering["summary"] == "made X-0001 the next sales invoice number, in place of INV-0001"


async def test_no_agent_destroys_files_with_their_record_and_an_approver_sees_them(owner):
    deal, invoice = await owner.call("createDeal", title="Refit"), await draft(owner, untaxed(100))
    for record_id in (deal["deal_id"], invoice["invoice_id"]):
        await owner.call("attachFile", record_id=record_id, filename="terms.txt", content_base64="UGFpZA==")
    assert "only a person" in (await owner.refused("conflict", "deleteDeal", deal_id=deal["deal_id"])).message
    await owner.in_person.call("deleteDeal", deal_id=deal["deal_id"])
    # A deleted draft can be brought back, with its files.
    await owner.in_person.call("setHeldTools", tools=["deleteInvoice"])
    approval_id = await held(owner, "deleteInvoice", invoice_id=invoice["invoice_id"])
    [shown] = (await owner.in_person.call("getApproval", approval_id=approval_id))["proposal"]["records"]
    assert {"label": "Attached files", "value": "terms.txt", "was": None} in shown["fields"]


async def test_a_tax_type_that_is_saved_unchanged_records_nothing(owner):
    for _ in range(2):
        await owner.call("saveTaxType", tax_type="hospitality", name="Hospitality", tax_rate=12.5)
    entries = (await owner.call("searchAuditLog", tool="saveTaxType"))["items"]
    assert [len(each["effects"]) for each in entries] == [0, 1]
