"""Putting a job in the outbox. It runs only if the transaction commits, and then at least once."""

from collections.abc import Mapping
from datetime import timedelta
from uuid import UUID

from services.base.ids import new_id
from services.base.jsonio import dumps
from services.base.tracing import onward
from services.db.database import Database
from services.db.transaction import Transaction

# A job that is put off for this long starts a trace of its own, or a trace could go on for weeks.
_TRACE_ENDS = timedelta(minutes=1)


async def enqueue(db: Transaction, kind: str, payload: Mapping[str, object], delay: timedelta = timedelta()) -> UUID:
    job_id, trace = new_id(), onward() if delay < _TRACE_ENDS else None
    await db.execute(
        """INSERT INTO outbox (workspace_id, id, kind, payload, run_after, attempts, trace)
           VALUES ($1, $2, $3, $4::text::jsonb, now() + $5, 0, $6::text::jsonb)""",
        db.workspace_id,
        job_id,
        kind,
        dumps(payload).decode(),
        delay,
        dumps(trace).decode() if trace else None,
    )
    return job_id


async def retry_job(database: Database, workspace_id: UUID, job_id: UUID) -> None:
    """For the operator: a job that has used up its attempts gets them all again."""
    async with database.transaction(workspace_id) as db:
        await db.execute(
            """UPDATE outbox SET failed_at = NULL, attempts = 0, run_after = now()
               WHERE id = $1 AND failed_at IS NOT NULL""",
            job_id,
        )
