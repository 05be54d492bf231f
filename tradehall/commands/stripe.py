"""Setting up Stripe, and catching up with it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import typer

from tradehall.console import Slug, with_runtime

if TYPE_CHECKING:
    from services.tools.runtime import Runtime

commands = typer.Typer()
commands.add_typer(group := typer.Typer(help="Selling plans and credits through Stripe."), name="stripe")


@group.command()
def setup() -> None:
    """Create the plans, the customer portal and the webhook in Stripe. Run it again after changing a plan."""
    from services.billing.stripe.catalogue import set_up
    from services.billing.stripe.client import open_stripe, require_stripe

    async def work(runtime: Runtime) -> None:
        async with open_stripe() as stripe:
            async for step in set_up(stripe, runtime.settings.url):
                typer.echo(step)

    require_stripe()
    with_runtime(work)


@group.command()
def sync(slug: Slug) -> None:
    """Read a workspace's payments and plan from Stripe now, as an event would have."""
    from services.billing.stripe.client import require_stripe
    from services.billing.stripe.sync import sync_workspace
    from services.identity.authenticate import find_workspace

    async def work(runtime: Runtime) -> int:
        workspace = await find_workspace(runtime.database, runtime.settings, slug)
        return len((await sync_workspace(runtime.database, workspace)).payments)

    require_stripe()
    typer.echo(f"{slug} agrees with Stripe. Payments found: {with_runtime(work)}.")
