"""The only code that writes to the journal."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import date
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from services.base.dates import show_day
from services.base.ids import new_id
from services.base.messages import Message, joined
from services.base.money import ZERO
from services.base.refusals import Conflict
from services.db.transaction import Row, Transaction
from workspaces.ledger import average_cost
from workspaces.ledger.models import JournalEntry, JournalLine, TaxLine
from workspaces.ledger.terms import Side, Source, SystemAccount
from workspaces.ledger.tracking import Tracking

_LOCK = "period lock"
_AT_AVERAGE_COST = "UPDATE accounts SET at_average_cost = true WHERE id = $1"
LIVE_TAX_CORRECTIONS = f"""(
    SELECT id, date, memo, source_id FROM journal_entries c WHERE source = '{Source.TAX_CORRECTION}'
    AND reverses_id IS NULL AND NOT EXISTS (SELECT FROM journal_entries r WHERE r.reverses_id = c.id))"""


@dataclass(frozen=True, slots=True)
class Posting:
    account: UUID | SystemAccount
    # In the workspace's currency, already rounded. A debit is positive.
    amount: Decimal
    foreign_amount: Decimal | None = None
    tracking: Tracking | None = None


@dataclass(frozen=True, slots=True)
class Taxed:
    """A part of the tax return. `post` makes its postings, so the return and the tax accounts cannot differ."""

    side: Side
    tax_type: str
    category: str
    rate: Decimal
    net: Decimal
    output_tax: Decimal = ZERO
    input_tax: Decimal = ZERO


class NewEntry(NamedTuple):
    day: date
    memo: str
    source: str
    source_id: UUID
    postings: Sequence[Posting]
    taxes: Sequence[Taxed] = ()


class Reversal(NamedTuple):
    entry_id: UUID
    day: date
    memo: str


class _Rows(NamedTuple):
    entry: dict[str, Any]
    lines: Sequence[dict[str, object]]
    taxes: Sequence[dict[str, object]]


async def hold_postings(db: Transaction) -> None:
    """Wait for the postings under way, and keep new ones waiting until this transaction ends."""
    await db.lock(_LOCK)


async def require_open(db: Transaction, day: date) -> None:
    await db.lock(_LOCK, shared=True)
    locked = await db.fetchval("SELECT lock_date FROM ledger_settings")
    if locked and day <= locked:
        raise Conflict(
            f"The books are locked up to {show_day(locked)}, so nothing can be dated {show_day(day)}. Give "
            "a later date.",
            details={"lock_date": locked.isoformat()},
        )


async def first_open_day(db: Transaction, day: date) -> date:
    """The day itself, unless it is locked. The lock date cannot move until this transaction ends."""
    await db.lock(_LOCK, shared=True)
    first: date = await db.fetchval("SELECT greatest(lock_date + 1, $1) FROM ledger_settings", day)
    return first


async def post(
    db: Transaction,
    day: date,
    memo: str,
    source: str,
    source_id: UUID,
    postings: Sequence[Posting],
    taxes: Sequence[Taxed] = (),
) -> UUID:
    return (await post_all(db, [NewEntry(day, memo, source, source_id, postings, taxes)]))[0]


async def post_all(db: Transaction, entries: Sequence[NewEntry]) -> list[UUID]:
    """In as many statements as one entry takes."""
    if not entries:
        return []
    return await _write(db, await _rows_of_all(db, entries))


async def _rows_of_all(db: Transaction, entries: Sequence[NewEntry]) -> list[_Rows]:
    uses = {row["use"]: row["id"] for row in await db.fetch("SELECT use, id FROM accounts WHERE use IS NOT NULL")}
    return [_rows_of(entry, uses) for entry in entries]


def _rows_of(new: NewEntry, uses: dict[UUID | SystemAccount, UUID]) -> _Rows:
    postings = [
        *new.postings,
        Posting(SystemAccount.OUTPUT_TAX, -sum((tax.output_tax for tax in new.taxes), ZERO)),
        Posting(SystemAccount.INPUT_TAX, sum((tax.input_tax for tax in new.taxes), ZERO)),
    ]
    if difference := sum(posting.amount for posting in postings):
        raise ValueError(f"The entry for {new.source} {new.source_id} is out of balance by {difference}.")
    lines: list[dict[str, object]] = [
        {
            "account_id": uses.get(p.account, p.account),
            "amount": p.amount,
            "foreign_amount": p.foreign_amount,
            "tracking": p.tracking,
        }
        for p in postings
        if p.amount or p.foreign_amount
    ]
    entry = {"date": new.day, "memo": new.memo, "source": new.source, "source_id": new.source_id}
    return _Rows(entry, lines, [asdict(tax) for tax in new.taxes])


async def reverse(db: Transaction, entry_id: UUID, day: date, memo: str) -> UUID:
    return (await reverse_all(db, [Reversal(entry_id, day, memo)]))[0]


async def reverse_all(db: Transaction, reversals: Sequence[Reversal]) -> list[UUID]:
    """In as many statements as one reversal takes. An entry's tax correction is reversed with it."""
    asked = len(reversals)
    reversals = [*reversals, *await _tax_corrections_of(db, reversals)]
    ids = [reversal.entry_id for reversal in reversals]
    originals = await _by_entry(
        db, "SELECT id AS entry_id, date, source, source_id FROM journal_entries WHERE id = ANY ($1)", ids
    )
    lines = await _by_entry(
        db,
        """SELECT entry_id, account_id, -amount AS amount, -foreign_amount AS foreign_amount, tracking
           FROM journal_lines WHERE entry_id = ANY ($1) ORDER BY entry_id, position""",
        ids,
    )
    taxes = await _by_entry(
        db,
        """SELECT entry_id, side, tax_type, category, rate, -net AS net, -output_tax AS output_tax,
                  -input_tax AS input_tax
           FROM tax_lines WHERE entry_id = ANY ($1) ORDER BY entry_id, position""",
        ids,
    )
    written = []
    for entry_id, day, memo in reversals:
        [original] = originals[entry_id]
        if day < original["date"]:
            raise Conflict(
                f"That was posted on {show_day(original['date'])}, so it cannot be reversed on an earlier day."
            )
        entry = {**original, "date": day, "memo": memo, "reverses_id": entry_id}
        written.append(_Rows(entry, lines[entry_id], taxes[entry_id]))
    return (await _write(db, written))[:asked]


