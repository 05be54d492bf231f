"""Valuing the moves of items again, from a movement on, in as many statements for many items as for one."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from decimal import Decimal
from uuid import UUID

from services.base.dates import show_day
from services.base.money import ZERO, plain, round_money
from services.base.refusals import Conflict
from services.db.transaction import Transaction
from services.tools.context import Context
from workspaces.documents.arithmetic import share_out
from workspaces.items.models import Item, Location
from workspaces.ledger.journal import Posting
from workspaces.ledger.terms import SystemAccount
from workspaces.ledger.tracking import TrackingKey, grouping_key
from workspaces.stock.costing import Holding, Shortage, Step, StockBalance
from workspaces.stock.models import Movement
from workspaces.stock.terms import ACCOUNTS, BILLED, MoveKind

_STEPS = f"""
    SELECT m.item_id, {", ".join(column.name for column in fields(Step))}
    FROM unnest($1::uuid[], $2::date[], $3::int[]) start (item, day, place), LATERAL (
        SELECT * FROM stock_moves WHERE item_id = item AND (date, position) >= (day, place) OFFSET 0
    ) m, LATERAL (SELECT reservation_id, reversed FROM stock_movements WHERE id = m.movement_id OFFSET 0) v
    ORDER BY m.date, m.position"""
_BEFORE = """SELECT quantity_after, value_after FROM stock_moves WHERE item_id = {} AND (date, position) < ({}, {})
             ORDER BY date DESC, position DESC LIMIT 1""".format
# Where each item first appears in each movement, and its totals until then.
_STARTS = f"""
    SELECT movement, item, day, place, quantity_after, value_after
    FROM unnest($1::uuid[]) WITH ORDINALITY given (movement, turn) CROSS JOIN LATERAL (
        SELECT item_id, date, min(position) FROM stock_moves WHERE movement_id = movement GROUP BY 1, 2
    ) start (item, day, place) LEFT JOIN LATERAL ({_BEFORE("item", "day", "place")}) earlier ON true
    ORDER BY turn, place, item"""
# The order finds each row by its primary key. Before the table is analysed, `=` could read all moves of the day.
_SAVE = """
    UPDATE stock_moves m
    SET stated_value = stated, value = worth, quantity_after = units_after, value_after = worth_after
    FROM unnest($1::uuid[], $2::date[], $3::int[], $4::numeric[], $5::numeric[], $6::numeric[], $7::numeric[])
         given (item, day, place, stated, worth, units_after, worth_after), LATERAL (
        SELECT ctid FROM stock_moves WHERE item_id = item AND (date, position) >= (day, place)
        ORDER BY date, position LIMIT 1
    ) found WHERE m.ctid = found.ctid"""
Day = dict[tuple[SystemAccount, TrackingKey], Decimal]
Postings = dict[date, Day]


@dataclass(slots=True)
class Booked:
    """What a movement, or its reversal, did to one item."""

    item: Item
    steps: list[Step] = field(default_factory=list)
    # By how much each of those steps changed the stock account.
    values: list[Decimal] = field(default_factory=list)
    # The same for all of the item's moves, the later ones included.
    changes_by_day: dict[date, Decimal] = field(default_factory=lambda: defaultdict(Decimal))
    later_moves_revalued: int = 0
    counted_later_on: date | None = None


@dataclass(slots=True)
class Revalued:
    """What a movement, or its reversal, did to its items, and what the journal must follow."""

    movement: Movement
    # No goods moved: a receipt's landed cost has changed.
    cost_only: bool
    booked: list[Booked] = field(default_factory=list)
    postings: Postings = field(default_factory=lambda: defaultdict(lambda: defaultdict(Decimal)))


async def revalue(
    ctx: Context, movements: Sequence[Movement], items: Mapping[UUID, Item], *, cost_only: bool = False
) -> list[Revalued]:
    """No two of the movements may share an item."""
    db, results = ctx.db, {movement.id: Revalued(movement, cost_only) for movement in movements}
    starts = await db.fetch(_STARTS, list(results))
    steps: dict[UUID, list[Step]] = {start["item"]: [] for start in starts}
    assert len(steps) == len(starts)
    for item_id, *step in await db.fetch(_STEPS, *([row[name] for row in starts] for name in ("item", "day", "place"))):
        steps[item_id].append(Step(*step))
    holdings = {
        row["item"]: Holding(
            ctx.workspace.currency, StockBalance(row["quantity_after"] or ZERO, row["value_after"] or ZERO)
        )
        for row in starts
    }
    for level in await db.fetch("SELECT * FROM stock_levels WHERE item_id = ANY ($1)", list(steps)):
        holdings[level["item_id"]].at[level["location_id"]] = level["on_hand"]
    changed = []
    for movement_id, item_id, *_ in starts:
        result, item, holding = results[movement_id], items[item_id], holdings[item_id]
        await _wind_back(db, holding, result, item, steps[item_id])
        try:
            changed += [(item_id, step) for step in _revalue(result, item, holding, steps[item_id])]
        except Shortage as shortage:
            raise await _refusal(ctx, result.movement, item, shortage) from None
    await _save(db, changed)
    for item_id, holding in holdings.items():
        items[item_id].value = round_money(holding.stock.value, ctx.workspace.currency)
    await db.update([items[item_id] for item_id in holdings], "value")
    return list(results.values())


def postings_of(day: Day) -> list[Posting]:
    return [Posting(use, amount, tracking=dict(key) or None) for (use, key), amount in day.items() if amount]


async def heap_at(db: Transaction, item_id: UUID, day: date) -> StockBalance:
    """The item's totals at the end of a day."""
    row = await db.fetchrow(_BEFORE("$1", "$2", 2**31 - 1), item_id, day)
    return StockBalance(*row) if row else StockBalance()


