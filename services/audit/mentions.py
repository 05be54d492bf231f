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
        numbers = [re.sub(r"\D", "", phone) for phone in self.phones]
        for number in (*numbers, *(re.sub(r"[\W_]", "", account) for account in self.bank_accounts)):
            if sum(map(str.isdigit, number)) >= _FEWEST_DIGITS and len(number) <= _LONGEST_NUMBER:
                marks.append(_alone("0", "[ ()./-]*".join(map(_in_any_case, number))))
        for name in self.names_in_text:
            if not is_one_word(name):
                marks.append(_alone(name, rf"(?:\s|{_BREAK})+".join(map(_in_any_case, name.split()))))
            elif len(name) >= _SHORTEST_WORD:
                marks.append(_alone(name, "".join(map(_literal, name))))
        return marks

    @property
    def patterns(self) -> tuple[str, str]:
        """For `is_mentioned`: what may mean them, and the part of that which does in any tool's call."""
        sure = [
            *self.marks,
            *_as_value("contact|contact_name|counterparty", self.names),
            *_as_value("phone", self.phones),
            *_as_value("bank_account|terms", self.bank_accounts),
        ]
        return "|".join([*sure, *_as_value("name|query", self.names)]), "|".join(sure)


def is_mentioned(text: str, tool: str) -> str:
    """An SQL condition on a call's text, with `Mentions.patterns` as $3 and $4.

    A `name` or a `query` is a contact's only in the tools for contacts. In another, "May" could be an item or a month.
    """
    return f"CASE WHEN {text} ~ $3 THEN {tool} ~ 'Contact|runPlan' OR {text} ~ $4 ELSE false END"


def is_one_word(name: str) -> bool:
    """Such as "May" or "Bill", which inside a text may as well mean something else."""
    is_whole = len(name) >= _SHORTEST_UNSPACED and all(unicodedata.east_asian_width(each) == "W" for each in name)
    return len(name.split()) == 1 and not is_whole


def _as_value(fields: str, values: Iterable[str]) -> list[str]:
    either = "|".join(map(_in_any_case, values))
    return [rf'"(?:{fields})\\*": ?\\*"(?:{either})\\*"'] if either else []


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
