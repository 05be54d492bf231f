"""Running a plan's steps, each once or for each of its rows."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from services.base.jsonio import dumps, loads
from services.base.messages import Message, joined, with_sentence
from services.base.refusals import InvalidInput, NotFound, NotPermitted, Refusal, TooLarge
from services.calls.access import explain_refusal, may_call
from services.calls.guard import effects_of
from services.calls.idempotency import split_key
from services.calls.pipeline import unknown_tool
from services.calls.steps import run_step, tentatively
from services.identity.authenticate import tenant_of
from services.identity.permissions import Permission
from services.tools.call import Outcome
from services.tools.context import Context
from services.tools.fields import Args, View
from services.tools.questions import Question
from services.tools.sizes import PlanResults
from services.tools.tool import CoreTool, Kind, Tool
from workspaces.agent_controls.plans.brief import IdsOnly, ids_in, shortened
from workspaces.agent_controls.plans.notices import Notices
from workspaces.agent_controls.plans.references import MAX_REPEATED_BYTES, EmptyOperand, References
from workspaces.agent_controls.plans.rows import rows_for
from workspaces.agent_controls.plans.schemas import (
    MAX_ROWS_IN_A_CALL,
    ForEach,
    PlanStep,
    Repeated,
    Row,
    RunPlan,
    SampleRow,
    StepResult,
)
from workspaces.ledger.journal import hold_postings

_SAMPLE = 3
_PROGRESS_EVERY = 50
_SKIPPED = "Left alone, since a value that the calculation needs is empty."
_HAS_MORE = "More rows match the query than its limit took. The others were left alone."


@dataclass
class PlanRun:
    ctx: Context
    args: RunPlan
    # What later steps can refer to, which is more than the caller may have asked to be sent.
    earlier: list[Row] = field(default_factory=list)
    # Of the steps that repeat: each warning, and the rows that gave it.
    rows_warned: dict[str, list[int]] = field(default_factory=dict)
    _results: PlanResults = field(default_factory=PlanResults)
    _ids_only: IdsOnly = field(default_factory=IdsOnly)
    _rows: int = 0
    _repeated_bytes: int = 0

    async def run(self) -> list[StepResult]:
        ctx, steps, done = self.ctx, self.args.steps, []
        if any(step.for_each for step in steps):
            # Two that work out new values from old ones must not both start from the same.
            await ctx.db.lock("plans that repeat")
        if any(_is_report(ctx.runtime.tools.get(step.tool)) for step in steps):
            # Two that had posted would each wait for the other's postings to end.
            await ctx.db.lock("plans with reports")
        for number, step in enumerate(steps, 1):
            try:
                each = step.for_each
                done.append(await (self._repeat(number, step, each) if each else self._once(number, step)))
            except Refusal as refusal:
                raise _at_step(ctx, refusal, number, step) from None
            await ctx.progress(number, len(steps), step.tool)
        return done

    async def _once(self, number: int, step: PlanStep) -> StepResult:
        tool = await _tool_of(self.ctx, step)
        arguments = References(self.earlier).resolve(step.arguments)
        outcome = await self._call(tool, arguments, f"step{number}_")
        self.earlier.append(result := self._results.read(outcome.body or b"{}"))
        if self.args.ids_only:
            return StepResult(tool=tool.name, result=self._ids_only.of(arguments, result))
        call_id = None if self.args.preview else outcome.call_id
        return StepResult(tool=tool.name, call_id=call_id, result=result, effects=effects_of(self.ctx.steps[-1]))

    async def _repeat(self, number: int, step: PlanStep, each: ForEach) -> StepResult:
        ctx, tool = self.ctx, await _tool_of(self.ctx, step)
        if not may_call(ctx.caller, tool):
            raise await explain_refusal(ctx.runtime, ctx.caller, tool, ctx.db)
        if not tool.writes:
            raise InvalidInput("Only a step that changes something can repeat.", next_step="Read with queryData.")
        rows, has_more = await rows_for(ctx, number, each, tool.name, References(self.earlier))
        self._rows += len(rows)
        if self._rows > MAX_ROWS_IN_A_CALL:
            raise TooLarge(f"A plan's steps can repeat for {MAX_ROWS_IN_A_CALL:,} rows in all. Split the plan.")
        summary, results, notices = Repeated(count=len(rows)), [], Notices(rows)
        for place, row in enumerate(rows, 1):
            references = References(self.earlier, row)
            try:
                if (arguments := self._arguments_for(tool, step, references)) is None:
                    summary.skipped += 1
                    notices.note(place, [_SKIPPED])
                    continue
                outcome = await self._call(tool, arguments, f"step{number}_row{place}_")
                notices.check_repeats(place, arguments, effects_of(ctx.steps[-1]))
            except Refusal as refusal:
                raise _at_row(refusal, place, row) from None
            results.append(ids := ids_in(loads(outcome.body or b"{}")))
            _count(summary, step, row, arguments, ids, ctx.steps[-1])
            notices.note(place, references.doubts)
            for warning in _notices_in(outcome.view):
                notices.of_tool[warning].append(place)
            if place % _PROGRESS_EVERY == 0 and place < len(rows):
                await ctx.progress(number - 1 + place / len(rows), len(self.args.steps), step.tool)
        summary.warnings = [*[_HAS_MORE] * has_more, *notices.warnings()]
        self.rows_warned |= notices.own | notices.of_tool
        self.earlier.append({**summary.model_dump(), "results": results})
        return StepResult(tool=tool.name, result=summary.model_dump())

    def _arguments_for(self, tool: Tool, step: PlanStep, references: References) -> Row | None:
        """None if the row is to be left alone: an item that has no price has none after a rise either."""
        try:
            arguments: Row = references.resolve(step.arguments)
        except EmptyOperand:
            if tool.kind is Kind.UPDATE:
                return None
            raise
        self._repeated_bytes += len(dumps(arguments))
        if self._repeated_bytes > MAX_REPEATED_BYTES:
            raise TooLarge("Written out for every row, the plan would be larger than 8 MB. Split it.")
        return arguments

    async def _call(self, tool: CoreTool[Any, Any], arguments: Row, prefix: str) -> Outcome:
        ctx, asked = self.ctx, self.ctx.call.dialogue
        answers = {key.removeprefix(prefix): answer for key, answer in asked.answers.items() if key.startswith(prefix)}
        # The plan's own key covers its steps.
        outcome = await run_step(ctx, tool, split_key(arguments)[0], replace(asked, answers=answers), from_agent=True)
        if any(effect.event == "company.updated" for effect in ctx.steps[-1].effects):
            # The time zone and the tax registration were read before the plan began.
            workspace = replace(await tenant_of(ctx.db, ctx.runtime.settings), fixed_day=ctx.workspace.fixed_day)
            ctx.call = replace(ctx.call, caller=replace(ctx.caller, workspace=workspace))
        return outcome


def _count(summary: Repeated, step: PlanStep, row: Row, arguments: Row, ids: Row, ran: Context) -> None:
    if not (effects := effects_of(ran)):
        summary.unchanged += 1
        return
    summary.changed += 1
    if len(summary.sample) < _SAMPLE:
        computed = {name: new for name, new in arguments.items() if new not in (step.arguments[name], *row.values())}
        made = {name: value for name, value in ids.items() if _is_made_by(ran, value)}
        did = [effect.summary for effect in effects[:_SAMPLE]]
        summary.sample.append(SampleRow(row=shortened(row), computed=shortened(computed), did=did, ids=made or None))


def _is_made_by(ran: Context, value: object) -> bool:
    return any(str(effect.record_id) == value and effect.record_id > ran.call.id for effect in ran.effects)


def _notices_in(view: View | None) -> list[str]:
    return [*getattr(view, "warnings", ()), *getattr(view, "blockers", ())]


async def _tool_of(ctx: Context, step: PlanStep) -> CoreTool[Any, Any]:
    found = await ctx.runtime.find_tool(ctx.workspace, step.tool)
    if found is None:
        unknown = await unknown_tool(ctx.runtime, ctx.caller, step.tool)
        raise NotFound("There is no such tool.", next_step=unknown.next_step)
    if found.people_only:
        raise NotPermitted("This tool is for people only, so it cannot be a step of a plan.")
    # One that borrows its permission and reports progress runs many calls of its own.
    if not isinstance(found, CoreTool) or (found.borrows_permission and found.reports_progress):
        reason = "What an app does cannot be rolled back, so its tools" if found.app else "Plans, undos and imports"
        raise InvalidInput(f"{reason} cannot be steps of a plan.", next_step="Call it on its own.")
    return replace(found, run=partial(_at_one_moment, found)) if _is_report(found) else found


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


def _at_row(refusal: Refusal, place: int, row: Row) -> Refusal:
    problem = refusal.prompt if isinstance(refusal, Question) else refusal.message
    # A query's rows have not been seen by the caller, so a number alone would not tell which it is.
    shown = with_sentence(f"Row {place}, {dumps(shortened(row)).decode()}:", f"Row {place}:")
    refusal.message = joined([shown, refusal.message])
    refusal.details = {**refusal.details, "row": place, "row_problem": Message(problem).sentence}
    if isinstance(refusal, Question):
        refusal.key = f"row{place}_{refusal.key}"
    return refusal


def _at_step(ctx: Context, refusal: Refusal, number: int, step: PlanStep) -> Refusal:
    title = f" ({named.title})" if (named := ctx.runtime.tools.get(step.tool)) else ""
    place = with_sentence(f"Step {number} ({step.tool}):", f"Step {number}{title}:")
    refusal.message = joined([place, refusal.message, "No step of the plan was kept."])
    refusal.details = {**refusal.details, "step": number}
    if isinstance(refusal, Question):
        refusal.key = f"step{number}_{refusal.key}"
    return refusal
