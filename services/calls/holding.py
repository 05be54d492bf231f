"""Keeping a call until a person decides, and telling its caller where it stands."""

import re
from datetime import timedelta
from itertools import islice
from typing import Any
from uuid import UUID

import pydantic_core

from services.audit.record import OK, write_entry
from services.base import clock
from services.base.ids import ID_PATTERN
from services.base.jsonio import dumps, parse
from services.base.messages import joined
from services.base.refusals import ApprovalRequired, Conflict, RateLimited, Refusal
from services.calls.entries import refusal_entry
from services.calls.guard import MustWait
from services.calls.idempotency import Earlier, claim, fingerprint_of
from services.calls.models import HeldCall
from services.calls.repeats import check_on, rejected, require_not_done, same_calls, still_waiting
from services.calls.statuses import (
    APPROVED,
    EXPIRED,
    PENDING,
    REJECTED,
    WITHDRAWN,
    approval_url,
    details_of,
    outcome_of,
)
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from services.identity.roles import emails_of_those_who_may
from services.outbox.mail import Mail, enqueue_mail
from services.tools.call import Call

WAITS_FOR = timedelta(days=7)
MAX_PENDING = 200
# An agent that is held a hundred times in a row causes one mail.
_QUIET_AFTER_MAIL = timedelta(minutes=10)
# Names the held call in a URL elicitation, so that the client's retry asks about it and is not a new call.
ANSWER_PREFIX = "approval_"
_NAMED = re.compile(f"{ANSWER_PREFIX}({ID_PATTERN})")
_MOST_NAMED = 20


async def withdraw_calls_of(db: Transaction, app: str, permissions: list[str], reason: str) -> None:
    """End what an app has asked for, and what needs any of its permissions, unless it has begun to run."""
    await db.execute(
        """UPDATE held_calls SET outcome = $3, outcome_message = $4, expires_at = least(expires_at, $5)
           WHERE (app = $1 OR permissions && $2) AND outcome IS NULL AND run_call_id IS NULL
             AND (status = 'approved' OR status = 'pending' AND expires_at > $5)""",
        app,
        permissions,
        Conflict.code,
        reason,
        clock.now(),
    )


async def earlier_call(db: Transaction, call: Call, arguments: object, key: str | None) -> Earlier | None:
    """The call that this one repeats. If that was held, this gives its run, or refuses with where it stands."""
    if key:
        earlier = await claim(db, call, key, arguments)
        if earlier is None or (held := await db.get(HeldCall, earlier.call_id)) is None:
            return earlier
    elif not (held := await _sent_to_approve(db, call, arguments)):
        return None
    if held.outcome != OK or held.run_call_id is None:
        raise _refusal_for(call.caller.workspace, held)
    result = await db.fetchval("SELECT result FROM audit_details WHERE id = $1", held.run_call_id)
    return Earlier(held.run_call_id, result and result.encode())


async def hold(
    db: Transaction, call: Call, arguments: object, key: str | None, wait: MustWait, kept: dict[str, Any] | None = None
) -> Refusal:
    """Keep the call, unless it waits already. Raise the refusal, which is audited, once this has committed."""
    request = {"arguments": call.arguments, "answers": call.dialogue.answers, "pinned": call.pinned} | (kept or {})
    fingerprint = fingerprint_of(arguments)
    await db.lock(f"held calls of {call.caller.person_id}")
    earlier = [] if key else await same_calls(db, call, fingerprint)
    held = still_waiting(earlier)
    if held is None:
        require_not_done(call.caller.workspace, earlier[:1])
    elif await _supersede(db, held, call, wait):
        held = None
    refusal = _refusal_for(call.caller.workspace, held or await _keep(db, call, fingerprint, request, wait))
    await write_entry(db, refusal_entry(call, refusal))
    refusal.call_id = str(call.id)
    return refusal


async def _sent_to_approve(db: Transaction, call: Call, arguments: object) -> HeldCall | None:
    """The held call that a client's retry names, having sent its user to decide."""
    caller, fingerprint = call.caller, fingerprint_of(arguments)
    named = (_NAMED.fullmatch(name) for name in call.dialogue.answers)
    for approval_id in islice((UUID(found[1]) for found in named if found), _MOST_NAMED):
        held = await db.get(HeldCall, approval_id)
        asker = held and (held.tool, held.person_id, held.connection_id, held.app)
        if not held or asker != (call.tool.name, caller.person_id, caller.connection_id, caller.app):
            continue
        if fingerprint.hex() in (held.fingerprint.hex(), parse(held.request or "{}").get("as_sent")):
            return held
    return None


