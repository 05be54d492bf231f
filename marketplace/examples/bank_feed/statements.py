"""Bringing one bank account's statement up to the feed."""

import datetime as dt
from collections import defaultdict
from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from mcp.server.mcpserver.exceptions import ToolError

from ..connector.questions import Questions
from ..connector.text import show_day
from ..link import Call
from .matching import DRIFT, FeedLine, StoredLine, day_of, match, posted_lines
from .records import Progress, SeenLine
from .simplefin import Account

# Banks add lines with an earlier date, so each fetch goes over this much again.
OVERLAP = dt.timedelta(days=30)
# Each 45 days take a request, and a server allows only so many requests in a day.
_FURTHEST_BACK = dt.timedelta(days=366)
_LINES_IN_A_CALL = 500
_ROWS_IN_A_QUERY = 1000


def window_of(progress: Progress) -> dt.date:
    """The first day whose lines are added."""
    again_from = progress.complete_to - OVERLAP if progress.complete_to else dt.date.min
    return max(progress.first_day, again_from, dt.datetime.now(dt.UTC).date() - _FURTHEST_BACK)


@dataclass
class Statement:
    call: Call
    questions: Questions
    zone: ZoneInfo
    account: Account
    # Changed as the work goes on. Save it afterwards, also after a refusal.
    progress: Progress
    added: int = 0

    async def update(self, *, is_whole: bool) -> None:
        """`is_whole` is false if the server reported an error, since lines may then be missing."""
        progress, today = self.progress, dt.datetime.now(self.zone).date()
        since = window_of(progress)
        # Earlier lines are not added, but they account for the stored lines that are theirs.
        feed = posted_lines(self.account.transactions, self.zone)
        stored = await self._stored(since - DRIFT, max([today, *(line.date for line in feed)]) + DRIFT)
        matches = match(feed, stored)
        new, undecided = [line for line in matches.new if line.date >= since], []
        for line, old in matches.doubtful.items():
            if line.date < since:
                continue
            if (is_same := self._ask(line, old)) is None:
                undecided.append(line.date)
            elif is_same:
                matches.known[line] = old
            else:
                new.append(line)
        progress.seen = {key: seen for key, seen in progress.seen.items() if seen.date >= since - DRIFT}
        self._remember({old.line_id: line for line, old in matches.known.items()})
        balance_day = min(day_of(self.account.balance_date, self.zone), today)
        closing = {"closing_balance": self.account.balance, "closing_date": balance_day}
        is_settled = is_whole and not undecided and balance_day >= since
        await self._add(sorted(new, key=lambda line: line.date), stored, closing if is_settled else {})
        if is_whole:
            # The balance's day says how fresh the server's own copy is.
            progress.complete_to = max(min([balance_day, *undecided]), progress.complete_to or dt.date.min)

    def _ask(self, line: FeedLine, old: StoredLine) -> bool | None:
        prompt = (
            f"{self.account.label} has “{line.description}” for {line.amount} on {show_day(line.date)}. Your "
            f"statement has “{old.description}” for {old.amount} on {show_day(old.date)}. Are they the same payment?"
        )
        key = f"line {self.account.key} {old.line_id} {line.date} {line.amount}"
        return self.questions.choose(key, prompt, {"The same: do not add it": True, "Separate: add it": False})

    async def _add(self, lines: list[FeedLine], stored: list[StoredLine], closing: dict[str, Any]) -> None:
        days: dict[Decimal, set[dt.date]] = defaultdict(set)
        for old in stored:
            days[old.amount].add(old.date)
        for start in range(0, len(lines) or len(closing), _LINES_IN_A_CALL):
            batch = lines[start : start + _LINES_IN_A_CALL]
            given = [
                # Tradehall would take a true twin for the line that it has. It still checks the others, in case a
                # file has been imported since the statement was read.
                {"date": line.date, "amount": line.amount, "description": line.description}
                | {"is_new": any(abs(line.date - day) <= DRIFT for day in days[line.amount])}
                for line in batch
            ]
            last = closing if start + _LINES_IN_A_CALL >= len(lines) else {}
            result = await self.call.run("addStatementLines", account=self.progress.account, lines=given, **last)
            fresh = [line for place, line in enumerate(batch) if place not in result["already_known"]]
            self._remember(dict(zip(result["line_ids"], fresh, strict=True)))
            self.added += len(fresh)
            for line in batch:
                days[line.amount].add(line.date)

    def _remember(self, lines: dict[str, FeedLine]) -> None:
        for line_id, line in lines.items():
            self.progress.seen[line_id] = SeenLine(feed_id=line.id, date=line.date, amount=line.amount)

    async def _stored(self, first: dt.date, last: dt.date) -> list[StoredLine]:
        """As the feed last gave them, where it has had them."""
        rows = await self._rows(first, last)
        lines = {
            key: StoredLine(key, dt.date.fromisoformat(day), Decimal(amount), words) for key, day, amount, words in rows
        }
        for key, seen in self.progress.seen.items():
            if seen.date >= first:
                words = lines[key].description if key in lines else "a line that was removed"
                lines[key] = StoredLine(key, seen.date, seen.amount, words, seen.feed_id)
        return list(lines.values())

    async def _rows(self, first: dt.date, last: dt.date) -> list[list[Any]]:
        result = await self.call.run(
            "queryData",
            dataset="bank_lines",
            fields=["line_id", "date", "amount", "description"],
            filters=[{"field": "account", "op": "eq", "value": self.progress.account}],
            date_from=first,
            date_to=last,
            limit=_ROWS_IN_A_QUERY,
        )
        if not result["truncated"]:
            return list(result["rows"])
        if first == last:
            raise ToolError(f"It has over {_ROWS_IN_A_QUERY:,} lines on {show_day(first)}, which is too many.")
        middle = first + (last - first) // 2
        return await self._rows(first, middle) + await self._rows(middle + dt.timedelta(days=1), last)
