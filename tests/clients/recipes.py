"""How each client is pointed at the scripted model, connected to a workspace and given a task.

The commands that connect are those of docs/connecting.md. Without a token, `connect` logs in by OAuth, and its caller
answers the consent page.
"""

import json
import platform
from dataclasses import dataclass
from typing import ClassVar

import httpx2

from tests.clients.home import Home
from tests.conformance.node import install
from tests.support.model import Turn, call
from tests.support.oauth import register
from tests.support.processes import unused_port

SERVER = "th"
KEY = "not-a-real-key"
_MACHINE = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine())


@dataclass
class Recipe:
    label: ClassVar[str]
    package: ClassVar[str]
    # Below node_modules. Packages are installed without their scripts, so a native program is named where it lies.
    program: ClassVar[str]

    home: Home
    model_url: str

    async def command(self, *arguments):
        return (await install(self.package) / "node_modules" / self.program, *arguments)

    async def run(self, *arguments):
        return await self.home.run(*await self.command(*arguments))


class ClaudeCode(Recipe):
    label, package = "Claude Code", "@anthropic-ai/claude-code@2.1.358"
    program = f"@anthropic-ai/claude-code-linux-{_MACHINE}/claude"

    def configure(self):
        off = ["DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING"]
        self.home.environment |= dict.fromkeys([*off, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"], "1")
        self.home.environment |= {"ANTHROPIC_BASE_URL": self.model_url, "ANTHROPIC_API_KEY": KEY}

    async def connect(self, url, token):
        add = ("mcp", "add", "--transport", "http", "--scope", "user", SERVER, url)
        if token:
            await self.run(*add, "--header", f"Authorization: Bearer {token}")
            return
        port = unused_port()
        async with httpx2.AsyncClient(base_url=httpx2.URL(url).join("/"), trust_env=False) as http:
            client = await register(http, f"http://localhost:{port}/callback", client_name=self.label)
        await self.run(*add, "--client-id", client.client_id, "--callback-port", str(port))
        async with self.home.terminal(*await self.command("mcp", "login", SERVER)) as terminal:
            await terminal.shows("Authenticated")

    def turns(self, tool, arguments):
        name = f"mcp__{SERVER}__{tool}"
        return [call("ToolSearch", query=f"select:{name}"), call(name, **arguments)]

    async def ask(self, task):
        return await self.run("-p", task, "--allowedTools", f"mcp__{SERVER}")


class Codex(Recipe):
    label, package, program = "Codex", "@openai/codex@0.177.4", ".bin/codex"

    def configure(self):
        self.home.environment["MODEL_KEY"] = KEY
        settings = f"""
            model_provider = "scripted"
            mcp_oauth_credentials_store = "file"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            [model_providers.scripted]
            name = "Scripted"
            base_url = "{self.model_url}/v1"
            env_key = "MODEL_KEY"
            wire_api = "responses"
        """
        self.home.write(".codex/config.toml", settings)

    async def connect(self, url, token):
        if token:
            self.home.environment["TRADEHALL_TOKEN"] = token
        access = ("--bearer-token-env-var", "TRADEHALL_TOKEN") if token else ("--oauth-client-registration", "dcr")
        await self.run("mcp", "add", SERVER, "--url", url, *access)

    def turns(self, tool, arguments):
        name = f"mcp__{SERVER}__{tool}"
        # In code mode a model reads a tool's definition, and calls the tool, from scripts.
        scripts = (
            f"text(ALL_TOOLS.find(tool => tool.name === {json.dumps(name)}))",
            f"text(await tools.{name}({json.dumps(arguments)}))",
        )
        item = {"type": "custom_tool_call", "name": "exec"}
        return [Turn(calls=[item | {"call_id": f"call_{n}", "input": script}]) for n, script in enumerate(scripts)]

    async def ask(self, task):
        return await self.run("exec", "--skip-git-repo-check", task)


class GeminiCli(Recipe):
    label, package, program = "Gemini CLI", "@google/gemini-cli@0.72.0", ".bin/gemini"

    def configure(self):
        self.home.environment |= {
            "GOOGLE_GEMINI_BASE_URL": self.model_url,
            "GEMINI_API_KEY": KEY,
            "GEMINI_FORCE_FILE_STORAGE": "true",
        }
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        }
        self.home.write(".gemini/settings.json", settings)

    async def connect(self, url, token):
        access = ("--header", f"Authorization: Bearer {token}") if token else ()
        await self.run("mcp", "add", "--transport", "http", "--scope", "user", "--trust", SERVER, url, *access)
        if token:
            return
        # It opens a browser only where it sees a desktop. The one that it gets needs none.
        self.home.environment["WAYLAND_DISPLAY"] = "none"
        async with self.home.terminal(*await self.command()) as terminal:
            await terminal.shows("1 MCP server")
            terminal.type("/mcp au")
            # Until it has loaded its commands, and so offers this one, it would send the line to the model.
            await terminal.shows("Authenticate with")
            terminal.type(f"th {SERVER} ")
            # Enter takes a suggestion for as long as one stands between the line and the footer.
            await terminal.shows(rf"> /mcp auth {SERVER}\s+workspace")
            terminal.type("\r")
            await terminal.shows("Do you want to continue")
            terminal.type("\r")
            await terminal.shows("Successfully authenticated")

    def turns(self, tool, arguments):
        return [call(f"mcp_{SERVER}_{tool}", **arguments)]

    async def ask(self, task):
        return await self.run("-m", "gemini-2.5-pro", "-p", task)


class Opencode(Recipe):
    label, package, program = "opencode", "opencode-ai@1.19.5", f"opencode-linux-{_MACHINE}/bin/opencode"

    def configure(self, **servers):
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD", "SHARE")
        self.home.environment |= {f"OPENCODE_DISABLE_{name}": "true" for name in off}
        options = {"baseURL": f"{self.model_url}/v1", "apiKey": KEY}
        provider = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"model": {}}}
        settings = {"provider": {"scripted": provider}, "model": "scripted/model", "mcp": servers}
        self.home.write(".config/opencode/opencode.json", settings)

    async def connect(self, url, token):
        access = {"headers": {"Authorization": f"Bearer {token}"}} if token else {}
        self.configure(**{SERVER: {"type": "remote", "url": url, **access}})
        if not token:
            await self.run("mcp", "auth", SERVER)

    def turns(self, tool, arguments):
        return [call(f"{SERVER}_{tool}", **arguments)]

    async def ask(self, task):
        return await self.run("run", task)


class McpRemote(Opencode):
    """A bridge for clients that speak only stdio. Here its host is opencode, and it logs in when that starts it."""

    label, package = "mcp-remote", "mcp-remote@0.18.3"

    async def command(self, *arguments):
        return await Opencode(self.home, self.model_url).command(*arguments)

    async def connect(self, url, token):
        bridge = await install(self.package) / "node_modules/.bin/mcp-remote"
        access = ["--header", f"Authorization: Bearer {token}"] if token else [str(unused_port())]
        self.configure(**{SERVER: {"type": "local", "command": [str(bridge), url, *access], "timeout": 120_000}})


RECIPES = [ClaudeCode, Codex, GeminiCli, Opencode, McpRemote]
