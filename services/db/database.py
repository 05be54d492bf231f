"""The only code that begins and ends a transaction."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from uuid import UUID

import asyncpg

from services.base.refusals import Unavailable
from services.db.pool import Pool, unreachable
from services.db.transaction import Row, Transaction

# Rows that belong to the installation itself, such as sign-up mail, are filed under this workspace.
PLATFORM = UUID(int=0)


class SchemaChanged(Unavailable):
    """A migration gave new columns to a statement that was prepared. The connection has now forgotten it."""


def plain_url(url: str) -> str:
    return url.replace("postgresql+asyncpg://", "postgresql://", 1)


class Database:
    def __init__(self, url: str, pool_size: int) -> None:
        self.pool = Pool(plain_url(url), pool_size)

    async def close(self) -> None:
        await self.pool.close()

    @asynccontextmanager
    async def transaction(
        self,
        workspace_id: UUID | None = None,
        *,
        snapshot: bool = False,
        watched: bool = False,
        author: UUID | None = None,
    ) -> AsyncIterator[Transaction]:
        """Commit if the block ends normally. Without a workspace, no tenant's row is visible.

        A `watched` transaction has its writes noted, and must end with `take_changes`. The log of changes to
        records names the `author`.
        """
        party = workspace_id and workspace_id.hex
        connection = await self.pool.acquire(party)
        db = Transaction(self.pool.engine, connection.pooled, workspace_id, watched=watched)
        ended = False
        try:
            # A UUID's text is safe to inline, which saves a round trip.
            bind = f"; SET LOCAL tradehall.workspace = '{party}'" if party else ""
            if watched:
                bind += "; SET LOCAL tradehall.watched = 'on'"
            if author:
                bind += f"; SET LOCAL tradehall.author = '{author.hex}'"
            await db.driver.execute(("BEGIN ISOLATION LEVEL REPEATABLE READ" if snapshot else "BEGIN") + bind)
            try:
                yield db
                await db.flush()
            except Exception:
                await db.driver.execute("ROLLBACK")
                ended = True
                raise
            status = await db.driver.execute("COMMIT")
            ended = True
            if status != "COMMIT":
                raise RuntimeError("A database error was swallowed, and the transaction was rolled back.")
        except asyncpg.InvalidCachedStatementError as error:
            raise SchemaChanged("The database was being upgraded, and nothing was changed. Try again.") from error
        except Exception as error:
            if db.driver.is_closed() or _is_outage(error):
                raise unreachable() from error
            raise
        finally:
            db.forget()
            await self.pool.release(party, connection, clean=ended)

    async def fetch(self, sql: str, *args: object, line: str = "") -> list[Row]:
        """One statement outside any workspace, such as a call to a function that crosses them.

        Statements that a workspace's requests cause name a `line` of its own to wait in.
        """
        party = ("statement", line)
        connection = await self.pool.acquire(party)
        ended = False
        try:
            rows: list[Row] = await connection.driver.fetch(sql, *args)
            ended = True
        except Exception as error:
            if connection.driver.is_closed() or _is_outage(error):
                raise unreachable() from error
            raise
        finally:
            await self.pool.release(party, connection, clean=ended)
        return rows


def sqlstate(error: BaseException) -> str:
    """Postgres's code for an error that came from the driver or through the ORM."""
    return getattr(getattr(error, "orig", error), "sqlstate", None) or ""


def may_go_again(error: Exception) -> bool:
    """Whether a transaction was rolled back whole through no fault of its own, as a deadlock's loser is."""
    return isinstance(error, SchemaChanged) or sqlstate(error) == "40P01"


def _is_outage(error: Exception) -> bool:
    # Classes: connection lost, out of resources, lock not available, shutdown or time-out.
    return sqlstate(error).startswith(("08", "53", "55P03", "57"))
