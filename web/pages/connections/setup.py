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
    # Why its URL asks for the list of tools that it does.
    list_note: str | None = None
    # What to do instead of logging in, once one has a personal token.
    with_token: Step | None = None


_SEARCHES = "This client searches a long list of tools by itself, so its URL asks for all of them."
_SENDS_ALL = (
    "This client sends every tool to its model each time, so its URL gives the short list. The agent finds the rest."
)


def guides_for(workspace: Tenant) -> dict[str, Guide]:
    name, url = workspace.slug, workspace.mcp_url
    # Quoted, since some shells take a question mark for a pattern.
    all_tools, header = f'"{url}?tools=all"', '--header "Authorization: Bearer TOKEN"'
    add_to_claude = f"claude mcp add --transport http --scope user {name} {all_tools}"
    add_to_codex = f"codex mcp add {name} --url {all_tools}"
    add_to_gemini = f"gemini mcp add --transport http --scope user {name} {url}"
    bridge = {"command": "npx", "args": ["-y", "mcp-remote", url]}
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
                Step("Run this in a terminal.", add_to_claude),
                Step(f"In Claude Code, type /mcp, pick {name} and authenticate. Allow it on the page that opens."),
            ],
            list_note=_SEARCHES,
            with_token=Step(
                "Run this instead. It also works where this installation cannot reach the internet.",
                f"{add_to_claude} {header}",
            ),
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
                Step("Run this in a terminal.", add_to_codex),
                Step("Allow it on the page that opens. If none does, run this.", f"codex mcp login {name}"),
                Step(
                    "If this installation cannot reach the internet, log in with this instead.",
                    f"codex mcp login {name} --oauth-client-registration dcr",
                ),
            ],
            list_note=_SEARCHES,
            with_token=Step(
                "Put it in the environment variable TRADEHALL_TOKEN, and run this instead.",
                f"{add_to_codex} --bearer-token-env-var TRADEHALL_TOKEN",
            ),
        ),
        "gemini": Guide(
            "Gemini CLI",
            [
                Step("Run this in a terminal.", add_to_gemini),
                Step("In Gemini CLI, type this. Allow it on the page that opens.", f"/mcp auth {name}"),
            ],
            list_note=_SENDS_ALL,
            with_token=Step("Run this instead.", f"{add_to_gemini} {header}"),
        ),
        "opencode": Guide(
            "opencode",
            [
                Step(
                    "Add this to ~/.config/opencode/opencode.json.",
                    json.dumps({"mcp": {name: {"type": "remote", "url": url}}}, indent=2),
                ),
                Step("Run this in a terminal. Allow it on the page that opens.", f"opencode mcp auth {name}"),
            ],
            list_note=_SENDS_ALL,
            with_token=Step("Add this beside the URL.", '"headers": {"Authorization": "Bearer TOKEN"}'),
        ),
        "mcp-remote": Guide(
            "mcp-remote",
            [
                Step(
                    "For a client that only starts local servers, add this bridge to its settings. It needs Node.js.",
                    json.dumps({"mcpServers": {name: bridge}}, indent=2),
                ),
                Step("Start the client. Allow it on the page that opens."),
            ],
            list_note="This URL gives the short list of tools. Add ?tools=all if the client searches a long list.",
            with_token=Step("Add these arguments after the URL.", '"--header", "Authorization: Bearer TOKEN"'),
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
