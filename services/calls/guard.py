"""Deciding, once a tool has run and before it commits, whether a person has to see it first.

The decision is made from the rows that the call wrote, so it covers every tool and every route alike. Noting those
rows has a price, and a script that nothing restricts does not pay it unless its call turns out to need approval.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from services.audit.effects import Effect, Measure
from services.base.jsonio import dumps
from services.calls.binding import require_as_shown
from services.calls.counting import Amounts, add_to_tallies, count, limits_on, limits_passed, rates_unchecked
from services.calls.idempotency import fingerprint_of
from services.calls.limits import Limit, actor_of
from services.calls.models import HeldCall
from services.calls.outside import SHARED
from services.calls.rates import known_rates, note_rates
from services.calls.repeats import (
    hashed,
    rejected,
    rejections_of,
    require_not_done,
    same_calls,
    still_waiting,
    was_rejected,
)
from services.db.changes import Changes, take_changes
from services.tools.call import Call
from services.tools.context import Context
from services.tools.fields import Args
from services.tools.inspection import Findings
from services.tools.module import inspector_of
from services.tools.tool import CoreTool, NoUndo, Tool


@dataclass
class MustWait(Exception):
    """Raised inside the call's transaction, to roll it back."""

    reasons: list[str]
    effects: list[Effect]
    # Whoever decides must hold all of these.
    permissions: list[str]
    digest: bytes | None = None
    proposal: str | None = None
    marks: list[str] | None = None


class MustBeWatched(Exception):
    """The call has to wait, and nothing is known of its rows to show. It is rolled back and run again."""


@dataclass(frozen=True, slots=True)
class _Assessment:
    changes: Changes
    limits: Sequence[Limit]
    findings: Findings
    effects: list[Effect]
    amounts: Amounts
    # Why it has to wait, limits and rejections aside.
    reasons: list[str]


def needs_watching(call: Call) -> bool:
    caller = call.caller
    return caller.is_agent and bool(
        caller.restricted or caller.workspace.held_tools or call.approval_id or actor_of(caller)
    )


def always_asks(tool: Tool) -> str:
    return f"This workspace always wants to see “{tool.title}”."


def effects_of(ctx: Context) -> list[Effect]:
    return [effect for each in ctx.with_steps for effect in each.effects if effect.event != SHARED]


async def reasons_to_wait(ctx: Context) -> list[str]:
    """For a preview, which must roll back afterwards."""
    if not ctx.caller.is_agent:
        return []
    found = await _assess(ctx)
    rejections = await rejections_of(ctx.db, ctx.call, b"?", found.findings.marks)
    passed = await limits_passed(ctx.db, ctx.caller, found.limits, found.amounts)
    return [*map(was_rejected, rejections[:1]), *found.reasons, *passed]


async def guard(ctx: Context, args: Args, *, has_key: bool) -> None:
    """Count an agent's call, or stop it."""
    if ctx.previewed and not ctx.db.watched:
        return
    db, call, found = ctx.db, ctx.call, await _assess(ctx)
    if (ctx.previewed and not found.changes) or not (db.watched or found.amounts or found.reasons):
        return
    fingerprint = fingerprint_of(args.model_dump(exclude_unset=True))
    rejections = await rejections_of(db, call, fingerprint, found.findings.marks) if db.watched else []
    passed = await limits_passed(db, ctx.caller, found.limits, found.amounts)
    reasons = [*map(was_rejected, rejections[:1]), *found.reasons, *passed]
    if not has_key and (reasons or found.amounts):
        earlier = await same_calls(db, call, fingerprint)
        # With new headroom, a repeat of a call that waits would be done now, and again once approved.
        if waiting := still_waiting(earlier):
            reasons = reasons or waiting.reasons
        elif not rejections:
            require_not_done(ctx.workspace, earlier)
    if reasons:
        raise await _stop(ctx, found, reasons, rejections)
    await add_to_tallies(db, ctx.caller, found.amounts)


async def guard_approved(ctx: Context, held: HeldCall) -> None:
    """Count the run of an approved call, if it is still what the person was shown."""
    found = await _assess(ctx)
    description = await ctx.runtime.part(inspector_of).describe(ctx, found.changes)
    await require_as_shown(ctx.db, held, description, found.effects)
    await ctx.db.execute(
        "UPDATE held_calls SET effects = $2, proposal = $3 WHERE id = $1",
        held.id,
        dumps(found.effects).decode(),
        dumps(description.done).decode(),
    )
    await note_rates(ctx.db, found.effects, replace=False)
    await add_to_tallies(ctx.db, ctx.caller, found.amounts)


async def _assess(ctx: Context) -> _Assessment:
    db, effects, base = ctx.db, effects_of(ctx), ctx.workspace.currency
    changes, limits, findings = Changes(), [], Findings()
    if db.watched:
        changes, limits = await take_changes(db), await limits_on(db, ctx.caller)
        findings = await ctx.runtime.part(inspector_of).inspect(ctx, changes, bool(limits))
    rates = await known_rates(db, effects)
    used = findings.work_of | {each.call.tool.name for each in ctx.with_steps}
    reasons = [always_asks(ctx.runtime.declared[name]) for name in ctx.workspace.held_tools if name in used]
    if any(effect.measure is Measure.BANK_DETAILS_CHANGED for effect in effects):
        reasons.append("A change of bank details always needs a person's approval.")
    reasons += dict.fromkeys(reason for each in ctx.with_steps for reason in each.needs_person)
    if limits:
        reasons += findings.reasons or _cannot_be_undone(ctx)
        reasons += rates_unchecked(limits, effects, rates, base)
    return _Assessment(changes, limits, findings, effects, count(findings.amounts, effects, rates, base), reasons)


def _cannot_be_undone(ctx: Context) -> list[str]:
    """Final work that no limit counts. The tools that only an undo runs are final too, but they put things back."""
    titles = [
        tool.title
        for each in ctx.with_steps
        if isinstance(tool := each.call.tool, CoreTool) and isinstance(tool.undo, NoUndo) and not tool.internal
        # These change only what is the app's own, to which a person agreed at installing.
        if not tool.apps_only
        if (own := [effect for effect in each.effects if effect.event != SHARED])
        if not any(effect.measure for effect in own)
    ]
    return [f"“{title}” cannot be undone, so it needs a person's approval." for title in dict.fromkeys(titles)]


async def _stop(ctx: Context, found: _Assessment, reasons: list[str], rejections: Sequence[HeldCall]) -> Exception:
    if not ctx.db.watched:
        return MustBeWatched()
    description = await ctx.runtime.part(inspector_of).describe(ctx, found.changes)
    # Nobody is asked again about exactly what they have rejected.
    if same := next((held for held in rejections if held.digest in (None, description.digest)), None):
        return rejected(ctx.workspace, same)
    description.proposed.destinations = found.findings.destinations
    return MustWait(
        reasons,
        [replace(effect, summary=description.hide_numbers(effect.summary)) for effect in found.effects],
        sorted({needed for each in ctx.with_steps for needed in (each.call.tool.permission, *each.required)}),
        description.digest,
        dumps(description.proposed).decode(),
        hashed(found.findings.marks | found.findings.related_marks),
    )
