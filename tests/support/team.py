"""A scenario's members, each with an MCP client."""

import json
from dataclasses import dataclass, field

from tests.support.business import D


@dataclass
class Team:
    clients: dict
    contacts: dict = field(default_factory=dict)

    async def do(self, role, tool, /, **arguments):
        result = await self.clients[role].call_tool(tool, arguments)
        assert not result.is_error, f"{tool}: {result.content[0].text}"
        return json.loads(json.dumps(result.structured_content), parse_float=D)

    async def refused(self, role, code, tool, /, **arguments):
        result = await self.clients[role].call_tool(tool, arguments)
        assert result.is_error
        assert result.meta["tradehall/refusal"]["code"] == code, result.content[0].text
