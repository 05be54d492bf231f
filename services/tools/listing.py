"""Which of the tools that a caller may use are in their list. A tool that is left out can still be called."""

from collections.abc import Iterable, Iterator, Sequence

from services.base.refusals import InvalidInput
from services.identity.permissions import module_of
from services.tools.definition import Tool

# VS Code refuses a longer list.
MAX_LISTED_TOOLS = 128
# Many clients send every definition to the model with every request.
EVERYDAY_BYTES = 19_300
ALL, DEFAULT = "all", "default"
# A toolset is the tools whose permissions begin with its name.
TOOLSETS = {
    "contacts": "Contacts",
    "sales": "Deals and quotes",
    "invoices": "Invoices and bills",
    "payments": "Payments",
    "items": "Items",
    "stock": "Stock and purchasing",
    "bank": "Banking",
    "ledger": "Ledger",
    "reports": "Reports",
    "billing": "Credits and usage",
    "workspace": "Company, notes and files",
}


def read_toolsets(names: Iterable[str]) -> list[str]:
    """As a person would type them. An empty result means the default list."""
    chosen = {part.strip().casefold() for name in names for part in name.split(",")} - {"", DEFAULT}
    if unknown := sorted(chosen - {ALL, *TOOLSETS}):
        raise InvalidInput.at(
            "tools", f"There is no toolset “{unknown[0][:40]}”. Choose from: {', '.join([DEFAULT, ALL, *TOOLSETS])}."
        )
    return [ALL] if ALL in chosen else [name for name in TOOLSETS if name in chosen]


def listed(permitted: Sequence[Tool], toolsets: Sequence[str] = ()) -> list[Tool]:
    offered = [tool for tool in permitted if not tool.pages_only]
    if ALL in toolsets:
        return [tool for tool in offered if not tool.is_executor]
    chosen = [tool for tool in offered if module_of(tool.permission) in toolsets]
    of_apps = [tool for tool in offered if tool.app or tool.apps_only]
    return list(dict.fromkeys([*_everyday(offered), *of_apps, *chosen]))[:MAX_LISTED_TOOLS]


def _everyday(tools: Sequence[Tool]) -> Iterator[Tool]:
    size = 0
    for tool in sorted((each for each in tools if each.everyday is not None), key=lambda each: each.everyday or 0):
        if (size := size + tool.prompt_bytes) > EVERYDAY_BYTES:
            return
        yield tool
