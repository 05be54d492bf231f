"""What the caller of a repeated step should know about its rows, in a few lines."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from services.audit.effects import Effect, Measure
from services.base.jsonio import dumps
from services.base.messages import Message, joined, sentence_of
from services.base.refusals import InvalidInput
from workspaces.agent_controls.plans.brief import ids_in
from workspaces.agent_controls.plans.schemas import Row

_MOST_WARNINGS = 5
_MOST_ROWS = 5
_SAME_CALL = "An earlier row had the same arguments, so this was done twice."
_SAME_RECORD = "An earlier row changed the same record, and the later value stands."


@dataclass
class Notices:
    rows: Sequence[Row]
    # By warning, the rows that gave it, from 1. The plan's own are in no row's entry, so they are always listed.
    own: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    of_tool: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))
    _first_places: dict[object, int] = field(default_factory=dict)

    def note(self, place: int, warnings: Iterable[str]) -> None:
        for warning in dict.fromkeys(warnings):
            self.own[warning].append(place)

    def check_repeats(self, place: int, arguments: Row, effects: Sequence[Effect]) -> None:
        """A query over lines gives each of their documents several times, and an email cannot be recalled."""
        for mail in (effect for effect in effects if effect.measure is Measure.MAIL_SENT):
            if (first := self._first(place, mail.event, mail.record_id, mail.summary)) != place:
                raise InvalidInput(
                    f"Row {first} sends this email too.", next_step="Give each record one row, as group_by does."
                )
        updated = [effect.record_id for effect in effects[:1] if effect.event.endswith(".updated")]
        if effects and self._first(place, dumps(arguments)) != place:
            self.note(place, [_SAME_CALL])
        elif updated and self._first(place, *updated) != place:
            self.note(place, [_SAME_RECORD])

    def _first(self, place: int, *key: object) -> int:
        return self._first_places.setdefault(key, place)

    def warnings(self) -> list[str]:
        lines = [_about([*map(self._named, places)], warning) for warning, places in self.own.items()]
        listed = kinds_first(self.of_tool)[:_MOST_WARNINGS]
        lines += [_about([*map(str, self.of_tool[warning])], warning) for warning in listed]
        if rest := len(self.of_tool) - len(listed):
            lines.append(Message(f"There are {rest:,} more warnings, each in its row's entry under Activity."))
        return lines

    def _named(self, place: int) -> str:
        """The caller has not seen a query's rows, so a number alone would not tell which it is."""
        name = min(map(str, ids_in(self.rows[place - 1]).values()), key=len, default=None)
        return f"{place} ({name[:40]})" if name else str(place)


def kinds_first(warnings: Iterable[str]) -> list[str]:
    """One of each kind before a second of any. Those of a kind name different records, and end in the same words."""
    seen, turns = Counter[tuple[str, ...]](), {}
    for warning in warnings:
        seen[kind := tuple(sentence_of(warning).split()[-3:])] += 1
        turns[warning] = seen[kind]
    return sorted(turns, key=turns.__getitem__)


def _about(rows: Sequence[str], warning: str) -> str:
    more = f" and {len(rows) - _MOST_ROWS:,} more" * (len(rows) > _MOST_ROWS)
    return joined([f"Row{'s' * (len(rows) > 1)} {', '.join(rows[:_MOST_ROWS])}{more}:", warning])
