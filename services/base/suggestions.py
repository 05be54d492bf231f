"""Suggesting the name that a caller meant. An agent follows a suggestion, so only a near-certain one is made."""

import re
from collections.abc import Collection

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]+")
_LONGEST_NAME = 100
# Below these lengths one letter makes another word: to and too, rate and date, state and stage.
_SHORTEST_MISTYPED, _SHORTEST_WITH_WRONG_LETTER = 4, 7
# Each is one letter from a word of ours, and means something else.
_OTHER_WORDS = frozenset({"contract", "contracts", "county", "plant", "trail", "trial"})
_MOST_LISTED = 60


def near_match(given: str, known: Collection[str]) -> str | None:
    """The one name that differs only in letter case, punctuation or the order of its words, or else by one typo."""
    if len(given) > _LONGEST_NAME or not (words := _words(given)):
        return None
    others = {name: _words(name) for name in known if len(name) <= _LONGEST_NAME}
    for alike in (_are_the_same, _differ_by_a_typo):
        if found := [name for name, other in others.items() if alike(words, other)]:
            return found[0] if len(found) == 1 else None
    return None


def did_you_mean(given: str, known: Collection[str]) -> str:
    """A question to put before the next sentence, or nothing."""
    return f"Did you mean {match}? " if (match := near_match(given, known)) else ""


def suggest_or_list(given: str, known: Collection[str], heading: str = "Known here") -> str:
    """What there is, after the near-certain match if there is one."""
    names = list(known)
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return f"{did_you_mean(given, names)}{heading}: {', '.join(names[:_MOST_LISTED]) or 'none'}{more}."


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _are_the_same(words: list[str], other: list[str]) -> bool:
    return "".join(words) == "".join(other) or sorted(words) == sorted(other)


def _differ_by_a_typo(words: list[str], other: list[str]) -> bool:
    if len(words) != len(other):
        return False
    differing = [pair for pair in zip(words, other, strict=True) if pair[0] != pair[1]]
    return len(differing) == 1 and _is_typo(*differing[0])


def _is_typo(typed: str, word: str) -> bool:
    """One letter is missing, extra, swapped with the next or, in a long word, wrong."""
    short, long = sorted((typed, word), key=len)
    if long == f"{short}s":
        return len(short) > 1
    if len(long) < _SHORTEST_MISTYPED or typed in _OTHER_WORDS or not (typed + word).isalpha():
        return False
    if len(short) != len(long):
        return any(long[:place] + long[place + 1 :] == short for place in range(len(long)))
    wrong = [place for place in range(len(word)) if typed[place] != word[place]]
    if len(wrong) == 1:
        return len(word) >= _SHORTEST_WITH_WRONG_LETTER
    return wrong == [wrong[0], wrong[0] + 1] and sorted(typed) == sorted(word)
