"""An app's tool that always waits, and an app's own calls that were held."""

from uuid import UUID

from tests.marketplace.test_callbacks import CONTACTS, TOOLS
from tests.support import books
from tests.support.apps import install_app
from tests.workspaces.safety.test_limits_and_approvals import approve


async def test_a_callback_in_a_chain_runs_under_the_grant_that_it_was_held_under(business, owner, sample):
    contact_id = (await books.approved(owner, books.untaxed(4321)))["contact_id"]
    narrow = [*CONTACTS, "workspace.read"]
    wide = [*narrow, "invoices.read", "payments.read", "reports.read"]
    second = await install_app(business, sample.manifest(TOOLS, permissions=wide))
    first = await install_app(business, sample.manifest(TOOLS, permissions=[*narrow, f"app.{second}.write"]))
    await owner.in_person.call("setHeldTools", tools=["runPlan"])
    address, plan = owner.workspace.address, [{"tool": "examineContact", "arguments": {"contact_id": contact_id}}]
    inner = {"address": address, "tool": "runPlan", "arguments": {"steps": plan}}
    answer = await owner.call(f"{first}_relay", address=address, tool=f"{second}_relay", arguments=inner)
    decided = await approve(business, UUID(answer["body"]["body"]["approval_id"]))
    [step] = decided["result"]["steps"]
    assert (step["result"]["name"], "4321" in str(step)) == ("Acme Ltd", False)
