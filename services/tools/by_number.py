"""Taking a record's number or SKU wherever its id is taken: `invoice_id: "INV-0007"`.

Tools declare plain ids. A value that is no id fails validation, and only then is it looked up, so a call with ids pays
nothing for this.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import NAMESPACE_OID, UUID, uuid5

from pydantic import ValidationError

from services.base.refusals import InvalidInput, NotFound
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.fields import Args
from services.tools.selection import FIELDS, Wanted, read_fields
from services.tools.tool import CoreTool
from services.tools.validation import Path, Unquoter, refusal_for, show_path, validate

_MAX_LENGTH = 300
_CANDIDATES = 5


@dataclass(slots=True)
class Arguments:
    """A call's arguments, in which numbers may stand for ids."""

    tool: CoreTool[Any, Any]
    given: Any
    # Each number has a made-up id here. It is the same on a repeat, even once the draft has been given another number.
    as_sent: Args
    numbers: Mapping[Path, str] = field(default_factory=dict)
    # After `resolve`: what was given, with ids for the numbers.
    with_ids: Any = None
    # The parts of a read's result that its caller asked for.
    wanted: Wanted | None = None

    async def resolve(self, ctx: Context) -> Args:
        if not self.numbers:
            self.with_ids = self.given
            return self.as_sent
        by_name: dict[str, dict[Path, str]] = defaultdict(dict)
        for path, number in self.numbers.items():
            by_name[_name_at(path)][path] = number
        ids: dict[Path, UUID] = {}
        for name, numbers in by_name.items():
            ids |= await _look_up(ctx, self.tool.by_number[name], numbers)
        self.with_ids = _with(self.given, ids)
        args: Args = validate(self.tool.args, self.with_ids)
        return args


def read_arguments(tool: CoreTool[Any, Any], given: Any, *, from_agent: bool = False) -> Arguments:
    if isinstance(given, dict) and FIELDS in given and tool.takes_fields:
        rest = {name: value for name, value in given.items() if name != FIELDS}
        arguments = read_arguments(tool, rest, from_agent=from_agent)
        arguments.wanted = read_fields(given[FIELDS], tool.output_schema)
        return arguments
    try:
        return Arguments(tool, given, tool.args.model_validate(given, context=Unquoter(from_agent=from_agent)))
    except ValidationError as error:
        numbers = {
            problem["loc"]: number
            for problem in error.errors(include_url=False)
            if problem["type"] in ("uuid_parsing", "uuid_type") and _name_at(problem["loc"]) in tool.by_number
            if type(problem["input"]) in (str, int) and 0 < len(number := str(problem["input"]).strip()) <= _MAX_LENGTH
        }
        if not numbers:
            raise refusal_for(tool.args, error) from None
    made_up = {path: uuid5(NAMESPACE_OID, number) for path, number in numbers.items()}
    return Arguments(tool, given, validate(tool.args, _with(given, made_up), from_agent=from_agent), numbers)


def _name_at(path: Path) -> str:
    return next((part for part in reversed(path) if isinstance(part, str)), "")


def _with(value: Any, ids: Mapping[Path, UUID]) -> Any:
    """A copy, since the trail keeps the arguments as they were sent."""
    if () in ids:
        return str(ids[()])
    inside: dict[str | int, dict[Path, UUID]] = defaultdict(dict)
    for path, found in ids.items():
        inside[path[0]][path[1:]] = found
    copy = Unquoter().read(value).copy()
    for step, below in inside.items():
        copy[step] = _with(copy[step], below)
    return copy


async def _look_up(ctx: Context, types: Sequence[RecordType], numbers: Mapping[Path, str]) -> dict[Path, UUID]:
    """Numbers are easy to guess, so a caller can only name a record that they may read."""
    readable = [each for each in types if ctx.caller.may(each.read) or _may_name(ctx, each)]
    if len(types) == 1 and not _may_name(ctx, types[0]):
        ctx.require(types[0].read, f"find {types[0].plural} by {types[0].known_by}")
    found: dict[str, list[tuple[bool, UUID]]] = defaultdict(list)
    for number, record_id, is_retired in await ctx.db.fetch(_query(readable), {*numbers.values()}) if readable else ():
        found[number].append((is_retired, record_id))
    noun = types[0].noun if len(types) == 1 else "record"
    known_by = " or ".join(dict.fromkeys(each.known_by for each in types))
    ids = {}
    for path, number in numbers.items():
        candidates = [each for is_retired, each in found[number] if not is_retired] or [
            each for _, each in found[number]
        ]
        if not candidates:
            raise NotFound.at(
                show_path(path),
                f"No {noun} has the {known_by} “{number}”.",
                next_step=f"Search for it, and give its id or {known_by}.",
            )
        if len(candidates) > 1:
            raise InvalidInput.at(
                show_path(path),
                f"More than one {noun} has the {known_by} “{number}”, so choose one from the list.",
                next_step=f"Give its id. They include {', '.join(map(str, sorted(candidates)[:_CANDIDATES]))}.",
            )
        ids[path] = candidates[0]
    return ids


def _may_name(ctx: Context, record_type: RecordType) -> bool:
    return record_type.also_named_with is not None and ctx.caller.may(record_type.also_named_with)


def _query(types: Iterable[RecordType]) -> str:
    # Under a policy an index is used only for a plain comparison, so the spellings are made first.
    matches = " UNION ALL ".join(
        f"SELECT r.id, {each.retired} FROM {each.rows} AND {each.lookup} = ANY (spellings) AND {each.lookup_among}"
        for each in types
    )
    return f"""SELECT given, found.* FROM (
                   SELECT given, ARRAY[given, upper(given), lower(given)] AS spellings FROM unnest($1::text[]) given
                   OFFSET 0
               ) wanted, LATERAL ({matches} OFFSET 0) found"""
