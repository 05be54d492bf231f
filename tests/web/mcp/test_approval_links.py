import asyncio

import mcp_types as types
import pytest


@pytest.mark.parametrize(
    ("action", "decision", "code"),
    [("accept", "approve", None), ("accept", "reject", "not_permitted"), ("decline", None, "approval_required")],
)
async def test_a_client_that_opens_links_gets_the_outcome_of_the_approval(business, server, action, decision, code):
    deciding = []
    await business.owner.in_person.call("setHeldTools", tools=["createContact"])

    async def decide(url):
        await asyncio.sleep(0.2)
        await business.owner.in_person.call("decideApproval", approval_id=url.rpartition("/")[2], decision=decision)

    async def open_link(_, params):
        assert params.url.startswith(f"{business.workspace.address}/approvals/")
        if decision:
            deciding.append(asyncio.create_task(decide(params.url)))
        return types.ElicitResult(action=action)

    async with business.owner.mcp(elicitation_callback=open_link) as client:
        result = await client.call_tool("createContact", {"name": "Acme"})
    await asyncio.gather(*deciding)
    assert result.meta.get("tradehall/refusal", {}).get("code") == code
    assert len((await business.owner.call("searchContacts"))["items"]) == (code is None)
