"""What a job would otherwise have to guess. Nobody is there to ask, so it keeps the question for someone to answer."""

from collections.abc import Mapping, Sequence
from decimal import Decimal, InvalidOperation
from typing import Annotated, Any, TypeVar

import mcp_types
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel, Field

from .store import Store

Choice = TypeVar("Choice")
_IN_ONE_FORM = 25


class Question(BaseModel):
    question: int
    prompt: str
    choices: list[str] | None = Field(description="Without choices, the answer is a number.")
    answer: str | None = None


class QuestionCount(BaseModel):
    """So that a number is never given to a second question, which an old form would then answer."""

    last: int = 0


class Answer(BaseModel):
    question: int = Field(description="The question's number.")
    answer: str = Field(max_length=400, description="One of its choices, or a number if it has none.")


class Answered(BaseModel):
    message: str
    open_questions: list[Question]


Answers = Annotated[list[Answer] | None, Field(max_length=200, description="Leave this empty to be asked.")]
Review = Annotated[bool, Field(description="Also ask the questions that have an answer, to change it.")]


class Questions:
    def __init__(self, store: Store, installation_id: str) -> None:
        self._table = store.table(installation_id, Question)
        self._count = store.table(installation_id, QuestionCount)
        self._asked: set[str] = set()
        # The prompts that were asked and have no answer. Whoever asks clears it.
        self.unanswered: list[str] = []

    def choose(self, key: str, prompt: str, choices: Mapping[str, Choice]) -> Choice | None:
        """An answer counts only while it is among the choices, so archiving an account opens its question again."""
        answer = self._ask(key, prompt, list(choices))
        return None if answer is None else choices[answer]

    def number(self, key: str, prompt: str) -> Decimal | None:
        answer = self._ask(key, prompt, None)
        return None if answer is None else Decimal(answer)

    def listed(self, *, answered_too: bool = False) -> list[Question]:
        """The open ones first, and then the latest answered."""
        found = [each for each in self._table.all().values() if answered_too or each.answer is None]
        return sorted(found, key=lambda each: (1, -each.question) if each.answer else (0, each.question))

    def drop_unasked(self, *, answered_too: bool = False) -> None:
        """After a whole run: what it did not ask no longer matters."""
        stale = {key: each for key, each in self._table.all().items() if key not in self._asked}
        self._table.delete(key for key, each in stale.items() if answered_too or each.answer is None)

    def save(self, answers: Sequence[Answer]) -> None:
        """All of them, or none."""
        by_number = {each.question: (key, each) for key, each in self._table.all().items()}
        changed = {}
        for given in answers:
            if given.question not in by_number:
                raise ToolError(f"There is no question {given.question} any more. Nothing was saved.")
            key, question = by_number[given.question]
            changed[key] = question.model_copy(update={"answer": _checked(question, given.answer.strip())})
        self._table.put_all(changed)

    def converse(
        self,
        ctx: Context[Any, Any],
        answers: Sequence[Answer] | None,
        *,
        review: bool,
        then: str,
        news: Sequence[str] = (),
    ) -> Answered | mcp_types.InputRequiredResult:
        """Save the answers that came as arguments or from the form, or else ask with a form if the client can."""
        if ctx.request_state is not None:
            form = getattr((ctx.input_responses or {}).get("questions"), "content", None) or {}
            answers = [
                Answer(question=int(name.removeprefix("question_")), answer=str(value))
                for name, value in form.items()
                if value not in (None, "") and name.removeprefix("question_").isdecimal()
            ]
        elif not answers and ctx.client_capabilities and ctx.client_capabilities.elicitation is not None:
            asked = [each for each in self.listed(answered_too=review) if each.choices != []]
            if asked:
                return _form(asked[:_IN_ONE_FORM], news)
        self.save(answers or ())
        left = self.listed()
        message = "Some questions still need an answer." if left else f"No question is open. {then}"
        return Answered(message=" ".join([*news, message]), open_questions=left)

    def _ask(self, key: str, prompt: str, choices: list[str] | None) -> str | None:
        self._asked.add(key)
        if before := self._table.get(key):
            answer = before.answer if choices is None or before.answer in choices else None
            question = Question(question=before.question, prompt=prompt, choices=choices, answer=answer)
        else:
            self._count.put(count := QuestionCount(last=(self._count.get() or QuestionCount()).last + 1))
            question = Question(question=count.last, prompt=prompt, choices=choices)
        if question != before:
            self._table.put(question, key)
        if question.answer is None and prompt not in self.unanswered:
            self.unanswered.append(prompt)
        return question.answer


def _checked(question: Question, answer: str) -> str:
    if question.choices is None:
        try:
            if 0 < (number := round(Decimal(answer), 10)) < 10**8:
                return f"{number.normalize():f}"
        except InvalidOperation:
            pass
        raise ToolError(f"{question.prompt} Answer with a number above 0, such as 0.85. Nothing was saved.")
    for choice in question.choices:
        if choice.casefold() == answer.casefold():
            return choice
    offered = "; ".join(question.choices) or "none yet"
    raise ToolError(f"{question.prompt} “{answer}” is not one of the choices, which are: {offered}. Nothing was saved.")


def _form(questions: Sequence[Question], news: Sequence[str]) -> mcp_types.InputRequiredResult:
    fields = {}
    for each in questions:
        field: dict[str, Any] = {"type": "string", "enum": each.choices} if each.choices else {"type": "number"}
        if each.answer:
            field["default"] = each.answer if each.choices else float(each.answer)
        fields[f"question_{each.question}"] = field | {"title": each.prompt}
    params = mcp_types.ElicitRequestFormParams(
        message=" ".join([*news, "Answer what you can. The rest will wait."]),
        requested_schema={"type": "object", "properties": fields},
    )
    requests = {"questions": mcp_types.ElicitRequest(params=params)}
    return mcp_types.InputRequiredResult(input_requests=dict(requests), request_state="asked")
