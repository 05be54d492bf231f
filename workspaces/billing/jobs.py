"""Billing's work in the background."""

from collections.abc import Awaitable, Callable
from uuid import UUID

import structlog

from services.base import clock
from services.billing.lots import expire_lots
from services.billing.plans import free_credits_reference, give_free_credits
from services.billing.settings import billing_settings
from services.billing.stripe import charging, events, payouts
from services.billing.stripe.sync import sync_workspace
from services.billing.stripe.top_ups import TOP_UP_JOB, top_up_if_low
from services.billing.trials import remind_of_trials
from services.billing.upkeep import expire_holds, renew_monthly_prices
from services.db.transaction import Transaction
from services.identity.authenticate import find_workspace, tenant_of
from services.identity.caller import Tenant
from services.outbox.queue import enqueue
from services.tools.module import Job, Schedule
from services.tools.runtime import Runtime

log = structlog.get_logger()
SYNC_JOB = "stripe.sync"


async def expire_credits(runtime: Runtime) -> None:
    async def expire(db: Transaction, workspace: Tenant) -> None:
        await expire_holds(db, workspace)
        await expire_lots(db)

    await _in_each(runtime, expire, "workspaces_with_expiries($1)", clock.now())


async def renew_credits(runtime: Runtime) -> None:
    async def renew(db: Transaction, workspace: Tenant) -> None:
        await give_free_credits(db)
        await renew_monthly_prices(db, workspace)
        await remind_of_trials(db, workspace)
        await top_up_if_low(db, workspace)

    free = free_credits_reference(clock.now()) if billing_settings().sells else None
    await _in_each(runtime, renew, "workspaces_with_renewals($1, $2)", clock.now(), free)


async def reconcile_with_stripe(runtime: Runtime) -> None:
    """In case an event never comes."""
    if billing_settings().sells:
        await _in_each(runtime, lambda db, _: enqueue(db, SYNC_JOB, {}), "workspaces_to_reconcile($1)", clock.now())


async def pay_developers(runtime: Runtime) -> None:
    for publisher_id in await payouts.publishers_to_pay(runtime.database) if billing_settings().sells else []:
        try:
            await payouts.start_payout(runtime.database, publisher_id)
        except Exception:
            log.exception("A payout could not be started", publisher_id=str(publisher_id))


async def _in_each(
    runtime: Runtime, work: Callable[[Transaction, Tenant], Awaitable[object]], function: str, *arguments: object
) -> None:
    for (workspace_id,) in await runtime.database.fetch(f"SELECT * FROM {function}", *arguments):
        try:
            async with runtime.database.transaction(workspace_id) as db:
                await work(db, await tenant_of(db, runtime.settings))
        except Exception:
            log.exception("Billing's upkeep failed for a workspace", workspace_id=str(workspace_id))


async def _sync(runtime: Runtime, job: Job) -> None:
    await sync_workspace(runtime.database, await find_workspace(runtime.database, runtime.settings, job.workspace_id))


async def _top_up(runtime: Runtime, job: Job) -> None:
    workspace = await find_workspace(runtime.database, runtime.settings, job.workspace_id)
    await charging.charge_top_up(runtime.database, workspace, job.payload["attempt"], job.payload["credits"])


async def _event(runtime: Runtime, job: Job) -> None:
    await events.handle_event(runtime.database, runtime.settings, job.payload["event"])


async def _payout(runtime: Runtime, job: Job) -> None:
    await payouts.send_payout(runtime.database, UUID(job.payload["payout"]))


JOBS = {SYNC_JOB: _sync, TOP_UP_JOB: _top_up, events.EVENT_JOB: _event, payouts.PAYOUT_JOB: _payout}
SCHEDULES = [
    Schedule(expire_credits, 30),
    Schedule(renew_credits, 300),
    Schedule(reconcile_with_stripe, 900),
    Schedule(pay_developers, 24 * 3600),
]
