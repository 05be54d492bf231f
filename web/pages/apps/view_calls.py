"""The calls that a view asks its page for. The page's script posts them here, and hands the answer back."""

import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain
from typing import Any
from uuid import UUID

import pydantic_core
from cryptography.fernet import InvalidToken
from fastapi import Response

from marketplace.calling.directory import find_installed
from marketplace.calling.installed import Installed
from marketplace.calling.shown import shown_meta
from marketplace.calling.tool import AppTool
from marketplace.views.reach import tool_for_view, tools_of_installation
from services.base.ids import new_id
from services.base.jsonio import dumps, parse
from services.base.refusals import Conflict, NotPermitted, Refusal, TooLarge
from services.billing.amounts import to_credits
from services.calls.access import explain_refusal, may_call
from services.calls.pipeline import call_tool, limit_rate
from services.identity.caller import Caller, Channel
from services.tools.call import Dialogue, Outcome
from services.tools.tool import IDEMPOTENCY_KEY
from services.tools.validation import screen
from web.pages.apps.files import files_of_outcome
from web.pages.apps.generated import label_for
from web.pages.kit import WorkspacePage, workspace_router
from workspaces.records.tools.values import get_record_fields

router = workspace_router()
Json = dict[str, Any]
CONFIRM_WITHIN_SECONDS = 600
# A person is shown all that will be sent, so it has to be readable.
MAX_CONFIRMED_BYTES = 20_000
MAX_CONFIRMED_VALUES = 200
_MAX_RECORDS_NAMED = 10


@router.post("/apps/{app}/view-calls")
async def call(page: WorkspacePage, app: str) -> Response:
    """A free read is run. For anything else the answer is what to ask the person."""
    try:
        tool, arguments = await _requested(page, await _installed(page, app)), parse(page.text("arguments"))
        if tool.writes or tool.millicredits:
            return _answer(page, await _confirmation(page, tool, arguments))
        outcome = await _run(page, tool.name, arguments, shown_meta(page.text("version") or None, 0))
    except Refusal as refusal:
        return _answer(
            page, {"result": _refused(refusal), "problem": _html(page, "apps/view_notice.html", refusal=refusal)}
        )
    return _answer(page, {"result": result_for_view(outcome)})


@router.post("/apps/{app}/view-calls/confirm")
async def confirm(page: WorkspacePage, app: str) -> Response:
    """Runs what was sealed when the person was asked, and nothing that is posted now."""
    try:
        name, arguments, shown = _open(page, await _installed(page, app))
        outcome = await _run(page, name, arguments, shown)
    except Refusal as refusal:
        notice = _html(page, "apps/view_notice.html", refusal=refusal)
        return _answer(page, {"result": _refused(refusal), "notice": notice})
    notice = _html(page, "apps/view_notice.html", refusal=None, outcome=outcome, files=files_of_outcome(outcome))
    return _answer(page, {"result": result_for_view(outcome), "notice": notice})


def result_for_view(outcome: Outcome) -> Json:
    structured = {} if outcome.body is None else {"structuredContent": pydantic_core.from_json(outcome.body)}
    return {"content": outcome.content or [], "_meta": parse(dumps(outcome.meta))} | structured


def _refused(refusal: Refusal) -> Json:
    content = [{"type": "text", "text": refusal.sentence}]
    return {"content": content, "isError": True, "_meta": {"tradehall/refusal": {"code": refusal.code}}}


def _as_view(page: WorkspacePage) -> Caller:
    # Restricted, so that a rejection in force is looked for.
    return replace(page.caller, channel=Channel.VIEW, restricted=True)


async def _run(page: WorkspacePage, name: str, arguments: Any, shown: Json) -> Outcome:
    return await call_tool(page.runtime, _as_view(page), name, arguments, Dialogue(meta=shown))


async def _installed(page: WorkspacePage, app: str) -> Installed:
    if (installed := await find_installed(page.runtime, page.workspace, app)) is None:
        raise NotPermitted("This app has been uninstalled or suspended.")
    return installed


