"""Running a job from the outbox. Postgres decides what is due and what is retried; arq only carries ids."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

import structlog
from opentelemetry.trace import SpanKind
from structlog.contextvars import bound_contextvars

from services.base import metrics
from services.tools.module import Job
from services.tools.runtime import Runtime

log = structlog.get_logger()
JOB_TIMEOUT = timedelta(minutes=5)
# With the doubling wait below, the last attempt comes about three days after the first.
MAX_ATTEMPTS = 16
_FIRST_WAIT = timedelta(seconds=8)


async def due_jobs(runtime: Runtime, limit: int = 200) -> list[tuple[UUID, UUID, int]]:
    """Workspace, id and attempts so far. A job is offered again until a worker claims it."""
    rows = await runtime.database.fetch("SELECT * FROM due_outbox_jobs($1)", limit)
    return [(row["workspace_id"], row["id"], row["attempts"]) for row in rows]


@contextmanager
def counting_job(kind: str) -> Iterator[None]:
    outcome = "failed"
    try:
        with metrics.job_seconds.labels(kind).time():
            yield
        outcome = "ok"
    finally:
        metrics.jobs.labels(kind, outcome).inc()


async def run_job(runtime: Runtime, workspace_id: UUID, job_id: UUID) -> None:
    # The claim is a lease: if this worker dies, the job falls due again by itself.
    async with runtime.database.transaction(workspace_id) as db:
        row = await db.fetchrow(
            """UPDATE outbox SET attempts = attempts + 1, run_after = now() + $2
               WHERE id = $1 AND run_after <= now() AND failed_at IS NULL RETURNING kind, payload, attempts""",
            job_id,
            JOB_TIMEOUT,
        )
    if row is None:
        return
    try:
        with (
            counting_job(row["kind"]),
            runtime.tracing.span(f"job {row['kind']}", SpanKind.CONSUMER),
            bound_contextvars(job_id=str(job_id), workspace_id=str(workspace_id)),
        ):
            await runtime.jobs[row["kind"]](runtime, Job(job_id, workspace_id, row["payload"], row["attempts"]))
    except Exception as error:
        log.warning("A job failed", kind=row["kind"], job_id=str(job_id), attempt=row["attempts"], exc_info=True)
        async with runtime.database.transaction(workspace_id) as db:
            await db.execute(
                """UPDATE outbox SET run_after = now() + $2, last_error = $3,
                          failed_at = CASE WHEN attempts >= $4 THEN now() END WHERE id = $1""",
                job_id,
                _FIRST_WAIT * 2 ** min(row["attempts"] - 1, MAX_ATTEMPTS),
                repr(error)[:500],
                MAX_ATTEMPTS,
            )
    else:
        async with runtime.database.transaction(workspace_id) as db:
            await db.execute("DELETE FROM outbox WHERE id = $1", job_id)