async def _supersede(db: Transaction, held: HeldCall, call: Call, wait: MustWait) -> bool:
    """Withdraw a held call whose records have changed, since it could never run. On another day dates differ anyway."""
    if held.digest == wait.digest or held.day != call.caller.workspace.today():
        return False
    withdrawn = await db.fetchval(
        """UPDATE held_calls SET outcome = $2, outcome_message = $3, expires_at = $4
           WHERE id = $1 AND status = $5 RETURNING true""",
        held.id,
        Conflict.code,
        "Its records changed and the agent asked again, so a newer request has taken its place.",
        clock.now(),
        PENDING,
    )
    return bool(withdrawn)


async def _keep(db: Transaction, call: Call, fingerprint: bytes, request: object, wait: MustWait) -> HeldCall:
    caller, now = call.caller, clock.now()
    [waiting] = await db.fetch(
        """SELECT count(*), count(*) FILTER (WHERE created_at > $3 AND permissions = $4) AS just_told FROM held_calls
           WHERE status = 'pending' AND person_id = $1 AND expires_at > $2""",
        caller.person_id,
        now,
        now - _QUIET_AFTER_MAIL,
        wait.permissions,
    )
    if waiting["count"] >= MAX_PENDING:
        raise RateLimited(
            f"This needs approval, and {MAX_PENDING} of your calls wait already. Have those decided first."
        )
    held = HeldCall(
        workspace_id=db.workspace_id,
        id=call.id,
        person_id=caller.person_id,
        connection_id=caller.connection_id,
        app=caller.app,
        app_grant=None if caller.grant is None else sorted(caller.grant),
        spend_key=caller.spend_key,
        tool=call.tool.name,
        fingerprint=fingerprint,
        permissions=wait.permissions,
        reasons=wait.reasons,
        request=pydantic_core.to_json(request).decode(),
        effects=dumps(wait.effects).decode(),
        day=caller.workspace.today(),
        digest=wait.digest,
        proposal=wait.proposal,
        marks=wait.marks,
        expires_at=now + WAITS_FOR,
    )
    await db.add(held)
    if not waiting["just_told"]:
        # Nothing that the agent wrote is in the mail, so it cannot be used to talk the reader into anything.
        asker = caller.email if caller.in_background else f"An agent or app of {caller.email}"
        text = (
            f"{asker} wants to: {call.tool.title.lower()}.\n\n{' '.join(wait.reasons)}\n\n"
            f"See exactly what it would do, and decide:\n{approval_url(caller.workspace, held.id)}\n\n"
            f"Anything else that waits is at {caller.workspace.address}/approvals\n"
        )
        deciders = await emails_of_those_who_may(db, wait.permissions)
        await enqueue_mail(db, Mail(deciders, f"{caller.workspace.name}: an action waits for approval", text))
    return held


def _refusal_for(workspace: Tenant, held: HeldCall) -> Refusal:
    """What the caller of a held call is told until it has run successfully."""
    details = details_of(workspace, held)
    url, status = details["url"], details["status"]
    if status == REJECTED:
        return rejected(workspace, held)
    if status == EXPIRED:
        return Conflict(
            "Nobody approved this in time.",
            next_step="If it is still wanted, call again with a new key.",
            details=details,
        )
    if status == WITHDRAWN:
        return Conflict(f"This no longer waits, and was not done: {held.outcome_message}", details=details)
    if held.outcome:
        return Conflict(joined(["This was approved, but could not be done:", outcome_of(held) or ""]), details=details)
    state = "It is approved and about to run." if status == APPROVED else f"Ask the user to decide at {url}."
    return ApprovalRequired(
        f"Not done yet: this needs a person's approval. {' '.join(held.reasons)}",
        next_step=(
            f"{state} It then runs by itself, so do not repeat it or split it up. To see where it stands: "
            f"{check_on(held)}."
        ),
        details=details,
    )