async def _tax_corrections_of(db: Transaction, reversals: Sequence[Reversal]) -> list[Reversal]:
    # Corrections are posted while postings are held, so after this none can be added unseen.
    await db.lock(_LOCK, shared=True)
    days = {reversal.entry_id: reversal.day for reversal in reversals}
    corrections = await db.fetch(f"SELECT * FROM {LIVE_TAX_CORRECTIONS} c WHERE source_id = ANY ($1)", list(days))
    return [Reversal(c["id"], max(days[c["source_id"]], c["date"]), f"Reversal of {c['memo']}") for c in corrections]


async def _by_entry(db: Transaction, query: str, ids: list[UUID]) -> dict[UUID, list[dict[str, Any]]]:
    found = defaultdict(list)
    for row in map(dict, await db.fetch(query, ids)):
        found[row.pop("entry_id")].append(row)
    return found


async def _write(db: Transaction, written: Sequence[_Rows]) -> list[UUID]:
    await require_open(db, min(rows.entry["date"] for rows in written))
    # Only now, since whoever archives a bank account keeps postings waiting as they look at its balance.
    closed = "SELECT name FROM accounts WHERE id = ANY ($1) AND archived AND bank_currency IS NOT NULL"
    if bank := await db.fetchval(closed, {line["account_id"] for rows in written for line in rows.lines}):
        raise Conflict(f"That would change the balance of {bank}, which is archived. Restore the account first.")
    foreign_since: dict[Any, date] = {}
    for rows in sorted(written, key=lambda rows: rows.entry["date"], reverse=True):
        foreign = (line["account_id"] for line in rows.lines if line["foreign_amount"] is not None)
        foreign_since |= dict.fromkeys(foreign, rows.entry["date"])
    for account_id in sorted(foreign_since):
        await lock_cost(db, account_id)
    entry_ids = await _insert(db, written)
    for account_id, since in foreign_since.items():
        await _keep_at_average_cost(db, account_id, since)
    return entry_ids


