"""What is possible but probably a slip. The user is asked first, and `confirm: true` goes ahead.

That one argument answers every doubt in a call, so the question must show them all. A tool that can have doubts in
more than one place does its work inside `one_question`.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from pydantic import Field

from services.base.messages import joined
from services.tools.context import Context
from services.tools.fields import Args
from services.tools.questions import Choice, Question

_SPELLED_OUT = 10
_GO_AHEAD = "record"


class Confirmable(Args):
    confirm: bool = Field(False, description="True goes ahead after a question about it. Ask the user first.")


class Doubt(NamedTuple):
    text: str
    # Tells this doubt from another with the same words, so that an answer counts only once.
    about: object = ""


class _Raised(NamedTuple):
    doubts: Sequence[Doubt]
    yes: str
    instead: Choice | None = None
    answered_by: str = "confirm"


_gathered: ContextVar[list[_Raised] | None] = ContextVar("doubts", default=None)


@contextmanager
def one_question(ctx: Context) -> Iterator[None]:
    """Work goes on past each doubt as if it were confirmed. The question comes at the end, and rolls the work back."""
    if _gathered.get() is not None:
        yield
        return
    raised: list[_Raised] = []
    token = _gathered.set(raised)
    try:
        yield
    finally:
        _gathered.reset(token)
    if raised:
        ctx.decide(_question(raised))


def ask_about(
    ctx: Context, doubts: Sequence[Doubt], *, confirmed: bool, yes: str = "Yes, record it", answered_by: str = "confirm"
) -> None:
    """`answered_by` is the argument that goes ahead, in a tool whose `confirm` means something else."""
    if doubts and not confirmed:
        _raise(ctx, _Raised(doubts, yes, answered_by=answered_by))


def prefers(ctx: Context, instead: Choice, doubt: Doubt, yes: str) -> bool:
    """For an unconfirmed doubt that has a second way out. True if the user took that way."""
    # The question's key changes once this doubt has left it, so the choice itself says which doubt it answers.
    instead = Choice(f"{instead.value}_{_digest([doubt])}", instead.label, instead.arguments)
    taken = {"action": "accept", "content": {"choice": instead.value}}
    for answer in ctx.call.dialogue.answers.values():
        if isinstance(answer, dict) and all(answer.get(name) == value for name, value in taken.items()):
            return True
    _raise(ctx, _Raised([doubt], yes, instead))
    return False


def _raise(ctx: Context, raised: _Raised) -> None:
    if (gathered := _gathered.get()) is None:
        ctx.decide(_question([raised]))
    else:
        gathered.append(raised)


def _question(raised: Sequence[_Raised]) -> Question:
    doubts = [doubt for each in raised for doubt in each.doubts]
    texts = list(dict.fromkeys(doubt.text for doubt in doubts))
    more = [f"There are {len(texts) - _SPELLED_OUT} more like these."] if len(texts) > _SPELLED_OUT else []
    ways_out = [each.instead for each in raised if each.instead]
    first, *others = dict.fromkeys(each.yes for each in raised)
    # Beside another way out, the label has to say what going ahead does.
    yes = ", and ".join([first, *map(_as_clause, others)]) if ways_out or not others else "Go ahead anyway"
    choices = [*ways_out, Choice(_GO_AHEAD, yes, {each.answered_by: True for each in raised})]
    return Question(f"doubt_{_digest(doubts)}", joined(texts[:_SPELLED_OUT] + more, "\n"), choices)


def _as_clause(label: str) -> str:
    return (label[0].lower() + label[1:]).removeprefix("yes, ")


def _digest(doubts: Sequence[Doubt]) -> str:
    return hashlib.sha256(repr(doubts).encode()).hexdigest()[:16]
