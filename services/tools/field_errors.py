"""A plain sentence for each way in which pydantic can refuse a value."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from services.base.messages import Message
from services.base.suggestions import did_you_mean, suggest_or_list
from services.tools.spelling import RenamedValues, accepted_fields, listed_names, spellings_of


@dataclass(frozen=True, slots=True)
class IfEmpty:
    """In a field's `Annotated`: what to say when it is missing or too short, in place of the general sentence."""

    sentence: str


@dataclass(frozen=True, slots=True)
class IfMalformed:
    """In a field's `Annotated`: what its pattern asks for, in words."""

    sentence: str


_DECLARED: dict[str, type[IfEmpty | IfMalformed]] = {
    "missing": IfEmpty,
    "too_short": IfEmpty,
    "string_too_short": IfEmpty,
    "string_pattern_mismatch": IfMalformed,
}
_WRONG_KIND = "This is not the kind of value that goes here."
_QUOTED = re.compile(r"'([^']*)'")
_CHOOSE = "Choose one of the options."
# Error types, their sentence and an agent's next step. Both are filled in from the error's context.
_WORDING: Sequence[tuple[str, str, str]] = (
    ("missing", "This is required.", ""),
    ("string_type string_unicode", "Give this as text.", ""),
    ("string_too_short", "Use at least {min_length:,} characters.", ""),
    ("string_too_long", "Use at most {max_length:,} characters.", ""),
    ("string_pattern_mismatch", "This is not written in the way that is expected.", "It must match '{pattern}'."),
    ("too_short", "Give at least {min_length:,}.", ""),
    ("too_long", "Give at most {max_length:,} of these.", ""),
    ("greater_than", "Give a number greater than {gt}.", ""),
    ("greater_than_equal", "Give {ge} or more.", ""),
    ("less_than", "Give a number less than {lt}.", ""),
    ("less_than_equal", "Give {le} or less.", ""),
    ("multiple_of", "Give a multiple of {multiple_of}.", ""),
    ("int_type int_parsing int_from_float", "Give a whole number.", ""),
    ("int_parsing_size", "This number is too large.", ""),
    ("finite_number", "Give an ordinary number.", "It must be finite, not NaN or infinity."),
    ("decimal_type float_type", "Give a number, such as 1204.50.", ""),
    (
        "decimal_parsing float_parsing",
        "Give a plain number such as 1204.50, without a currency sign.",
        "Leave out thousands separators too.",
    ),
    ("decimal_max_digits", "Use at most {max_digits} digits.", ""),
    ("decimal_max_places", "Use at most {decimal_places} decimal places.", ""),
    ("decimal_whole_digits", "Use at most {whole_digits} digits before the decimal point.", ""),
    ("bool_type bool_parsing", "Choose yes or no.", "Give true or false."),
    ("enum literal_error", _CHOOSE, "It must be {expected}."),
    (
        "uuid_type uuid_parsing uuid_version",
        "Choose one from the list.",
        "This is not an id. Use the id that a search or create tool returned.",
    ),
    (
        "date_type date_parsing date_from_datetime_parsing date_from_datetime_inexact",
        "Give a real date as YYYY-MM-DD, such as 2027-01-31.",
        "",
    ),
    (
        "datetime_type datetime_parsing datetime_from_date_parsing datetime_object_invalid",
        "Give a real date and time, such as 2027-01-31 09:30.",
        "Use ISO 8601.",
    ),
    ("timezone_aware", "Say which time zone this is in.", "End it with Z or an offset, such as +01:00."),
    ("time_type time_parsing", "Give a time of day, such as 09:30.", ""),
    ("list_type tuple_type set_type frozen_set_type", _WRONG_KIND, "Give a list here."),
    ("dict_type model_type model_attributes_type dataclass_type invalid_key", _WRONG_KIND, "Give an object here."),
)
WORDING = {kind: (sentence, next_step) for kinds, sentence, next_step in _WORDING for kind in kinds.split()}
_FOR_A_MINIMUM_OF_ONE = {"string_too_short": "This cannot be empty.", "too_short": "Give at least one."}


def explain(model: type[BaseModel], problem: ErrorDetails) -> Message:
    kind, context = problem["type"], problem.get("ctx", {})
    if kind == "value_error":
        return _in_its_own_words(context["error"])
    if kind == "extra_forbidden":
        *parents, unknown = problem["loc"]
        return _not_expected(model_at(model, parents), str(unknown))
    if kind not in WORDING:
        return Message(_WRONG_KIND, problem["msg"].rstrip(".") + ".")
    if "expected" in context:
        context = {"expected": _as_listed(context["expected"], _metadata_at(model, _without_places(problem["loc"])))}
    sentence, next_step = (part.format(**context) for part in WORDING[kind])
    if sentence == _CHOOSE and isinstance(given := problem.get("input"), str):
        next_step = did_you_mean(given, _QUOTED.findall(context["expected"])) + next_step
    if context.get("min_length") == 1:
        sentence = _FOR_A_MINIMUM_OF_ONE[kind]
    if marker := _DECLARED.get(kind):
        declared = (each.sentence for each in _metadata_at(model, problem["loc"]) if isinstance(each, marker))
        sentence = next(declared, sentence)
    return Message(sentence, next_step)


def _not_expected(model: type[BaseModel], name: str) -> Message:
    if field := accepted_fields(model).get(name):
        return Message("This is given twice.", f"It is another name for {spellings_of(name, field)[0]}. Leave it out.")
    return unknown_argument(name, listed_names(model))


def _as_listed(choices: str, metadata: Sequence[object]) -> str:
    listed = next((each.listed for each in metadata if isinstance(each, RenamedValues)), {})
    return _QUOTED.sub(lambda value: f"'{listed.get(value[1], value[1])}'", choices)


def unknown_argument(name: str, known: Collection[str]) -> Message:
    return Message("This is not expected here.", f"Unknown argument. {suggest_or_list(name, known)}")


def _in_its_own_words(error: Exception) -> Message:
    """Our validators raise a ValueError with a sentence, or with a whole `Message`."""
    said = next(iter(error.args), None)
    return said if isinstance(said, Message) else Message(str(error).rstrip(".") + ".")


def model_at(model: type[BaseModel], path: Sequence[str | int]) -> type[BaseModel]:
    for name in path:
        if isinstance(name, str) and (field := accepted_fields(model).get(name)):
            inner = (each for each in _parts(field.annotation) if isinstance(each, type))
            model = next((each for each in inner if issubclass(each, BaseModel)), model)
    return model


def _metadata_at(model: type[BaseModel], path: Sequence[str | int]) -> list[object]:
    field = accepted_fields(model_at(model, path[:-1])).get(str(path[-1])) if path else None
    return [*field.metadata, *_parts(field.annotation)] if field else []


def _without_places(path: Sequence[str | int]) -> list[str]:
    return [step for step in path if isinstance(step, str)]


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for inner in get_args(annotation):
        yield from _parts(inner)
