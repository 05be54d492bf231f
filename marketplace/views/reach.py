"""What a view may call: its own app's tools, by the names that the app's server gives them."""

from uuid import UUID

from marketplace.calling.tool import AppTool
from services.base.refusals import NotPermitted
from services.identity.caller import Tenant
from services.tools.runtime import Runtime


async def tools_of_installation(runtime: Runtime, workspace: Tenant, installation_id: UUID) -> list[AppTool]:
    tools = (await runtime.workspace_tools(workspace)).values()
    return [tool for tool in tools if isinstance(tool, AppTool) and tool.installed.id == installation_id]


async def tool_for_view(runtime: Runtime, workspace: Tenant, installation_id: UUID, name: str) -> AppTool:
    """The caller's role is not checked here, because the call itself is refused for that, and audited."""
    if not (tools := await tools_of_installation(runtime, workspace, installation_id)):
        raise NotPermitted("The app that this view belongs to has been uninstalled or suspended.")
    by_name = {tool.name: tool for tool in tools} | {tool.frozen.name: tool for tool in tools}
    if (tool := by_name.get(name)) is None:
        raise NotPermitted("A view may call only the tools of its own app.")
    if "app" not in tool.frozen.visibility:
        raise NotPermitted(f"The app does not let its views use “{tool.frozen.title}”.")
    return tool
