"""Mail about budgets and a low balance. Each is noted in the transaction that queues it, so it goes out once."""

from collections.abc import Set

from services.base import clock
from services.billing.amounts import show_credits, to_credits
from services.billing.budgets import Standing, name_subject, standings
from services.billing.holds import read_funds
from services.billing.people import mail_billing_admins
from services.db.transaction import Transaction
from services.identity.caller import Tenant

WARNING_PERCENT = 80


async def alert_on_budgets(db: Transaction, workspace: Tenant, exhausted: Set[tuple[str, str]]) -> None:
    """`exhausted` has the subject and period of budgets whose last credits were too few for a call."""
    today = workspace.today()
    for budget in await standings(db, today):
        reached = budget.spent >= budget.limit or (budget.subject, budget.period) in exhausted
        if not budget.spent or not (reached or budget.spent * 100 >= budget.limit * WARNING_PERCENT):
            continue
        is_new = await db.fetchval(
            """UPDATE budgets SET mailed_percent = $3, mailed_for = $4 WHERE subject = $1 AND period = $2
               AND millicredits = $5 AND (mailed_for IS DISTINCT FROM $4 OR mailed_percent < $3) RETURNING true""",
            budget.subject,
            budget.period,
            100 if reached else WARNING_PERCENT,
            budget.period.start(today),
            budget.limit,  # It may have been raised since it was read.
        )
        if is_new:
            await _mail_budget(db, workspace, budget, reached)


async def _mail_budget(db: Transaction, workspace: Tenant, budget: Standing, reached: bool) -> None:
    name, member = await name_subject(db, budget)
    title = f"{budget.period.adjective} budget of {name}"
    await mail_billing_admins(
        db,
        workspace,
        f"the {title} is " + ("used up" if reached else f"{WARNING_PERCENT}% used"),
        f"{to_credits(budget.spent):,f} of the {show_credits(budget.limit)} in the {title} are spent. "
        f"Calls that would pass it are refused until it resets on {budget.period.next_start(workspace.today())}, "
        "or until it is raised. Free tools are not affected.",
        page="/settings/billing/budgets",
        also=member,
    )


async def alert_on_low_balance(db: Transaction, workspace: Tenant) -> None:
    # Credits that come in from here on must not have their own alert used up by this one.
    before = await db.fetchval("SELECT balance FROM credit_accounts")
    funds = await read_funds(db, clock.now())
    is_new = await db.fetchval(
        """UPDATE credit_accounts SET low_balance_mailed = true
           WHERE NOT low_balance_mailed AND $1 <= coalesce(low_balance, topped_up_to / 10) AND balance <= $2
           RETURNING true""",
        funds.unexpired,
        before,
    )
    if is_new:
        await mail_billing_admins(
            db,
            workspace,
            "credits are running low",
            f"The workspace has {show_credits(funds.unexpired)} left. When they are gone, priced app tools and the "
            "workspace's own agent stop. Everything else keeps working.",
        )
