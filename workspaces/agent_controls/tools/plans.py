"""Several calls as one: all of them or none, or a preview that really runs them and rolls back."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from uuid import UUID

from pydantic import Field

from services.base.jsonio import dumps
from services.base.messages import joined, with_sentence
from services.base.refusals import InvalidInput, NotFound, NotPermitted, Refusal
from services.calls.guard import effects_of, reasons_to_wait
from services.calls.idempotency import split_key
from services.calls.steps import run_step, tentatively
from services.identity.authenticate import tenant_of
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Line, View
from services.tools.questions import Question
from services.tools.sizes import PlanResults
from services.tools.tool import CoreTool, Kind, Tool, tool
from workspaces.audit.entries import EffectView
from workspaces.ledger.journal import hold_postings

MAX_STEPS = 50
# A short reference can stand for a large result, so a small plan could otherwise grow without bound.
MAX_REFERENCED_BYTES = 2**20
_REFERENCE = re.compile(r"\{\{\s*(\d{1,3})\.([\w.]+)\s*\}\}")


class PlanStep(Args):
    tool: Line
    arguments: dict[str, Any] = Field(default_factory=dict)


class RunPlan(Args):
    steps: list[PlanStep] = Field(min_length=1, max_length=MAX_STEPS)
    preview: bool = Field(False, description="True runs the steps, reports their effects and rolls everything back.")


class StepResult(View):
    tool: str
    call_id: UUID | None
    result: dict[str, Any]
    effects: list[EffectView]


class PlanResult(View):
    committed: bool = Field(description="False for a preview, whose ids and numbers do not exist afterwards.")
    steps: list[StepResult]
    needs_approval: list[str] = Field(description="In a preview: why the real run would wait for a person.")


@tool(
    Permission.WORKSPACE_READ,
    Kind.DESTROY,
    undo="undoCalls",
    borrows_permission=True,
    reports_progress=True,
    varies_by_role=True,
    everyday=6,
    synonyms="bulk batch many multiple mass several at once atomic dry run simulate raise all prices",
)
async def run_plan(ctx: Context, args: RunPlan) -> PlanResult:
    """Run several tools as one action: all succeed or nothing changes, and one approval covers them all. A value
    "{{N.field}}" stands for that field of step N's result, from 1, as in "{{2.items.0.contact_id}}". With preview it
    shows exactly what would happen, and uses no number and sends nothing. Apps' tools cannot be steps.

    Example: runPlan({"preview": true, "steps": [{"tool": "createContact", "arguments": {"name": "Acme"}}, {"tool":
    "createInvoice", "arguments": {"type": "sales_invoice", "contact_id": "{{1.contact_id}}"}}]})
    """
    done: list[StepResult] = []
    results = PlanResults()
    async with tentatively(ctx, keep=not args.preview):
        if any(_is_report(ctx.runtime.tools.get(step.tool)) for step in args.steps):
            # Two that had posted would each wait for the other's postings to end.
            await ctx.db.lock("plans with reports")
        for number, step in enumerate(args.steps, 1):
            try:
                done.append(await _run(ctx, number, step, done, results, preview=args.preview))
            except Refusal as refusal:
                raise _at_step(ctx, refusal, number, step) from None
            await ctx.progress(number, len(args.steps), step.tool)
        needs_approval = await reasons_to_wait(ctx) if args.preview else []
    ctx.previewed = args.preview
    return PlanResult(committed=not args.preview, steps=done, needs_approval=needs_approval)


async def _run(
    ctx: Context, number: int, step: PlanStep, earlier: Sequence[StepResult], results: PlanResults, *, preview: bool
) -> StepResult:
    found = await ctx.runtime.find_tool(ctx.workspace, step.tool)
    if found is None:
        raise NotFound("There is no such tool.")
    if found.people_only:
        raise NotPermitted("This tool is for people only, so it cannot be a step of a plan.")
    if not isinstance(found, CoreTool) or (found.borrows_permission and _stands_alone(found)):
        reason = (
            "What an app does cannot be rolled back, so its tools"
            if found.app
            else "Plans, undos, imports and attachments"
        )
        raise InvalidInput(f"{reason} cannot be steps of a plan.", next_step="Call it on its own.")
    if _is_report(found):
        found = replace(found, run=partial(_at_one_moment, found))
    prefix, asked = f"step{number}_", ctx.call.dialogue
    answers = {key.removeprefix(prefix): answer for key, answer in asked.answers.items() if key.startswith(prefix)}
    # The plan's own key covers its steps.
    arguments, _ = split_key(_References(earlier).resolve(step.arguments))
    outcome = await run_step(ctx, found, arguments, replace(asked, answers=answers))
    if any(effect.event == "company.updated" for effect in ctx.steps[-1].effects):
        # The time zone and the tax registration were read before the plan began.
        workspace = replace(await tenant_of(ctx.db, ctx.runtime.settings), fixed_day=ctx.workspace.fixed_day)
        ctx.call = replace(ctx.call, caller=replace(ctx.caller, workspace=workspace))
    return StepResult(
        tool=found.name,
        call_id=None if preview else outcome.call_id,
        result=results.read(outcome.body or b"{}"),
        effects=effects_of(ctx.steps[-1]),
    )


def _stands_alone(found: CoreTool[Any, Any]) -> bool:
    """It runs many calls of its own, or takes a file."""
    return found.reports_progress or "content_base64" in found.args.model_fields


def _is_report(found: Tool | None) -> bool:
    return found is not None and found.permission == Permission.REPORTS_READ


async def _at_one_moment(report: CoreTool[Any, Any], ctx: Context, args: Args) -> View:
    """A report adds up several statements, and a plan has no snapshot.

    The rollback lets postings go on. They may hold a lock that a later step needs, such as that of the next number.
    """
    async with tentatively(ctx, keep=False):
        await hold_postings(ctx.db)
        view: View = await report.run(ctx, args)
    return view


@dataclass
class _References:
    earlier: Sequence[StepResult]
    size: int = 0

    def resolve(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.resolve(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self.resolve(inner) for inner in value]
        if not isinstance(value, str) or not (reference := _REFERENCE.fullmatch(value)):
            return value
        found = _look_up(reference, self.earlier)
        self.size += len(dumps(found))
        if self.size > MAX_REFERENCED_BYTES:
            raise InvalidInput("Its references stand for more than 1 MB. Refer to single fields.")
        return found


def _look_up(reference: re.Match[str], earlier: Sequence[StepResult]) -> Any:
    value = reference[0]
    if not 1 <= int(reference[1]) <= len(earlier):
        raise InvalidInput(
            "This step refers to a step that does not come before it.",
            next_step=f"{value} does not name an earlier step. Steps count from 1.",
        )
    found: Any = earlier[int(reference[1]) - 1].result
    for part in reference[2].split("."):
        try:
            found = found[int(part) if isinstance(found, list) else part]
        except (LookupError, TypeError, ValueError):
            known = f" It has: {', '.join(found)}." if isinstance(found, dict) else ""
            raise InvalidInput(
                "This step refers to something that the earlier step did not give.",
                next_step=f"{value} names {part!r}, which that result does not have.{known}",
            ) from None
    return found


def _at_step(ctx: Context, refusal: Refusal, number: int, step: PlanStep) -> Refusal:
    title = f" ({named.title})" if (named := ctx.runtime.tools.get(step.tool)) else ""
    place = with_sentence(f"Step {number} ({step.tool}):", f"Step {number}{title}:")
    refusal.message = joined([place, refusal.message, "No step of the plan was kept."])
    refusal.details = {**refusal.details, "step": number}
    if isinstance(refusal, Question):
        refusal.key = f"step{number}_{refusal.key}"
    return refusal
