"""Undo: running the reversals that tools recorded, newest first."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, TypeVar
from uuid import UUID

from pydantic import Field

from services.base.messages import sentence_of
from services.base.refusals import Conflict, NotPermitted, Refusal
from services.billing.app_names import app_name
from services.calls.guard import effects_of, reasons_to_wait
from services.calls.steps import tentatively
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Notice, View
from services.tools.tool import CoreTool, Kind, NoUndo, tool
from workspaces.agent_controls.in_use import run_reversal
from workspaces.agent_controls.later_calls import ended_records, is_ending, mail_since, require_unchanged
from workspaces.agent_controls.undo_selection import Past, Selection, select_calls
from workspaces.audit.models import UndoneCall


class UndoCalls(Selection):
    confirm: bool = Field(False, description="Leave it out to see what would happen. True does it.")


class UndoItem(View):
    call_id: UUID
    at: datetime
    tool: str
    did: list[str]
    part_of: UUID | None = Field(None, description="The plan or import, if this is one of its many rows.")
    more: int = Field(0, description="How many more of those rows fare the same, and are not listed.")


Item = TypeVar("Item", bound=UndoItem)
_REVERSALS_LISTED = 3
_REMAINING_LISTED = 20


class Reversal(UndoItem):
    reversed_by: list[str]
    warnings: list[str] = Field(description="Mail that has gone out since, and cannot be recalled. Tell the user.")


class Remaining(UndoItem):
    reason: Notice
    undo_first: UUID | None = Field(None, description="A later call that is in the way. Undo it too, or first.")


class UndoResult(View):
    confirmed: bool = Field(description="False means that nothing was changed: this is what would happen.")
    reversed: list[Reversal]
    not_reversed: list[Remaining]
    needs_approval: list[str]


@dataclass
class _Progress:
    chosen: list[UUID]
    # Calls that the result speaks of already, so that no mail is mentioned twice.
    told: set[UUID]
    # Records that stay as a later call left them, so earlier calls on them must stay too.
    stuck: set[UUID | str] = field(default_factory=set)
    # Records that are void, reversed or deleted by now, so earlier calls on them have nothing left to reverse.
    ended: set[str] = field(default_factory=set)


@tool(
    Permission.WORKSPACE_READ,
    Kind.DESTROY,
    undo=NoUndo("An undo is not undone. Do the work again instead."),
    borrows_permission=True,
    reports_progress=True,
    varies_by_role=True,
    synonyms="revert roll back mistake last action change",
)
async def undo_calls(ctx: Context, args: UndoCalls) -> UndoResult:
    """Undo earlier calls, newest first: edits are restored, drafts removed, and what is in the books is reversed by
    proper entries. Without confirm it only shows what would happen and what cannot be reversed: show the user that
    first. Take call ids from searchAuditLog. It needs the permissions of the reversals.

    Example: undoCalls({"call_ids": ["0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"]})
    """
    await ctx.db.lock("undo")
    calls = await select_calls(ctx, args)
    # A long plan stands for its rows, or a thousand ids would be sent with each of a thousand statements.
    chosen = {past.part_of or past.id for past in calls}
    progress = _Progress(chosen=list(chosen), told=chosen)
    result = UndoResult(confirmed=args.confirm, reversed=[], not_reversed=[], needs_approval=[])
    async with tentatively(ctx, keep=args.confirm):
        for number, past in enumerate(calls):
            if not past.part_of or number % 50 == 0:
                await ctx.progress(number, len(calls), past.tool)
            if args.connection_id and (past.undone or past.is_reversal):
                continue
            item = UndoItem(
                call_id=past.id, at=past.at, tool=past.tool, did=_what_it_did(ctx, past), part_of=past.part_of
            )
            never = await _why_never(ctx, past, progress)
            outcome = Remaining(**dict(item), reason=never) if never else await _reverse(ctx, past, progress, item)
            if isinstance(outcome, Remaining):
                result.not_reversed.append(outcome)
            else:
                result.reversed.append(outcome)
        result.needs_approval = [] if args.confirm else await reasons_to_wait(ctx)
    ctx.previewed = not args.confirm
    result.reversed = _folded(result.reversed, _REVERSALS_LISTED)
    result.not_reversed = _folded(result.not_reversed, _REMAINING_LISTED)
    return result


def _folded(items: list[Item], most: int) -> list[Item]:
    """Of a long plan's rows, the first few that fare alike stand for the rest. A warning is never left out."""
    kept, alike = [], defaultdict[object, list[Item]](list)
    for item in items:
        listed = alike[item.part_of, item.tool, sentence_of(getattr(item, "reason", ""))]
        if item.part_of and len(listed) >= most and not getattr(item, "warnings", None):
            listed[-1].more += 1
        else:
            listed.append(item)
            kept.append(item)
    return kept


