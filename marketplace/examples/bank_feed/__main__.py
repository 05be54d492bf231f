"""Run with `python -m marketplace.examples.bank_feed`."""

import datetime as dt
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp_types import InputRequiredResult, ToolAnnotations
from pydantic import BaseModel

from ..connector.app import Connector
from ..connector.environment import read_secret
from ..connector.questions import Answered, Answers, Question, Questions, Review
from .access import AccessUrls
from .fetching import Fetch
from .links import link_accounts
from .records import LastFetch, Progress
from .simplefin import read_balances

ADDS = ToolAnnotations(destructive_hint=False)
NEXT = "Fetch transactions now, or wait for the daily fetch."
server = MCPServer("bank-feed", log_level="WARNING")
app = Connector(Path(__file__).with_name("tradehall-app.json"), server)
access = AccessUrls(app.store, read_secret("APP_SECRET_KEY"))


class LinkedAccount(BaseModel):
    at_the_bank: str
    account: str
    complete_to: dt.date | None


class Status(BaseModel):
    last_fetched_at: dt.datetime | None
    problems: list[str]
    accounts: list[LinkedAccount]
    questions: list[Question]


@server.tool(name="connect", title="Connect your bank", annotations=ADDS)
async def connect(ctx: Context[Any, Any]) -> Answered | InputRequiredResult:
    """Use the setup token in the app's settings, and ask which of the workspace's bank accounts each account in the
    feed is. Run it again after adding an account on either side."""
    call = await app.admit(ctx)
    questions, problems = Questions(app.store, call.installation_id), []
    if ctx.request_state is None:
        feed = await read_balances(await access.of(call))
        problems = [f"The bank's server says: {error}" for error in feed.errors]
        problems += (await link_accounts(call, feed, questions)).problems
        problems += [] if feed.accounts else ["The server lists no accounts."]
    return questions.converse(ctx, None, review=False, then=NEXT, news=problems)


@server.tool(name="fetchTransactions", title="Fetch transactions", annotations=ADDS)
async def fetch_transactions(ctx: Context[Any, Any]) -> str:
    """Add the bank's posted transactions to the linked accounts as statement lines, with the bank's balance. It goes
    on as a job. It posts nothing to the books, and adds no line twice."""
    app.start_job(await app.admit(ctx), lambda job: Fetch(job, app.store, access).run())
    return "The fetch has started."


@server.tool(name="getStatus", title="Show the feed", annotations=ToolAnnotations(read_only_hint=True))
async def get_status(ctx: Context[Any, Any]) -> Status:
    """Give the linked accounts, what went wrong in the last fetch, and the app's questions with their answers."""
    call = await app.verify(ctx)
    last = app.store.table(call.installation_id, LastFetch).get()
    return Status(
        last_fetched_at=last.at if last else None,
        problems=last.problems if last else [],
        accounts=[
            LinkedAccount(at_the_bank=each.label, account=each.account, complete_to=each.complete_to)
            for each in app.store.table(call.installation_id, Progress).all().values()
        ],
        questions=Questions(app.store, call.installation_id).listed(answered_too=True),
    )


@server.tool(name="answerQuestions", title="Answer questions", annotations=ADDS)
async def answer_questions(
    ctx: Context[Any, Any], answers: Answers = None, review: Review = False
) -> Answered | InputRequiredResult:
    """Answer what the app will not guess: which account is which, and whether a line is one that the statement has
    already. The answers are the user's to give."""
    call = await app.admit(ctx)
    return Questions(app.store, call.installation_id).converse(ctx, answers, review=review, then=NEXT)


if __name__ == "__main__":
    app.serve(server)
