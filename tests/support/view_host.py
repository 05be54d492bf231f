"""A page that shows a tool's view as an MCP client would, from what our endpoint gives it."""

# The least that the MCP Apps specification asks of a host. tests/conformance has the same on the official AppBridge.
PLAIN_HOST = """window.host = (frame, {input, result}) => {
  const send = (message) => frame.contentWindow.postMessage({jsonrpc: "2.0", ...message}, "*");
  addEventListener("message", ({data}) => {
    if (data.method === "ui/initialize") send({id: data.id, result: {hostContext: {locale: "en-GB"}}});
    if (data.method === "ui/notifications/size-changed") frame.style.height = data.params.height + "px";
    if (data.method !== "ui/notifications/initialized") return;
    send({method: "ui/notifications/tool-input", params: {arguments: input}});
    send({method: "ui/notifications/tool-result", params: result});
  });
}"""
# The specification's policy for a view that declares no domains.
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
_SHOW = """async ([html, call]) => {
  const frame = document.querySelector("iframe");
  await host(frame, call);
  frame.srcdoc = html;
}"""


def as_sent(result):
    return result.model_dump(mode="json", by_alias=True, exclude_none=True)


async def show_view(tab, client, tool, arguments, host=PLAIN_HOST):
    """Call the tool, and give the frame in which its view shows the result."""
    [listed] = [each for each in (await client.list_tools()).tools if each.name == tool]
    [view] = (await client.read_resource(listed.meta["ui"]["resourceUri"])).contents
    assert view.mime_type == "text/html;profile=mcp-app"
    call = {"input": arguments, "result": as_sent(await client.call_tool(tool, arguments))}
    await tab.goto("about:blank")
    await tab.set_content(
        f"""<!doctype html><html lang="en"><title>Host</title>
        <meta http-equiv="Content-Security-Policy" content="{_POLICY}">
        <iframe title="View" sandbox="allow-scripts" style="width: 100%; max-width: 720px; border: 0"></iframe>"""
    )
    await tab.add_script_tag(content=host)
    await tab.evaluate(_SHOW, [view.text, call])
    return tab.frame_locator("iframe")
