"""The stages of the pipeline."""

from collections.abc import Sequence
from typing import Annotated
from uuid import UUID

from pydantic import Field
from sqlmodel import col, select

from services.audit.effects import Effect
from services.base.refusals import Conflict, InvalidInput
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.field_errors import IfEmpty
from services.tools.fields import Args, View
from services.tools.tool import Kind, tool
from workspaces.sales.models import DealStatus, Stage

_STARTING = (("Lead", 10), ("Qualified", 30), ("Proposal", 60), ("Negotiation", 80))
_LOCK = "deal stages"


class StageInput(Args):
    stage_id: UUID | None = Field(None, description="Left out, this is a new stage.")
    name: Annotated[str, Field(min_length=1, max_length=40)]
    probability: int = Field(ge=0, le=100, description="The chance of winning from here, as a percentage.")


class SaveDealStages(Args):
    stages: Annotated[list[StageInput], IfEmpty("Keep at least one stage.")] = Field(min_length=1, max_length=12)


class StageView(View):
    stage_id: UUID
    name: str
    probability: int


class Stages(View):
    stages: list[StageView]


async def add_starting_stages(db: Transaction, workspace: Tenant) -> None:
    await db.add(
        *(
            Stage(workspace_id=workspace.id, name=name, position=position, probability=probability)
            for position, (name, probability) in enumerate(_STARTING)
        )
    )


async def load_stages(db: Transaction, *, hold: bool = False) -> list[StageView]:
    """In order. With `hold`, none can be removed until the transaction ends."""
    if hold:
        await db.lock(_LOCK, shared=True)
    rows = await db.fetch(
        "SELECT id AS stage_id, name, probability FROM deal_stages WHERE NOT archived ORDER BY position"
    )
    return [StageView(**row) for row in rows]


def stage_named(stages: Sequence[StageView], name: str) -> StageView:
    for stage in stages:
        if name.casefold() in (stage.name.casefold(), str(stage.stage_id)):
            return stage
    names = ", ".join(stage.name for stage in stages)
    raise InvalidInput.at("stage", f"There is no stage {name!r}. Choose from: {names}, won, lost.")


@tool(
    Permission.SALES_WRITE,
    Kind.UPDATE,
    undo="saveDealStages",
    synonyms="configure rename pipeline funnel stage probability",
)
async def save_deal_stages(ctx: Context, args: SaveDealStages) -> Stages:
    """Set the pipeline's stages, in order. One that is left out is removed, if no open deal is in it.

    Example: saveDealStages({"stages": [{"name": "Enquiry", "probability": 10}, {"name": "Quoted", "probability": 50}]})
    """
    _require_distinct(args.stages)
    await ctx.db.lock(_LOCK)
    before = await load_stages(ctx.db)
    known = {stage.id: stage for stage in await ctx.db.all(select(Stage).order_by(col(Stage.position)))}
    for stage in known.values():
        stage.archived = True
    for position, given in enumerate(args.stages):
        values = given.model_dump(exclude={"stage_id"})
        values.update(position=position, archived=False)
        if given.stage_id is None:
            await ctx.db.add(Stage(workspace_id=ctx.workspace.id, **values))
        elif given.stage_id in known:
            known[given.stage_id].sqlmodel_update(values)
        else:
            raise not_found("stage", given.stage_id)
    if occupied := await ctx.db.fetchval(
        """SELECT name FROM deal_stages s
           WHERE archived AND EXISTS (SELECT FROM deals WHERE stage_id = s.id AND status = 'open')"""
    ):
        raise Conflict(f"{occupied} still has open deals. Move them to another stage before you remove it.")
    after = await load_stages(ctx.db)
    if after != before:
        names = ", ".join(stage.name for stage in after)
        ctx.record(Effect("pipeline.changed", ctx.workspace.id, f"set the pipeline's stages to {names}"))
        ctx.undo_with("saveDealStages", stages=[stage.model_dump() for stage in before])
    return Stages(stages=after)


def _require_distinct(stages: Sequence[StageInput]) -> None:
    taken: set[object] = set(DealStatus)
    for index, stage in enumerate(stages):
        if stage.name.casefold() in taken or stage.stage_id in taken:
            raise InvalidInput.at(
                f"stages[{index}].name", "Give each stage a name of its own. Open, Won and Lost are built in."
            )
        taken |= {stage.name.casefold(), stage.stage_id} - {None}
