"""Running the service, whole or in parts."""

from __future__ import annotations

import asyncio
import signal
import socket
import sys
import time
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tradehall import DEFAULT_PORT
from tradehall.problems import SetupProblem

if TYPE_CHECKING:
    from services.base.settings import Settings
    from tradehall.home import Home
    from tradehall.supervisor import Child

commands = typer.Typer()


@commands.command()
def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = DEFAULT_PORT,
    count: Annotated[int, typer.Option("--workers", min=1, help="How many web workers.")] = 1,
    demo: Annotated[bool, typer.Option("--demo", help="Seed a demo business once, and say how to reach it.")] = False,
    jobs: Annotated[bool, typer.Option(help="Run a job worker too.")] = True,
) -> None:
    """Start embedded Postgres and Valkey unless their URLs are set, migrate, serve and run jobs."""
    from services.base.settings import Settings
    from tradehall.heartbeat import HEARTBEAT_SECONDS
    from tradehall.home import open_home
    from tradehall.supervisor import listen, workers

    _stop_on_signals()
    with (
        suppress(KeyboardInterrupt),
        listen(host, port) as listener,
        open_home(Settings(), serving_port=listener.getsockname()[1]) as home,
        _demo_surroundings(home.settings) if demo else nullcontext(home.settings) as settings,
    ):
        welcome = asyncio.run(_prepare(settings, demo))
        with workers(settings, listener, count, jobs=jobs) as children:
            _wait_until_ready(listener, children)
            print(f"\nTradehall is ready at {settings.url}. Ctrl-C stops it.\n{welcome}", flush=True)
            while True:
                time.sleep(HEARTBEAT_SECONDS)
                _revive(home, children)


@commands.command()
def worker(
    heartbeat: Annotated[Path | None, typer.Option(help="A file to keep touching, for a liveness probe.")] = None,
) -> None:
    """Run a job worker on its own."""
    from services.base.settings import Settings
    from tradehall.home import open_home
    from tradehall.monitoring import serving_metrics

    if heartbeat:
        try:
            heartbeat.touch()
        except OSError as error:
            raise SetupProblem(f"{heartbeat} cannot be written: {error.strerror}.") from error
    _stop_on_signals()
    with suppress(KeyboardInterrupt), open_home(Settings()) as home, serving_metrics(home.settings):
        asyncio.run(_work(home.settings, heartbeat))


@commands.command("migrate")
def migrate_command() -> None:
    """Bring the schema up to date and set up the serving role."""
    from services.base.settings import Settings
    from tradehall.home import Home, open_home
    from tradehall.migrate import migrate

    given = Settings()
    # With an outside database there is nothing to start, and no other setting is needed.
    with nullcontext(Home(given, [])) if given.database_url else open_home(given) as home:
        asyncio.run(migrate(home.settings))
    print("The database is up to date.")


async def _work(settings: Settings, heartbeat: Path | None) -> None:
    from tradehall.child import serve_jobs
    from tradehall.waiting import wait_for_postgres
    from tradehall.wiring import running

    await wait_for_postgres(settings)
    async with running(settings) as runtime:
        await serve_jobs(runtime, heartbeat)


def _revive(home: Home, children: list[Child]) -> None:
    for child in children:
        child.revive()
    try:
        home.revive()
    except SetupProblem as problem:
        # The workers go on telling callers to retry, and the next round tries again.
        print(problem, file=sys.stderr)


def _stop_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _stop)


def _stop(*_: object) -> None:
    # make passes on the terminal's signal as well, and a second one must not interrupt the shutdown.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _demo_surroundings(settings: Settings) -> AbstractContextManager[Settings]:
    from tradehall.demo.opening import surroundings

    return surroundings(settings)


async def _prepare(settings: Settings, demo: bool) -> str:
    from tradehall.demo.opening import open_demo
    from tradehall.schema import find_drift
    from tradehall.waiting import wait_for_postgres
    from tradehall.wiring import running

    await wait_for_postgres(settings)
    if settings.database_owner_url:
        from tradehall.migrate import migrate

        print("Migrating...", file=sys.stderr)
        await migrate(settings)
    # A year of the demo's calls is made in seconds.
    async with running(settings.model_copy(update={"rate_limit_per_minute": 1_000_000})) as runtime:
        if not settings.database_owner_url:
            for notice in (await find_drift(runtime.database.fetch)).notices():
                print(notice, file=sys.stderr)
        return await open_demo(runtime) if demo else ""


def _wait_until_ready(listener: socket.socket, children: list[Child]) -> None:
    host, port = listener.getsockname()[:2]
    with socket.create_connection(({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port), 0.2) as probe:
        # The request waits in the listener's queue until a worker takes it.
        probe.sendall(b"GET /readyz HTTP/1.0\r\n\r\n")
        while all(child.process.poll() is None for child in children):
            with suppress(TimeoutError):
                probe.recv(1)
                return
    raise SetupProblem("A worker could not start. Its error is above.")
