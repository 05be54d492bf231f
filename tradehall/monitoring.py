"""Serving the workers' metrics on a listener of their own, and keeping their gauges fresh."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import TYPE_CHECKING

import psutil
from prometheus_client import REGISTRY, CollectorRegistry, multiprocess, start_http_server

from services.base import metrics
from services.base.refusals import Unavailable
from services.base.settings import Settings
from tradehall.problems import SetupProblem

if TYPE_CHECKING:
    from services.tools.runtime import Runtime

_SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
_SAMPLE_SECONDS = 5


@contextmanager
def serving_metrics(settings: Settings, registry: CollectorRegistry = REGISTRY) -> Iterator[None]:
    if not settings.metrics_address:
        yield
        return
    host, _, port = settings.metrics_address.rpartition(":")
    try:
        server, _ = start_http_server(int(port), host.strip("[]") or "127.0.0.1", registry)
    except (OSError, OverflowError) as error:
        raise SetupProblem(f"Cannot serve metrics on {settings.metrics_address}: {error}") from error
    with server:
        try:
            yield
        finally:
            server.shutdown()


@contextmanager
def serving_childrens_metrics(settings: Settings) -> Iterator[dict[str, str]]:
    """Its value is what a child's environment needs for its figures to be added in."""
    if not settings.metrics_address:
        yield {}
        return
    with tempfile.TemporaryDirectory(prefix="tradehall-metrics-") as folder:
        multiprocess.MultiProcessCollector(registry := CollectorRegistry(), folder)  # type: ignore[no-untyped-call]
        with serving_metrics(settings, registry):
            yield {_SHARED_FOLDER: folder}


def forget_gauges(environment: dict[str, str], pid: int) -> None:
    if folder := environment.get(_SHARED_FOLDER):
        multiprocess.mark_process_dead(pid, folder)  # type: ignore[no-untyped-call]


@asynccontextmanager
async def sampling(runtime: "Runtime", role: str) -> AsyncIterator[None]:
    metrics.starts.labels(role).inc()
    task = asyncio.create_task(_sample(runtime, role))
    try:
        yield
    finally:
        task.cancel()


async def _sample(runtime: "Runtime", role: str) -> None:
    process, turns = psutil.Process(), runtime.database.pool.turns
    while runtime.settings.metrics_address:
        metrics.memory.labels(role).set(process.memory_info().rss)
        for state, count in (("busy", turns.places - turns.free), ("free", turns.free), ("waiting", turns.waiting)):
            metrics.connections.labels(state).set(count)
        if role == "jobs":
            with suppress(Unavailable):
                [depths] = await runtime.database.fetch("SELECT * FROM queue_depths()")
                metrics.job_delay.set(depths["delay_seconds"])
                for queue in ("due_jobs", "failed_jobs", "unsealed_entries"):
                    metrics.queues.labels(queue).set(depths[queue])
        await asyncio.sleep(_SAMPLE_SECONDS)
