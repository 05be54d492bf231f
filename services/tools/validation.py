"""Checking arguments, and saying what is wrong with each."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar

from pydantic import AfterValidator, BaseModel, ValidationError, ValidationInfo
from pydantic_core import from_json

from services.base.jsonio import check_count, count_values
from services.base.messages import joined
from services.base.refusals import FieldError, InvalidInput, Refusal, about_fields
from services.tools.field_errors import explain, model_at
from services.tools.spelling import accepted_fields, spellings_of

M = TypeVar("M", bound=BaseModel)
Path = tuple[str | int, ...]

MAX_DEPTH = 32
_MAX_ERRORS = 8
_STEP = re.compile(r"\[(\d+)\]|([^.\[]+)")
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def screen(value: Any, path: Path = ()) -> int:
    """Refuse what no tool can take and Postgres cannot store. Returns about how many characters the value has."""
    size = 1
    if isinstance(value, str):
        if flaw := _unstorable(value):
            raise InvalidInput.at(show_path(path), f"Text cannot contain {flaw}. Remove it.")
        size += len(value)
    elif isinstance(value, (dict, list)):
        if len(path) >= MAX_DEPTH:
            raise InvalidInput(
                f"The request is nested more than {MAX_DEPTH} levels deep.", next_step="Send a flatter value."
            )
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if isinstance(key, str) and (flaw := _unstorable(key)):
                raise InvalidInput(f"A field's name cannot contain {flaw}. Remove it.")
            size += screen(inner, (*path, key)) + (len(key) if isinstance(key, str) else 0)
    elif isinstance(value, float) and not math.isfinite(value):
        raise InvalidInput.at(show_path(path), "Give a finite number, not NaN or infinity.")
    elif isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise InvalidInput.at(show_path(path), "This number is too large. Use at most 15 digits.")
    return size


def _unstorable(text: str) -> str | None:
    if "\0" in text:
        return "a NUL character"
    return None if text.isascii() or not _SURROGATE.search(text) else "half of a surrogate pair"


@dataclass(slots=True)
class Unquoter:
    """Some clients send an object or a list as a string of JSON. The values in one call's strings count together."""

    values: int = 0
    # Whether an agent or a script wrote the arguments, and not a page, an undo or another tool.
    from_agent: bool = False

    def read(self, value: Any) -> Any:
        if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
            text = value.encode(errors="replace")
            self.values = check_count(self.values + count_values(text))
            try:
                value = from_json(text)
            except ValueError:
                return value
            screen(value)
        return value


def without_most_unknown(arguments: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Each unknown name costs an error, and only the first few errors are shown."""
    unknown = islice((name for name in arguments if name not in known), _MAX_ERRORS + 1)
    return {name: arguments[name] for name in (*unknown, *known) if name in arguments}


def _not_from_agent(value: Any, info: ValidationInfo) -> Any:
    if value and isinstance(info.context, Unquoter) and info.context.from_agent:
        raise ValueError("Tradehall fills this in itself. Leave it out.")
    return value


# In the `Annotated` of an argument that carries what Tradehall worked out earlier.
NOT_FROM_AGENTS = AfterValidator(_not_from_agent)


def validate(model: type[M], arguments: Any, *, from_agent: bool = False) -> M:
    try:
        return model.model_validate(arguments, context=Unquoter(from_agent=from_agent))
    except ValidationError as error:
        refusal = refusal_for(model, error)
        name_as_sent(refusal, model, arguments, own_names=True)
        raise refusal from None


def refusal_for(model: type[BaseModel], error: ValidationError) -> InvalidInput:
    problems = error.errors(include_url=False)
    # A misspelt name explains a missing one, so it comes first.
    problems.sort(key=lambda problem: problem["type"] != "extra_forbidden")
    fields = [FieldError(show_path(problem["loc"]), explain(model, problem)) for problem in problems[:_MAX_ERRORS]]
    more = "(More problems are not shown.)" if len(problems) > _MAX_ERRORS else ""
    return InvalidInput(joined([about_fields(fields), more]), fields=fields)


def name_as_sent(refusal: Refusal, model: type[BaseModel], given: Any, *, own_names: bool = False) -> None:
    """Name each refused argument as its caller spelt it.

    One that was left out goes by its listed name. A form or an import knows only the fields' `own_names`.
    """
    fields = [FieldError(_as_sent(model, given, each.field, own_names), each.message) for each in refusal.fields]
    if fields != list(refusal.fields):
        if refusal.message == about_fields(refusal.fields):
            refusal.message = about_fields(fields)
        refusal.fields = fields


def _as_sent(model: type[BaseModel], given: Any, path: str, own_names: bool) -> str:
    steps: list[str | int] = [int(place) if place else name for place, name in _STEP.findall(path)]
    sent: list[str | int] = []
    for step in steps:
        if isinstance(step, int):
            given = given[step] if isinstance(given, list) and step < len(given) else None
        else:
            members = given if isinstance(given, dict) else {}
            if step not in members and (field := accepted_fields(model_at(model, sent)).get(step)):
                spellings = spellings_of(step, field)
                step = next((each for each in spellings if each in members), spellings[-1 if own_names else 0])
            given = members.get(step)
        sent.append(step)
    return path if sent == steps else show_path(sent)


def show_path(path: Sequence[str | int], whole: str = "arguments") -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part[:60]}" for part in path)[1:] or whole
