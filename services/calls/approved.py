"""Running a call that a person has approved: once, as its own caller, with that caller's rights as they are now."""

from dataclasses import replace
from datetime import timedelta
from uuid import UUID

from services.audit.record import OK
from services.base import clock
from services.base.ids import first_id_at
from services.base.jsonio import parse
from services.base.refusals import AppFailed, Conflict, NotPermitted, Refusal, Unavailable
from services.calls.holding import APPROVED
from services.calls.models import HeldCall
from services.calls.pipeline import attempt
from services.db.transaction import Transaction
from services.identity.authenticate import caller_for_connection, caller_for_person, tenant_of
from services.identity.caller import Caller, Channel, Tenant
from services.outbox.queue import enqueue
from services.tools.call import Call, Dialogue, OutsideTool
from services.tools.module import Job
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
        workspace = await tenant_of(db, runtime.settings)
    if held is None or held.status != APPROVED or held.outcome:
        return
    if held.run_call_id:
        await _settle_abandoned(runtime, held)
        return
    call = None
    try:
        call = await _as_call(runtime, workspace, held)
        if isinstance(call.tool, OutsideTool) and not await _begin_outside(runtime, call):
            return
        result = await attempt(runtime, call)
    except Refusal as refusal:
        result = refusal
    if isinstance(result, Unavailable):
        raise result
    async with runtime.database.transaction(workspace_id) as db:
        await _end(db, held, call.id if call else None, result if isinstance(result, Refusal) else None)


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
        """UPDATE held_calls SET outcome = $2, outcome_message = $3, run_call_id = $4
           WHERE id = $1 AND outcome IS NULL AND (run_call_id IS NULL OR run_call_id = $4)""",
        held.id,
        refusal.code if refusal else OK,
        refusal and refusal.message,
        call_id,
    )


async def _as_call(runtime: Runtime, workspace: Tenant, held: HeldCall) -> Call:
    if held.request is None or (tool := await runtime.find_tool(workspace, held.tool)) is None:
        raise Conflict("What this call asked for has been erased or is no longer offered.")
    request = parse(held.request)
    caller = await _caller_now(runtime, workspace, held)
    return Call(caller, tool, request["arguments"], Dialogue(request["answers"]), held.id)


async def _caller_now(runtime: Runtime, workspace: Tenant, held: HeldCall) -> Caller:
    where = (runtime.database, runtime.settings, workspace.slug)
    if held.connection_id:
        caller = await caller_for_connection(*where, held.connection_id)
    else:
        caller = await caller_for_person(*where, held.person_id, Channel.APP)
    async with runtime.database.transaction(workspace.id) as db:
        if await db.fetchval("SELECT channel FROM audit_entries WHERE id = $1", held.id) == Channel.AGENT:
            caller = replace(caller, channel=Channel.AGENT)
    if held.app:
        [grant] = [await each.app_grant(runtime, workspace, held.app) for each in runtime.modules if each.app_grant]
        if grant is None:
            raise NotPermitted(f"The app {held.app} is no longer installed.")
        caller = replace(caller, channel=Channel.APP, app=held.app, grant=grant.intersection(held.app_grant or ()))
    return replace(caller, parent_call_id=held.id, spend_key=held.spend_key)