def _revalue(result: Revalued, item: Item, holding: Holding, steps: list[Step]) -> list[Step]:
    """Value the item's moves from this movement's on, and give those that changed. Usually there are no later ones."""
    movement, booked, changed = result.movement, Booked(item), []
    result.booked.append(booked)
    sign = -1 if movement.reversed else 1
    for step in steps:
        value = holding.take(step)
        change, owed = value - step.value, ZERO
        if step.movement_id == movement.id:
            if result.cost_only:
                owed = change
            elif step.kind in BILLED:
                step.stated_value = value if step.stated_value is None else step.stated_value
                owed = sign * step.stated_value
            booked.steps.append(step)
            booked.values.append(change)
        else:
            booked.later_moves_revalued += bool(change)
            if step.kind == MoveKind.COUNT and not step.reversed and step.location_id == steps[0].location_id:
                booked.counted_later_on = step.date
        booked.changes_by_day[step.date] += change
        _post(result.postings[step.date], step, value, owed, holding.currency)
        after = (value, holding.stock.quantity, holding.stock.value)
        if step.movement_id == movement.id or after != (step.value, step.quantity_after, step.value_after):
            step.value, step.quantity_after, step.value_after = after
            changed.append(step)
    return changed


def _post(day: Day, step: Step, value: Decimal, owed: Decimal, currency: str) -> None:
    """What is owed to or by a supplier is fixed when the goods move. A later change of their cost is a difference."""
    kind, change = MoveKind(step.kind), value - step.value
    day[SystemAccount.STOCK, ()] += change
    day[SystemAccount.GOODS_NOT_BILLED, ()] -= owed
    if not step.tracking_shares:
        day[SystemAccount.STOCK_DIFFERENCES if kind in BILLED else ACCOUNTS[kind], ()] -= change - owed
        return
    # Both values are shared out, not their difference, so that a reversal leaves no option a penny.
    weights = [Decimal(quantity) for _, quantity in step.tracking_shares]
    parts = (share_out(each, weights, currency) for each in (value, step.value))
    for (tracking, _), now, before in zip(step.tracking_shares, *parts, strict=True):
        day[ACCOUNTS[kind], grouping_key(tracking)] -= now - before


async def _wind_back(db: Transaction, holding: Holding, result: Revalued, item: Item, steps: list[Step]) -> None:
    """From what is at each location now, to what was there and out with customers before the first step."""
    first = steps[0]
    for step in steps:
        # The levels are still as they were before this movement was made, reversed or restored.
        if step.reversed == (step.movement_id == result.movement.id and not result.cost_only):
            holding.at[step.location_id] -= step.quantity
    if returned := {step.reservation_id for step in steps if step.kind == MoveKind.CUSTOMER_RETURN}:
        rows = await db.fetch(
            """SELECT v.reservation_id, -m.quantity, -m.value FROM stock_movements v
               CROSS JOIN LATERAL (SELECT * FROM stock_moves WHERE movement_id = v.id OFFSET 0) m
               WHERE v.reservation_id = ANY ($1) AND NOT v.reversed
                 AND m.item_id = $2 AND (m.date, m.position) < ($3, $4)""",
            list(returned),
            item.id,
            first.date,
            first.position,
        )
        for reservation_id, quantity, value in rows:
            holding.sent[reservation_id].add(quantity, value)


async def _save(db: Transaction, steps: list[tuple[UUID, Step]]) -> None:
    names = ("date", "position", "stated_value", "value", "quantity_after", "value_after")
    columns = [[item_id for item_id, _ in steps], *([getattr(step, name) for _, step in steps] for name in names)]
    await db.execute(_SAVE, *columns)


async def _refusal(ctx: Context, movement: Movement, item: Item, shortage: Shortage) -> Conflict:
    step, there = shortage.step, plain(shortage.there)
    where = f"at {(await ctx.load(Location, step.location_id, 'location')).name}"
    if step.kind == MoveKind.CUSTOMER_RETURN:
        where = "out with the customer"
    needed = f"{plain(abs(step.quantity))} of {item.sku}"
    if step.movement_id == movement.id:
        return Conflict(
            f"That takes {needed}, but there were {there} {where} on {show_day(step.date)}.",
            next_step="See examineItem.",
        )
    return Conflict(
        f"The {MoveKind(step.kind).noun} of {show_day(step.date)} took {needed}, and this would leave only "
        f"{there} {where} for "
        "it. Stock may not be negative on any day: check the date, or first reverse that move."
    )
