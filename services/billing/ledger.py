"""Moving credits between accounts. The ledger is only ever added to."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from uuid import UUID

from services.base import clock
from services.base.jsonio import dumps
from services.db.transaction import Row, Transaction


class Account(StrEnum):
    # The workspace's own: what is left of a lot, and what it owes.
    LOT = "lot"
    DEBT = "debt"
    # The platform's side.
    SOLD = "sold"
    GIVEN = "given"
    WITHDRAWN = "withdrawn"
    EXPIRED = "expired"
    REVENUE = "revenue"
    DEVELOPERS = "developers"
    REFUNDED = "refunded"


class Source(StrEnum):
    FREE_PLAN = "free_plan"
    PLAN = "plan"
    GRANTED = "granted"
    BOUGHT = "bought"

    @property
    def paid(self) -> bool:
        return self in (Source.PLAN, Source.BOUGHT)


@dataclass(frozen=True, slots=True)
class Move:
    debit: Account
    credit: Account
    millicredits: int
    lot_id: UUID | None = None

    def into(self, account: Account) -> int:
        return self.millicredits * ((self.credit is account) - (self.debit is account))


@dataclass(slots=True)
class Purse:
    """A workspace's account, locked until the transaction ends."""

    balance: int
    debt: int
    entries: int
    now: datetime
    today: date


async def lock_purse(db: Transaction) -> Purse:
    return await read_purse(db, "FOR NO KEY UPDATE")


async def read_purse(db: Transaction, locking: str = "") -> Purse:
    """Without a lock it is only for reading."""
    [row] = await db.fetch(
        f"SELECT balance, debt, entries, (SELECT timezone FROM workspaces) FROM credit_accounts {locking}"
    )
    return Purse(row["balance"], row["debt"], row["entries"], clock.now(), clock.today_in(row["timezone"]))


async def spendable_lots(db: Transaction, at: datetime) -> list[Row]:
    """In the order in which they are spent: what expires first, then what was given, then what was bought."""
    return await db.fetch(
        """SELECT id, source, remaining, description, expires_at FROM credit_lots
           WHERE has_some AND (expires_at IS NULL OR expires_at > $1)
           ORDER BY expires_at NULLS LAST, source = 'bought', id""",
        at,
    )


def draw(lots: Iterable[Row], millicredits: int, into: Account) -> list[Move]:
    """Take an amount from the lots in turn. What they cannot cover becomes a debt."""
    moves = []
    for lot in lots:
        if taken := min(lot["remaining"], millicredits):
            moves.append(Move(Account.LOT, into, taken, lot["id"]))
            millicredits -= taken
    return [*moves, Move(Account.DEBT, into, millicredits)]


_POST = """
    WITH moves AS (
        SELECT * FROM json_populate_recordset(NULL::credit_entries, $1::text::json)
    ), entries AS (
        INSERT INTO credit_entries SELECT * FROM moves
    ), lots AS (
        UPDATE credit_lots SET remaining = remaining + change FROM (
            SELECT lot_id, sum(millicredits * ((credit = 'lot')::int - (debit = 'lot')::int)) AS change
            FROM moves GROUP BY lot_id
        ) changes WHERE id = lot_id
    )
    UPDATE credit_accounts SET balance = $2, debt = $3, entries = $4"""


async def post(db: Transaction, purse: Purse, moves: Sequence[Move], charge_id: UUID | None = None) -> None:
    rows = []
    for move in moves:
        if move.millicredits:
            purse.entries += 1
            purse.debt -= move.into(Account.DEBT)
            purse.balance += move.into(Account.LOT) + move.into(Account.DEBT)
            rows.append(
                {
                    "workspace_id": db.workspace_id,
                    "number": purse.entries,
                    "at": purse.now,
                    "day": purse.today,
                    "debit": move.debit,
                    "credit": move.credit,
                    "millicredits": move.millicredits,
                    "lot_id": move.lot_id,
                    "charge_id": charge_id,
                    "balance_after": purse.balance,
                }
            )
    await db.execute(_POST, dumps(rows).decode(), purse.balance, purse.debt, purse.entries)
