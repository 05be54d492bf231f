"""Deciding, once a tool has run and before it commits, whether a person has to see it first."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from services.audit.effects import Effect, Measure
from services.base import clock
from services.base.jsonio import dumps, loads
from services.base.refusals import Conflict
from services.calls.idempotency import fingerprint_of, split_key
from services.calls.limits import add_to_tallies, limits_passed
from services.calls.outside import SHARED
from services.calls.rates import note_rates
from services.tools.context import Context
from services.tools.tool import CoreTool
from services.tools.validation import validate


class MustWait(Exception):
    """Raised inside the call's transaction, to roll it back."""

    def __init__(self, reasons: list[str], effects: list[Effect], permissions: Iterable[str]) -> None:
        self.reasons = reasons
        self.effects = effects
        self.permissions = sorted(set(permissions))


def always_asks(name: str) -> str:
    return f"This workspace always wants to see {name}."


def effects_of(ctx: Context) -> list[Effect]:
    return [effect for each in ctx.with_steps for effect in each.effects if effect.event != SHARED]


async def reasons_to_wait(ctx: Context) -> list[str]:
    if not ctx.caller.is_agent:
        return []
    effects = effects_of(ctx)
    used = [name for name in ctx.workspace.held_tools if any(_does_work_of(each, name) for each in ctx.with_steps)]
    reasons = list(map(always_asks, used))
    if any(effect.measure is Measure.BANK_DETAILS_CHANGED for effect in effects):
        reasons.append("A change of bank details always needs a person's approval.")
    return reasons + await limits_passed(ctx.db, ctx.caller, effects)


async def guard(ctx: Context, approved_effects: str | None) -> None:
    """`approved_effects` is what a person agreed to, if this is the run of a held call."""
    effects = effects_of(ctx)
    if approved_effects is None:
        if reasons := await reasons_to_wait(ctx) or await _reasons_it_waits(ctx, effects):
            used = (p for each in ctx.with_steps for p in (each.call.tool.permission, *each.required))
            raise MustWait(reasons, effects, used)
    else:
        require_as_approved(effects, approved_effects)
        await note_rates(ctx.db, effects, replace=False)
    await add_to_tallies(ctx.db, ctx.caller, effects)


def require_as_approved(effects: list[Effect], approved_effects: str) -> None:
    if terms_of(effects) != _terms(loads(approved_effects)):
        now = "; ".join(effect.summary for effect in effects[:5]) or "nothing"
        raise Conflict(f"Things have changed since this was held, so it was not done. It would now have: {now}.")


def terms_of(effects: list[Effect]) -> list[tuple[object, ...]]:
    """What someone who is shown these effects agrees to."""
    return _terms(loads(dumps(effects)))


def _does_work_of(ctx: Context, name: str) -> bool:
    """That tool, or one that needed its permission and has its reversal, as when reconciling records a payment."""
    if ctx.call.tool.name == name:
        return True
    tool = ctx.runtime.tools.get(name)
    return isinstance(tool, CoreTool) and tool.permission in ctx.required and any(s.tool == tool.undo for s in ctx.undo)


async def _reasons_it_waits(ctx: Context, effects: list[Effect]) -> list[str]:
    """If this repeats a call that is still held. With new headroom it would be done now, and again once approved."""
    caller, tool = ctx.caller, ctx.call.tool
    arguments, key = split_key(ctx.call.arguments)
    if key or not isinstance(tool, CoreTool) or not any(effect.amount or effect.foreign for effect in effects):
        return []
    reasons: list[str] | None = await ctx.db.fetchval(
        """SELECT reasons FROM held_calls
           WHERE (person_id, fingerprint, tool) = ($1, $2, $3) AND (connection_id, app) IS NOT DISTINCT FROM ($4, $5)
             AND outcome IS NULL AND (status = 'approved' OR status = 'pending' AND expires_at > $6)""",
        caller.person_id,
        fingerprint_of(validate(tool.args, arguments).model_dump(exclude_unset=True)),
        tool.name,
        caller.connection_id,
        caller.app,
        clock.now(),
    )
    return reasons or []


def _terms(effects: Iterable[Mapping[str, Any]]) -> list[tuple[object, ...]]:
    """Kind, party, amount and bank details. A party that the call itself makes has another id on each run."""
    effects = list(effects)
    made = [effect["record_id"] for effect in effects if effect["event"].endswith(".created")]
    return [
        (
            effect["event"],
            effect["measure"],
            Decimal(effect["amount"] or 0),
            made.index(effect["party_id"]) if effect["party_id"] in made else effect["party_id"],
            effect["terms"],
            effect.get("foreign"),
        )
        for effect in effects
    ]
