"""The MCP Inspector's strict lint of an owner's whole list, with an app's converted schemas in it."""

import pytest

from tests.conformance.node import install, run
from tests.marketplace.sample import Sample
from tests.support.apps import install_app, serving

INSPECTOR = "@modelcontextprotocol/inspector@2.19.0"


@pytest.mark.parametrize("era", ["modern", "legacy"])
@pytest.mark.parametrize("query", ["", "?tools=all"])
async def test_the_strict_list_is_clean(runtime, business, server, era, query):
    sample = Sample()
    async with serving(runtime, sample) as sample.origin:
        slug = await install_app(business, sample.manifest({"total": "write", "relay": "write"}))
    done = await run(
        await install(INSPECTOR) / "node_modules/.bin/mcp-inspector",
        *("--cli", business.workspace.mcp_url + query, "--transport", "http", "--protocol-era", era),
        *("--header", f"Authorization: Bearer {business.owner.token}", "--method", "tools/list", "--strict"),
        seconds=90,
    )
    before, _, rest = done.stdout.partition('{\n  "tools"')
    listed, _, after = rest.rpartition("\n}\n")
    assert (done.returncode, before + after) == (0, "")
    assert all(f'"name": "{name}"' in listed for name in ("createInvoice", "findTools", f"{slug}_total"))
