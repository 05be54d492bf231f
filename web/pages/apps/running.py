"""The page of each app tool: its form, its questions and its result."""

from dataclasses import asdict, dataclass, field
from typing import Any

import pydantic_core
from cryptography.fernet import InvalidToken
from fastapi import Response

from marketplace.calling.checking import ArgumentCheck
from marketplace.calling.questions import ANSWER_WITHIN_SECONDS, AppQuestion
from marketplace.calling.shown import shown_meta
from marketplace.calling.tool import AppTool
from marketplace.catalogue.schemas import Unportable, inline
from services.base.refusals import AppFailed, Conflict, InvalidInput, NotFound, NotPermitted, Refusal
from services.calls.pipeline import call_tool
from services.tools.call import Dialogue
from services.tools.questions import WrongState
from services.tools.schema import Schema
from services.tools.tool import IDEMPOTENCY_KEY
from web.pages.apps.accounts import accounts_of
from web.pages.apps.files import files_of_outcome
from web.pages.apps.generated import Filled, Input, inputs_for, read_form
from web.pages.apps.installed import suspended_apps, usable_tools
from web.pages.apps.placements import Placed, action_for
from web.pages.apps.results import parts_of
from web.pages.apps.view_calls import result_for_view
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.shared import Hit

router = workspace_router()
_PATH = "/apps/{app}/tools/{name}"
_CAN_ASK: dict[str, Any] = {"elicitation": {"form": {}, "url": {}}}


@dataclass(slots=True)
class _Run:
    """A call, and the questions that it stopped at. Between pages the browser keeps it, sealed."""

    arguments: dict[str, Any]
    state: str | None = None
    questions: dict[str, dict[str, Any]] = field(default_factory=dict)


async def find_tools(page: WorkspacePage, query: str) -> list[Hit]:
    return [
        Hit(tool.title, _PATH.format(app=app, name=tool.name))
        for app, tools in (await usable_tools(page)).items()
        for tool in tools
        if all(word in tool.title.casefold() for word in query.casefold().split())
    ][:5]


@router.get(_PATH)
async def form(page: WorkspacePage, app: str, name: str) -> Response:
    return await _render(page, await _find(page, app, name))


@router.post(_PATH)
async def run(page: WorkspacePage, app: str, name: str) -> Response:
    tool = await _find(page, app, name)
    action = await action_for(page, tool)
    filled = read_form(_inputs(tool, action), page.forms.texts(), "in", page.workspace.country)
    key = {IDEMPOTENCY_KEY: page.text("_key")} if IDEMPOTENCY_KEY in tool.input_schema["properties"] else {}
    return await _call(page, tool, _Run(filled.values | (action.arguments if action else {}) | key), {}, filled)


@router.post(_PATH + "/answer")
async def answer(page: WorkspacePage, app: str, name: str) -> Response:
    tool = await _find(page, app, name)
    try:
        sealed = page.runtime.vault.open(_purpose(page, tool), page.text("_run"), ANSWER_WITHIN_SECONDS)
    except InvalidToken:
        page.refuse(Conflict("That question has expired. Run the tool again."))
        return await _render(page, tool)
    waiting = _Run(**pydantic_core.from_json(sealed))
    try:
        questions = enumerate(waiting.questions.items())
        answers = {key: await _answer(page, f"q{n}", asked) for n, (key, asked) in questions}
    except InvalidInput as refusal:
        page.refuse(refusal)
        return await _ask(page, tool, waiting)
    return await _call(page, tool, waiting, answers, Filled())


async def _find(page: WorkspacePage, app: str, name: str) -> AppTool:
    for tool in (await usable_tools(page, with_hidden=bool(page.text("_record")))).get(app, ()):
        if tool.name == name:
            return tool
    if suspended := (await suspended_apps(page)).get(app):
        title = suspended.release.manifest.name
        raise NotPermitted(f"The operator has suspended {title}, so its tools have stopped: {suspended.reason}")
    raise NotFound("This workspace has no such tool, or your role may not use it.")


