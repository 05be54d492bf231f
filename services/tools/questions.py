"""A decision that a tool cannot make for its caller."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from services.base.jsonio import dumps
from services.base.messages import Message, joined
from services.base.refusals import Conflict, InvalidInput


@dataclass(frozen=True, slots=True)
class Choice:
    value: str
    label: str
    # What a client that cannot be asked adds to its arguments to make this choice.
    arguments: dict[str, Any]


class Question(Conflict):
    """An MCP client that can be asked is. To any other caller this is a refusal that lists the choices.

    No state passes between the question and its answer. The call runs again from the start, and the answer counts
    only if the same `key` is asked for and it is still among the choices.
    """

    def __init__(self, key: str, prompt: str, choices: Sequence[Choice]) -> None:
        super().__init__(
            joined([prompt, "Nothing was changed."]),
            next_step=f"Ask the user, then call again adding {_in_words(choices)}.",
            details={"question": prompt, "choices": [asdict(choice) for choice in choices]},
        )
        self.key = key
        self.prompt = Message(prompt)
        self.choices = choices

    def declined(self) -> Conflict:
        """A client with nobody at the keyboard declines by itself, so the choices must still reach the model."""
        return Conflict(
            joined(["This question was declined or closed:", self.prompt, "Nothing was changed."]),
            next_step=(
                "If the user said no, stop. If they may not have seen it, ask them yourself, then call again adding "
                f"{_in_words(self.choices)}."
            ),
            details={**self.details, "declined": True},
        )


def _in_words(choices: Sequence[Choice]) -> str:
    """Most clients give the model a refusal's text and none of its `_meta`."""
    return "; ".join(f"{dumps(choice.arguments).decode()} for: {choice.label}" for choice in choices)


def is_declined(answer: object) -> bool:
    return isinstance(answer, dict) and answer.get("action") in ("decline", "cancel")


class InputRequired(Conflict):
    """An app's questions, as MCP elicitation requests by key.

    To answer, call again with the same arguments and `Dialogue(answers={key: ElicitResult}, request_state=state)`.
    """

    def __init__(self, message: str, requests: dict[str, dict[str, Any]], state: str) -> None:
        super().__init__(message)
        self.requests = requests
        self.state = state


class WrongState(InvalidInput):
    """The state sent with an answer has expired, or is another call's. Over MCP, an error of the protocol."""
