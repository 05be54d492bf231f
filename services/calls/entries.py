"""What the trail keeps of a call: never a secret, and only the measure of anything bulky."""

import hashlib
from functools import cache
from typing import Any
from uuid import UUID

import pydantic_core
from pydantic import BaseModel

from services.audit.record import Entry
from services.base.jsonio import dumps
from services.base.refusals import Refusal
from services.tools.call import Call
from services.tools.fields import Args, Bulky, Page, Secret, View
from services.tools.spelling import accepted_fields
from services.tools.tool import CoreTool

# Past this, what was refused or only read is not worth its room.
_MAX_KEPT_BYTES = 64 * 1024
HIDDEN = "[secret]"


def entry_for(call: Call, result: bytes) -> Entry:
    arguments = call.arguments
    if isinstance(call.tool, CoreTool):
        model: type[BaseModel] = call.tool.args
        arguments = _without_marked(_marked(model), arguments)
    if call.tool.borrows_permission:
        arguments = _without_any_marked(arguments)
    try:
        # This encoder takes NaN, and a number of any size.
        text = pydantic_core.to_json(arguments, inf_nan_mode="strings", fallback=str)
    except ValueError:  # Half of a surrogate pair, for which the call was refused.
        text = dumps(ascii(arguments))
    return Entry(call.id, call.caller, call.tool.name, call.duration_ms, text, result, app=call.tool.app)


def replay_entry(call: Call, replay_of: UUID) -> Entry:
    entry = entry_for(call, dumps({"replay_of": replay_of}))
    entry.replayed = True
    return entry


def refusal_entry(call: Call, refusal: Refusal) -> Entry:
    for_people = {"sentence": refusal.sentence} if refusal.sentence != refusal.message else {}
    described = {name: value for name, value in refusal.describe().items() if name != "input_schema"}
    entry = entry_for(call, dumps(described | for_people))
    entry.outcome = refusal.code
    if len(entry.arguments) > _MAX_KEPT_BYTES:
        entry.arguments = dumps(measure(entry.arguments))
    return entry


def kept_result(call: Call, view: View, body: bytes) -> bytes:
    if not call.tool.writes:
        if isinstance(view, Page):
            return dumps({"count": len(view.items)} | measure(body))
        if len(body) > _MAX_KEPT_BYTES:
            return dumps(measure(body))
    return dumps(_without_marked(marked, view.model_dump())) if (marked := _marked(type(view))) else body


def measure(content: bytes) -> dict[str, Any]:
    return {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}


@cache
def _marked(model: type[BaseModel]) -> dict[str, type]:
    fields = accepted_fields(model).items()
    return {name: mark for name, field in fields for mark in (Bulky, Secret) if mark in field.metadata}


@cache
def _marked_below(model: type[BaseModel]) -> dict[str, type]:
    return _marked(model) | {name: mark for sub in model.__subclasses__() for name, mark in _marked_below(sub).items()}


def _without_any_marked(value: Any) -> Any:
    """A plan holds other tools' arguments, so whatever any tool marks is left out of it."""
    if not isinstance(value, dict) or not isinstance(steps := value.get("steps"), list):
        return value
    marked = _marked_below(Args)
    return value | {
        "steps": [
            step | {"arguments": _without_marked(marked, step["arguments"])}
            if isinstance(step, dict) and isinstance(step.get("arguments"), dict)
            else step
            for step in steps
        ]
    }


def _without_marked(marked: dict[str, type], values: Any) -> Any:
    if not marked:
        return values
    if not isinstance(values, dict):
        return HIDDEN
    kept = dict(values)
    for name, mark in marked.items():
        if kept.get(name) is not None:
            kept[name] = (
                HIDDEN
                if mark is Secret
                else "[{bytes} bytes, sha256 {sha256}]".format(**measure(str(kept[name]).encode(errors="replace")))
            )
    return kept
