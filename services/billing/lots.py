"""Credits coming in, being taken back and expiring."""

from datetime import datetime
from uuid import UUID

from services.billing.ledger import Account, Move, Purse, Source, draw, lock_purse, post, spendable_lots
from services.billing.models import CreditLot
from services.db.transaction import Row, Transaction


async def issue(
    db: Transaction,
    source: Source,
    reference: str,
    millicredits: int,
    description: str,
    expires_at: datetime | None = None,
) -> bool:
    """False if the reference has had its credits already."""
    purse = await lock_purse(db)
    if await db.fetchval("SELECT true FROM credit_lots WHERE reference = $1", reference):
        return False
    lot_id = await open_lot(db, source, reference, millicredits, description, expires_at)
    await post(db, purse, [Move(Account.SOLD if source.paid else Account.GIVEN, Account.LOT, millicredits, lot_id)])
    await _after_income(db, purse)
    return True


async def set_withdrawn(db: Transaction, reference: str, millicredits: int) -> None:
    """Make what has been taken back of a purchase equal this, whatever it was before. So a repeat does nothing."""
    purse = await lock_purse(db)
    [lot] = await db.fetch("SELECT * FROM credit_lots WHERE reference = $1", reference)
    [(expired, taken_unspent)] = await db.fetch(
        """SELECT coalesce(sum(millicredits) FILTER (WHERE credit = 'expired'), 0)::bigint,
                  coalesce(sum(millicredits * ((credit = 'withdrawn')::int - (debit = 'withdrawn')::int)), 0)::bigint
           FROM credit_entries WHERE charge_id IS NULL AND lot_id = $1""",
        lot["id"],
    )
    # Unspent credits are the first to be taken back, so those that have expired already count towards it.
    millicredits = min(millicredits, lot["millicredits"])
    change = max(min(millicredits, taken_unspent), millicredits - expired) - lot["withdrawn"]
    if not change:
        return
    await db.execute("UPDATE credit_lots SET withdrawn = withdrawn + $2 WHERE id = $1", lot["id"], change)
    if change < 0:
        await _reinstate(db, purse, lot, -change, lot["withdrawn"] - taken_unspent)
    else:
        await post(db, purse, draw([lot], change, Account.WITHDRAWN))
        await repay_debt(db, purse)


async def _reinstate(db: Transaction, purse: Purse, lot: Row, millicredits: int, taken_spent: int) -> None:
    """What was already spent was made good by a debt or by other credits, so it must not expire with this lot."""
    lasting = min(millicredits, taken_spent) if lot["expires_at"] else 0
    moves = [Move(Account.WITHDRAWN, Account.LOT, millicredits - lasting, lot["id"])]
    if lasting:
        source = Source.BOUGHT if Source(lot["source"]).paid else Source.GRANTED
        lot_id = await open_lot(db, source, f"reinstated:{purse.entries}", lasting, lot["description"], None)
        moves.append(Move(Account.WITHDRAWN, Account.LOT, lasting, lot_id))
    await post(db, purse, moves)
    await _after_income(db, purse)


async def open_lot(
    db: Transaction, source: Source, reference: str, millicredits: int, description: str, expires_at: datetime | None
) -> UUID:
    """It is empty until the ledger fills it."""
    lot = CreditLot(
        workspace_id=db.workspace_id,
        source=source,
        reference=reference,
        description=description,
        millicredits=millicredits,
        remaining=0,
        expires_at=expires_at,
    )
    await db.add(lot)
    return lot.id


async def expire_lots(db: Transaction) -> None:
    purse = await lock_purse(db)
    # A call that began in time may still draw on a lot, so the lot waits for it.
    lots = await db.fetch(
        """SELECT id, remaining FROM credit_lots l WHERE has_some AND expires_at <= $1
           AND NOT EXISTS (SELECT FROM credit_holds h WHERE h.at < l.expires_at AND h.expires_at > $1)""",
        purse.now,
    )
    await post(db, purse, [Move(Account.LOT, Account.EXPIRED, lot["remaining"], lot["id"]) for lot in lots])


async def _after_income(db: Transaction, purse: Purse) -> None:
    await repay_debt(db, purse)
    await db.execute("UPDATE credit_accounts SET topped_up_to = balance, low_balance_mailed = false")


async def repay_debt(db: Transaction, purse: Purse) -> None:
    if purse.debt:
        # Otherwise a charge-back could be waited out on the free plan.
        lots = [lot for lot in await spendable_lots(db, purse.now) if lot["source"] != Source.FREE_PLAN]
        repaid = min(purse.debt, sum(lot["remaining"] for lot in lots))
        await post(db, purse, draw(lots, repaid, Account.DEBT))
