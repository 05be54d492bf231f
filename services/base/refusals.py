"""The one family of errors that a caller is told about. Each holds a `Message`, for its two readers."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import orjson

from services.base.messages import Message, about_field, joined


@dataclass(frozen=True, slots=True)
class FieldError:
    field: str
    # A `Message`, if an agent has a next step.
    message: str


def about_fields(fields: Sequence[FieldError], separator: str = " ") -> Message:
    return joined((about_field(error.field, error.message) for error in fields), separator)


class Refusal(Exception):
    code: ClassVar[str]
    number: ClassVar[int | None] = None

    def __init__(
        self,
        sentence: str,
        *,
        next_step: str | None = None,
        fields: Sequence[FieldError] = (),
        details: Mapping[str, Any] | None = None,
    ) -> None:
        self.message = Message(sentence, next_step)
        super().__init__(self.message)
        self.fields = fields
        self.details = details or {}
        # Set by the pipeline once the refusal is in the audit trail.
        self.call_id: str | None = None
        # For a caller who reached the tool by name, and may never have seen what it takes. The trail leaves it out.
        self.input_schema: Mapping[str, Any] | None = None

    @classmethod
    def at(cls, field: str, sentence: str, *, next_step: str | None = None) -> Self:
        """About one argument. A page shows the sentence beside its field."""
        return cls.of([FieldError(field, Message(sentence, next_step))])

    @classmethod
    def of(cls, fields: Sequence[FieldError]) -> Self:
        return cls(about_fields(fields), fields=fields)

    @property
    def sentence(self) -> str:
        return self.message.sentence

    @property
    def next_step(self) -> str | None:
        return self.message.next_step

    @property
    def for_model(self) -> str:
        """Most clients give a model nothing of a refusal but its text."""
        if self.input_schema is None:
            return self.message
        return f"{self.message}\nThe tool's input_schema: {orjson.dumps(self.input_schema).decode()}"

    def __reduce__(self) -> tuple[Any, ...]:
        """For a refusal from the process pool. By default the class would be called with the message alone."""
        return Exception.__new__, (type(self), *self.args), self.__dict__

    def describe(self) -> dict[str, Any]:
        described = {"code": self.code, "message": self.message, **self.details}
        if self.next_step:
            described["next_step"] = self.next_step
        if self.input_schema:
            described["input_schema"] = self.input_schema
        if self.number:
            described["number"] = self.number
        if self.fields:
            described["fields"] = [asdict(error) for error in self.fields]
        return described


class Unauthorised(Refusal):
    code = "unauthorised"
    number = 4001


class NotPermitted(Refusal):
    code = "not_permitted"
    number = 4003


class InsufficientScope(NotPermitted):
    """The role would allow it, but the connection is read-only."""


class InvalidInput(Refusal):
    code = "invalid_input"


class TooLarge(InvalidInput):
    pass


class NotFound(Refusal):
    code = "not_found"


class UnknownTool(NotFound):
    pass


class Conflict(Refusal):
    code = "conflict"


class RateLimited(Refusal):
    code = "rate_limited"


class Overloaded(RateLimited):
    """The call was not begun. It leaves no audit entry, so that a flood costs the database nothing."""


class InsufficientCredits(Refusal):
    code = "insufficient_credits"
    number = 4002


class BudgetExceeded(Refusal):
    code = "budget_exceeded"
    number = 4004


class ApprovalRequired(Refusal):
    code = "approval_required"


class AppFailed(Refusal):
    code = "app_failed"


class Unavailable(Refusal):
    """A part of the service is down. The same request may be sent again."""

    code = "unavailable"

    def __init__(self, sentence: str, *, next_step: str | None = None, retry_after: int = 2) -> None:
        super().__init__(sentence, next_step=next_step, details={"retry_after": retry_after})


class InternalError(Refusal):
    code = "internal_error"
