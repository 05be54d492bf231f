"""The owner's, the bookkeeper's and the billing admin's guides, followed as they are written."""

from services.calls.approved import run_approved
from services.calls.presets import apply_preset
from tests.support.guides import Guide
from tests.support.processes import environment_for


async def test_the_owners_guide(business, owner, runtime, server):
    guide = Guide("owner.md")
    async with business.transaction() as db:
        caller = await owner.caller()
        await apply_preset(db, caller.workspace, caller.connection_id, "cautious")
    async with owner.mcp() as agent:
        for _ in range(3):
            await guide.call(agent)
        approval_id = guide.latest("approval_id")
        await owner.in_person.call("decideApproval", approval_id=approval_id, decision="approve")
        await run_approved(runtime, business.workspace.id, approval_id)
        while guide.unread:
            await guide.call(agent)
    assert await business.breaches() == []


async def test_the_bookkeepers_guide(business, server):
    guide = Guide("bookkeeper.md")
    async with (await business.member("finance")).mcp() as agent:
        while guide.unread:
            await guide.call(agent)
    assert await business.breaches() == []


async def test_the_billing_admins_guide(business, settings, server):
    guide, admin = Guide("billing-admin.md"), await business.member("billing_admin")
    ours = {"billing@acme.example": admin.email, "acme": business.workspace.slug}
    for _ in range(2):
        await guide.shell(environment_for(settings), **ours)
    async with admin.mcp() as agent:
        await guide.call(agent)
    assert not guide.unread
    assert [budget["credits"] for budget in (await admin.in_person.call("searchBudgets"))["items"]] == [300]
