"""Reading a manifest's tools from the live server, and saying all that must be fixed."""

import asyncio
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import mcp_types
import pydantic_core
from pydantic import ValidationError

from marketplace.calling.mcp_client import MAX_REPLY_BYTES, SHOWS_VIEWS, BadReply, Json, hang_up, negotiate, request
from marketplace.calling.signing import signed_headers
from marketplace.catalogue.manifest import MAX_TOOL_NAME, Manifest, workspace_name
from marketplace.catalogue.oauth import OAuth
from marketplace.catalogue.releases import FROZEN_TOOLS, FrozenTool, TenancyCheck
from marketplace.catalogue.schemas import Unportable, inline, portable
from marketplace.publishing.oauth import advice_on_refusal, inspect_oauth, oauth_notes
from marketplace.publishing.schedules import schedule_problems
from marketplace.publishing.tenancy import check_tenancy
from marketplace.publishing.views import Views, placement_problems, read_views
from services.base.outbound import Blocked, check_url, guarded_client
from services.base.refusals import FieldError, InvalidInput, about_fields
from services.base.settings import Settings
from services.base.suggestions import suggest_or_list
from services.tools.schema import Schema
from services.tools.validation import screen

# Clients cut a description at 2,048 characters and drop a schema of 16 KiB. The rest is room for what we add.
MAX_DESCRIPTION = 1900
MAX_SCHEMA_BYTES = 16_000
_MAX_VERSION_BYTES = 1_000_000
_MAX_PAGES = 10
_MAX_READS_TRIED = 20
_SECONDS = 20


@dataclass
class Inspection:
    protocol: str = ""
    tools: list[FrozenTool] = field(default_factory=list)
    views: Views = field(default_factory=Views)
    tenancy_check: TenancyCheck | None = None
    # The manifest's, with what the server says of its own authorization server.
    oauth: OAuth | None = None
    # The tools that neither the manifest nor the server says may change anything.
    harmless: list[FrozenTool] = field(default_factory=list)
    # What is allowed, but worth knowing.
    notes: list[str] = field(default_factory=list)


async def inspect_app(
    settings: Settings,
    manifest: Manifest,
    headers: Mapping[str, str],
    assertion: str | None = None,
    may_run: Collection[str] = (),
) -> Inspection:
    """Refuses with every problem at once. `headers` are sent to the server and not kept.

    A tool that may change data is called only if the publisher named it in `may_run`.
    """
    if unknown := [name for name in may_run if name not in manifest.tools]:
        raise InvalidInput.at("may_run", f'The manifest has no tool {unknown[0][:60]!r} under "tools".')
    inspection = await _read_tools(settings, manifest, {**(signed_headers(assertion) if assertion else {}), **headers})
    if oauth := await inspect_oauth(settings, manifest):
        inspection.oauth = oauth
        inspection.notes += oauth_notes(oauth)
    # Reads come first, because a server that runs one is sent nothing more.
    tried = inspection.harmless[:_MAX_READS_TRIED]
    tried += [tool for tool in inspection.tools if tool.name in may_run and tool not in tried]
    check = inspection.tenancy_check = await check_tenancy(settings, manifest, inspection.protocol, tried, headers)
    if check.warning:
        inspection.notes.append(f"tenancy: {check.warning}")
    return inspection


async def _read_tools(settings: Settings, manifest: Manifest, headers: Mapping[str, str]) -> Inspection:
    for name, url in (("url", manifest.url), ("events_url", manifest.events_url or manifest.url)):
        try:
            check_url(url, settings.private_app_origins)
        except Blocked as error:
            raise InvalidInput.at(
                name, f"{error} The operator can allow it in TRADEHALL_PRIVATE_APP_ORIGINS."
            ) from None
    if not manifest.tools:
        return Inspection()
    try:
        async with asyncio.timeout(_SECONDS):
            inspection, offered = await _list_tools(settings, manifest, headers)
    except (BadReply, TimeoutError) as error:
        advice = "It must be a running MCP server that speaks streamable HTTP and lists its tools."
        advice += advice_on_refusal(manifest, error)
        raise InvalidInput.at("url", f"The server at {manifest.url} {str(error) or 'timed out'}. {advice}") from None
    # Compiling hundreds of schemas would hold up other requests.
    return await asyncio.to_thread(_freeze_all, manifest, offered, inspection)


async def _list_tools(
    settings: Settings, manifest: Manifest, headers: Mapping[str, str]
) -> tuple[Inspection, dict[str, Json]]:
    async with guarded_client(settings, max_bytes=MAX_REPLY_BYTES, seconds=_SECONDS) as client:
        peer = await negotiate(client, manifest.url, headers)
        offered: dict[str, Json] = {}
        params: Json = {}
        for _ in range(_MAX_PAGES):
            page = await request(peer, "tools/list", params, capabilities=SHOWS_VIEWS)
            if not isinstance(tools := page.get("tools"), list):
                raise BadReply("answered tools/list without a list of tools")
            offered |= {str(tool.get("name")): tool for tool in tools if isinstance(tool, dict)}
            if not (cursor := page.get("nextCursor")):
                break
            params = {"cursor": cursor}
        views = await read_views(settings, peer, [offered[name] for name in manifest.tools if name in offered])
        await hang_up(peer)
    return Inspection(peer.protocol, views=views), offered


