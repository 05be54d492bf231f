"""Postgres patterns that find a contact in running text, whether it is stored plain or inside JSON."""

import re
import unicodedata
from dataclasses import dataclass

from workspaces.contacts.models import Contact

ERASED_NAME = "Erased contact"
# In JSON, a line break is a backslash and a letter.
_BREAK = r"\\+[nrt]"
_NOTHING = "$."
_SHORTEST_WORD = 3
_SHORTEST_PHONE = 7


@dataclass(frozen=True, slots=True)
class Mentions:
    """In each single pattern, the first group is what stands before the mention, and the second what follows it."""

    # Their id, email address or phone number, or a name of several words, in any case.
    marks: list[str]
    # A name of one word, as it is written. "Mark" or "Cash" may mean something else, so the caller decides.
    likely: str

    @property
    def certain(self) -> str:
        return "|".join(self.marks)


def mentions_of(contact: Contact) -> Mentions:
    marks, likely = [f"(){contact.id}()"], _NOTHING
    if contact.email:
        # Not as part of a longer address, though a full stop may end the sentence.
        marks.append(rf"(^|[^\w.+-]|{_BREAK}){_in_any_case(contact.email)}(\.?(?:$|[^\w.-]))")
    if len(digits := re.findall(r"\d", contact.phone or "")) >= _SHORTEST_PHONE:
        marks.append(_alone("0", "[ ()./-]*".join(digits)))
    words = [] if contact.name == ERASED_NAME else contact.name.split()
    if len(words) > 1:
        marks.append(_alone(contact.name, rf"(?:\s|{_BREAK})+".join(map(_in_any_case, words))))
    elif words and (len(words[0]) >= _SHORTEST_WORD or (len(words[0]) > 1 and _is_unspaced(words[0][0]))):
        likely = _alone(words[0], "".join(map(_literal, words[0])))
    return Mentions(marks, likely)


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
