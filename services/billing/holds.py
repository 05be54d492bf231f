"""Hold, call, settle. Each step works in its caller's transaction, and none may span the call itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

from services.base.dates import show_day
from services.base.refusals import BudgetExceeded, InsufficientCredits, NotPermitted
from services.billing.amounts import show_credits, to_credits
from services.billing.budgets import Scope, Standing, name_subject, standings
from services.billing.keys import find_key
from services.billing.ledger import Account, Move, Purse, Source, draw, lock_purse, post, spendable_lots
from services.billing.settings import billing_settings
from services.db.transaction import Transaction
from services.identity.caller import Caller, Channel, Tenant

HOLD_LIFE = timedelta(minutes=5)
# Spending is also filed by tool, for the statement.
TOOL = "tool:"


@dataclass(frozen=True, slots=True)
class Price:
    """The most that a call can cost, and what it is for."""

    millicredits: int
    tool: str
    app: str | None = None
    # Who earns a share of it.
    publisher_id: UUID | None = None
    # The app's name, if this is its monthly price.
    month_of: str | None = None

    @property
    def shortfall(self) -> str:
        """How a refusal begins."""
        needs = f"needs {show_credits(self.millicredits)}"
        if self.month_of is None:
            return f"This {needs}"
        return f"None of the tools of the app {self.month_of} can be used until its monthly price is paid. That {needs}"


@dataclass(frozen=True, slots=True)
class Payer:
    """In whose name a charge is made, and the subjects of the budgets that it counts against."""

    person_id: UUID
    connection_id: UUID | None
    subjects: Sequence[str]


@dataclass(frozen=True, slots=True)
class Funds:
    unexpired: int
    held: int
    debt: int

    @property
    def available(self) -> int:
        return 0 if self.debt else max(0, self.unexpired - self.held)


async def read_funds(db: Transaction, now: datetime) -> Funds:
    [row] = await db.fetch(
        """SELECT (SELECT coalesce(sum(remaining), 0)::bigint FROM credit_lots
                   WHERE has_some AND (expires_at IS NULL OR expires_at > $1)),
                  (SELECT coalesce(sum(millicredits), 0)::bigint FROM credit_holds WHERE expires_at > $1),
                  debt FROM credit_accounts""",
        now,
    )
    return Funds(*row)


async def hold(db: Transaction, caller: Caller, call_id: UUID, price: Price, life: timedelta = HOLD_LIFE) -> None:
    """Set the price aside against the balance and every budget that applies, or refuse. A free call holds nothing.

    Commit before calling. `life` must be longer than the call may take: an expired hold is not charged.
    """
    if price.millicredits:
        await hold_against(db, caller, call_id, price, await _payers(db, caller), life)


async def hold_against(
    db: Transaction, caller: Caller, call_id: UUID, price: Price, payers: Sequence[str], life: timedelta = HOLD_LIFE
) -> None:
    if price.millicredits < 0:
        raise ValueError("A price cannot be negative.")
    subjects = [Scope.WORKSPACE.of(), *payers, *([Scope.APP.of(price.app)] if price.app else [])]
    purse = await lock_purse(db)
    # Read only once the lock is held, so that what the last holder wrote is seen.
    _require_funds(caller.workspace, await read_funds(db, purse.now), price)
    budgets = await standings(db, purse.today, subjects)
    if caller.channel is Channel.OAUTH and not any(budget.scope is Scope.CONNECTION for budget in budgets):
        raise BudgetExceeded(
            "This connection has no budget for credits.",
            next_step=f"Ask the user to give it one at {caller.workspace.address}/settings/connections.",
        )
    if short := [budget for budget in budgets if budget.left < price.millicredits]:
        # Of several, the one that stands in the way the longest.
        worst = max(short, key=lambda budget: budget.period.next_start(purse.today))
        raise await _over_budget(db, caller.workspace, purse, worst, price)
    await db.execute(
        """INSERT INTO credit_holds (workspace_id, id, at, expires_at, millicredits, person_id, connection_id, tool,
                                     app, publisher_id, subjects, channel)
           VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)""",
        db.workspace_id,
        call_id,
        purse.now,
        purse.now + life,
        price.millicredits,
        caller.person_id,
        caller.connection_id,
        price.tool,
        price.app,
        price.publisher_id,
        subjects,
        caller.channel,
    )


async def release(db: Transaction, call_id: UUID) -> None:
    """The call failed or timed out, and costs nothing."""
    await db.execute("DELETE FROM credit_holds WHERE id = $1", call_id)


_RECORD_CHARGE = """
    WITH charge AS (
        INSERT INTO credit_charges (workspace_id, id, at, day, millicredits, earned, person_id, connection_id,
                                    tool, app, quantity)
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $13)
    ), spend AS (
        INSERT INTO credit_spend AS s (workspace_id, subject, day, charges, millicredits)
        SELECT $1, unnest($12::text[]), $4, 1, $5
        ON CONFLICT (workspace_id, subject, day)
        DO UPDATE SET charges = s.charges + 1, millicredits = s.millicredits + $5
    )
    INSERT INTO earnings AS e (workspace_id, publisher_id, app, day, charges, charged, millicredits, paid_out)
    SELECT $1, $11, $10, ($3 AT TIME ZONE 'UTC')::date, 1, $5, $6, 0 WHERE $11::uuid IS NOT NULL
    ON CONFLICT (workspace_id, publisher_id, app, day)
    DO UPDATE SET charges = e.charges + 1, charged = e.charged + $5, millicredits = e.millicredits + $6"""


async def settle(db: Transaction, call_id: UUID, millicredits: int | None = None) -> int:
    """Charge what was held, or less, and give the developer their share. Returns the charge.

    In the same transaction, write the audit entry that has this id, with the charge as its `millicredits`.
    """
    purse = await lock_purse(db)
    held = await db.fetchrow("DELETE FROM credit_holds WHERE id = $1 RETURNING *", call_id)
    # Once a hold has expired, others may have spent what it set aside.
    if held is None or held["expires_at"] <= purse.now:
        return 0
    amount: int = held["millicredits"] if millicredits is None else min(millicredits, held["millicredits"])
    if amount <= 0:
        return 0
    price = Price(amount, held["tool"], held["app"], held["publisher_id"])
    payer = Payer(held["person_id"], held["connection_id"], held["subjects"])
    await charge(db, purse, call_id, price, payer, began=held["at"])
    return amount


async def charge(
    db: Transaction,
    purse: Purse,
    call_id: UUID,
    price: Price,
    payer: Payer,
    *,
    began: datetime | None = None,
    quantity: Decimal | None = None,
) -> None:
    """For a price that was held, or was found to fit since `purse` was locked."""
    lots = await spendable_lots(db, began or purse.now)
    moves = draw(lots, price.millicredits, Account.REVENUE)
    given = {lot["id"] for lot in lots if not Source(lot["source"]).paid}
    paid = sum(move.millicredits for move in moves if move.lot_id not in given)
    earned = int(paid * billing_settings().developer_share_percent // 100) if price.publisher_id else 0
    await post(db, purse, [*moves, Move(Account.REVENUE, Account.DEVELOPERS, earned)], call_id)
    await db.execute(
        _RECORD_CHARGE,
        db.workspace_id,
        call_id,
        purse.now,
        purse.today,
        price.millicredits,
        earned,
        payer.person_id,
        payer.connection_id,
        price.tool,
        price.app,
        price.publisher_id,
        [*payer.subjects, TOOL + price.tool],
        quantity,
    )


async def _payers(db: Transaction, caller: Caller) -> list[str]:
    if caller.app or caller.channel is Channel.APP:
        raise NotPermitted(
            "An app cannot spend the workspace's credits.", next_step="Ask the user to make this call themselves."
        )
    payers = [Scope.MEMBER.of(caller.person_id)]
    if caller.connection_id:
        payers.append(Scope.CONNECTION.of(caller.connection_id))
    if caller.spend_key:
        payers.append(Scope.KEY.of(await find_key(db, caller.person_id, caller.spend_key)))
    elif caller.channel is Channel.TOKEN:
        raise BudgetExceeded(
            "This call costs credits, and a personal token alone has no budget.",
            next_step=(
                f"Make a spend key at {caller.workspace.address}/settings/connections/spend-keys and send it in the "
                "X-Api-Key header."
            ),
        )
    return payers


def _require_funds(workspace: Tenant, funds: Funds, price: Price) -> None:
    if funds.available >= price.millicredits:
        return
    state = f"the workspace has {show_credits(funds.available)} available"
    if funds.debt:
        state = f"the workspace owes {show_credits(funds.debt)} after a refund or a dispute"
    elif funds.held:
        state += f", with {show_credits(funds.held)} held for calls under way"
    remedy = (
        f"An owner or billing admin can buy more at {workspace.address}/settings/billing."
        if billing_settings().sells
        else "The operator of this service can grant more."
    )
    raise InsufficientCredits(
        f"{price.shortfall}, and {state}. {remedy} {'Built-in' if price.month_of else 'Free'} tools still work.",
        details={"needed": to_credits(price.millicredits), "available": to_credits(funds.available)},
    )


async def _over_budget(
    db: Transaction, workspace: Tenant, purse: Purse, budget: Standing, price: Price
) -> BudgetExceeded:
    name, member = await name_subject(db, budget)
    who = f"An owner or billing admin can raise it at {workspace.address}/settings/billing/budgets"
    if budget.scope in (Scope.KEY, Scope.CONNECTION):
        page = "/spend-keys" if budget.scope is Scope.KEY else ""
        who += f", and {member} at {workspace.address}/settings/connections{page}"
    return BudgetExceeded(
        f"{price.shortfall}, and the {budget.period.adjective} budget of {name} "
        f"has {to_credits(budget.left):,f} of {show_credits(budget.limit)} left. It resets "
        f"on {show_day(budget.period.next_start(purse.today))} at "
        f"00:00 ({workspace.timezone}). {who}.",
        details=shortfall_details(workspace, purse, budget, price.millicredits),
    )


def shortfall_details(workspace: Tenant, purse: Purse, budget: Standing, needed: int) -> dict[str, Any]:
    resets = datetime.combine(budget.period.next_start(purse.today), time(), ZoneInfo(workspace.timezone))
    return {
        "budget": budget.subject,
        "period": budget.period,
        "needed": to_credits(needed),
        "left": to_credits(budget.left),
        "held": to_credits(budget.held),
        "resets_at": resets.isoformat(),
    }