async def _call(page: WorkspacePage, tool: AppTool, run: _Run, answers: dict[str, Any], filled: Filled) -> Response:
    try:
        shown = shown_meta(page.text("_version") or None, page.text("_credits") or None)
        dialogue = Dialogue(answers, run.state, _CAN_ASK, meta=shown)
        outcome = await call_tool(page.runtime, page.caller, tool.name, run.arguments, dialogue)
    except AppQuestion as question:
        asked = {key: request["params"] for key, request in question.requests.items()}
        return await _ask(page, tool, _Run(run.arguments, question.state, asked))
    except WrongState:
        why = "The app has moved to another version since it asked, or its question has expired."
        page.refuse(Conflict(f"{why} Your answer was not sent, and nothing was charged. Run the tool again."))
        return await _render(page, tool)
    except Refusal as refusal:
        page.refuse(filled.in_form_terms(refusal) if isinstance(refusal, InvalidInput) else refusal)
        # If the work may have been done, or still be going on, sending the form again must be a repeat.
        repeat = refusal.details.get("outcome") == "unknown" or "retry_after" in refusal.details
        response = await _render(page, tool, key=run.arguments.get(IDEMPOTENCY_KEY) if repeat else None)
        if isinstance(refusal, AppFailed):  # A proxy may replace a 502 with its own page, and the input would be lost.
            response.status_code = 424
        return response
    given = {name: value for name, value in run.arguments.items() if name != IDEMPOTENCY_KEY}
    viewed = (given, result_for_view(outcome)) if tool.frozen.view else None
    files = files_of_outcome(outcome)
    return await _render(page, tool, outcome=outcome, result=parts_of(outcome), files=files, viewed=viewed)


async def _ask(page: WorkspacePage, tool: AppTool, run: _Run) -> Response:
    sealed = page.runtime.vault.seal(_purpose(page, tool), pydantic_core.to_json(asdict(run)))
    questions = [(asked, inputs_for(_schema(asked))) for asked in run.questions.values()]
    return await _render(page, tool, sealed=sealed, questions=questions)


async def _answer(page: WorkspacePage, prefix: str, asked: dict[str, Any]) -> dict[str, Any]:
    if page.text("_action") != "accept":
        return {"action": "decline"}
    if asked["mode"] == "url":
        return {"action": "accept"}
    schema = _schema(asked)
    filled = read_form(inputs_for(schema), page.forms.texts(), prefix, page.workspace.country)
    try:
        return {"action": "accept", "content": await ArgumentCheck(schema).check(filled.values)}
    except InvalidInput as refusal:
        raise filled.in_form_terms(refusal) from None


def _schema(asked: dict[str, Any]) -> Schema:
    """Unlike a tool's, it comes from the live app and has not been checked."""
    try:
        return inline(asked.get("requestedSchema", {}))[0]
    except Unportable as problem:
        raise AppFailed(f"The app asked a question that cannot be shown. {problem}") from None


def _purpose(page: WorkspacePage, tool: AppTool) -> str:
    return f"app page/{tool.installed.id}/{page.person.id}/{tool.name}"


def _inputs(tool: AppTool, action: Placed | None) -> list[Input]:
    filled_in = {IDEMPOTENCY_KEY, *(action.arguments if action else ())}
    return [one for one in inputs_for(tool.frozen.input_schema) if one.name not in filled_in]


async def _render(page: WorkspacePage, tool: AppTool, **values: Any) -> Response:
    shown: dict[str, Any] = {"outcome": None, "sealed": None, "key": None} | values
    shown["accounts"] = await accounts_of(page, [tool.app])
    action = shown["action"] = await action_for(page, tool)
    siblings = [] if action else (await usable_tools(page))[tool.installed.release.slug]
    return page.render("apps/tool.html", tool=tool, siblings=siblings, inputs=_inputs(tool, action), **shown)
