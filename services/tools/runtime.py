"""The long-lived parts of one process, and the registry of tools."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from redis.asyncio import Redis

from services.base.ratelimit import RateLimiter
from services.base.settings import Settings
from services.base.tracing import Tracing
from services.base.vault import Vault
from services.db.database import Database
from services.identity.caller import Caller, Tenant
from services.identity.permissions import Permission
from services.records.listings import Listing
from services.records.rollups import Rollup
from services.records.tables import TableRule, Treatment
from services.records.types import RecordType
from services.tools.definition import Tool

T = TypeVar("T")
Named = TypeVar("Named", Tool, RecordType, TableRule, Listing)


@dataclass(frozen=True, kw_only=True)
class Declarations:
    """The part of a feature's `Module` that the runtime indexes. The rest is code that is given the runtime."""

    title: str
    tools: Sequence[Tool] = ()
    record_types: Sequence[RecordType] = ()
    tables: Sequence[TableRule] = ()
    rollups: Sequence[Rollup] = ()
    exports: Sequence[Listing] = ()
    # What webhooks and apps can subscribe to besides the record types' own events, and the permission for each.
    events: Mapping[str, Permission] = field(default_factory=dict)
    # Tools that differ between workspaces, by name, in listing order.
    workspace_tools: Callable[["Runtime", Tenant], Awaitable[Mapping[str, Tool]]] | None = None
    # Given every feature's tools by name, it gives those that are to be served in their place.
    extend_tools: Callable[[Mapping[str, Tool], Sequence[RecordType]], Mapping[str, Tool]] | None = None


class Runtime:
    def __init__(self, settings: Settings, modules: Sequence[Declarations], stack: AsyncExitStack) -> None:
        self.settings = settings
        self.declarations = modules
        self.vault = Vault(*settings.secret_keys)
        self.database = Database(settings.database_url, settings.database_pool_size)
        self.redis: Redis = Redis.from_url(settings.redis_url, socket_connect_timeout=1, socket_timeout=2)
        self.limiter = RateLimiter(self.redis)
        self.tracing = Tracing()
        self.declared = served_tools(modules)
        self.tools = {name: tool for name, tool in self.declared.items() if not tool.internal}
        self.record_types = _by_name(_record_types(modules), "record types")
        totals = [TableRule(each.table, archive=Treatment.LEFT_OUT) for module in modules for each in module.rollups]
        self.tables = _by_name([table for module in modules for table in module.tables] + totals, "tables")
        self.exports = _by_name([listing for module in modules for listing in module.exports], "exports")
        exported = {listing.tool for listing in self.exports.values()}
        for each in self.record_types.values():
            if each.search_tool and each.search_tool not in exported:
                self.exports[each.list_name] = Listing(each.list_name, each.search_tool)
        # What can be subscribed to, and the permission that each needs.
        self.events = {f"{each.name}.{verb}": each.read for each in self.record_types.values() for verb in each.events}
        self.events |= {event: needed for module in modules for event, needed in module.events.items()}
        # Calls under way, which a shutdown waits for.
        self.running: set[asyncio.Task[Any]] = set()
        self._workspace_tools = [module.workspace_tools for module in modules if module.workspace_tools]
        self._parts: dict[object, Any] = {}
        self._stack = stack
        stack.callback(self.tracing.close)
        stack.push_async_callback(self.redis.aclose)
        stack.push_async_callback(self.database.close)

    def part(self, make: Callable[["Runtime"], T]) -> T:
        """A feature's own long-lived object, such as an HTTP client: made on first use, closed with the runtime."""
        if make not in self._parts:
            self._parts[make] = made = make(self)
            if close := getattr(made, "aclose", None):
                self._stack.push_async_callback(close)
        part: T = self._parts[make]
        return part

    async def workspace_tools(self, workspace: Tenant) -> Mapping[str, Tool]:
        tools: dict[str, Tool] = {}
        for source in self._workspace_tools:
            tools.update(await source(self, workspace))
        return tools

    async def find_tool(self, workspace: Tenant, name: str) -> Tool | None:
        return self.tools.get(name) or (await self.workspace_tools(workspace)).get(name)

    async def tools_for(self, caller: Caller) -> list[Tool]:
        """Every tool that the caller may use, core tools first, in a stable order."""
        added = await self.workspace_tools(caller.workspace)
        return [tool for tool in (*self.tools.values(), *added.values()) if tool.allows(caller)]


def _record_types(modules: Sequence[Declarations]) -> list[RecordType]:
    return sorted((each for module in modules for each in module.record_types), key=lambda each: each.order)


def served_tools(modules: Sequence[Declarations]) -> dict[str, Tool]:
    """By name: each feature's own tools, with what the record types add to them."""
    tools, record_types = (
        _by_name([tool for module in modules for tool in module.tools], "tools"),
        _record_types(modules),
    )
    for extend in (module.extend_tools for module in modules if module.extend_tools):
        tools |= extend(tools, record_types)
    return tools


def _by_name(declared: Sequence[Named], plural: str) -> dict[str, Named]:
    named = {each.name: each for each in declared}
    if repeated := [each.name for each in declared if named[each.name] is not each]:
        raise ValueError(f"Two {plural} share a name: {', '.join(repeated)}")
    return named


@asynccontextmanager
async def open_runtime(settings: Settings, modules: Sequence[Declarations]) -> AsyncIterator[Runtime]:
    async with AsyncExitStack() as stack:
        runtime = Runtime(settings, modules, stack)
        try:
            yield runtime
        finally:
            if runtime.running:
                await asyncio.wait(runtime.running, timeout=20)
