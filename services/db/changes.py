"""The rows that a transaction has written, as the database saw them, whichever code wrote them."""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from services.base.jsonio import loads
from services.db.transaction import Transaction

# A row as JSON gives it: ids and dates are text, and numbers are ints or Decimals.
Values = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Change:
    table: str
    # None for a row that was added.
    before: Values | None
    # None for a row that was deleted.
    after: Values | None

    @property
    def row(self) -> Values:
        return self.after or self.before or {}

    @property
    def changed_columns(self) -> set[str]:
        """Empty unless the row was updated."""
        before, after = self.before, self.after
        return {name for name, value in after.items() if before.get(name) != value} if before and after else set()


class Changes:
    """In the order in which they were made. A row that was written twice is here twice."""

    def __init__(self, changes: Sequence[Change] = ()) -> None:
        self._all = changes
        self._by_table: dict[str, list[Change]] = defaultdict(list)
        for change in changes:
            self._by_table[change.table].append(change)

    def __iter__(self) -> Iterator[Change]:
        return iter(self._all)

    def __len__(self) -> int:
        return len(self._all)

    def of(self, table: str) -> Sequence[Change]:
        return self._by_table.get(table, ())

    def added(self, table: str) -> list[Values]:
        return [change.row for change in self.of(table) if change.before is None]


async def start_watching(db: Transaction) -> None:
    """For a part of a transaction that is not watched as a whole. That part must end with `take_changes`."""
    await db.execute("SELECT set_config('tradehall.watched', 'on', true)")


@asynccontextmanager
async def watching(db: Transaction) -> AsyncIterator[None]:
    """Note the writes of a block, inside a savepoint that is then rolled back, which ends the watch."""
    before, db.watched = db.watched, True
    try:
        await start_watching(db)
        yield
    finally:
        db.watched = before


async def take_changes(db: Transaction) -> Changes:
    """All that a watched transaction has written. Nothing that it writes afterwards is noted."""
    [(rows, _)] = await db.fetch(
        """WITH taken AS (
               DELETE FROM row_changes WHERE transaction_id = pg_current_xact_id()::text::bigint RETURNING *
           ) SELECT (SELECT json_agg(json_build_array(table_name, before::json, after::json) ORDER BY position)::text
                     FROM taken),
                    set_config('tradehall.watched', 'off', true)"""
    )
    # Read as one document, so that a large import's rows share their columns' names.
    return Changes([Change(*change) for change in loads(rows or "[]")])
