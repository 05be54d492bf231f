"""The `tradehall` command. Every file of commands is loaded for each run, so each imports what it needs as it runs."""

import signal
import sys
from typing import Annotated

import typer

from services.base.discovery import modules_in
from services.base.refusals import Refusal
from tradehall.collector import begin_loading
from tradehall.problems import SetupProblem


def main() -> None:
    begin_loading()
    # So that a command that is told to stop removes its half-written file and leaves the embedded servers.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, callback=_begin)
    for file in modules_in("tradehall.commands"):
        cli.add_typer(file.commands)
    try:
        cli()
    except Refusal as refusal:
        sys.exit(f"{refusal.code}: {refusal.message}")
    except SetupProblem as problem:
        sys.exit(str(problem))
    except ValueError as error:
        from pydantic import ValidationError

        if not (isinstance(error, ValidationError) and error.title.endswith("Settings")):
            raise
        sys.exit("\n".join(f"TRADEHALL_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors()))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"tradehall {version('tradehall')}")
        raise typer.Exit


def _begin(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Workspaces where a business keeps its books and any AI agent can do that work safely."""
    from services.base.logs import configure_logs

    configure_logs()
