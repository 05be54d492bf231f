"""An outage of Postgres for one piece of work, while the rest of the test run goes on."""

from contextlib import contextmanager

from services.db.pool import unreachable


@contextmanager
def losing_database(runtime, *parties):
    """The pool refuses these parties, as it does everyone while Postgres is down. Yields a list of its refusals."""
    pool, refused = runtime.database.pool, []
    acquire = pool.acquire

    async def refusing(party):
        if party in parties:
            refused.append(party)
            raise unreachable()
        return await acquire(party)

    pool.acquire = refusing
    try:
        yield refused
    finally:
        del pool.acquire
