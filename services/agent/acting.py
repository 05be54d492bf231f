"""Making one of the model's calls, through the pipeline, and deciding what its outcome means for the run."""

from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import UUID

from services.agent.app_questions import ask_next, dialogue_for, next_round, without_answers
from services.agent.caution import caution_before
from services.agent.lease import Lease, try_later
from services.agent.models import AgentRun, AgentStep, Stage, Status
from services.agent.prompt import ASK_USER
from services.agent.results import resources_for_user, result_for_model
from services.agent.runs import as_agent, require_within_cap, rest, storable, wake
from services.base.jsonio import loads, parse
from services.base.refusals import (
    AppFailed,
    ApprovalRequired,
    BudgetExceeded,
    Conflict,
    InsufficientCredits,
    InvalidInput,
    NotPermitted,
    RateLimited,
    Refusal,
    Unauthorised,
    Unavailable,
)
from services.calls.access import attach_schema, require_read
from services.calls.outside import SHARED
from services.calls.pipeline import call_tool
from services.db.transaction import Transaction
from services.identity.caller import Caller
from services.tools.call import NO_DIALOGUE
from services.tools.questions import InputRequired, WrongState
from services.tools.tool import IDEMPOTENCY_KEY, Tool

IN_FLIGHT_WAIT = timedelta(seconds=5)
_KEPT_EFFECTS = 20
_EXECUTORS = ("readTool", "runTool")
# The model is not given the chance to look for a way round these.
_FINAL = (NotPermitted, Unauthorised, BudgetExceeded, InsufficientCredits)


async def act(lease: Lease, asker: Caller, step: AgentStep) -> None:
    runtime, agent, name = lease.runtime, as_agent(asker, lease.run_id), ""
    tool: Tool | None = None
    wrappers: set[str] = set()
    try:
        name, arguments, wrappers = _unwrapped(step)
        if name == ASK_USER:
            await _wait_for_user(lease, step, Status.NEEDS_ANSWER, _question_in(arguments))
            return
        if tool := await runtime.find_tool(agent.workspace, name):
            if "readTool" in wrappers:
                require_read(tool)
            if step.stage != Stage.CLEARED and not await _clear(lease, agent, step, tool, arguments):
                return
            if tool.allows(agent) and IDEMPOTENCY_KEY in tool.input_schema["properties"]:
                arguments[IDEMPOTENCY_KEY] = _key(step)
            if tool.app and asker.connection_id:
                # Whether a priced tool needs a spend key or a budget is decided by the connection's own channel.
                agent = replace(agent, channel=asker.channel)
        outcome = await call_tool(
            runtime, agent, name, arguments, dialogue_for(step) if tool and tool.app else NO_DIALOGUE
        )
    except Refusal as refusal:
        if tool and wrappers:
            attach_schema(refusal, tool)
        async with lease.locked() as (db, run):
            await _refused(db, run, step, name, refusal)
        return
    async with lease.locked() as (db, run):
        call_id = outcome.meta.get("tradehall/replay_of", outcome.call_id)
        effects = await _effects(db, call_id)
        returned = {"content": result_for_model(outcome), "resources": resources_for_user(outcome)}
        await _update(db, step, stage=Stage.DONE, text="", call_id=call_id, effects=effects, **returned)
        # From the trail, since after an approval or a crash this outcome is a free repeat of the call that was charged.
        run.millicredits += await db.fetchval("SELECT millicredits FROM audit_entries WHERE id = $1", call_id)
        run.failures, run.approval_id = 0, None


async def _clear(lease: Lease, agent: Caller, step: AgentStep, tool: Tool, arguments: dict[str, Any]) -> bool:
    """False if the user must be asked first, or has cancelled the run."""
    if caution := await caution_before(lease.runtime, agent, tool, arguments):
        if step.stage == Stage.PLANNED:
            await _wait_for_user(lease, step, Status.NEEDS_CONFIRMATION, caution.question, content=caution.terms)
            return False
        if caution.terms != step.content:
            raise Conflict(
                "Things have changed since the user said yes, so this was not done.", next_step="A new call asks again."
            )
    async with lease.locked() as (db, run):
        if run.status != Status.WORKING:
            return False
        require_within_cap(run, tool.millicredits)
        await _update(db, step, stage=Stage.CLEARED, title=tool.title)
    return True


def _key(step: AgentStep) -> str:
    return f"agent/{step.run_id}/{step.number}"


