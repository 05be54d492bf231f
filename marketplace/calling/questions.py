"""Relaying an app's questions and progress to the client, marked as the app's.

Nothing waits for an answer. The call ends, and runs again when the client returns with the answer and a sealed state.
An app of the older era, which asks in mid-call, is cancelled and given the answer when it asks the same again.
"""

import asyncio
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn
from uuid import UUID

import mcp_types
import pydantic_core
from cryptography.fernet import InvalidToken
from pydantic import ValidationError

from marketplace.calling.installed import Installed
from marketplace.calling.mcp_client import BadReply, Json
from services.base.messages import Message
from services.base.vault import Vault
from services.calls.idempotency import fingerprint_of
from services.tools.call import Call
from services.tools.questions import InputRequired, WrongState, is_declined

ANSWER_WITHIN_SECONDS = 900
_ELICIT = "elicitation/create"
_MAX_QUESTION_BYTES = 64_000
_MAX_CHOICES_LENGTH = 2000


class AppQuestion(InputRequired):
    """An MCP client that can be asked is. To any other caller this is a refusal."""

    def __init__(self, requests: dict[str, Json], state: str) -> None:
        asked = " ".join(request["params"]["message"] for request in requests.values()) or "The app is not ready yet."
        choices = "".join(f"{said} " for request in requests.values() if (said := _answers_wanted(request["params"])))
        message = Message(
            f"{asked} The call stopped there and cost nothing.",
            f"{choices}It needs a client that can ask the user. They can also run it from the app's page in a browser.",
        )
        super().__init__(message, requests, state)

    def can_be_asked(self, capabilities: Mapping[str, Any]) -> bool:
        return all(request["params"]["mode"] in modes_of(capabilities) for request in self.requests.values())


def _answers_wanted(params: Json) -> str:
    """A question's fields and their choices, or its link, for a model that is given only text."""
    if params["mode"] == "url":
        return f"It wants the user to open {params['url']}."
    fields = params["requestedSchema"].get("properties")
    wanted = [f"{name}{_options_of(field)}" for name, field in fields.items()] if isinstance(fields, dict) else []
    return f"It asks for: {'; '.join(wanted)}."[:_MAX_CHOICES_LENGTH] if wanted else ""


def _options_of(field: Any) -> str:
    match field:
        case {"type": "boolean"}:
            return " (yes or no)"
        case {"items": items}:
            return _options_of(items)
        case {"enum": list(values)}:
            options = values
        case {"oneOf": list(titled)} | {"anyOf": list(titled)}:
            options = [
                each.get("title", each["const"]) for each in titled if isinstance(each, dict) and "const" in each
            ]
        case _:
            options = []
    return f" ({' or '.join(map(str, options))})" if options else ""


def modes_of(capabilities: Mapping[str, Any]) -> list[str]:
    """The kinds of question that a client declared."""
    declared = capabilities.get("elicitation")
    # An empty declaration means forms.
    return [mode for mode in ("form", "url") if mode in (declared or ["form"])] if isinstance(declared, dict) else []


@dataclass(slots=True)
class Conversation:
    vault: Vault
    call: Call
    installed: Installed
    arguments: Json
    # The same in every round of questions, and in every retry with one idempotency key.
    call_id: UUID
    answers: Json
    apps_state: str | None = None
    # The questions of the last round that the client declined, with their choices.
    declined: str = ""

    def resume(self, state: str) -> None:
        try:
            kept = pydantic_core.from_json(self.vault.open(self._purpose(), state, ANSWER_WITHIN_SECONDS))
        except InvalidToken:
            advice = Message("The question has expired, or belongs to another call.", "Call again without it.")
            raise WrongState.at("requestState", advice) from None
        self.call_id, self.apps_state = UUID(kept["call_id"]), kept["apps_state"]
        unanswered = [text for key, text in kept.get("asked", {}).items() if is_declined(self.answers.get(key))]
        self.declined = " ".join(f"This question was declined or closed: {text}" for text in unanswered)
        self.answers |= kept["answers"]

    def modern_params(self) -> Json:
        given = {"inputResponses": self.answers or None, "requestState": self.apps_state}
        return {name: value for name, value in given.items() if value is not None}

    def relay(self, result: Json) -> NoReturn:
        """A modern app's input-required result."""
        requests, state = result.get("inputRequests") or {}, result.get("requestState")
        if not isinstance(requests, dict) or not isinstance(state, str | None) or not (requests or state):
            raise BadReply("sent a malformed reply: it needs input and does not say what")
        raise self._question(requests, state, {})

    async def listen(self, method: str, params: Json) -> Json | None:
        if method == "notifications/progress":
            await self._progress(params)
        elif method == _ELICIT:
            key = fingerprint_of(repr([params.get("message"), params.get("requestedSchema")])).hex()[:16]
            if not isinstance(answer := self.answers.get(key), dict):
                raise self._question({key: {"method": method, "params": params}}, None, self.answers)
            return answer
        return None

    async def _progress(self, params: Json) -> None:
        # A client that has gone, or an app's odd figure, must not fail the call.
        with suppress(Exception):
            if report := self.call.dialogue.progress:
                done, total = float(params["progress"]), params.get("total")
                message = f"{self.installed.release.manifest.name}: {str(params.get('message') or 'working')[:500]}"
                if math.isfinite(done):
                    async with asyncio.timeout(1):
                        await report(done, None if total is None else float(total), message)

    def _question(self, requests: Json, apps_state: str | None, answers: Json) -> AppQuestion:
        kept = {"call_id": self.call_id, "apps_state": apps_state, "answers": answers}
        if len(pydantic_core.to_json([kept, requests])) > _MAX_QUESTION_BYTES:
            raise BadReply(f"asked a question that is too large: the limit is {_MAX_QUESTION_BYTES:,} bytes")
        marked = {key: self._marked(request) for key, request in requests.items()}
        kept["asked"] = {
            key: f"{each['params']['message'][:_MAX_CHOICES_LENGTH]} {_answers_wanted(each['params'])}".rstrip()
            for key, each in marked.items()
        }
        return AppQuestion(marked, self.vault.seal(self._purpose(), pydantic_core.to_json(kept)))

    def _marked(self, request: Any) -> Json:
        try:
            params = mcp_types.ElicitRequest.model_validate(request, by_name=False).params
        except ValidationError:
            raise BadReply("asked for something other than an answer from the user, which apps may not") from None
        marked = {
            "mode": params.mode,
            "message": f"The app {self.installed.release.manifest.name} asks: {params.message}",
        }
        if isinstance(params, mcp_types.ElicitRequestFormParams):
            return {"method": _ELICIT, "params": marked | {"requestedSchema": params.requested_schema}}
        if not params.url.startswith("https://"):
            raise BadReply("asked the user to open an address that does not start with https://")
        return {"method": _ELICIT, "params": marked | {"url": params.url}}

    def _purpose(self) -> str:
        caller = self.call.caller
        bound = (self.installed.id, self.installed.release.id, caller.person_id, caller.connection_id, caller.app)
        return f"app question/{fingerprint_of([*bound, self.call.tool.name, self.arguments]).hex()}"
