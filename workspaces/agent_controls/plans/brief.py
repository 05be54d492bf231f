"""Results cut down to what a model needs in order to go on: ids, numbers and warnings."""

from dataclasses import dataclass, field
from typing import Any

from workspaces.agent_controls.plans.schemas import Row

_KNOWN_BY = ("number", "sku")
_NOTICES = ("warnings", "blockers")
_LONGEST_TEXT = 100
_MOST_PARTS = 8


def ids_in(result: Row) -> Row:
    return {name: value for name, value in result.items() if value and (name.endswith("_id") or name in _KNOWN_BY)}


@dataclass
class IdsOnly:
    """Says each thing once. An id that the caller sent, or has had from an earlier step, is no news."""

    told: set[str] = field(default_factory=set)

    def of(self, arguments: Row, result: Row) -> Row:
        self.told.update(map(str, ids_in(arguments).values()))
        brief = {name: value for name, value in ids_in(result).items() if self._is_news(value)}
        if isinstance(items := result.get("items"), list):
            brief["items"] = [ids_in(item) for item in items if isinstance(item, dict)]
        brief |= {name: result[name] for name in ("next_cursor", "truncated") if result.get(name)}
        # A blocker is about its own draft, so it is news each time.
        notices = {
            "warnings": [*filter(self._is_news, result.get("warnings") or ())],
            "blockers": result.get("blockers"),
        }
        return brief | {name: notices[name] for name in _NOTICES if notices[name]}

    def _is_news(self, value: Any) -> bool:
        is_news = str(value) not in self.told
        self.told.add(str(value))
        return is_news


def shortened(value: Any) -> Any:
    """For a sample."""
    if isinstance(value, dict):
        return {name: shortened(inner) for name, inner in list(value.items())[:_MOST_PARTS]}
    if isinstance(value, list):
        return [*map(shortened, value[:3]), *["…"] * (len(value) > 3)]
    return f"{value[:_LONGEST_TEXT]}…" if isinstance(value, str) and len(value) > _LONGEST_TEXT else value
