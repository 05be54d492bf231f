"""A developer gives back a charge, or a part of it. Budgets and usage caps go on counting what was charged."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from services.audit.effects import Effect
from services.audit.record import Entry, write_entry
from services.base.ids import hash_secret, new_id
from services.base.jsonio import dumps
from services.base.refusals import Conflict
from services.billing.amounts import PER_CREDIT, show_credits, to_credits
from services.billing.earnings import matured_before
from services.billing.ledger import Account, Move, Purse, Source, lock_purse, post
from services.billing.lots import open_lot, repay_debt
from services.billing.models import CreditRefund
from services.billing.settings import billing_settings
from services.db.transaction import Row, Transaction
from services.identity.caller import Caller, Channel, Tenant, app_person_id
from services.identity.members import owners_of

# For credits whose plan's month has ended since they were spent.
RETURNED_CREDITS_LAST = timedelta(days=30)


@dataclass(frozen=True, slots=True)
class RefundOrder:
    charge_id: UUID
    publisher_id: UUID
    # None for all that has not been refunded yet.
    millicredits: int | None
    reason: str
    key: str


@dataclass(frozen=True, slots=True)
class Refunded:
    id: UUID
    millicredits: int
    earned: int
    # Of the charge, for later refunds.
    left: int
    repeated: bool = False


async def refund(db: Transaction, workspace: Tenant, order: RefundOrder) -> Refunded:
    """The caller has made sure that the charge is in this workspace, and is this publisher's."""
    [charge] = await db.fetch("SELECT * FROM credit_charges WHERE id = $1", order.charge_id)
    # What is slow to read comes before the workspace's account is locked.
    sources, may_take = await _sources(db, charge), await _most_to_take_back(db, order.publisher_id)
    purse = await lock_purse(db)
    earlier = await db.fetch("SELECT * FROM credit_refunds WHERE charge_id = $1", order.charge_id)
    before = sum(row["millicredits"] for row in earlier)
    left = charge["millicredits"] - before
    if same := next((row for row in earlier if row["key_hash"] == hash_secret(order.key)), None):
        if order.millicredits not in (None, same["millicredits"]):
            raise Conflict(
                "This refund was made before with another amount, so nothing was done.",
                next_step="Use a new idempotency_key for a new refund.",
            )
        return Refunded(same["id"], same["millicredits"], same["earned"], left, repeated=True)
    amount = order.millicredits or left
    if not 0 < amount <= left:
        state = f"Only {show_credits(left)} of this charge can still be" if left else "This charge has been fully"
        raise Conflict(f"{state} refunded.", details={"refundable": to_credits(left)})
    if not await owners_of(db):
        raise Conflict("That workspace has been deleted, so nothing can be refunded to it.")
    earned = _share(charge, sources, before + amount) - _share(charge, sources, before)
    if earned and may_take is not None and earned > may_take:
        most = show_credits(billing_settings().refund_overdraft_credits * PER_CREDIT)
        raise Conflict(
            f"Your share of this charge has been paid out, and refunds may leave you owing at most {most}. "
            "Refund a smaller part, or wait for new earnings to cover it."
        )
    made = CreditRefund(
        workspace_id=workspace.id,
        id=new_id(),
        at=purse.now,
        day=purse.today,
        charge_id=order.charge_id,
        key_hash=hash_secret(order.key),
        millicredits=amount,
        earned=earned,
        reason=order.reason,
    )
    await db.add(made)
    await _give_back(db, purse, made, _part_of(sources, before, before + amount))
    await db.execute(
        """UPDATE earnings SET charged = charged - $4, millicredits = millicredits - $5
           WHERE publisher_id = $1 AND app = $2 AND day = ($3 AT TIME ZONE 'UTC')::date""",
        order.publisher_id,
        charge["app"],
        charge["at"],
        amount,
        earned,
    )
    await _note_in_trail(db, workspace, charge, made)
    return Refunded(made.id, amount, earned, left - amount)


