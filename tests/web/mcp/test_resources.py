import json

import pytest
from mcp.shared.exceptions import MCPError

from tests.support.books import approved, line


async def read(client, uri):
    return json.loads((await client.read_resource(uri)).contents[0].text)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_reports_and_documents_can_be_attached(server, owner, mode):
    invoice = await approved(owner, line(100, 20), invoice_date="2020-02-01")
    async with owner.mcp(mode=mode) as client:
        for resource in (await client.list_resources()).resources:
            assert str(resource.uri).startswith("ui://") or await read(client, str(resource.uri))
        templates = [one.uri_template for one in (await client.list_resource_templates()).resource_templates]
        assert "tradehall://invoices/{invoice_id}" in templates
        assert (await read(client, f"tradehall://invoices/{invoice['invoice_id']}"))["total"] == 120
        assert (await read(client, "tradehall://reports/trial-balance?date=2020-02-01"))["debits"] == 120
        for wrong in ("tradehall://reports/trial-balance?day=2020-02-01", "tradehall://invoices/7", "tradehall://x"):
            with pytest.raises(MCPError) as raised:
                await client.read_resource(wrong)
            assert raised.value.code == -32602


async def test_a_resource_is_authorised_and_audited_as_its_tool_is(server, business, owner, new_business):
    elsewhere = await approved((await new_business()).owner, line(100, 20))
    async with (await business.member("sales")).mcp() as client:
        listed = [str(resource.uri) for resource in (await client.list_resources()).resources]
        assert "tradehall://reports/briefing" in listed
        assert "tradehall://reports/balance-sheet" not in listed
        with pytest.raises(MCPError, match="getBalanceSheet needs the permission"):
            await client.read_resource("tradehall://reports/balance-sheet")
        with pytest.raises(MCPError, match="There is no such invoice"):
            await client.read_resource(f"tradehall://invoices/{elsewhere['invoice_id']}")
    [entry] = (await owner.call("searchAuditLog", tool="getBalanceSheet"))["items"]
    assert entry["outcome"] == "not_permitted"
