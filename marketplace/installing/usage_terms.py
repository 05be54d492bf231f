"""The cap and the trial that a workspace agrees to with an app's version."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Annotated

from pydantic import Field

from marketplace.catalogue.releases import Release
from marketplace.event_names import USAGE_CAP_CHANGED
from marketplace.installing.offers import is_free_here
from marketplace.installing.subscriptions import tell_app
from services.apps.models import Installation
from services.audit.effects import Effect
from services.base import clock
from services.base.money import plain
from services.billing.amounts import MAX_CREDITS, show_credits, to_credits, to_millicredits
from services.billing.trials import start_trial, trial_end
from services.billing.usage_caps import default_cap, read_cap, set_cap, stored_cap
from services.tools.context import Context
from services.tools.fields import View

UsageCap = Annotated[Decimal, Field(ge=0, le=MAX_CREDITS, decimal_places=3)]


class MeterUsage(View):
    meter: str
    label: str
    unit_credits: Decimal
    quantity: Decimal


class UsageTerms(View):
    """As they are, or as they would be on agreeing to the version."""

    app: str
    name: str
    # Credits a month. None if the version has no meters.
    usage_cap: Decimal | None
    used: Decimal
    resets_on: date
    meters: list[MeterUsage]
    free: bool
    # Set if a trial is under way or would begin.
    trial_ends_at: datetime | None
    trial_is_over: bool


async def agree_to_usage(ctx: Context, installation: Installation, release: Release, cap: Decimal | None) -> None:
    """Without a cap, the one that the workspace last had stays, so reinstalling or upgrading never raises it."""
    if cap is not None or release.manifest.meters:
        await change_cap(
            ctx, installation, release, await _offered_cap(ctx, release) if cap is None else to_millicredits(cap)
        )
    if release.manifest.trial_days and not await is_free_here(ctx.db, release):
        await start_trial(ctx.db, release.slug, release.manifest.trial_days)


async def change_cap(ctx: Context, installation: Installation, release: Release, millicredits: int) -> None:
    if millicredits != (before := await stored_cap(ctx.db, release.slug)):
        await set_cap(ctx.db, release.slug, millicredits)
        if before is not None:
            await tell_app(ctx, installation, USAGE_CAP_CHANGED, release)
        summary = f"let the app {release.manifest.name} charge up to {show_credits(millicredits)} a month for usage"
        ctx.record(Effect("budget.usage_cap_set", ctx.workspace.id, summary))


async def usage_terms(ctx: Context, release: Release, *, installed: bool) -> UsageTerms | None:
    """None where there is neither a meter nor a trial to tell of."""
    manifest, now = release.manifest, clock.now()
    sandbox, ends_at = await is_free_here(ctx.db, release), await trial_end(ctx.db, release.slug)
    if ends_at is None and manifest.trial_days and not (installed or sandbox):
        ends_at = now + timedelta(days=manifest.trial_days)
    on_trial = ends_at is not None and ends_at > now
    if not (manifest.meters or on_trial or (ends_at and manifest.trial_days)):
        return None
    cap = await read_cap(ctx.db, release.slug, ctx.workspace.today(), free=sandbox or on_trial)
    counted = await ctx.db.fetch(
        "SELECT meter, quantity FROM meter_months WHERE (month, app, free) = ($1, $2, $3)", cap.month, cap.app, cap.free
    )
    quantities = {meter: plain(quantity) for meter, quantity in counted}
    return UsageTerms(
        app=release.slug,
        name=manifest.name,
        usage_cap=await shown_cap(ctx, release),
        used=to_credits(cap.used),
        resets_on=cap.resets_on,
        meters=[
            MeterUsage(meter=key, label=meter.label, unit_credits=meter.credits, quantity=quantities.get(key, 0))
            for key, meter in manifest.meters.items()
        ],
        free=cap.free,
        trial_ends_at=ends_at if on_trial else None,
        trial_is_over=ends_at is not None and not on_trial,
    )


async def shown_cap(ctx: Context, release: Release) -> Decimal | None:
    return to_credits(await _offered_cap(ctx, release)) if release.manifest.meters else None


async def _offered_cap(ctx: Context, release: Release) -> int:
    stored = await stored_cap(ctx.db, release.slug)
    prices = (to_millicredits(meter.credits) for meter in release.manifest.meters.values())
    return default_cap(prices) if stored is None else stored
