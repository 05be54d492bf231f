import asyncio

import pytest
from mcp import Client
from mcp.server.mcpserver.exceptions import ToolError

from marketplace.examples.timesheets.hours import Sheet, connect
from tests.support.business import D
from tests.support.credits import balance
from tradehall.demo.apps import manifest_of

WORK = {"client": "birch", "hours": 1.5, "description": "Design"}


async def invoices(owner):
    return (await owner.call("searchInvoices"))["items"]


async def statuses(owner):
    return [entry["status"] for entry in (await owner.call("timesheets_listTime", include_billed=True))["entries"]]


async def test_hours_become_a_draft_invoice(installed):
    owner = await installed("timesheets", hourly_rate="80", tax_rate="20")
    await owner.call("timesheets_logTime", **WORK, day="2026-03-02")
    await owner.call(
        "timesheets_logTime", client="Birch & Co", hours=0.1, description="Call", rate=30, day="2026-03-09"
    )
    await owner.call("timesheets_logTime", **WORK, day="2026-04-01")

    drafted = await owner.call("timesheets_billTime", client="birch", up_to="2026-03-31")

    invoice = await owner.call("getInvoice", invoice_id=drafted["invoice_id"])
    assert (invoice["status"], invoice["total"], drafted["hours"]) == ("draft", D("147.60"), D("1.6"))
    assert [line["description"] for line in invoice["lines"]] == ["2026-03-02: Design", "2026-03-09: Call"]
    assert await statuses(owner) == ["unbilled", "billed", "billed"]
    assert (await balance(owner.business))[0] == 98
    assert "is billed" in (await owner.refused("app_failed", "timesheets_deleteTime", entry=1)).message
    assert await owner.call("timesheets_unbillTime", entry=2) == {"entries": [1, 2]}
    await owner.call("timesheets_deleteTime", entry=1)
    assert await statuses(owner) == ["unbilled", "unbilled"]


async def test_calls_at_once_make_one_invoice(installed):
    owner = await installed("timesheets", hourly_rate="80")
    await owner.call("timesheets_logTime", **WORK)
    await asyncio.gather(*(owner.call("timesheets_billTime", client="birch") for _ in range(4)), return_exceptions=True)
    assert len(await invoices(owner)) == 1
    assert await statuses(owner) == ["billed"]


async def test_a_call_whose_answer_was_lost_is_not_done_twice(installed, examples, as_owner_role):
    owner = await installed("timesheets", hourly_rate="80")

    async def again(tool, **arguments):
        """As after a time-out: Tradehall has freed the key, so the app gets the same call id again."""
        await as_owner_role.execute("DELETE FROM idempotency_keys WHERE key = $1", owner.workspace.slug)
        return await owner.call(tool, **arguments, idempotency_key=owner.workspace.slug)

    assert await again("timesheets_logTime", **WORK) == await again("timesheets_logTime", **WORK)
    first = await again("timesheets_billTime", client="birch")
    await owner.call("timesheets_logTime", **WORK)
    assert await again("timesheets_billTime", client="birch") == first

    # Now the app itself never heard that the draft was made.
    with connect(examples.home / "demo-timesheets.sqlite") as db:
        db.execute("UPDATE bills SET result = NULL WHERE workspace = ?", [str(owner.workspace.id)])
    db.close()
    colleague = (await owner.business.member("finance")).in_person
    assert "never confirmed" in (await colleague.refused("app_failed", "timesheets_billTime", client="birch")).message
    assert await owner.call("timesheets_billTime", client="birch") == first
    assert len(await invoices(owner)) == 1
    assert await statuses(owner) == ["unbilled", "billed"]


async def test_a_refused_draft_frees_the_hours_and_costs_nothing(installed):
    owner = await installed("timesheets", hourly_rate="80")
    await owner.call("timesheets_logTime", **WORK)
    await owner.call("createRole", name="clerk", permissions=["contacts.read"])
    await owner.call("configureApp", slug="timesheets", roles=["owner", "clerk"])
    clerk = (await owner.business.member("clerk")).in_person
    assert "createInvoice" in (await clerk.refused("app_failed", "timesheets_billTime", client="birch")).message
    assert (await statuses(owner), await invoices(owner)) == (["unbilled"], [])
    assert (await balance(owner.business))[0] == 100


async def test_each_workspace_has_its_own_hours(installed):
    ours, theirs = await installed("timesheets", hourly_rate="80"), await installed("timesheets")
    await ours.call("timesheets_logTime", **WORK)
    assert await statuses(theirs) == []
    await theirs.refused("app_failed", "timesheets_deleteTime", entry=1)
    await theirs.refused("app_failed", "timesheets_billTime", client="birch")
    assert await statuses(ours) == ["unbilled"]


async def test_the_usual_rate_is_never_taken_for_another_currency(installed):
    owner = await installed("timesheets", hourly_rate="80", currency="gbp")
    await owner.call("createContact", name="Möwe GmbH", currency="EUR")
    abroad = WORK | {"client": "Möwe"}
    assert "in EUR" in (await owner.refused("app_failed", "timesheets_logTime", **abroad)).message
    await owner.call("timesheets_logTime", **abroad, rate=100)
    drafted = await owner.call("timesheets_billTime", client="Möwe")
    assert (drafted["currency"], drafted["total"]) == ("EUR", 150)


@pytest.mark.parametrize("rate", ["£80", "NaN", "-1"])
async def test_a_bad_setting_is_named(installed, rate):
    owner = await installed("timesheets", hourly_rate=rate)
    assert "hourly rate" in (await owner.refused("app_failed", "timesheets_logTime", **WORK)).message


async def test_an_unsigned_call_is_refused_by_every_tool(examples):
    samples = {"client": "birch", "hours": 1, "description": "x", "entry": 1, "number": "1"}
    for name in ("timesheets", "checker"):
        async with Client(manifest_of(examples, name)["url"]) as client:
            for tool in (await client.list_tools()).tools:
                arguments = {name: samples[name] for name in tool.input_schema.get("required", ())}
                assert "not signed" in (await client.call_tool(tool.name, arguments)).content[0].text


def test_a_refusal_after_an_unanswered_attempt_keeps_the_hours_aside(tmp_path):
    sheet = Sheet(connect(tmp_path / "hours"), "workspace")
    entry = {"contact_id": "c", "client": "C", "day": "2026-01-01", "hours": "1", "rate": "1", "description": "x"}
    sheet.log("log", person="p", currency=None, **entry)
    for call_id in ("unanswered", "refused"):
        assert sheet.begin_bill(call_id, "p", "c", "9999", None).id == "unanswered"
    sheet.abandon("unanswered")
    with pytest.raises(ToolError, match="is billed"):
        sheet.delete(1)
    sheet.db.close()
