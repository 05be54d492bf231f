"""What a running tool is given."""

from dataclasses import dataclass, field
from typing import Any, TypeVar
from uuid import UUID

from services.audit.effects import Effect, Step
from services.base.ids import new_id
from services.base.refusals import NotFound, NotPermitted
from services.db.tables import Record
from services.db.transaction import Transaction
from services.identity.app_refusals import why_app_lacks
from services.identity.caller import Caller, Tenant
from services.identity.permissions import Permission, permission_labels
from services.identity.roles import role_label
from services.tools.call import Call
from services.tools.questions import Question, is_declined
from services.tools.runtime import Runtime

R = TypeVar("R", bound=Record)


@dataclass(slots=True)
class Context:
    runtime: Runtime
    call: Call
    db: Transaction
    effects: list[Effect] = field(default_factory=list)
    undo: list[Step] = field(default_factory=list)
    # Set by a tool that has only shown what it would do, and so needs nobody's approval.
    previewed: bool = False
    required: set[str] = field(default_factory=set)
    # Why a person has to approve this call if an agent makes it, whatever that agent's limits.
    needs_person: list[str] = field(default_factory=list)
    # The calls that this one has made and kept, as a plan or an undo does.
    steps: list["Context"] = field(default_factory=list)
    # The calls that are to wait for a person while this one commits, by approval id. None where it cannot be split.
    set_aside: dict[UUID, Step] | None = None

    @property
    def caller(self) -> Caller:
        return self.call.caller

    @property
    def workspace(self) -> Tenant:
        return self.call.caller.workspace

    @property
    def with_steps(self) -> list["Context"]:
        return [*(inner for step in self.steps for inner in step.with_steps), self]

    def record(self, effect: Effect) -> None:
        self.effects.append(effect)

    def undo_with(self, tool: str, **arguments: Any) -> None:
        """Note the call that would reverse what was just done. Several are run last first."""
        self.undo.append(Step(tool, arguments))

    def hold_apart(self, tool: str, **arguments: Any) -> UUID | None:
        """Leave the part of the work that always needs approval to this other call, and get that approval's id.

        With None the tool does that part itself: a person is calling or has approved, or the whole call will wait.
        """
        if self.set_aside is None:
            return None
        self.set_aside[approval_id := new_id()] = Step(tool, arguments)
        return approval_id

    def require(self, permission: Permission, to: str, *, because: str = "") -> None:
        """For the part of a tool's work that needs more than the tool's own permission. `because` is a sentence."""
        self.required.add(permission)
        if self.caller.may(permission):
            return
        if cause := why_app_lacks(self.caller, permission):
            sentence = f"{cause}, which it needs to {to}."
        else:
            who = f"The role {role_label(self.caller.role)} needs" if self.caller.app else "You need"
            sentence = f"{who} the permission {permission_labels([permission])} to {to}. Ask someone who has it."
        sentence = f"{because} {sentence}".lstrip()
        raise NotPermitted(sentence, next_step=f"That permission is {permission}.", details={"permission": permission})

    async def load(self, table: type[R], record_id: UUID, noun: str, *, lock: bool = False) -> R:
        if (row := await self.db.get(table, record_id, lock=lock)) is None:
            raise not_found(noun, record_id)
        return row

    def decide(self, question: Question) -> str:
        """The value that the caller chose. If they have not been asked yet, the call ends here and they are."""
        answer = self.call.dialogue.answers.get(question.key)
        if is_declined(answer):
            raise question.declined()
        if isinstance(answer, dict):
            content = answer.get("content")
            for choice in question.choices:
                if isinstance(content, dict) and content.get("choice") == choice.value:
                    return choice.value
        raise question

    async def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        await self.call.dialogue.report(done, total, message)


def not_found(noun: str, record_id: object) -> NotFound:
    return NotFound(
        f"There is no such {noun} in this workspace.",
        next_step=f"No {noun} has the id {record_id}. Search for it to get its id.",
    )
