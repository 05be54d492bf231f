"""The hours, in SQLite. Every statement names the workspace, so none sees another's."""

import json
import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mcp.server.mcpserver.exceptions import ToolError

MAX_LINES = 500
# Tradehall remembers an idempotency key for seven days.
_RESUME_WITHIN_SECONDS = 6 * 86400
# Hours and rates are kept as text, so that they stay exact.
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS entries (
        entry INTEGER NOT NULL, workspace TEXT NOT NULL, call_id TEXT NOT NULL, person TEXT NOT NULL,
        contact_id TEXT NOT NULL, client TEXT NOT NULL, day TEXT NOT NULL, hours TEXT NOT NULL, rate TEXT NOT NULL,
        currency TEXT, description TEXT NOT NULL, bill TEXT,
        PRIMARY KEY (workspace, entry), UNIQUE (workspace, call_id));
    CREATE TABLE IF NOT EXISTS counters (workspace TEXT PRIMARY KEY, last INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS bills (
        workspace TEXT NOT NULL, bill TEXT NOT NULL, person TEXT NOT NULL, contact_id TEXT NOT NULL,
        tax_rate TEXT, started REAL NOT NULL, attempts INTEGER NOT NULL DEFAULT 0, result TEXT,
        PRIMARY KEY (workspace, bill));
"""


def connect(path: Path) -> sqlite3.Connection:
    path.touch(mode=0o600)
    db = sqlite3.connect(path, isolation_level="IMMEDIATE")
    db.row_factory = sqlite3.Row
    db.executescript(_SCHEMA)
    return db


@dataclass(frozen=True)
class Bill:
    """Hours set aside for one invoice. Its id is that of the call that began it, and the invoice's idempotency key."""

    id: str
    entries: list[sqlite3.Row]
    tax_rate: str | None
    # None until Tradehall has confirmed the draft.
    result: dict[str, Any] | None


@dataclass(frozen=True)
class Sheet:
    db: sqlite3.Connection
    workspace: str

    def log(self, call_id: str, **entry: str | None) -> sqlite3.Row:
        """A repeated call id adds nothing."""
        find = "SELECT * FROM entries WHERE workspace = :workspace AND call_id = :call_id"
        if not self._run(find, call_id=call_id):
            with self.db:
                # A counter, so that a deleted entry's number is never given to another.
                [[number]] = self._run(
                    """INSERT INTO counters VALUES (:workspace, 1)
                       ON CONFLICT (workspace) DO UPDATE SET last = last + 1 RETURNING last"""
                )
                self._run(
                    """INSERT OR IGNORE INTO entries VALUES (:number, :workspace, :call_id, :person, :contact_id,
                           :client, :day, :hours, :rate, :currency, :description, NULL)""",
                    number=number,
                    call_id=call_id,
                    **entry,
                )
        return self._run(find, call_id=call_id)[0]

    def search(self, contact_id: str | None, include_billed: bool, before: int | None, limit: int) -> list[sqlite3.Row]:
        return self._run(
            """SELECT e.*, b.result FROM entries e LEFT JOIN bills b USING (workspace, bill)
               WHERE workspace = :workspace AND (:contact_id IS NULL OR e.contact_id = :contact_id)
                 AND (:include_billed OR b.result IS NULL) AND (:before IS NULL OR entry < :before)
               ORDER BY entry DESC LIMIT :limit""",
            contact_id=contact_id,
            include_billed=include_billed,
            before=before,
            limit=limit,
        )

    def delete(self, entry: int) -> None:
        with self.db:
            if self._entry(entry)["bill"]:
                raise ToolError(f"Entry {entry} is billed. Delete its invoice and use “Unbill time” first.")
            self._run("DELETE FROM entries WHERE workspace = :workspace AND entry = :entry", entry=entry)

    def begin_bill(self, call_id: str, person: str, contact_id: str, up_to: str, tax_rate: str | None) -> Bill:
        """This call's own bill, or the client's unconfirmed one, or else a new one."""
        with self.db:
            earlier = self._run(
                """UPDATE bills SET attempts = attempts + 1 WHERE workspace = :workspace AND bill = (
                       SELECT bill FROM bills WHERE workspace = :workspace
                         AND (bill = :call_id OR (contact_id = :contact_id AND result IS NULL))
                       ORDER BY bill = :call_id DESC LIMIT 1) RETURNING *""",
                call_id=call_id,
                contact_id=contact_id,
            )
            if earlier:
                return self._resume(earlier[0], person)
            self._set_aside(call_id, contact_id, up_to)
            self._run(
                "INSERT INTO bills VALUES (:workspace, :bill, :person, :contact_id, :tax_rate, :now, 1, NULL)",
                bill=call_id,
                person=person,
                contact_id=contact_id,
                tax_rate=tax_rate,
                now=time.time(),
            )
            return Bill(call_id, self._entries_of(call_id), tax_rate, None)

    def confirm(self, bill: str, result: dict[str, Any]) -> None:
        with self.db:
            self._run(
                "UPDATE bills SET result = :result WHERE workspace = :workspace AND bill = :bill",
                bill=bill,
                result=json.dumps(result),
            )

    def abandon(self, bill: str) -> None:
        """After a refusal. If there was another attempt, that one may have made the draft, so the hours stay held."""
        with self.db:
            only = "DELETE FROM bills WHERE workspace = :workspace AND bill = :bill AND attempts = 1 RETURNING 1"
            if self._run(only, bill=bill):
                self._free(bill)

    def unbill(self, entry: int) -> list[int]:
        with self.db:
            if not (bill := self._entry(entry)["bill"]):
                raise ToolError(f"Entry {entry} is not billed.")
            # A confirmed bill stays, to answer a repeat of its call.
            self._run("DELETE FROM bills WHERE workspace = :workspace AND bill = :bill AND result IS NULL", bill=bill)
            return self._free(bill)

    def _resume(self, bill: sqlite3.Row, person: str) -> Bill:
        entries = self._entries_of(bill["bill"])
        # An idempotency key protects only the person who sent it, and only for a while.
        if not bill["result"] and (bill["person"] != person or bill["started"] < time.time() - _RESUME_WITHIN_SECONDS):
            raise ToolError(
                "An earlier attempt to bill this client was never confirmed. Look among the draft invoices, delete "
                f"its draft if there is one, then use “Unbill time” on entry {entries[0]['entry']} and bill again."
            )
        return Bill(bill["bill"], entries, bill["tax_rate"], bill["result"] and json.loads(bill["result"]))

    def _set_aside(self, bill: str, contact_id: str, up_to: str) -> None:
        """An invoice has one currency: that of the oldest entry."""
        taken = self._run(
            """WITH due AS (SELECT * FROM entries WHERE workspace = :workspace AND contact_id = :contact_id
                              AND bill IS NULL AND day <= :up_to)
               SELECT entry FROM due WHERE currency IS (SELECT currency FROM due ORDER BY day, entry LIMIT 1)
               ORDER BY day, entry LIMIT :limit""",
            contact_id=contact_id,
            up_to=up_to,
            limit=MAX_LINES,
        )
        if not taken:
            raise ToolError("This client has no unbilled hours up to that day.")
        self.db.executemany(
            "UPDATE entries SET bill = ? WHERE workspace = ? AND entry = ?",
            [(bill, self.workspace, row["entry"]) for row in taken],
        )

    def _free(self, bill: str) -> list[int]:
        freed = "UPDATE entries SET bill = NULL WHERE workspace = :workspace AND bill = :bill RETURNING entry"
        return sorted(row["entry"] for row in self._run(freed, bill=bill))

    def _entries_of(self, bill: str) -> list[sqlite3.Row]:
        query = "SELECT * FROM entries WHERE workspace = :workspace AND bill = :bill ORDER BY day, entry"
        return self._run(query, bill=bill)

    def _entry(self, entry: int) -> sqlite3.Row:
        for row in self._run("SELECT * FROM entries WHERE workspace = :workspace AND entry = :n", n=entry):
            return row
        raise ToolError(f"There is no entry {entry}. “List time” gives their numbers.")

    def _run(self, statement: str, **values: object) -> list[sqlite3.Row]:
        return self.db.execute(statement, values | {"workspace": self.workspace}).fetchall()