async def _why_never(ctx: Context, past: Past, progress: _Progress) -> str | None:
    declared = ctx.runtime.declared.get(past.tool)
    if past.undone:
        return "It has been undone already."
    if past.is_reversal:
        return "It is itself part of an undo. Do the work again instead."
    if past.app:
        return f"What the app {await app_name(ctx.db, past.app)} did in its own system cannot be recalled."
    if past.effects is None:
        return "Its details have been erased."
    if past.undo:
        return None
    _note_endings(progress, [(effect["event"], UUID(effect["record_id"])) for effect in past.effects])
    if isinstance(declared, CoreTool) and isinstance(declared.undo, NoUndo):
        return declared.undo.reason
    return "It recorded nothing that could reverse it."


async def _reverse(ctx: Context, past: Past, progress: _Progress, item: UndoItem) -> Reversal | Remaining:
    before = len(ctx.steps)
    subjects = (past.records - {ctx.workspace.id}) | past.settings(ctx.workspace.id)
    try:
        if subjects & progress.stuck:
            raise Conflict("A later call on the same record could not be undone.")
        async with tentatively(ctx):
            await require_unchanged(ctx, past, progress.chosen)
            progress.ended.update(map(str, await ended_records(ctx, past)))
            for step in reversed(past.undo):
                await _take_step(ctx, step, progress)
            # Again, now that the records are locked: someone may have got in between.
            await require_unchanged(ctx, past, progress.chosen)
    except NotPermitted:
        raise
    except Refusal as refusal:
        progress.stuck |= subjects | past.parties
        return Remaining(**dict(item), reason=refusal.message, undo_first=refusal.details.get("undo_first"))
    await ctx.db.add(UndoneCall(workspace_id=ctx.workspace.id, call_id=past.id, undo_call_id=ctx.call.id))
    effects = [effect for step in ctx.steps[before:] for effect in effects_of(step)]
    _note_endings(progress, [(effect.event, effect.record_id) for effect in effects])
    touched = past.records | past.accounts_changed | {effect.record_id for effect in effects}
    warnings = await mail_since(ctx, past, touched, progress.told)
    return Reversal(**dict(item), reversed_by=[effect.summary for effect in effects], warnings=warnings)


async def _take_step(ctx: Context, step: dict[str, Any], progress: _Progress) -> None:
    reversal = ctx.runtime.declared.get(step["tool"])
    if not isinstance(reversal, CoreTool):
        raise Conflict("The action that would reverse it is no longer offered.", next_step=f"That was {step['tool']}.")
    if not any(isinstance(value, str) and value in progress.ended for value in step["arguments"].values()):
        await run_reversal(ctx, reversal, step["arguments"])
        return
    # Its record has ended, so a refusal means that nothing is left of this step. The call's other steps still run.
    try:
        async with tentatively(ctx):
            await run_reversal(ctx, reversal, step["arguments"])
    except Refusal as refusal:
        if isinstance(refusal, NotPermitted) or "lock_date" in refusal.details:
            raise


def _note_endings(progress: _Progress, effects: list[tuple[str, UUID]]) -> None:
    progress.ended |= {str(record) for event, record in effects if is_ending(event)}


def _what_it_did(ctx: Context, past: Past) -> list[str]:
    declared = ctx.runtime.declared.get(past.tool)
    if declared is None or not declared.allows(ctx.caller):
        return []
    return [effect["summary"] for effect in past.effects or ()]
