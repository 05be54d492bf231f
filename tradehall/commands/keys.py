"""Changing the secret key, and the keys that sign."""

from __future__ import annotations

import secrets
from dataclasses import asdict
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from tradehall.console import AsJson, show, with_runtime
from tradehall.problems import SetupProblem

if TYPE_CHECKING:
    from services.base.settings import Settings
    from services.tools.runtime import Runtime
    from services.upkeep.keys import Standing

commands = typer.Typer()
commands.add_typer(
    group := typer.Typer(help="The secret key, and the signing keys.", no_args_is_help=True), name="keys"
)


class Signed(StrEnum):
    APPS = "apps"
    AUDIT = "audit"


@group.command()
def status(as_json: AsJson = False) -> None:
    """Say how many stored secrets are under the current key, and how many under old ones."""
    from services.upkeep.keys import standing

    async def work(runtime: Runtime) -> None:
        await _tell(runtime, await standing(runtime), as_json)

    with_runtime(work)


@group.command()
def rewrap(as_json: AsJson = False) -> None:
    """Seal every stored secret with the current key. Safe to stop and repeat. Exits 1 while an old key is needed."""
    from services.upkeep.keys import rewrap_all

    async def work(runtime: Runtime) -> bool:
        await _tell(runtime, now := await rewrap_all(runtime), as_json)
        return now.settled

    raise typer.Exit(0 if with_runtime(work) else 1)


@group.command()
def generate() -> None:
    """Replace the key that was generated into the data folder. The old one is kept for reading."""
    from services.base.vault import Vault
    from tradehall.home import keep_secret_keys, kept_secret_keys

    given = _with_a_generated_key()
    keep_secret_keys(given.home, [key := secrets.token_hex(32), *kept_secret_keys(given.home)])
    typer.echo(f"The new key has the id {Vault(key).ids[0]}. Restart Tradehall, then run `tradehall keys rewrap`.")


@group.command()
def forget() -> None:
    """Remove the old keys from the data folder, once nothing is sealed with them."""
    from services.upkeep.keys import keys_in_use, standing
    from tradehall.home import keep_secret_keys

    given = _with_a_generated_key()

    async def work(runtime: Runtime) -> None:
        if await keys_in_use(runtime) != runtime.vault.ids[:1] or not (await standing(runtime)).settled:
            raise SetupProblem("An old key is still needed. Run `tradehall keys rewrap` first.")
        keep_secret_keys(given.home, [runtime.settings.secret_key])

    with_runtime(work)
    typer.echo("The old keys are gone. Restart Tradehall for it to stop accepting them.")


@group.command()
def rotate(which: Annotated[Signed, typer.Argument(help="What the key signs: calls to apps, or the trail.")]) -> None:
    """Replace a signing key."""
    from marketplace.calling.signing import rotate_key
    from services.audit.keys import rotate_audit_key

    async def for_the_trail(runtime: Runtime) -> str:
        async with runtime.database.transaction() as db:
            return (await rotate_audit_key(db, runtime.vault)).thumbprint()

    if which is Signed.APPS:
        with_runtime(rotate_key)
        typer.echo("Within a minute calls are signed with the new key. The old one stays published for ten minutes.")
    else:
        typer.echo(
            f"The trail is now signed with {with_runtime(for_the_trail)}. What was signed before still verifies."
        )


def _with_a_generated_key() -> Settings:
    from services.base.settings import Settings
    from tradehall.home import kept_secret_keys

    given = Settings()
    if given.secret_key:
        raise SetupProblem(
            "The key is set in TRADEHALL_SECRET_KEY, so change it there, with TRADEHALL_OLD_SECRET_KEYS. "
            "`openssl rand -hex 32` makes a new one."
        )
    if not kept_secret_keys(given.home):
        raise SetupProblem(f"{given.home} holds no key. Is TRADEHALL_HOME right?")
    return given


async def _tell(runtime: Runtime, now: Standing, as_json: bool) -> None:
    from services.upkeep.keys import keys_in_use

    current, *old = runtime.vault.ids
    needed = not now.settled or await keys_in_use(runtime) != [current]
    if as_json:
        summary = {"key": current, "old_keys": old, "old_keys_needed": needed, "remaining": now.remaining}
        return show(summary | asdict(now), as_json)
    typer.echo(f"Current key: {current}. Old keys: {', '.join(old) or 'none'}.\n")
    typer.echo(f"{'':36}{'current':>10}{'old':>10}{'unreadable':>12}")
    for tally in now.columns:
        typer.echo(f"{tally.column:36}{tally.current:>10}{tally.old:>10}{tally.unreadable:>12}")
    for name in now.behind:
        typer.echo(f"The running {name} still writes with an old key. Restart it with the current one.")
    if needed:
        typer.echo("\nKeep the old keys until `tradehall keys rewrap` has finished.")
    elif old:
        typer.echo("\nNothing stored needs the old keys. Removing them signs out browsers not seen since the change.")
    return None
