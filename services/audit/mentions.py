"""Postgres patterns that find a person in running text, whether it is stored plain or inside JSON."""

import re
import unicodedata
from collections.abc import Iterable
from uuid import UUID

from pydantic import BaseModel

# In JSON, a line break is a backslash and a letter.
_BREAK = r"\\+[nrt]"
_FEWEST_DIGITS = 7
_LONGEST_NUMBER = 40
_PIECE = 6
_SHORTEST_WORD = 2
# Where words are not spaced, this many characters are taken for a whole name.
_SHORTEST_UNSPACED = 3


class Mentions(BaseModel):
    """What a contact who is being erased is looked for by."""

    # Their own, and then those of the duplicates that were merged into them.
    ids: list[UUID]
    # Each counts as the whole value of a field that holds a contact's name, and some inside any text too.
    names: list[str]
    names_in_text: list[str]
    emails: list[str]
    phones: list[str]
    bank_accounts: list[str]
    # Runs of the workspace's agent that the search has taken so far.
    erased_runs: list[UUID] = []

    @property
    def marks(self) -> list[str]:
        """In each pattern, the first group is what stands before the mention, and the second what follows it."""
        marks = [f"(){contact_id}()" for contact_id in self.ids]
        # Not as part of a longer address, though a full stop may end the sentence.
        marks += [rf"(^|[^\w.+-]|{_BREAK}){_in_any_case(email)}(\.?(?:$|[^\w.-]))" for email in self.emails]
        marks += [_alone("0", _however_spaced(number)) for number in self._numbers]
        for name in self.names_in_text:
            if not is_one_word(name):
                marks.append(_alone(name, rf"(?:\s|{_BREAK})+".join(map(_in_any_case, name.split()))))
            elif len(name) >= _SHORTEST_WORD:
                marks.append(_alone(name, "".join(map(_literal, name))))
        return marks

    @property
    def patterns(self) -> tuple[str, str, str]:
        """For `is_mentioned`, each narrower than the last: a sieve, what may mean them, and what does in any call."""
        sure = [
            *self.marks,
            *_as_value("contact|contact_name|counterparty", self.names),
            *_as_value("phone", self.phones),
            *_as_value("bank_account|terms", self.bank_accounts),
        ]
        return self._sieve, "|".join([*sure, *_as_value("name|query", self.names)]), "|".join(sure)

    @property
    def _numbers(self) -> list[str]:
        """Those that are long enough to be nobody else's, without their spacing."""
        numbers = [re.sub(r"\D", "", phone) for phone in self.phones]
        numbers += [re.sub(r"[\W_]", "", account) for account in self.bank_accounts]
        return [
            each for each in numbers if sum(map(str.isdigit, each)) >= _FEWEST_DIGITS and len(each) <= _LONGEST_NUMBER
        ]

    @property
    def _sieve(self) -> str:
        """A short piece of every pattern. Postgres rules a text out by these several times faster than by the whole."""
        pieces = [contact_id.hex[-_PIECE:] for contact_id in self.ids]
        pieces += [max(name.split(), key=len)[-_PIECE:] for name in self.names]
        pieces += [email[max(0, email.find("@") - _PIECE // 2) :][:_PIECE] for email in self.emails]
        pieces += [value[-_PIECE:] for value in (*self.phones, *self.bank_accounts)]
        return "|".join([*map(_in_any_case, pieces), *(_however_spaced(each[-_PIECE:]) for each in self._numbers)])


def is_mentioned(text: str, tool: str) -> str:
    """An SQL condition on a call's text, with `Mentions.patterns` as $3, $4 and $5.

    A `name` or a `query` is a contact's only in the tools for contacts. In another, "May" could be an item or a month.
    """
    return f"""CASE WHEN {text} !~ $3 THEN false WHEN {text} !~ $4 THEN false
                    ELSE {tool} ~ 'Contact|runPlan' OR {text} ~ $5 END"""


def is_one_word(name: str) -> bool:
    """Such as "May" or "Bill", which inside a text may as well mean something else."""
    is_whole = len(name) >= _SHORTEST_UNSPACED and all(unicodedata.east_asian_width(each) == "W" for each in name)
    return len(name.split()) == 1 and not is_whole


def _as_value(fields: str, values: Iterable[str]) -> list[str]:
    either = "|".join(map(_in_any_case, values))
    return [rf'"(?:{fields})\\*": ?\\*"(?:{either})\\*"'] if either else []


def _however_spaced(number: str) -> str:
    return "[ ()./-]*".join(map(_in_any_case, number))


def _alone(text: str, pattern: str) -> str:
    """Not as part of a longer word, in the scripts that put spaces between words."""
    before = "" if _is_unspaced(text[0]) else rf"^|\W|{_BREAK}"
    after = "" if _is_unspaced(text[-1]) else r"$|\W"
    return f"({before}){pattern}({after})"


def _is_unspaced(character: str) -> bool:
    return unicodedata.east_asian_width(character) == "W" or unicodedata.name(character, "").startswith("THAI")


def _in_any_case(text: str) -> str:
    """Spelt out, so that it does not depend on the database's locale."""
    cases = ({each for each in (letter, letter.lower(), letter.upper()) if len(each) == 1} for letter in text)
    return "".join(f"[{''.join(sorted(both))}]" if len(both) > 1 else _literal(*both) for both in cases)


def _literal(character: str) -> str:
    return r"\\*" * (character in '"\\') + re.escape(character)
