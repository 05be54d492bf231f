"""Putting one piece of work between two statements of another, with no timing involved."""

import asyncio
from contextvars import Context, ContextVar

import pytest

from services.base.refusals import Refusal
from services.db.transaction import Transaction

_WAITED_FOR = "SELECT true FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))"


async def _outcome(work):
    try:
        return await work
    except Refusal as refusal:
        return refusal


async def interleave(first, second, *, after):
    """Stop `first` after its first statement that has this text, until `second` has ended or waits for its lock.

    Both are coroutines. Gives the result of each, or its refusal.
    """
    in_first, started = ContextVar("in_first", default=False), []

    def pausing(run):
        async def statement(db, sql, *values, **options):
            result = await run(db, sql, *values, **options)
            if in_first.get() and not started and after in str(sql):
                started.append(task := asyncio.create_task(_outcome(second), context=Context()))
                while not (task.done() or await db.driver.fetchval(_WAITED_FOR)):
                    await asyncio.wait([task], timeout=0.01)
            return result

        return statement

    with pytest.MonkeyPatch.context() as patch:
        for name in ("fetch", "fetchrow", "fetchval", "execute", "get", "all"):
            patch.setattr(Transaction, name, pausing(getattr(Transaction, name)))
        in_first.set(True)
        outcome = await _outcome(first)
    assert started, f"No statement has {after!r}. It came to: {outcome}"
    return outcome, await started[0]
