"""Starting, answering, following and cancelling a run."""

from datetime import datetime
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field
from sqlmodel import col, select

from services.agent.app_questions import answer_app
from services.agent.models import ENDED, AgentRun, AgentStep, Status
from services.agent.notices import WEBHOOK_SECRET
from services.agent.prompt import prompt_for
from services.agent.runs import as_agent, next_call, require_running, rest, resume, wake
from services.agent.settings import agent_settings
from services.agent.thinking import hold_for
from services.base import clock
from services.base.ids import hide_secrets
from services.base.outbound import Blocked, check_url
from services.base.refusals import Conflict, InvalidInput, RateLimited
from services.billing.amounts import to_millicredits
from services.billing.holds import release
from services.db.paging import cut_page, read_cursor
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.field_errors import IfMalformed
from services.tools.fields import Args, Page, Paging, Secret, Text, View
from services.tools.tool import Kind, NoUndo, tool
from workspaces.assistant.views import RunView, run_view
from workspaces.assistant.waiting import Waiting, own_run, waiting
from workspaces.audit.undo_state import UndoState, undo_states

MAX_WORKING = 5
_SHOWN_RUNS = 50
_SECRET_FORM = "Give whsec_ and then 24 to 64 random bytes in base64."
_WHSEC = r"^whsec_([A-Za-z0-9+/]{4}){8,21}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"


class AskAgent(Waiting):
    request: Text = Field("", description="The task in plain words or, with run_id, the user's reply or next request.")
    run_id: UUID | None = Field(None, description="The run to answer, follow up or cancel.")
    confirm: bool | None = Field(None, description="The user's yes or no, to a confirmation or an app's question.")
    answer: dict[str, Any] | None = Field(None, description="The user's values for the fields of question_form.")
    question_id: int | None = Field(None, description="The one being answered, so that a late reply is refused.")
    cancel: bool = False
    max_credits: Decimal | None = Field(None, ge=0, le=10**9, description="Stop rather than spend more than this.")
    webhook_url: str | None = Field(None, max_length=2000, description="Told whenever the run ends or waits.")
    webhook_secret: Annotated[str | None, Secret, IfMalformed(_SECRET_FORM)] = Field(
        None, pattern=_WHSEC, description="Signs those messages."
    )


class GetAgentRun(Waiting):
    run_id: UUID


class RunId(Args):
    run_id: UUID


class Conversation(View):
    runs: list[RunView]


class ConversationInBrief(View):
    conversation_id: UUID
    request: str
    status: str
    undo: UndoState | None
    asked_at: datetime


@waiting
@tool(
    Permission.WORKSPACE_READ,
    Kind.CREATE,
    undo=NoUndo("Credits that were used are not returned. What the run changed is undone call by call."),
    reports_progress=True,
    varies_by_role=True,
    synonyms="assistant AI delegate task",
)
async def ask_agent(ctx: Context, args: AskAgent) -> RunView:
    """Hand a whole task to the workspace's own agent, which acts with your rights. Its reasoning costs credits, so if
    you can call the other tools yourself, do. You MUST give request, unless you confirm or cancel a run. While the
    status is working or needs_approval, follow it with getAgentRun. For needs_answer or needs_confirmation, put its
    question to the user and call again with run_id.

    Example: askAgent({"request": "Invoice Acme for 12 days at their usual rate plus VAT, and send it."})
    """
    words = hide_secrets(args.request.encode()).decode()
    if args.run_id is None and (args.cancel or args.confirm is not None or args.answer is not None):
        raise InvalidInput.at("run_id", "Say which run this is about.")
    run = await own_run(ctx.db, ctx.caller, args.run_id, lock=True) if args.run_id else None
    if run and args.question_id is not None:
        await _require_still_asked(ctx, run, args.question_id)
    if run and args.cancel:
        await rest(ctx.db, run, Status.CANCELLED, "The run was cancelled.", Status.CANCELLED)
    elif run and (step := await _step_that_an_app_stopped(ctx.db, run)):
        await _require_a_place(ctx.db)
        await answer_app(ctx.db, run, step, args.answer, words, args.confirm)
    elif args.answer is not None:
        raise Conflict("This run is not waiting for an answer to an app's form.")
    elif run and run.status == Status.NEEDS_CONFIRMATION:
        if args.confirm is None:
            raise InvalidInput.at(
                "confirm", f"Answer yes or no. The run asks: {run.message}", next_step="Give true or false."
            )
        await _require_a_place(ctx.db)
        await resume(ctx.db, run, words, args.confirm)
    elif args.confirm is not None:
        raise Conflict("This run is not waiting for a confirmation.")
    elif not words:
        raise InvalidInput.at("request", "Say what you want.")
    elif run and run.status == Status.NEEDS_ANSWER:
        await _require_a_place(ctx.db)
        await resume(ctx.db, run, words, confirmed=False)
    else:
        run = await _start(ctx, args, words, run)
    return await run_view(ctx.db, ctx.caller, run)


async def _step_that_an_app_stopped(db: Transaction, run: AgentRun) -> AgentStep | None:
    step = await next_call(db, run.id) if run.status == Status.NEEDS_ANSWER else None
    return step if step and step.app_exchange else None


