"""Running a tool from the command line."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from tradehall.console import AsJson, Slug, operator_as, with_runtime

if TYPE_CHECKING:
    from services.tools.call import Outcome
    from services.tools.runtime import Runtime

commands = typer.Typer()


@commands.command()
def call(
    slug: Slug,
    tool: str,
    email: Annotated[str, typer.Option("--as", help="The member to act as.")],
    args: Annotated[str, typer.Option(help="The arguments as JSON, or - to read them from standard input.")] = "{}",
    as_json: AsJson = False,
) -> None:
    """Run any tool as a member, audited as the operator's doing. A refusal exits 1."""
    from services.base.jsonio import dumps, parse
    from services.base.refusals import Refusal
    from services.calls.pipeline import call_tool

    async def work(runtime: Runtime) -> Outcome:
        return await call_tool(runtime, await operator_as(runtime, slug, email), tool, arguments)

    try:
        arguments = parse(typer.get_binary_stream("stdin").read() if args == "-" else args)
        outcome = with_runtime(work)
    except Refusal as refusal:
        if as_json:
            typer.echo(dumps(refusal.describe()))
        raise
    typer.echo(outcome.body or dumps({"content": outcome.content}))
