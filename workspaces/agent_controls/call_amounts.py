"""Counting a call from the journal lines, tax lines, stock moves, mail and prices that it wrote."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import fields
from decimal import Decimal

from services.audit.effects import Measure
from services.base.money import ZERO, round_money
from services.db.changes import Changes, Values
from services.db.transaction import Transaction
from workspaces.agent_controls.entry_amounts import Entry, Line, TaxLine, weigh
from workspaces.agent_controls.price_changes import items_repriced
from workspaces.ledger.terms import Source
from workspaces.stock.booking import SOURCE as STOCK
from workspaces.stock.landed_costs.models import SOURCE as LANDED_COST
from workspaces.stock.terms import MoveKind

# A reservation may hold more than its invoice charges for, and the excess is not a sale.
_TRADED = """
    SELECT m.id::text FROM stock_movements m
    LEFT JOIN reservations r ON r.id = m.reservation_id LEFT JOIN invoices i ON i.id = r.invoice_id
    WHERE m.id = ANY ($1::text[]::uuid[])
      AND (m.order_id IS NOT NULL OR r.origin_id IS NOT NULL
           OR i.status IN ('approved', 'paid') AND NOT EXISTS (
        SELECT FROM reservations s JOIN reservation_lines l ON l.reservation_id = s.id WHERE s.invoice_id = i.id
        GROUP BY l.item_id HAVING sum(l.dispatched) > (
            SELECT coalesce(sum(quantity), 0) FROM invoice_lines WHERE (invoice_id, item_id) = (i.id, l.item_id))))"""


async def entries_in(db: Transaction, changes: Changes) -> dict[str, Entry]:
    """The journal entries that were added, by id."""
    if not (added := changes.added("journal_entries")):
        return {}
    rows = await db.fetch(
        "SELECT id::text, type, use, bank_currency IS NOT NULL FROM accounts WHERE id = ANY ($1::text[]::uuid[])",
        {line["account_id"] for line in changes.added("journal_lines")},
    )
    accounts = {row[0]: row for row in rows}
    lines, taxes = defaultdict(list), defaultdict(list)
    for line in changes.added("journal_lines"):
        _, kind, use, is_bank = accounts[line["account_id"]]
        lines[line["entry_id"]].append(Line(Decimal(line["amount"]), kind, use, is_bank))
    for tax in changes.added("tax_lines"):
        amounts = (Decimal(tax[field.name]) for field in fields(TaxLine)[2:])
        taxes[tax["entry_id"]].append(TaxLine(tax["side"], tax["category"], *amounts))
    write_offs, bases = {row["entry_id"] for row in changes.added("write_offs")}, _bases(changes)
    return {
        row["id"]: Entry(
            row["source"],
            lines[row["id"]],
            taxes[row["id"]],
            row["id"] in write_offs,
            bases.get(row["reverses_id"] or row["id"], ZERO),
        )
        for row in added
    }


def _bases(changes: Changes) -> dict[str, Decimal]:
    """By the entry that books a difference, the sum that the difference arose on."""
    pairs = (("allocations", "charge_base", "credit_base"), ("goods_matches", "value", "other_value"))
    moved = sum(abs(line["amount"]) for line in changes.added("journal_lines") if line["foreign_amount"])
    at_average = [row["id"] for row in changes.added("journal_entries") if row["source"] == Source.AVERAGE_COST]
    return {entry_id: Decimal(moved) / len(at_average) for entry_id in at_average} | {
        change.row["entry_id"]: Decimal(min(abs(change.row[one]), abs(change.row[other])))
        for table, one, other in pairs
        for change in changes.of(table)
    }


async def traded_in(db: Transaction, changes: Changes) -> set[str]:
    """The stock movements that an approved invoice or an order accounts for."""
    movements = {change.row["id"] for change in changes.of("stock_movements")}
    movements |= {row["source_id"] for row in changes.added("journal_entries") if row["source"] == STOCK}
    return {row[0] for row in await db.fetch(_TRADED, movements)} if movements else set()


async def measure(
    db: Transaction, changes: Changes, entries: Mapping[str, Entry], traded: set[str], base: str
) -> dict[Measure, Decimal]:
    amounts: dict[Measure, Decimal] = defaultdict(Decimal)
    posted_for: dict[str, Decimal] = defaultdict(Decimal)
    for row in changes.added("journal_entries"):
        if (entry := entries[row["id"]]).source == STOCK:
            posted_for[row["source_id"]] += entry.gross
        elif entry.source != LANDED_COST:
            for kind, amount in weigh(entry).items():
                amounts[kind] += amount
    for kind, amount in _stock(changes, posted_for, traded).items():
        amounts[kind] += amount
    # A landed cost counts once, and not again for each later move that it reaches.
    amounts[Measure.STOCK_ADJUSTED] += _size_of_changes(changes, "landed_cost_shares", "amount")
    amounts[Measure.STOCK_MOVED] += _size_of_changes(changes, "landed_cost_expenses", "taken")
    amounts = {kind: round_money(amount, base) for kind, amount in amounts.items()}
    amounts[Measure.MAIL_SENT] = Decimal(len(changes.added("mail_recipients")))
    amounts[Measure.PRICES_CHANGED] = Decimal(await items_repriced(db, changes))
    return {kind: amount for kind, amount in amounts.items() if amount}


def _size_of_changes(changes: Changes, table: str, column: str) -> Decimal:
    sizes = (abs((each.after or {}).get(column, 0) - (each.before or {}).get(column, 0)) for each in changes.of(table))
    return sum(sizes, ZERO)


def _stock(changes: Changes, posted_for: Mapping[str, Decimal], traded: set[str]) -> dict[Measure, Decimal]:
    """Each movement counts as what it posted, or as the value of its moves if some gained while others lost."""
    if not (movements := {change.row["id"] for change in changes.of("stock_movements")} | posted_for.keys()):
        return {}
    costs = {change.row["id"]: _unit_cost(change.before or {}) for change in reversed(changes.of("items"))}
    valued: dict[str, Decimal] = defaultdict(Decimal)
    at_usual_cost: dict[str, Decimal] = defaultdict(Decimal)
    for change in changes.of("stock_moves"):
        move = change.row
        valued[move["movement_id"]] += abs((change.after or {}).get("value", 0) - (change.before or {}).get("value", 0))
        # Goods that come in at no cost lower the average, and so the count of whatever is then taken out.
        if change.before is None and move["kind"] != MoveKind.TRANSFER and move["quantity"] > 0:
            at_usual_cost[move["movement_id"]] += move["quantity"] * costs.get(move["item_id"], ZERO)
    amounts: dict[Measure, Decimal] = defaultdict(Decimal)
    for movement in movements:
        size = max(posted_for.get(movement, ZERO), valued[movement], at_usual_cost[movement])
        amounts[Measure.STOCK_MOVED if movement in traded else Measure.STOCK_ADJUSTED] += size
    return amounts


def _unit_cost(item: Values) -> Decimal:
    return Decimal(item["value"]) / item["on_hand"] if item.get("on_hand") else ZERO
