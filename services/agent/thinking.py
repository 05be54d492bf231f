"""A model request as a priced call: hold its greatest cost, ask, then settle on the tokens reported."""

import asyncio
import importlib
import time
from collections.abc import Mapping
from dataclasses import asdict
from datetime import timedelta
from typing import Any
from uuid import UUID

from services.agent.lease import Lease, try_later
from services.agent.models import AgentRun, AgentStep, Stage, Status
from services.agent.prices import cost_of
from services.agent.prompt import ASK_USER, Prompt, prompt_for
from services.agent.replies import REQUEST_SECONDS, ModelFailed, Reply
from services.agent.runs import ASK_AGENT, as_agent, require_within_cap, rest, storable
from services.agent.settings import agent_settings
from services.audit.record import Entry, write_entry
from services.base.ids import new_id
from services.base.jsonio import dumps
from services.base.refusals import BudgetExceeded, Conflict, InsufficientCredits
from services.billing.holds import Price, hold, release, settle
from services.db.transaction import Transaction
from services.identity.caller import Caller

MODEL_FAILED = "model_failed"
_UNFINISHED = "The model did not finish its answer. Ask for a smaller part of the task."
_FEW_CREDITS = (
    "The model did not finish its answer, which was limited by the credits that were left for this run. Add credits or "
    "raise the budget, or ask for a smaller part of the task."
)
_HOLD_LIFE = timedelta(seconds=REQUEST_SECONDS + 60)
_LEAST_OUTPUT_TOKENS = 4096


class CapReached(Conflict):
    code = "cap_reached"


async def hold_for(db: Transaction, run: AgentRun, asker: Caller, prompt: Prompt) -> tuple[UUID, int]:
    """The hold, and the output tokens that it pays for. Refuses if a cap, a budget or the balance leaves no room.

    Few replies come near the longest allowed. So a workspace that cannot set that much aside is given a lower limit.
    """
    settings = agent_settings()
    if sum(step.tool is None for step in prompt.steps) >= settings.agent_max_steps:
        raise CapReached(f"A run may take {settings.agent_max_steps} steps. Ask again for what is left.")
    hold_id, output_tokens = new_id(), settings.model_max_output_tokens
    while True:
        most = prompt.greatest_cost(output_tokens)
        try:
            require_within_cap(run, most)
            # As the asker, so that a token needs its spend key and a connection its budget.
            await hold(db, asker, hold_id, Price(most, ASK_AGENT), _HOLD_LIFE)
        except (BudgetExceeded, InsufficientCredits):
            if output_tokens <= _LEAST_OUTPUT_TOKENS:
                raise
            output_tokens = max(_LEAST_OUTPUT_TOKENS, output_tokens // 2)
        else:
            return hold_id, output_tokens


async def think(lease: Lease, asker: Caller) -> None:
    runtime, settings, agent = lease.runtime, agent_settings(), as_agent(asker, lease.run_id)
    # In a thread, so that other jobs and the lease go on meanwhile.
    provider = await asyncio.to_thread(importlib.import_module, "services.agent.provider")
    await asyncio.to_thread(provider.model_maker, settings)
    tools = await runtime.tools_for(agent)
    async with lease.locked() as (db, run):
        if run.status != Status.WORKING:
            return
        prompt = await prompt_for(db, run, agent, tools)
        hold_id, output_tokens = await hold_for(db, run, asker, prompt)
        run.hold_id = hold_id
    started = time.perf_counter()
    try:
        reply: Reply = await provider.ask_model(runtime, settings, prompt, output_tokens, lease.write)
    except ModelFailed as failure:
        lease.draft = ""
        async with lease.locked() as (db, run):
            await release(db, hold_id)
            if failure.passing:
                await try_later(db, run, str(failure), MODEL_FAILED, failure.retry_after)
            else:
                await rest(db, run, Status.STOPPED, str(failure), MODEL_FAILED)
        return
    duration_ms = round((time.perf_counter() - started) * 1000, 3)
    async with lease.locked() as (db, run):
        charged = await settle(db, hold_id, cost_of(settings, reply.tokens))
        used = dumps({"model": settings.model, **asdict(reply.tokens)})
        asked = dumps({"run_id": run.id})
        await write_entry(db, Entry(hold_id, agent, ASK_AGENT, duration_ms, asked, used, millicredits=charged))
        run.millicredits += charged
        run.hold_id, run.failures, run.draft, lease.draft = None, 0, "", ""
        if reply.cut_short or not (reply.calls or reply.text.strip()):
            # A call that was cut off may have lost some of its lines.
            limited = reply.cut_short and output_tokens < settings.model_max_output_tokens
            await rest(db, run, Status.STOPPED, _FEW_CREDITS if limited else _UNFINISHED, MODEL_FAILED)
            return
        titles = {name: tool.title for name, tool in runtime.tools.items()} | {tool.name: tool.title for tool in tools}
        await _keep(db, run, reply, len(prompt.steps), titles | {ASK_USER: "Asked you"})


async def _keep(db: Transaction, run: AgentRun, reply: Reply, number: int, titles: Mapping[str, str]) -> None:
    """The calls are stored before any is made, so a worker that takes over makes the same ones with the same keys."""
    place: dict[str, Any] = {"workspace_id": run.workspace_id, "run_id": run.id}
    said = storable(reply.text) if reply.calls else ""
    await db.add(
        AgentStep(**place, number=number, stage=Stage.DONE, text=said, content=reply.whole),
        *(
            AgentStep(
                **place,
                number=number + offset,
                stage=Stage.PLANNED,
                tool=storable(call.tool),
                title=titles.get(call.tool, "Unknown tool"),
                arguments=call.arguments,
                provider_call_id=storable(call.provider_call_id),
            )
            for offset, call in enumerate(reply.calls, 1)
        ),
    )
    if not reply.calls or run.status != Status.WORKING:
        await rest(db, run, Status.DONE, reply.text)
