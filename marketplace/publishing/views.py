"""Reading the views of a manifest's tools, as the MCP Apps extension describes them."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, ValidationError

from marketplace.calling.mcp_client import SHOWS_VIEWS, BadReply, Json, Peer, request
from marketplace.catalogue.manifest import Manifest
from marketplace.catalogue.releases import FrozenTool
from marketplace.catalogue.schemas import Unportable
from marketplace.catalogue.views import BROWSER_PERMISSIONS, FrozenView, ViewOrigins
from services.base.outbound import Blocked, check_url
from services.base.refusals import FieldError
from services.base.settings import Settings
from services.base.suggestions import suggest_or_list
from services.db.transaction import Transaction
from services.tools.definition import VIEW_MEDIA_TYPE

MAX_VIEW_BYTES = 1_000_000
MAX_VIEWS = 20
MAX_BYTES_OF_ALL_VIEWS = 5_000_000
# It goes into a Content-Security-Policy header, so it may hold nothing but an origin.
_ORIGIN = re.compile(r"(?:http|ws)(s?)://(\*\.(?=.+\.))?([a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,8})(:\d{1,5})?")


class _ToolMeta(BaseModel):
    resource_uri: str | None = Field(None, alias="resourceUri", pattern=r"^ui://[!-~]{1,500}$")
    visibility: list[Literal["model", "app"]] = Field(["model", "app"], min_length=1)


class _ResourceMeta(BaseModel):
    csp: ViewOrigins = ViewOrigins()
    permissions: dict[str, Any] = {}
    prefers_border: bool | None = Field(None, alias="prefersBorder")


@dataclass
class Views:
    """What a server answered for each `ui://` address: the view, or what is wrong with it."""

    by_uri: dict[str, FrozenView | str] = field(default_factory=dict)
    # By digest.
    html: dict[str, str] = field(default_factory=dict)

    def attach(self, frozen: FrozenTool, offered: Json) -> FrozenTool:
        meta = _tool_meta(offered)
        view = self.by_uri[meta.resource_uri] if meta.resource_uri else None
        if isinstance(view, str):
            raise Unportable("_meta.ui.resourceUri", view)
        return frozen.model_copy(update={"view": view, "visibility": sorted(set(meta.visibility))})


async def read_views(settings: Settings, peer: Peer, tools: Sequence[Json]) -> Views:
    views = Views()
    for uri in dict.fromkeys(_addresses(tools)):
        try:
            if len(views.by_uri) >= MAX_VIEWS:
                raise Unportable("", f"An app may have {MAX_VIEWS} views. Let some tools share one.")
            view, html = _freeze(
                settings, await request(peer, "resources/read", {"uri": uri}, capabilities=SHOWS_VIEWS)
            )
            if sum(len(each.encode()) for each in views.html.values()) + view.size > MAX_BYTES_OF_ALL_VIEWS:
                raise Unportable("", f"An app's views may have {MAX_BYTES_OF_ALL_VIEWS:,} bytes together.")
            views.by_uri[uri], views.html[view.sha256] = view, html
        except BadReply as error:
            views.by_uri[uri] = f"Asked for {uri}, the server {str(error).rstrip('.')}."
        except Unportable as problem:
            views.by_uri[uri] = f"{uri}: {problem}"
    return views


async def store_views(db: Transaction, views: Views) -> None:
    if views.html:
        await db.execute(
            "INSERT INTO app_views (sha256, html) SELECT * FROM unnest($1::text[], $2::text[]) ON CONFLICT DO NOTHING",
            list(views.html),
            list(views.html.values()),
        )


def placement_problems(manifest: Manifest, tools: Sequence[FrozenTool]) -> Iterator[FieldError]:
    """Where `actions` and `panels` do not fit the tools. A tool that could not be frozen has its own problem."""
    frozen = {tool.name: tool for tool in tools}
    for key, placed in (("actions", manifest.actions), ("panels", manifest.panels)):
        for record_type, placements in placed.items():
            for number, each in enumerate(placements):
                if each.tool in frozen and (problem := _misfit(frozen[each.tool], each.argument, key == "panels")):
                    yield FieldError(f"{key}.{record_type}[{number}]", problem)


def _misfit(tool: FrozenTool, argument: str, is_panel: bool) -> str | None:
    properties = tool.input_schema["properties"]
    if argument not in properties:
        known = suggest_or_list(argument, list(properties), "It takes") if properties else "It takes none."
        return f"{tool.name} has no argument {argument!r} for the record's id. {known}"
    if properties[argument].get("type") != "string":
        return f"The argument {argument} of {tool.name} gets the record's id, so its type must be string."
    if is_panel and tool.view is None:
        return f"A panel shows its tool's view, and {tool.name} names none in _meta.ui.resourceUri."
    if is_panel and (others := [name for name in tool.input_schema.get("required", ()) if name != argument]):
        return f"A panel gives its tool only the record's id, and {tool.name} also requires {others[0]}."
    return None


def _addresses(tools: Sequence[Json]) -> Iterator[str]:
    for tool in tools:
        try:
            if uri := _tool_meta(tool).resource_uri:
                yield uri
        except Unportable:  # It is reported with the tool.
            continue


def _tool_meta(offered: Json) -> _ToolMeta:
    meta = offered.get("_meta")
    meta = meta if isinstance(meta, dict) else {}
    ui = meta.get("ui") or {}
    if isinstance(ui, dict) and "ui/resourceUri" in meta:  # The extension's earlier spelling.
        ui = {"resourceUri": meta["ui/resourceUri"]} | ui
    try:
        return _ToolMeta.model_validate(ui)
    except ValidationError as error:
        raise _invalid(error) from None


def _invalid(error: ValidationError) -> Unportable:
    first = error.errors()[0]
    return Unportable(".".join(map(str, ["_meta.ui", *first["loc"]])), f"{first['msg']}.")


def _freeze(settings: Settings, result: Json) -> tuple[FrozenView, str]:
    match result.get("contents"):
        case [{"mimeType": str(media_type)} as content, *_] if media_type.replace(" ", "") == VIEW_MEDIA_TYPE:
            html = _html_of(content)
        case _:
            raise Unportable("", f"A view's mimeType must be {VIEW_MEDIA_TYPE}.")
    given = content.get("_meta")
    try:
        meta = _ResourceMeta.model_validate((given.get("ui") if isinstance(given, dict) else None) or {})
    except ValidationError as error:
        raise _invalid(error) from None
    view = FrozenView(
        sha256=hashlib.sha256(html.encode()).hexdigest(),
        size=len(html.encode()),
        csp=ViewOrigins(**{name: [_origin(settings, each) for each in origins] for name, origins in meta.csp}),
        permissions=[name for name in BROWSER_PERMISSIONS if meta.permissions.get(name) is not None],
        prefers_border=meta.prefers_border,
    )
    return view, html


def _html_of(content: Mapping[str, Any]) -> str:
    try:
        html: str = content["text"] if "text" in content else base64.b64decode(content["blob"], validate=True).decode()
        size = len(html.encode())
    except (KeyError, ValueError, TypeError, AttributeError):
        raise Unportable("", "Give a view's HTML in UTF-8, as text or as a blob in base64.") from None
    if not html.strip() or "\0" in html:
        raise Unportable("", "A view must be an HTML document.")
    if size > MAX_VIEW_BYTES:
        raise Unportable("", f"It has {size:,} bytes. Keep a view within {MAX_VIEW_BYTES:,}.")
    return html


def _origin(settings: Settings, given: str) -> str:
    """A view runs in a member's browser, so it must not be pointed at their own network or at us."""
    origin = given.lower().removesuffix("/")
    if not (found := _ORIGIN.fullmatch(origin)):
        advice = "Give a scheme and a host only, such as https://api.example.com or https://*.example.com."
        raise Unportable("_meta.ui.csp", f"{given[:100]!r} is not an origin. {advice}")
    secure, wildcard, host, port = found.groups("")
    if (as_http := f"http{secure}://{host}{port}") in settings.private_app_origins and not wildcard:
        return origin
    try:
        check_url(as_http, ())
    except Blocked as error:
        raise Unportable("_meta.ui.csp", f"{origin}: {error}") from None
    if "." not in host:
        raise Unportable("_meta.ui.csp", f"{origin} is not a public address.")
    for ours in (urlsplit(url).hostname or "" for url in (settings.url, settings.address_template)):
        if host == ours or (wildcard and ours.endswith(f".{host}")) or _is_workspace_host(host, ours):
            raise Unportable("_meta.ui.csp", f"{origin} is Tradehall's own. A view reaches it only through its host.")
    return origin


def _is_workspace_host(host: str, template: str) -> bool:
    return "{slug}" in template and host.endswith(template.rpartition("{slug}")[2])
