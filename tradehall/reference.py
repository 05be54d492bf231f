"""docs/tools.md, from the registry: `make docs`."""

from collections.abc import Iterable, Iterator
from typing import Any

from services.identity.permissions import Permission
from services.identity.roles import BUILT_IN_ROLES
from services.tools.runtime import served_tools
from services.tools.selection import FIELDS_SCHEMA
from services.tools.tool import IDEMPOTENCY_KEY, CoreTool, NoUndo, Tool
from tradehall.features import all_modules

_INTRODUCTION = """# Tools

Generated from the registry by `make docs`. Every tool can be called [over MCP, over REST](mcp.md) and with
`tradehall call`. Every write also takes `idempotency_key`, and every read [`fields`](mcp.md#asking-for-fewer-fields).
Required arguments are in bold. A workspace's `/api/openapi.json` has the full schemas, results included.
"""


def reference() -> str:
    modules = sorted(all_modules(), key=lambda module: module.title)
    served = served_tools(modules)
    parts = [_INTRODUCTION, *_roles()]
    for module in modules:
        if tools := [
            served[tool.name] for tool in module.tools if not (tool.people_only or tool.pages_only or tool.internal)
        ]:
            parts += [f"\n## {module.title}", *(line for tool in tools for line in _tool(tool))]
    parts += [
        "\n## For people only\n",
        "A signed-in browser or `tradehall call` can run these. No token, agent or app can.\n",
        *_table(tool for tool in served.values() if tool.people_only),
        "\n## For pages\n",
        "These feed the pages. An agent may call them, but they are in no list and no search, because other tools do "
        "the same jobs in fewer words.\n",
        *_table(tool for tool in served.values() if tool.pages_only and not tool.people_only),
    ]
    return "\n".join(parts) + "\n"


def _table(tools: Iterable[Tool]) -> Iterator[str]:
    yield "| Tool | Permission | Arguments | Does |\n|---|---|---|---|"
    for tool in tools:
        arguments = ", ".join(name for name, *_ in _arguments(tool.input_schema, nested=False))
        yield f"| `{tool.name}` | `{tool.permission}` | {arguments} | {tool.summary} |"


def _roles() -> Iterator[str]:
    yield "## Permissions and the built-in roles\n"
    yield "| Permission | Allows | Roles besides `owner` |\n|---|---|---|"
    for permission in Permission:
        roles = [role for role, held in BUILT_IN_ROLES.items() if permission in held][1:]
        held_by = "all" if len(roles) == len(BUILT_IN_ROLES) - 1 else ", ".join(roles)
        yield f"| `{permission}` | {permission.label} | {held_by} |"


def _tool(tool: Tool) -> Iterator[str]:
    description, _, example = tool.description.partition("\n\nExample: ")
    yield f"\n### {tool.name}\n\n{description}\n\n```\n{example}\n```\n"
    undo = tool.undo if isinstance(tool, CoreTool) else None
    needs = "For apps only." if tool.apps_only else f"Needs `{tool.permission}`."
    yield needs + (f" No undo: {undo.reason}" if isinstance(undo, NoUndo) else "")
    if arguments := list(_arguments(tool.input_schema)):
        yield "\n| Argument | Type | Notes |\n|---|---|---|"
        yield from (f"| {name} | {kind} | {notes} |" for name, kind, notes in arguments)
    if tool.output_schema:
        yield "\nResult: " + ", ".join(f"`{name}`" for name in tool.output_schema["properties"]) + "."


def _arguments(schema: dict[str, Any], prefix: str = "", *, nested: bool = True) -> Iterator[tuple[str, str, str]]:
    for name, field in schema.get("properties", {}).items():
        if field == FIELDS_SCHEMA:
            continue
        if name == IDEMPOTENCY_KEY:
            continue
        shown = f"`{prefix}{name}`"
        item = field.get("items", field)
        kind = ", ".join(f"`{choice}`" for choice in item.get("enum", ())) or item.get("format") or item["type"]
        kind = f"list of {kind}" if item is not field else kind
        yield f"**{shown}**" if name in schema.get("required", ()) else shown, kind, field.get("description", "")
        if nested:
            yield from _arguments(item, f"{prefix}{name}{'[]' if item is not field else ''}.")


if __name__ == "__main__":
    print(reference(), end="")