async def lock_cost(db: Transaction, account_id: UUID) -> None:
    """Postings to one foreign bank account take turns, since each one's cost depends on those before it."""
    await db.lock(f"cost of {account_id}")


async def _keep_at_average_cost(db: Transaction, account_id: UUID, since: date) -> None:
    [(currency, code, in_order)] = await db.fetch(
        """SELECT w.currency, a.code, a.at_average_cost FROM accounts a JOIN workspaces w ON w.id = a.workspace_id
           WHERE a.id = $1""",
        account_id,
    )
    if due := await average_cost.adjustments(db, account_id, since, currency):
        await _post_exchange(db, account_id, due, f"Exchange difference on account {code}", Source.AVERAGE_COST)
    if not in_order and await average_cost.correction(db, account_id, currency) is None:
        await db.execute(_AT_AVERAGE_COST, account_id)


async def post_cost_correction(db: Transaction, account_id: UUID, day: date, amount: Decimal) -> UUID:
    """Post what `average_cost.correction` found. The account may be archived, since no money moves."""
    await require_open(db, day)
    await db.execute(_AT_AVERAGE_COST, account_id)
    memo = "Correction of a foreign bank account to its average cost"
    return (await _post_exchange(db, account_id, {day: amount}, memo, Source.COST_CORRECTION))[0]


async def _post_exchange(
    db: Transaction, account_id: UUID, gains: dict[date, Decimal], memo: str, source: Source
) -> list[UUID]:
    entries = [
        NewEntry(
            day, memo, source, account_id, [Posting(account_id, gain, ZERO), Posting(SystemAccount.EXCHANGE, -gain)]
        )
        for day, gain in gains.items()
    ]
    return await _insert(db, await _rows_of_all(db, entries))


async def _insert(db: Transaction, written: Sequence[_Rows]) -> list[UUID]:
    entries = [{"workspace_id": db.workspace_id, "id": new_id(), **rows.entry} for rows in written]
    await db.insert(JournalEntry, entries)
    for table, parts in ((JournalLine, [r.lines for r in written]), (TaxLine, [r.taxes for r in written])):
        numbered = [
            {"workspace_id": db.workspace_id, "entry_id": entry["id"], "date": entry["date"], "position": n, **row}
            for entry, rows in zip(entries, parts, strict=True)
            for n, row in enumerate(rows, 1)
        ]
        await db.insert(table, numbered)
    return [entry["id"] for entry in entries]


async def require_unreconciled(db: Transaction, entry_id: UUID, otherwise: str = "") -> None:
    """Call it before reversing an entry that may have touched a bank account."""
    # The row lock keeps a reconciliation from slipping in before the reversal.
    for row in await db.fetch(
        "SELECT line_id, cleared_on FROM bank_movements WHERE entry_id = $1 FOR UPDATE", entry_id
    ):
        if row["line_id"]:
            raise Conflict(
                joined(
                    [
                        Message(
                            f"That is reconciled with the bank statement's line of {show_day(row['cleared_on'])}. "
                            "Unreconcile that line first.",
                            f"Use unreconcileLines on {row['line_id']}.",
                        ),
                        otherwise,
                    ]
                )
            )


async def balance_of(db: Transaction, use: SystemAccount) -> Decimal:
    """From the lines themselves, for checks. A debit balance is positive."""
    balance: Decimal = await db.fetchval(
        """SELECT coalesce(sum(amount), 0) FROM journal_lines
           WHERE account_id = (SELECT id FROM accounts WHERE use = $1)""",
        use,
    )
    return balance


async def declared_tax(db: Transaction, entry_ids: Sequence[UUID | None]) -> list[Row]:
    """What these entries and their tax corrections come to in the tax return, for each type and rate."""
    return await db.fetch(
        """SELECT tax_type, category, rate, sum(net) AS net, sum(output_tax) AS output_tax, sum(input_tax) AS input_tax
           FROM tax_lines WHERE entry_id = ANY ($1::uuid[] || ARRAY(
               SELECT id FROM journal_entries WHERE source_id = ANY ($1) AND source = $2
           )) GROUP BY 1, 2, 3 ORDER BY 3 DESC, 1""",
        entry_ids,
        Source.TAX_CORRECTION,
    )
