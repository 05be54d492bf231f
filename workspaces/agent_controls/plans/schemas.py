from typing import Annotated, Any, Self
from uuid import UUID

from pydantic import ConfigDict, Field, SerializerFunctionWrapHandler, model_serializer, model_validator
from pydantic.json_schema import SkipJsonSchema

from services.tools.fields import Args, Bulky, Line, Notice, View
from services.tools.inspection import Proposal
from workspaces.audit.entries import EffectView

MAX_STEPS = 50
# Of one step that repeats.
MAX_ROWS = 1000
# Of all of a plan's steps together, or of an import's updates. One undo takes this many.
MAX_ROWS_IN_A_CALL = 2000

Row = dict[str, Any]


def _is_none(value: object) -> bool:
    return value is None


class ForEach(Args):
    rows: list[Row] | None = None
    query: dict[str, Any] | None = Field(None, description="queryData's arguments.")
    source: Line | None = Field(None, alias="from", description="An earlier step's list: 1.items or 1.results.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if [self.rows, self.query, self.source].count(None) != 2:
            raise ValueError("Give exactly one of rows, query and from.")
        return self


class PlanStep(Args):
    tool: Line
    arguments: dict[str, Any] = Field(default_factory=dict)
    for_each: ForEach | None = None


class Review(Args):
    """How a page shows a person all that a plan would write, and then runs just that."""

    digest: Line = Field("", description="That of the preview which the person saw.")


class RunPlan(Args):
    steps: list[PlanStep] = Field(min_length=1, max_length=MAX_STEPS)
    preview: bool = False
    ids_only: bool = False
    review: SkipJsonSchema[Review | None] = None


class SampleRow(View):
    row: Row
    computed: dict[str, Any] = Field(description="The arguments that were worked out for this row.")
    did: list[str]
    ids: dict[str, Any] | None = Field(None, exclude_if=_is_none, description="Of what it made.")


class StepResult(View):
    tool: str
    call_id: UUID | None = Field(None, description="Null in a preview. Not with for_each or ids_only.")
    result: dict[str, Any] = Field(
        description="The tool's own. With for_each: count, changed, unchanged, skipped, sample and warnings."
    )
    effects: list[EffectView] | None = Field(None, description="Not with for_each or ids_only.")

    model_config = ConfigDict(json_schema_serialization_defaults_required=False)

    @model_serializer(mode="wrap")
    def _without_unset(self, serialise: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # With a return type, the output schema would lose its fields.
        return {name: value for name, value in serialise(self).items() if name in self.model_fields_set}


class Repeated(View):
    count: int
    changed: int = 0
    unchanged: int = 0
    skipped: int = 0
    sample: list[SampleRow] = Field(default_factory=list)
    warnings: list[Notice] = Field(default_factory=list)


class Reviewed(View):
    proposal: Proposal
    digest: str
    rows_warned: dict[str, list[int]] = Field(description="By each warning's sentence, its rows, from 1.")


class PlanResult(View):
    committed: bool = Field(description="False for a preview, whose ids and numbers do not exist afterwards.")
    call_id: UUID | None = Field(None, description="Give it to undoCalls to undo the whole plan.")
    steps: list[StepResult]
    needs_approval: list[str] = Field(description="In a preview: why the real run would wait for a person.")
    review: Annotated[SkipJsonSchema[Reviewed | None], Bulky] = Field(None, exclude_if=_is_none)
