"""Finding a tool that is not in the caller's list."""

import asyncio
from collections.abc import Iterable
from dataclasses import replace
from decimal import Decimal
from typing import Any

from pydantic import Field

from marketplace.calling.tool import AppTool
from services.base.jsonio import dumps
from services.base.messages import Message
from services.billing.amounts import to_credits
from services.calls.access import explain_refusal, page_of
from services.db.paging import cut_page, read_cursor
from services.identity.caller import Caller, Channel
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Line, Page, Paging, View
from services.tools.search import Ranking, rank
from services.tools.tool import Kind, Tool, tool

# Clients cut a result at 25,000 tokens.
_PAGE_BYTES = 60_000


class FindTools(Paging):
    query: Line = Field("", description="A few English words for the task, or a tool's name.")
    app: Line | None = Field(None, description="An app's slug.")
    schemas: bool = Field(False, description="True gives every hit's schema.")
    limit: int = Field(5, ge=1, le=100)


class FoundTool(View):
    name: str
    description: str
    writes: bool
    app: str | None = None
    # Of an app's tool, as runTool takes them.
    app_version: str | None = None
    credits: Decimal | None = None
    people_only: bool = False
    url: str | None = Field(None, description="For a tool that only a person may use: the page to send them to.")
    input_schema: dict[str, Any] | None = None


class FoundTools(Page[FoundTool]):
    note: str | None = None


@tool(Permission.WORKSPACE_READ, Kind.READ, varies_by_role=True, everyday=1, synonyms="search features capabilities")
async def find_tools(ctx: Context, args: FindTools) -> FoundTools:
    """Search the tools that are not in your list: quotes, deals, orders, stock, banking, reports, tax, files, settings
    and more. Look here before you say that something cannot be done. The first hit comes with its schema.

    Example: findTools({"query": "email a quote"})
    """
    tools = [each for each in await _findable(ctx) if args.app in (None, "", each.app)]
    # In a thread, because the first search among a set of tools builds their index.
    ranking = await asyncio.to_thread(rank, tools, args.query) if args.query else Ranking(tools, [])
    skip = max(0, read_cursor(args.cursor, int) or 0)
    hits = [
        _describe(ctx.caller, each, in_full=args.schemas or place == 0)
        for place, each in enumerate(ranking.tools[skip : skip + args.limit + 1], skip)
    ]
    limit = _fitting(hits[: args.limit])
    found, cursor = cut_page(hits[: limit + 1], limit, lambda _: skip + limit)
    barred = await _why_barred(ctx, tools, args.query) if args.query and not args.app else None
    return FoundTools(items=found, next_cursor=cursor, note=barred or _note(ranking))


async def _findable(ctx: Context) -> list[Tool]:
    """With what the member could do in a browser, so that their agent can send them there."""
    tools = await ctx.runtime.tools_for(ctx.caller)
    if ctx.caller.app is None:
        member = _in_person(ctx.caller)
        tools += [each for each in ctx.runtime.tools.values() if each.people_only and each.allows(member)]
    return _searched(tools)


def _in_person(caller: Caller) -> Caller:
    return replace(caller, channel=Channel.BROWSER, read_only=False, modules=None)


def _searched(tools: Iterable[Tool]) -> list[Tool]:
    return [each for each in dict.fromkeys(tools) if not (each.pages_only or each.is_executor)]


async def _why_barred(ctx: Context, findable: list[Tool], query: str) -> str | None:
    """If the best of all tools is not among the caller's, their agent must not conclude that there is none."""
    every = _searched([*ctx.runtime.tools.values(), *findable])
    if len(every) == len(findable):
        return None
    ranked = (await asyncio.to_thread(rank, every, query)).tools
    if not ranked or (best := ranked[0]) in findable:
        return None
    # Someone whose role lacks it is not sent to its page.
    caller = _in_person(ctx.caller) if best.people_only and ctx.caller.app is None else ctx.caller
    refusal = await explain_refusal(ctx.runtime, caller, best, ctx.db)
    return Message("The tool that fits best is one that you may not use.", f"It is {best.name}. {refusal.message}")


def _describe(caller: Caller, found: Tool, *, in_full: bool) -> FoundTool:
    view = FoundTool(name=found.name, description=found.summary, writes=found.writes, app=found.app)
    if found.people_only:
        view.people_only, view.url = True, page_of(caller, found)
    elif in_full:
        view.description, view.input_schema = found.description, found.input_schema
    if isinstance(found, AppTool):
        view.app_version, view.credits = found.installed.release.version, to_credits(found.millicredits)
    return view


def _note(ranking: Ranking) -> str | None:
    if not ranking.tools:
        return "No tool that you may use fits. Try other words, or leave out the query to see them all."
    if ranking.unknown:
        return f"No tool mentions {', '.join(ranking.unknown[:5])}. If that is the task itself, these may not fit."
    return None


def _fitting(hits: list[FoundTool]) -> int:
    size = 0
    for number, each in enumerate(hits):
        if (size := size + len(dumps(each.model_dump()))) > _PAGE_BYTES:
            return max(1, number)
    return len(hits)
