"""Running a call that a person has approved: once, as its own caller, with that caller's rights as they are now."""

from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from services.audit.record import OK
from services.base import clock
from services.base.ids import first_id_at
from services.base.jsonio import dumps, parse
from services.base.refusals import AppFailed, Conflict, NotPermitted, Refusal, Unavailable
from services.calls.binding import NotAsApproved
from services.calls.callers import as_app, caller_in
from services.calls.models import HeldCall
from services.calls.pipeline import attempt
from services.calls.statuses import APPROVED
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.caller import Caller, Channel, Tenant
from services.outbox.queue import enqueue
from services.tools.call import Call, Dialogue
from services.tools.module import Job
from services.tools.outside import OutsideTool
from services.tools.runtime import Runtime

RUN_JOB = "held.run"
# Longer than a call to an app can take.
_OUTSIDE_CALL_ENDS = timedelta(minutes=5)


async def run_approved_job(runtime: Runtime, job: Job) -> None:
    await run_approved(runtime, job.workspace_id, UUID(job.payload["approval_id"]))


async def run_approved(runtime: Runtime, workspace_id: UUID, approval_id: UUID) -> None:
    """Does nothing unless the call is approved and has not run."""
    async with runtime.database.transaction(workspace_id) as db:
        held = await db.get(HeldCall, approval_id)
        if held is None or held.status != APPROVED or held.outcome:
            return
        asker = await asker_of(db, runtime, await tenant_of(db, runtime.settings), held)
    if held.run_call_id:
        await _settle_abandoned(runtime, held)
        return
    if isinstance(asker, str):
        await _wait_again(runtime, held)
        return
    call = None
    try:
        call = await _as_call(runtime, asker, held)
        if isinstance(call.tool, OutsideTool) and not await _begin_outside(runtime, call):
            return
        result = await attempt(runtime, call)
    except Refusal as refusal:
        result = refusal
    if isinstance(result, Unavailable):
        raise result
    async with runtime.database.transaction(workspace_id) as db:
        await _end(db, held, call.id if call else None, result if isinstance(result, Refusal) else None)


async def asker_of(db: Transaction, runtime: Runtime, workspace: Tenant, held: HeldCall) -> Caller | str:
    """The call's own caller as they are now, or else the reason why they cannot make it."""
    caller = await caller_in(db, runtime.settings, workspace.slug, held.person_id, held.connection_id)
    if caller is None:
        return "The connection or the member that asked for this no longer has access to the workspace."
    if caller.workspace.agents_paused:
        return "Agents and apps are paused in this workspace. Resume them under Agent limits, and then approve this."
    if caller.workspace.suspended:
        return "This workspace is suspended, so nothing can be changed in it."
    if not all(map(caller.may, held.permissions)):
        whose = "background access" if caller.in_background else "role"
        return f"The {whose} of {caller.email} no longer allows this."
    channel = await db.fetchval("SELECT channel FROM audit_entries WHERE id = $1", held.id)
    if channel in (Channel.AGENT, Channel.VIEW):
        caller.channel = Channel(channel)
    return caller


async def _wait_again(runtime: Runtime, held: HeldCall) -> None:
    """Its caller was stopped between the decision and the run. That must not use the approval up."""
    async with runtime.database.transaction(held.workspace_id) as db:
        await db.execute(
            """UPDATE held_calls SET status = 'pending', decided_by = NULL, decided_at = NULL
               WHERE id = $1 AND outcome IS NULL AND run_call_id IS NULL""",
            held.id,
        )


async def _begin_outside(runtime: Runtime, call: Call) -> bool:
    """What an app does cannot commit with the approval, so the approval is used up first. False if it has been."""
    async with runtime.database.transaction(call.caller.workspace.id) as db:
        take = "UPDATE held_calls SET run_call_id = $2 WHERE id = $1 AND run_call_id IS NULL AND outcome IS NULL"
        if taken := await db.fetchval(f"{take} RETURNING true", call.approval_id, call.id):
            await enqueue(db, RUN_JOB, {"approval_id": call.approval_id}, _OUTSIDE_CALL_ENDS * 1.2)
    return bool(taken)


async def _settle_abandoned(runtime: Runtime, held: HeldCall) -> None:
    """A call to an app whose worker died is not sent again, since the app may have done the work."""
    assert held.run_call_id
    if held.run_call_id > first_id_at((clock.now() - _OUTSIDE_CALL_ENDS).timestamp()):
        return
    async with runtime.database.transaction(held.workspace_id) as db:
        done = await db.fetchval("SELECT outcome = $2 FROM audit_entries WHERE id = $1", held.run_call_id, OK)
        unknown = AppFailed("The server stopped during the call, so the app may or may not have done the work.")
        await _end(db, held, held.run_call_id, None if done else unknown)


async def _end(db: Transaction, held: HeldCall, call_id: UUID | None, refusal: Refusal | None) -> None:
    """Unless it has an outcome already, as a core tool's success does, or another worker's call is under way."""
    await db.execute(
        """UPDATE held_calls SET outcome = $2, outcome_message = $3, run_call_id = $4, differences = $5,
                  outcome_sentence = $6
           WHERE id = $1 AND outcome IS NULL AND (run_call_id IS NULL OR run_call_id = $4)""",
        held.id,
        refusal.code if refusal else OK,
        refusal and refusal.message,
        call_id,
        dumps(refusal.differences).decode() if isinstance(refusal, NotAsApproved) else None,
        refusal and refusal.sentence,
    )


async def _as_call(runtime: Runtime, caller: Caller, held: HeldCall) -> Call:
    workspace = replace(caller.workspace, fixed_day=held.day)
    if held.request is None or (tool := await runtime.find_tool(workspace, held.tool)) is None:
        raise Conflict("What this call asked for has been erased or is no longer offered.")
    caller = replace(caller, workspace=workspace, parent_call_id=held.id, spend_key=held.spend_key)
    if held.app:
        if (app := await as_app(runtime, caller, held.app, held.app_grant or ())) is None:
            raise NotPermitted("The app that asked for this is no longer installed.")
        caller = app
    request = parse(held.request)
    return Call(caller, tool, request["arguments"], Dialogue(request["answers"]), held.id, request.get("pinned", {}))
