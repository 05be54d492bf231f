"""A shipping app on the official SDK, with a panel, a priced label and whatever view a test gives it."""

import asyncio
import base64

import mcp_types as types
from mcp.server.apps import APP_MIME_TYPE
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.resources import TextResource
from starlette.responses import PlainTextResponse

from tests.support.apps import manifest_for

URI = "ui://shipping/panel.html"
LABEL = b"%PDF-1.4\n" + b"label " * 20_000
# Written by hand, with no library. A test asks the host for things through `ask`.
PANEL = """<!doctype html><html lang="en"><title>Shipping</title>
<body style="margin: 0; font: 14px system-ui"><p id="status">Loading</p><button id="buy">Buy a label</button>
<script>
const waiting = new Map(), told = (window.told = {});
const post = (message) => window.parent.postMessage({jsonrpc: "2.0", ...message}, "*");
let last = 0;
window.ask = (method, params) => new Promise((done) => (waiting.set(++last, done), post({id: last, method, params})));
window.call = (name, given) => ask("tools/call", {name, arguments: given});
addEventListener("message", ({source, data}) => {
  if (source !== window.parent) return;
  if (!data.method) return waiting.get(data.id)(data.result ?? {error: data.error});
  told[data.method] = data.params;
  if (data.method.endsWith("tool-result")) document.getElementById("status").textContent = data.params.content[0].text;
});
document.getElementById("buy").onclick = async () => {
  window.bought = await call("buyLabel", {...told["ui/notifications/tool-input"].arguments, service: "<b>Express</b>"});
};
ask("ui/initialize", {protocolVersion: "2026-01-26", appInfo: {name: "Panel", version: "1"}, appCapabilities: {}})
  .then(({hostContext}) => {
    document.documentElement.style.colorScheme = hostContext.theme;
    post({method: "ui/notifications/initialized"});
    post({method: "ui/notifications/size-changed", params: {height: 90}});
  });
</script>"""
TOOLS = {
    "getShipment": "read",
    "refresh": "read",
    "forAgents": "read",
    "getPapers": {"access": "read", "credits": 1},
    "buyLabel": {"access": "write", "credits": 5},
}
PLACED = {
    "panels": {"invoice": [{"label": "Shipping", "tool": "getShipment", "argument": "invoice_id"}]},
    "actions": {
        "invoice": [
            {"label": "Buy a label", "tool": "buyLabel", "argument": "invoice_id"},
            {"label": "Get the papers", "tool": "getPapers", "argument": "invoice_id"},
        ]
    },
}


def embedded(uri, media_type, content):
    blob = types.BlobResourceContents(uri=uri, mime_type=media_type, blob=base64.b64encode(content).decode())
    return types.EmbeddedResource(resource=blob)


class Shipping:
    """At /legacy it is a server that does not know the present revision."""

    def __init__(self):
        self.origin = ""
        self.view = TextResource(uri=URI, name="panel", mime_type=APP_MIME_TYPE, text=PANEL)
        self.reset()
        mcp = MCPServer("shipping", log_level="CRITICAL")
        mcp.add_resource(self.view)
        mcp.add_resource(TextResource(uri="papers://manifest", name="Manifest", mime_type="text/csv", text="a,b"))
        mcp.tool("getShipment", "Shipment", meta={"ui": {"resourceUri": URI}})(self.get_shipment)
        mcp.tool("refresh", "Refresh", meta={"ui": {"visibility": ["app"]}})(self.get_shipment)
        mcp.tool("forAgents", "For agents", meta={"ui": {"visibility": ["model"]}})(self.get_shipment)
        mcp.tool("getPapers", "Get the papers")(self.get_papers)
        mcp.tool("buyLabel", "Buy a label", annotations=types.ToolAnnotations(destructive_hint=False))(self.buy_label)
        self._app = mcp.streamable_http_app()

    def reset(self):
        self.bought = []
        self.go_on = asyncio.Event()
        self.go_on.set()
        self.show(PANEL)

    def show(self, html, media_type=APP_MIME_TYPE, **ui):
        self.view.text, self.view.mime_type, self.view.meta = html, media_type, {"ui": ui}

    def manifest(self, era="modern", **more):
        url = f"{self.origin}/{'mcp' if era == 'modern' else 'legacy'}"
        return manifest_for(url, TOOLS, name="Acme Post", **PLACED) | more

    async def __call__(self, scope, receive, send):
        if scope.get("path") == "/legacy":
            if dict(scope["headers"]).get(b"mcp-protocol-version") == b"2026-07-28":
                return await PlainTextResponse("No session", 400)(scope, receive, send)
            scope = scope | {"path": "/mcp"}
        return await self._app(scope, receive, send)

    async def get_shipment(self, invoice_id: str) -> str:
        """Says where a parcel is."""
        await self.go_on.wait()
        return f"{len(self.bought)} labels bought"

    async def buy_label(self, invoice_id: str, service: str) -> types.CallToolResult:
        """Buys a shipping label."""
        self.bought.append((invoice_id, service))
        label = embedded("file:///labels/label.pdf", "application/pdf", LABEL)
        return types.CallToolResult(content=[types.TextContent(text="Bought."), label])

    async def get_papers(self, invoice_id: str) -> types.CallToolResult:
        """Gives the customs papers."""
        content = [
            embedded("file:///customs.pdf", "application/pdf", LABEL),
            embedded("file:///page.html", "text/html", b"<script>alert(1)</script>"),
            types.ImageContent(mime_type="image/svg+xml", data=base64.b64encode(b"<svg onload='alert(1)'/>").decode()),
            types.ResourceLink(name="Track it", uri="https://track.example/p/1"),
            types.ResourceLink(name="Manifest", uri="papers://manifest"),
            types.ResourceLink(name="Trick", uri="javascript:alert(1)"),
        ]
        return types.CallToolResult(content=content)
