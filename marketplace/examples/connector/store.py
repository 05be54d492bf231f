"""An app's own data, in SQLite. Every row belongs to one installation, and goes when that does."""

import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import BaseModel

Record = TypeVar("Record", bound=BaseModel)
_SCHEMA = """
    PRAGMA foreign_keys = ON;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS installations (installation TEXT PRIMARY KEY, workspace TEXT NOT NULL UNIQUE);
    CREATE TABLE IF NOT EXISTS records (
        installation TEXT NOT NULL REFERENCES installations ON DELETE CASCADE,
        kind TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (installation, kind, key));
"""


class Store:
    def __init__(self, path: Path) -> None:
        path.touch(mode=0o600)
        self.db = sqlite3.connect(path, isolation_level="IMMEDIATE")
        self.db.executescript(_SCHEMA)

    def admit(self, workspace_id: str, installation_id: str) -> None:
        """This also deletes an earlier installation's data, in case the news of its end never came."""
        with self.db:
            earlier = "DELETE FROM installations WHERE workspace = ? AND installation <> ?"
            self.db.execute(earlier, (workspace_id, installation_id))
            self.db.execute("INSERT OR IGNORE INTO installations VALUES (?, ?)", (installation_id, workspace_id))

    def forget(self, installation_id: str) -> None:
        with self.db:
            self.db.execute("DELETE FROM installations WHERE installation = ?", (installation_id,))

    def table(self, installation_id: str, model: type[Record]) -> "Table[Record]":
        return Table(self.db, installation_id, model)


@dataclass(frozen=True)
class Table(Generic[Record]):
    """One installation's records of one kind, by key. They are filed under the model's name, so keep that name."""

    db: sqlite3.Connection
    installation_id: str
    model: type[Record]

    def get(self, key: object = "") -> Record | None:
        query = "SELECT value FROM records WHERE (installation, kind, key) = (?, ?, ?)"
        row = self.db.execute(query, (*self._own, str(key))).fetchone()
        return self.model.model_validate_json(row[0]) if row else None

    def all(self) -> dict[str, Record]:
        rows = self.db.execute("SELECT key, value FROM records WHERE (installation, kind) = (?, ?)", self._own)
        return {key: self.model.model_validate_json(value) for key, value in rows}

    def put(self, record: Record, key: object = "") -> None:
        self.put_all({str(key): record})

    def put_all(self, records: Mapping[str, Record]) -> None:
        rows = [(*self._own, key, record.model_dump_json()) for key, record in records.items()]
        with self.db:
            self.db.executemany("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", rows)

    def delete(self, keys: Iterable[object]) -> None:
        rows = [(*self._own, str(key)) for key in keys]
        with self.db:
            self.db.executemany("DELETE FROM records WHERE (installation, kind, key) = (?, ?, ?)", rows)

    @property
    def _own(self) -> tuple[str, str]:
        return self.installation_id, self.model.__name__