async def _require_still_asked(ctx: Context, run: AgentRun, question_id: int) -> None:
    if (await run_view(ctx.db, ctx.caller, run)).question_id != question_id:
        raise Conflict("That question has been answered already. Look at the run again.")


async def _require_a_place(db: Transaction) -> None:
    await db.lock("agent runs")
    if await db.fetchval("SELECT count(*) FROM agent_runs WHERE status = 'working'") >= MAX_WORKING:
        raise RateLimited(f"{MAX_WORKING} runs are at work already. Try again soon.", details={"retry_after": 10})


async def _start(ctx: Context, args: AskAgent, request: str, earlier: AgentRun | None) -> AgentRun:
    caller, db = ctx.caller, ctx.db
    require_running(ctx.workspace)
    await _require_a_place(db)
    unfinished = "SELECT true FROM agent_runs WHERE conversation_id = $1 AND status <> ALL ($2)"
    if earlier and await db.fetchval(unfinished, earlier.conversation_id, list(ENDED)):
        raise Conflict("The last request in this conversation has not ended. Wait for it, or cancel it.")
    cap = Decimal(agent_settings().agent_max_credits)
    run = AgentRun(
        workspace_id=db.workspace_id,
        id=ctx.call.id,
        conversation_id=earlier.conversation_id if earlier else ctx.call.id,
        person_id=caller.person_id,
        connection_id=caller.connection_id,
        channel=caller.channel,
        spend_key=caller.spend_key,
        request=request,
        max_millicredits=to_millicredits(cap if args.max_credits is None else min(cap, args.max_credits)),
        wake_at=clock.now(),
        webhook_url=args.webhook_url,
        sealed_webhook_secret=_sealed_secret(ctx, args),
    )
    await db.add(run)
    # A run that could not pay for its first step is refused now. Apps' tools would take another transaction to list.
    agent = as_agent(caller, run.id)
    tools = [each for each in ctx.runtime.tools.values() if each.allows(agent)]
    hold_id, _ = await hold_for(db, run, caller, await prompt_for(db, run, agent, tools))
    await release(db, hold_id)
    await wake(db, run)
    return run


def _sealed_secret(ctx: Context, args: AskAgent) -> str | None:
    if not args.webhook_url:
        return None
    if not args.webhook_secret:
        raise InvalidInput.at("webhook_secret", _SECRET_FORM)
    try:
        check_url(args.webhook_url, ctx.runtime.settings.private_app_origins)
    except Blocked as error:
        raise InvalidInput.at("webhook_url", str(error)) from None
    return ctx.runtime.vault.seal(WEBHOOK_SECRET, args.webhook_secret.encode())


@waiting
@tool(
    Permission.WORKSPACE_READ, Kind.READ, reports_progress=True, varies_by_role=True, synonyms="assistant task progress"
)
async def get_agent_run(ctx: Context, args: GetAgentRun) -> RunView:
    """See where a run that askAgent started stands: its steps, its answer or question, and the credits used. It is
    free, and waits a while if the run is still working.

    Example: getAgentRun({"run_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await run_view(ctx.db, ctx.caller, await own_run(ctx.db, ctx.caller, args.run_id))


@tool(
    Permission.WORKSPACE_READ,
    Kind.READ,
    people_only=True,
    page="/ask",
    varies_by_role=True,
    synonyms="assistant chat history",
)
async def get_conversation(ctx: Context, args: RunId) -> Conversation:
    """Read the conversation of yours that a run belongs to, oldest request first.

    Example: getConversation({"run_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    run = await own_run(ctx.db, ctx.caller, args.run_id)
    query = select(AgentRun).where(AgentRun.conversation_id == run.conversation_id)
    runs = await ctx.db.all(query.order_by(col(AgentRun.id).desc()).limit(_SHOWN_RUNS))
    return Conversation(runs=[await run_view(ctx.db, ctx.caller, each) for each in reversed(runs)])


@tool(
    Permission.WORKSPACE_READ,
    Kind.READ,
    people_only=True,
    page="/ask",
    varies_by_role=True,
    synonyms="assistant chat history",
)
async def search_conversations(ctx: Context, args: Paging) -> Page[ConversationInBrief]:
    """List your conversations with the workspace's agent, newest first.

    Example: searchConversations({})
    """
    rows = await ctx.db.fetch(
        """SELECT conversation_id, request, created_at AS asked_at,
                  ARRAY(SELECT id FROM agent_runs l WHERE l.conversation_id = r.id) AS run_ids,
                  (SELECT status FROM agent_runs l WHERE l.conversation_id = r.id ORDER BY l.id DESC LIMIT 1) AS status
           FROM agent_runs r WHERE person_id = $1 AND id = conversation_id AND ($2::uuid IS NULL OR id < $2)
           ORDER BY id DESC LIMIT $3""",
        ctx.caller.person_id,
        read_cursor(args.cursor, UUID),
        args.limit + 1,
    )
    page, cursor = cut_page(rows, args.limit, lambda row: row["conversation_id"])
    states = await undo_states(ctx.db, [(row["conversation_id"], run_id) for row in page for run_id in row["run_ids"]])
    items = [ConversationInBrief(**row, undo=states.get(row["conversation_id"])) for row in page]
    return Page[ConversationInBrief](items=items, next_cursor=cursor)