def _unwrapped(step: AgentStep) -> tuple[str, dict[str, Any], set[str]]:
    """An executor becomes the tool that it names here, so that it hides nothing from the question before a deletion."""
    name, arguments = (step.tool or "").strip(), parse(step.arguments)
    wrappers = set()
    while name in _EXECUTORS:
        wrappers.add(name)
        inner, arguments = arguments.get("name"), arguments.get("arguments") or {}
        if not isinstance(inner, str) or not isinstance(arguments, dict):
            raise InvalidInput(
                "The model asked for a tool in a way that cannot be read.",
                next_step="Give name as text and arguments as an object.",
            )
        name = inner.strip()
    arguments.pop(IDEMPOTENCY_KEY, None)
    return name, arguments, wrappers


def _question_in(arguments: dict[str, Any]) -> str:
    if not isinstance(question := arguments.get("question"), str) or not question.strip():
        raise InvalidInput.at("question", "Give the question as text.")
    return question


async def _wait_for_user(lease: Lease, step: AgentStep, status: Status, question: str, content: str = "") -> None:
    async with lease.locked() as (db, run):
        await _update(db, step, text=storable(question), content=content)
        await rest(db, run, status, question)


async def _refused(db: Transaction, run: AgentRun, step: AgentStep, tool: str, refusal: Refusal) -> None:
    details, sentence = refusal.details, storable(refusal.sentence)
    call_id, was_held = UUID(refusal.call_id) if refusal.call_id else None, "approval_id" in details
    sent = await _sent_before(db, run, step, tool) if isinstance(refusal, Conflict) and not was_held else None
    if isinstance(refusal, InputRequired):
        await _pass_on(db, run, step, tool, refusal)
    elif isinstance(refusal, WrongState):
        await _update(db, step, app_exchange=without_answers(step))
    elif isinstance(refusal, ApprovalRequired):
        run.approval_id, reasons = details["approval_id"], " ".join(details["reasons"])
        await rest(db, run, Status.NEEDS_APPROVAL, f"“{step.title}” waits for a person's approval. {reasons}")
    elif sent and "retry_after" in details:
        # An app may still be working on what a dead worker sent it. The key is freed when that call's time is up.
        if run.status == Status.WORKING:
            await wake(db, run, IN_FLIGHT_WAIT)
    elif sent or details.get("outcome") == "unknown":
        # The model would try again, as a new step with a new key.
        await _update(db, step, call_id=sent or call_id)
        doubt = f"“{step.title}” may have been done, but its result did not come back. Check before you ask again."
        await rest(db, run, Status.STOPPED, doubt, refusal.code)
    elif isinstance(refusal, RateLimited | Unavailable) or "retry_after" in details:
        await try_later(db, run, sentence, refusal.code, details.get("retry_after"))
    else:
        told = f"{refusal.code}: {storable(refusal.for_model)}"
        await _update(db, step, stage=Stage.REFUSED, text=sentence, content=told, call_id=call_id)
        if isinstance(refusal, _FINAL) or was_held:
            await rest(db, run, Status.STOPPED, sentence, refusal.code)


async def _pass_on(db: Transaction, run: AgentRun, step: AgentStep, tool: str, asked: InputRequired) -> None:
    try:
        exchange = next_round(step, asked)
    except AppFailed as failure:
        failure.call_id = asked.call_id
        await _refused(db, run, step, tool, failure)
        return
    stored = await _update(db, step, app_exchange=exchange.model_dump_json())
    if exchange.waiting:
        run.failures = 0
        await ask_next(db, run, stored, exchange)
    else:
        await try_later(db, run, "The app is not ready yet.", AppFailed.code)


async def _sent_before(db: Transaction, run: AgentRun, step: AgentStep, tool: str) -> UUID | None:
    """A refusal frees its key, so one that is taken belongs to an earlier sending of this step."""
    taken = "SELECT call_id FROM idempotency_keys WHERE (person_id, tool, key) = ($1, $2, $3)"
    call_id: UUID | None = await db.fetchval(taken, run.person_id, tool, _key(step))
    return call_id


async def _update(db: Transaction, step: AgentStep, **changes: Any) -> AgentStep:
    stored = await db.session.get_one(AgentStep, (step.workspace_id, step.run_id, step.number))
    return stored.sqlmodel_update(changes)


async def _effects(db: Transaction, call_id: UUID) -> list[dict[str, Any]]:
    """Of the call and of those beneath it, such as a plan's steps."""
    rows = await db.fetch(
        """SELECT d.effects FROM audit_entries e JOIN audit_details d ON d.id = e.id
           WHERE e.id = $1 OR e.parent_id = $1 ORDER BY e.at""",
        call_id,
    )
    effects = [effect for row in rows for effect in loads(row["effects"]) if effect["event"] != SHARED]
    return [{name: effect[name] for name in ("event", "record_id", "summary")} for effect in effects[:_KEPT_EFFECTS]]
