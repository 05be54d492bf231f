"""Operators, and helping someone who is locked out."""

from __future__ import annotations

from typing import TYPE_CHECKING

import typer

from tradehall.console import AsJson, show, with_runtime, with_transaction

if TYPE_CHECKING:
    from services.tools.runtime import Runtime

commands = typer.Typer()
commands.add_typer(operator := typer.Typer(help="The people who run this installation."), name="operator")


@operator.command()
def add(email: str, as_json: AsJson = False) -> None:
    """Give a person the operator's pages. Someone new gets their first password at the sign-in page's reset link."""
    from services.identity.members import ensure_person

    async def work(runtime: Runtime) -> str:
        async with runtime.database.transaction() as db:
            await db.execute("UPDATE people SET is_operator = true WHERE id = $1", await ensure_person(db, email))
        return runtime.settings.url

    url = with_runtime(work)
    show({"email": email, "pages": f"{url}/operator", "choose_a_password": f"{url}/reset"}, as_json)


@operator.command()
def remove(email: str) -> None:
    """Take the operator's pages away from a person. Their account and workspaces stay."""
    from services.base.refusals import NotFound

    demote = "UPDATE people SET is_operator = false WHERE email = lower($1) AND is_operator RETURNING id"
    if not with_transaction(lambda db, _: db.fetch(demote, email.strip())):
        raise NotFound(f"{email} is not an operator.")
    typer.echo(f"{email} is no longer an operator.")


@operator.command()
def unlock(email: str) -> None:
    """Turn off two-step sign-in for someone who has lost their authenticator and their recovery codes."""
    from services.accounts.people import find_account
    from services.accounts.second_factor import turn_off
    from services.base.refusals import NotFound

    async def work(runtime: Runtime) -> None:
        account = await find_account(runtime.database, email.strip().lower())
        if account is None or account.totp_secret is None:
            raise NotFound(f"{email} has no account with two-step sign-in.")
        await turn_off(runtime, account)

    with_runtime(work)
    typer.echo(f"Two-step sign-in is off for {email}, who has been told by email.")