def _freeze_all(manifest: Manifest, offered: Mapping[str, Json], inspection: Inspection) -> Inspection:
    problems: list[FieldError] = []
    taken: dict[str, str] = {}
    for name, terms in manifest.tools.items():
        listed = workspace_name(manifest.slug, name)
        try:
            if len(listed) > MAX_TOOL_NAME:
                raise Unportable(
                    "", f"Its name in a workspace, {listed[:99]}, is over {MAX_TOOL_NAME} characters long."
                )
            if taken.setdefault(listed, name) != name:
                raise Unportable("", f"It and {taken[listed]} would both be called {listed}. Rename one.")
            if name not in offered:
                known = suggest_or_list(name, [other[:99] for other in offered], "It has")
                raise Unportable("", f"The server has no such tool. {known}")
            tool = _parse(offered[name])
            inspection.tools.append(frozen := inspection.views.attach(_freeze(tool, inspection.notes), offered[name]))
            if terms.access == "read" and _admits_changes(tool):
                inspection.notes.append(
                    f'tools.{name}: the manifest says "read", but the server says that it may change data. '
                    'If it does, make it "write", or people who may only read will be able to run it.'
                )
            elif terms.access == "read":
                inspection.harmless.append(frozen)
        except Unportable as problem:
            problems.append(FieldError(f"tools.{name[:60]}", str(problem)))
    problems += placement_problems(manifest, inspection.tools)
    problems += schedule_problems(manifest, inspection.tools)
    if len(FROZEN_TOOLS.dump_json(inspection.tools)) > _MAX_VERSION_BYTES:
        problems.append(FieldError("tools", "Together their schemas are too large. Publish fewer tools in one app."))
    if problems:
        raise InvalidInput(about_fields(problems, "\n"), fields=problems)
    return inspection


def _parse(offered: Json) -> mcp_types.Tool:
    try:
        screen(offered.get("description"), ("description",))
        return mcp_types.Tool.model_validate(offered, by_name=False)
    except InvalidInput as refusal:
        raise Unportable("", refusal.message) from None
    except ValidationError as error:
        first = error.errors()[0]
        raise Unportable(".".join(map(str, first["loc"])), f"{first['msg']}.") from None


def _admits_changes(tool: mcp_types.Tool) -> bool:
    hints = tool.annotations or mcp_types.ToolAnnotations()
    return hints.read_only_hint is False or (hints.read_only_hint is None and hints.destructive_hint is not None)


def _freeze(tool: mcp_types.Tool, notes: list[str]) -> FrozenTool:
    from mcp.shared.inbound import find_invalid_x_mcp_header

    if tool.execution and tool.execution.task_support == "required":
        raise Unportable(
            "execution.taskSupport",
            'Tradehall does not call tools as tasks, so every call would fail. Make it "optional", or leave it out.',
        )
    hints = tool.annotations or mcp_types.ToolAnnotations()
    title = (tool.title or hints.title or tool.name)[:100]
    description = (tool.description or "").strip()
    if len(description) > MAX_DESCRIPTION:
        raise Unportable("description", f"Use at most {MAX_DESCRIPTION} characters, not {len(description)}.")
    if not description:
        notes.append(f"tools.{tool.name}: it has no description, so a model can only guess what it does.")
    if reason := find_invalid_x_mcp_header(tool.input_schema):
        raise Unportable("inputSchema", f"{reason}.")
    accepts, input_schema = _convert(tool.name, "inputSchema", tool.input_schema, notes)
    returns = output_schema = None
    if tool.output_schema is not None:
        returns, output_schema = _convert(tool.name, "outputSchema", tool.output_schema, notes)
    return FrozenTool(
        name=tool.name,
        title=title,
        description=description or title,
        # As in MCP itself, a write may destroy unless it says otherwise.
        destructive=not hints.read_only_hint and hints.destructive_hint is not False,
        input_schema=input_schema,
        output_schema=output_schema,
        accepts=accepts,
        returns=returns,
    )


def _convert(tool: str, which: str, given: dict[str, Any], notes: list[str]) -> tuple[Schema, Schema]:
    try:
        # NaN or an infinity, which JSON lacks, becomes null, and is refused as any wrong value is.
        exact, remarks = inline(pydantic_core.from_json(pydantic_core.to_json(given, inf_nan_mode="null")))
        shown = portable(exact, for_input=which == "inputSchema")
    except Unportable as problem:
        raise Unportable(which, str(problem)) from None
    if (size := len(pydantic_core.to_json(shown))) > MAX_SCHEMA_BYTES:
        raise Unportable(which, f"Written out it has {size:,} bytes. Keep it within {MAX_SCHEMA_BYTES:,}.")
    notes += [f"tools.{tool}: {which}: {remark}" for remark in remarks]
    return exact, shown
