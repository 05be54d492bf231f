"""Exporting a workspace's trail, and verifying an export."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tradehall.console import AsJson, Slug, show, with_runtime, with_transaction
from tradehall.problems import SetupProblem

if TYPE_CHECKING:
    from joserfc.jwk import OKPKey

    from services.identity.caller import Tenant
    from services.tools.runtime import Runtime

commands = typer.Typer()
commands.add_typer(audit := typer.Typer(help="The audit trail."), name="audit")


@audit.command()
def export(slug: Slug, file: Annotated[Path, typer.Argument(dir_okay=False)], as_json: AsJson = False) -> None:
    """Write a workspace's trail as JSON Lines."""
    from services.audit.export import export_lines
    from tradehall.files import private_file

    async def work(runtime: Runtime) -> None:
        async for lines in export_lines(runtime.database, runtime.vault, await _sealed(runtime, slug)):
            output.write(lines)

    with private_file(file) as output:
        with_runtime(work)
    show({"file": str(file)}, as_json)


@audit.command()
def verify(
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False)],
    key: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="The published key. By default this installation's."),
    ] = None,
    checkpoint: Annotated[
        list[Path] | None, typer.Option(exists=True, dir_okay=False, help="A checkpoint kept earlier. May be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check an export. Exits 1, naming the first fault, if it was altered."""
    from services.audit.verify import Altered, verify_export

    public = _read_keys(key) if key else _own_keys()
    earlier = [path.read_text(errors="replace") for path in checkpoint or ()]
    try:
        with file.open("rb") as lines:
            chain = verify_export(lines, public, earlier)
    except Altered as altered:
        show({"ok": False, "fault": str(altered)}, as_json)
        raise typer.Exit(1) from None
    found = {"ok": True, "entries": chain.entries, "erased": chain.erased, "key": chain.key_id}
    show(found | {"key_is_retired": chain.key_id != public[0].thumbprint()}, as_json)


@audit.command("key")
def print_key() -> None:
    """Print the public key that checkpoints and exports are signed with, and those that it replaced."""
    from services.audit.chain import published
    from services.base.jsonio import dumps

    typer.echo(dumps(published(_own_keys())))


@audit.command("checkpoint")
def print_checkpoint(slug: Slug) -> None:
    """Print a signed checkpoint of a workspace's trail, to keep."""
    from services.audit.sealing import head_of

    async def work(runtime: Runtime) -> str | None:
        async with runtime.database.transaction((await _sealed(runtime, slug)).id) as db:
            return (await head_of(db, runtime.vault)).signed

    typer.echo(with_runtime(work))


async def _sealed(runtime: Runtime, slug: str) -> Tenant:
    from services.calls.backlog import drain_backlog
    from services.identity.authenticate import find_workspace

    workspace = await find_workspace(runtime.database, runtime.settings, slug)
    await drain_backlog(runtime, workspace.id)
    return workspace


def _own_keys() -> list[OKPKey]:
    from services.audit.keys import audit_keys

    return with_transaction(audit_keys)


def _read_keys(path: Path) -> list[OKPKey]:
    from joserfc.errors import JoseError

    from services.audit.chain import keys_in
    from services.base.jsonio import parse
    from services.base.refusals import InvalidInput

    try:
        return keys_in(parse(path.read_bytes()))
    except (InvalidInput, JoseError, KeyError, TypeError, ValueError) as error:
        raise SetupProblem(f"{path} is not a public key as `tradehall audit key` prints it.") from error
