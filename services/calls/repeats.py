"""A call that asks again for what was held before: still waiting, approved and done, or rejected."""

import hashlib
from collections.abc import Iterable
from datetime import timedelta

from sqlmodel import col, or_, select, text

from services.audit.record import OK
from services.base import clock
from services.base.messages import Message, joined
from services.base.refusals import Conflict, NotPermitted
from services.calls.models import WITHOUT_TEXTS, HeldCall
from services.calls.statuses import APPROVED, PENDING, REJECTION_LASTS, details_of, status_of
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from services.tools.call import Call

# For how long after its approval the same call is taken for a repeat, and not for the next of its kind.
_REPEAT_WITHIN = timedelta(days=3)


def hashed(marks: Iterable[str]) -> list[str]:
    """A mark can hold a name, and only its equality with another matters."""
    return sorted(hashlib.sha256(mark.encode()).hexdigest()[:20] for mark in marks)


async def same_calls(db: Transaction, call: Call, fingerprint: bytes) -> list[HeldCall]:
    """This call as its own caller had it held before, newest first."""
    query = select(HeldCall).where(
        HeldCall.person_id == call.caller.person_id,
        HeldCall.fingerprint == fingerprint,
        HeldCall.tool == call.tool.name,
        HeldCall.connection_id == call.caller.connection_id,
        HeldCall.app == call.caller.app,
    )
    # Plain SQL first, since nearly every call has none and would otherwise pay for a session.
    exists = "SELECT true FROM held_calls WHERE (person_id, fingerprint) = ($1, $2) LIMIT 1"
    if not await db.fetchval(exists, call.caller.person_id, fingerprint):
        return []
    return list(await db.all(query.options(*WITHOUT_TEXTS).order_by(col(HeldCall.id).desc()).limit(20)))


def still_waiting(earlier: Iterable[HeldCall]) -> HeldCall | None:
    return next((held for held in earlier if status_of(held) in (PENDING, APPROVED) and not held.outcome), None)


def check_on(held: HeldCall) -> str:
    return f'getApproval({{"approval_id": "{held.id}"}})'


def require_not_done(workspace: Tenant, earlier: Iterable[HeldCall]) -> None:
    for held in earlier:
        if held.outcome == OK and held.decided_at and held.decided_at > clock.now() - _REPEAT_WITHIN:
            raise Conflict(
                "A person approved this call and it has already run, so it was not done again.",
                next_step=f"For its result: {check_on(held)}. To do it once more, give a new idempotency_key.",
                details=details_of(workspace, held) | {"outcome": OK},
            )


async def rejections_of(db: Transaction, call: Call, fingerprint: bytes, marks: Iterable[str] = ()) -> list[HeldCall]:
    """Those in force that were of the same call or of the same effect, whichever agent asked. Newest first."""
    in_force, since = "status = 'rejected' AND lifted_at IS NULL", clock.now() - REJECTION_LASTS
    if not await db.fetchval(f"SELECT true FROM held_calls WHERE {in_force} AND decided_at > $1 LIMIT 1", since):
        return []
    same_call = (col(HeldCall.tool) == call.tool.name) & (col(HeldCall.fingerprint) == fingerprint)
    query = select(HeldCall).where(
        text(in_force), col(HeldCall.decided_at) > since, or_(same_call, col(HeldCall.marks).op("&&")(hashed(marks)))
    )
    return list(await db.all(query.options(*WITHOUT_TEXTS).order_by(col(HeldCall.decided_at).desc()).limit(20)))


def rejected(workspace: Tenant, held: HeldCall) -> NotPermitted:
    lifted = Message("They have since lifted the rejection.", "You may call again with a new idempotency_key.")
    said = f"A person rejected this, so it was not done.{_note_of(held)}"
    return NotPermitted(
        joined([said, lifted]) if held.lifted_at else Message(said, "Do not try it another way."),
        details=details_of(workspace, held) | {"note": held.note},
    )


def was_rejected(held: HeldCall) -> str:
    """Why a call waits that is not the rejected one over again, but has the same effect."""
    return f"A person rejected an earlier call with the same effect, on {held.decided_at:%Y-%m-%d}.{_note_of(held)}"


def _note_of(held: HeldCall) -> str:
    return f" They said: “{held.note}”" if held.note else ""
