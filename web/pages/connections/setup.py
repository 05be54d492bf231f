"""How each well-known client is given a workspace."""

import base64
import json
from dataclasses import dataclass
from urllib.parse import quote, urlencode

from services.identity.caller import Tenant


@dataclass(frozen=True, slots=True)
class Step:
    text: str
    code: str | None = None


@dataclass(frozen=True, slots=True)
class Guide:
    label: str
    steps: list[Step]
    # It calls from its maker's servers, which cannot reach a private address.
    hosted: bool = False
    install_link: str | None = None


def guides_for(workspace: Tenant) -> dict[str, Guide]:
    name, url = workspace.slug, workspace.mcp_url
    cursor_config = base64.b64encode(json.dumps({"url": url}).encode()).decode()
    return {
        "claude": Guide(
            "Claude",
            [
                Step(
                    "On claude.ai or in the desktop app, open Customize, then Connectors, and add a custom connector."
                ),
                Step("Give it a name and this URL. On a Team or Enterprise plan, an owner does this once.", url),
                Step("Choose Connect, and allow it on the page that opens."),
            ],
            hosted=True,
        ),
        "claude-code": Guide(
            "Claude Code",
            [
                Step("Run this in a terminal.", f"claude mcp add --transport http --scope user {name} {url}"),
                Step(f"In Claude Code, type /mcp, pick {name} and authenticate. Allow it on the page that opens."),
            ],
        ),
        "chatgpt": Guide(
            "ChatGPT",
            [
                Step("In ChatGPT's settings, turn on Developer mode. On a business plan, an admin may have to."),
                Step(
                    "Create an app (or connector) with OAuth as its authentication, and this as its MCP server URL.",
                    url,
                ),
                Step("Allow it on the page that opens, then add the app to a chat."),
            ],
            hosted=True,
        ),
        "cursor": Guide(
            "Cursor",
            [
                Step(
                    "Use the button below, or add this to ~/.cursor/mcp.json.",
                    json.dumps({"mcpServers": {name: {"url": url}}}, indent=2),
                ),
                Step(f"In Cursor's MCP settings, connect {name}. Allow it on the page that opens."),
            ],
            install_link="cursor://anysphere.cursor-deeplink/mcp/install?"
            + urlencode({"name": name, "config": cursor_config}),
        ),
        "vscode": Guide(
            "VS Code",
            [
                Step(
                    "Use the button below, or add this to .vscode/mcp.json.",
                    json.dumps({"servers": {name: {"type": "http", "url": url}}}, indent=2),
                ),
                Step("Start the server when VS Code offers to. Allow it on the page that opens."),
            ],
            install_link="vscode:mcp/install?" + quote(json.dumps({"name": name, "type": "http", "url": url}), safe=""),
        ),
        "codex": Guide(
            "Codex",
            [
                Step("Run this in a terminal.", f"codex mcp add {name} --url {url}"),
                Step("Allow it on the page that opens. If none does, run this.", f"codex mcp login {name}"),
            ],
        ),
        "other": Guide(
            "Other",
            [
                Step("Add this as a remote MCP server, over Streamable HTTP.", url),
                Step(
                    "A client with OAuth opens a page here. For any other, make a personal token and send it as:",
                    "Authorization: Bearer TOKEN",
                ),
            ],
        ),
    }