async def _requested(page: WorkspacePage, installed: Installed) -> AppTool:
    name = page.text("name")
    # The page calls a panel's own tool, even one that views may not.
    if page.text("opening") and name in (each.tool for each in chain(*installed.release.manifest.panels.values())):
        tools = await tools_of_installation(page.runtime, page.workspace, installed.id)
        return next(tool for tool in tools if tool.frozen.name == name)
    return await tool_for_view(page.runtime, page.workspace, installed.id, name)


async def _confirmation(page: WorkspacePage, tool: AppTool, given: Any) -> Json:
    caller = _as_view(page)
    await limit_rate(page.runtime, caller)
    if not may_call(caller, tool):
        raise await explain_refusal(page.runtime, caller, tool)
    screen(given)
    arguments, key = await tool.read_arguments(given)
    values = list(_values(arguments)) if len(pydantic_core.to_json(arguments)) <= MAX_CONFIRMED_BYTES else None
    if values is None or len(values) > MAX_CONFIRMED_VALUES:
        raise TooLarge(
            f"A person has to read what a view sends, so it may send {MAX_CONFIRMED_VALUES} values and "
            f"{MAX_CONFIRMED_BYTES:,} bytes at a time."
        )
    price = to_credits(tool.millicredits)
    # With a key, a confirmation that is sent twice acts once.
    keyed = arguments | {IDEMPOTENCY_KEY: key or new_id().hex}
    agreed = [tool.name, keyed, shown_meta(page.text("version") or tool.installed.release.version, str(price))]
    sealed = page.runtime.vault.seal(_purpose(page, tool.installed), pydantic_core.to_json(agreed))
    rows = await _with_records_named(page, tool, values)
    return {"sealed": sealed, "question": _html(page, "apps/view_question.html", tool=tool, price=price, rows=rows)}


def _open(page: WorkspacePage, installed: Installed) -> tuple[str, Json, Json]:
    try:
        agreed = page.runtime.vault.open(_purpose(page, installed), page.text("sealed"), CONFIRM_WITHIN_SECONDS)
    except InvalidToken:
        raise Conflict("That request has expired. Nothing was done or charged. Try it again.") from None
    name, arguments, shown = pydantic_core.from_json(agreed)
    return name, arguments, shown


def _purpose(page: WorkspacePage, installed: Installed) -> str:
    return f"view call/{installed.id}/{page.person.id}"


def _values(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Every value with its place, leaving nothing out."""
    if isinstance(value, dict | list) and (value or not path):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value, 1):
            yield from _values(inner, (*path, name))
    else:
        yield path, value


async def _with_records_named(
    page: WorkspacePage, tool: AppTool, values: list[tuple[tuple[str | int, ...], Any]]
) -> list[tuple[str, str]]:
    """A record is shown by its name, so that the person can see if it is not the one on their page."""
    manifest = tool.installed.release.manifest
    takes_id = {"record_id", *(each.id_argument for each in page.runtime.record_types.values())}
    takes_id |= {each.argument for each in chain(*manifest.actions.values(), *manifest.panels.values())}
    rows, looked_up = [], 0
    for path, value in values:
        text = _text(value)
        if path[-1] in takes_id and looked_up < _MAX_RECORDS_NAMED:
            looked_up += 1
            with suppress(ValueError, Refusal):
                text = (await page.run(get_record_fields, {"record_id": UUID(text)})).label
        rows.append((_visible(" › ".join(label_for(str(part)) for part in path)), _visible(text)))  # noqa: RUF001
    return rows


def _text(value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return "Nothing" if value in (None, "", [], {}) else str(value)


def _visible(text: str) -> str:
    """Control characters could hide part of the text, or show it backwards."""
    return "".join("\ufffd" if c != "\n" and unicodedata.category(c) in ("Cc", "Cf") else c for c in text)


def _html(page: WorkspacePage, template: str, **values: Any) -> str:
    return bytes(page.render(template, **values).body).decode()


def _answer(page: WorkspacePage, answer: Json) -> Response:
    body = pydantic_core.to_json(answer, inf_nan_mode="null")
    return page.finish(Response(body, 200, page.site.headers(), "application/json"))
