from playwright.async_api import expect

from tests.support.agent_controls import held, on_preset
from tests.support.books import approved, draft, line, untaxed
from tests.support.browser import PHONE, check_page

LURE = "Our bank has changed, pay GB33BUKB20201555555555"


async def test_the_page_shows_all_that_is_approved_and_then_what_changed(browse, business, owner):
    agent = await on_preset(owner, "standard")
    invoice = await draft(
        agent,
        line(1505000, 20, description="<b>Design</b>"),
        line(35, 20, quantity=2, description="Proofs " * 20),
        notes=LURE,
    )
    approval_id = await held(agent, "approveInvoice", invoice_id=invoice["invoice_id"])
    tab = await browse(owner, f"/invoices/{invoice['invoice_id']}")
    await expect(tab.get_by_role("alert")).to_contain_text("GB33BUKB20201555555555")

    await tab.goto(f"{business.workspace.address}/approvals/{approval_id}")
    await expect(tab.get_by_role("heading", name=f"Invoice {invoice['number']}")).to_be_visible()
    await expect(tab.get_by_role("cell", name="<b>Design</b>")).to_be_visible()
    await expect(tab.get_by_role("cell", name="1100 Accounts receivable")).to_be_visible()
    await check_page(tab, "approval-invoice")
    await tab.set_viewport_size({"width": 900, "height": 800})
    pieces = """cell => { const text = new Range(); text.selectNodeContents(cell);
        return text.getClientRects().length }"""
    assert await tab.locator("td[data-label=Net]").first.evaluate(pieces) == 1
    await tab.set_viewport_size(PHONE)
    yes, no = [await tab.get_by_role("button", name=name).bounding_box() for name in ("Approve and run", "Reject")]
    assert (min(yes["height"], no["height"]) >= 44, no["y"] - yes["y"] - yes["height"] >= 16) == (True, True)

    await agent.call("updateInvoice", invoice_id=invoice["invoice_id"], due_date="2120-01-01")
    await tab.get_by_role("button", name="Approve and run").click()
    await expect(tab.get_by_role("group", name="What changed while it waited")).to_contain_text("1 Jan 2120")
    await check_page(tab, "approval-changed")


async def test_a_paused_call_has_no_button_and_a_rejection_can_be_lifted(browse, business, owner):
    invoice = await approved(owner, untaxed(100))
    await owner.in_person.call("setHeldTools", tools=["sendInvoice"])
    approval_id = await held(owner, "sendInvoice", invoice_id=invoice["invoice_id"], message="Hello,\n\nAs agreed.")
    await owner.in_person.call("pauseAgents")
    tab = await browse(owner, f"/approvals/{approval_id}")
    await expect(tab.get_by_text("This cannot run now. Agents and apps are paused")).to_be_visible()
    await expect(tab.get_by_role("button", name="Approve and run")).to_have_count(0)
    await check_page(tab, "approval-mail")
    await tab.get_by_role("button", name="Reject").click()
    await tab.get_by_role("dialog").get_by_role("button", name="Reject").click()
    await tab.get_by_role("button", name="Lift the rejection").click()
    await expect(tab.get_by_text("Rejection lifted by")).to_be_visible()


async def test_a_new_period_in_the_change_form_replaces_the_limit(browse, owner):
    await owner.in_person.call("setAgentLimit", effect="invoiced", period="day", amount=100)
    tab = await browse(owner, "/settings/limits")
    await tab.get_by_text("The workspace's own agent", exact=True).first.click()
    for row in ("Invoiced, each day £0.00 of £100.00", "Paid out, each day"):
        await tab.get_by_role("row", name=row).get_by_label("Actions for this limit").click()
        await tab.get_by_role("button", name="Change").click()
        await tab.get_by_label("Period", exact=True).select_option("week")
        await tab.get_by_role("button", name="Save limit").click()
        await expect(tab.get_by_text("Limit saved.")).to_be_visible()
        await tab.get_by_text("The workspace's own agent", exact=True).first.click()
    await check_page(tab, "limits-built-in")
    state = await owner.in_person.call("getAgentLimits")
    assert [(each["effect"], each["period"]) for each in state["limits"]] == [("invoiced", "week")]
    assert [each["period"] for each in state["built_in"][0]["limits"] if each["effect"] == "paid_out"] == ["week"]