async def _sources(db: Transaction, charge: Row) -> list[Row]:
    """The credits that paid, the last taken first. A part that became a debt comes back as bought credits."""
    return await db.fetch(
        """SELECT e.millicredits, e.lot_id, coalesce(l.source, 'bought') AS source, l.expires_at
           FROM credit_entries e LEFT JOIN credit_lots l ON l.id = e.lot_id
           WHERE e.day = $1 AND e.charge_id = $2 AND e.credit = 'revenue' ORDER BY e.number DESC""",
        charge["day"],
        charge["id"],
    )


async def _most_to_take_back(db: Transaction, publisher_id: UUID) -> int | None:
    """None if the publisher has never been paid. The lock makes their refunds and payouts take turns.

    Without a limit, a developer could be paid, refund a friend, and have the same credits spent under another name.
    """
    if not await db.fetchval("SELECT true FROM payout_accounts WHERE publisher_id = $1 FOR UPDATE", publisher_id):
        return None
    unpaid = "SELECT coalesce(sum(earned - paid), 0)::bigint FROM earnings_by_app($1, $2)"
    overdraft = billing_settings().refund_overdraft_credits * PER_CREDIT
    return int(await db.fetchval(unpaid, publisher_id, matured_before())) + overdraft


def _part_of(sources: Sequence[Row], start: int, end: int) -> list[tuple[Row, int]]:
    """With the sources laid end to end, how much of each lies between these two amounts."""
    parts, offset = [], 0
    for source in sources:
        if (part := min(end, offset + source["millicredits"]) - max(start, offset)) > 0:
            parts.append((source, part))
        offset += source["millicredits"]
    return parts


def _share(charge: Row, sources: Sequence[Row], refunded: int) -> int:
    """What the developer earned on the first `refunded`. It is a running total, so parts add up to the whole share."""

    def paid_within(end: int) -> int:
        return sum(part for source, part in _part_of(sources, 0, end) if Source(source["source"]).paid)

    return int(charge["earned"] and charge["earned"] * paid_within(refunded) // paid_within(charge["millicredits"]))


async def _give_back(db: Transaction, purse: Purse, made: CreditRefund, parts: Sequence[tuple[Row, int]]) -> None:
    moves = [Move(Account.DEVELOPERS, Account.REFUNDED, made.earned)]
    for place, (source, part) in enumerate(parts):
        lot_id, expired = source["lot_id"], source["expires_at"] is not None and source["expires_at"] <= purse.now
        if lot_id is None or expired:
            until = purse.now + RETURNED_CREDITS_LAST if expired else None
            kind, reference = Source(source["source"]), f"refund:{made.id}:{place}"
            lot_id = await open_lot(db, kind, reference, part, "Refunded by an app", until)
        moves.append(Move(Account.REFUNDED, Account.LOT, part, lot_id))
    await post(db, purse, moves, made.id)
    await repay_debt(db, purse)


async def _note_in_trail(db: Transaction, workspace: Tenant, charge: Row, made: CreditRefund) -> None:
    caller = Caller.on_record(workspace, await _acting_as(db, workspace, charge), Channel.APP)
    caller.app = charge["app"]
    summary = f"refunded {show_credits(made.millicredits)}" + (f": {made.reason}" if made.reason else "")
    said = dumps({"charge_id": made.charge_id, "credits": to_credits(made.millicredits), "reason": made.reason})
    effect = Effect("credits.refunded", workspace.id, summary)
    await write_entry(db, Entry(made.id, caller, "refundCharge", 0, said, b"{}", effects=[effect]))


async def _acting_as(db: Transaction, workspace: Tenant, charge: Row) -> UUID:
    """The app in its own name if it has one here, and otherwise through whoever was charged."""
    own = app_person_id(workspace.id, charge["app"])
    person_id: UUID = await db.fetchval("SELECT id FROM known_people WHERE id = $1", own) or charge["person_id"]
    return person_id
