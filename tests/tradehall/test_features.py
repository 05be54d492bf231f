"""A serving process has imported less than this one, which ran the migrations."""

import subprocess
import sys

from tests.support.agent_controls import on_preset
from tradehall.features import all_tables


def test_loading_the_features_loads_every_table_and_no_slow_library():
    """Each of these libraries would slow every command, so it is imported by the function that uses it."""
    slow = {"mcp", "fastapi", "stripe", "pydantic_ai"}
    code = (
        "from sqlmodel import SQLModel; from tradehall.features import all_modules; all_modules();"
        "import sys; print(*SQLModel.metadata.tables); print(*sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    tables, modules = (set(line.split()) for line in printed.splitlines())
    assert set(all_tables().tables) - tables == set()
    assert slow & modules == set()


async def test_an_agent_with_limits_attaches_a_file_on_a_new_worker(launch, owner):
    contact = await owner.call("createContact", name="Acme Ltd")
    agent, served = await on_preset(owner, "standard"), await launch()
    file = {"record_id": contact["contact_id"], "filename": "terms.txt", "content_base64": "MzAgZGF5cw=="}
    async with agent.mcp(f"{served.url}/w/{owner.workspace.slug}/api/mcp") as client:
        result = await client.call_tool("attachFile", file)
    assert not result.is_error, result.content
    assert result.structured_content["filename"] == "terms.txt"
