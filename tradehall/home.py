"""The data folder: generated secrets, and the embedded servers that its users share."""

import fcntl
import json
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from services.base.settings import Settings
from tradehall.embedded.locks import exclusively
from tradehall.embedded.postgres import Postgres
from tradehall.embedded.programs import programs_folder
from tradehall.embedded.valkey import Valkey
from tradehall.problems import SetupProblem

DEFAULT_PORT = 8000
_SECRETS = "secrets.json"


@dataclass(frozen=True)
class Home:
    # With every URL and key filled in.
    settings: Settings
    servers: list[Postgres | Valkey]

    def revive(self) -> None:
        """Start any embedded server that is not running."""
        for server in self.servers:
            with exclusively(self.settings.home / "start.lock"):
                server.start()


@contextmanager
def open_home(settings: Settings, *, serving_port: int | None = None) -> Iterator[Home]:
    """Start the embedded servers if nobody has. The last process to leave stops them."""
    if settings.database_url and settings.redis_url and settings.secret_key and settings.url:
        # Nothing is left to generate or remember, so the folder need not exist or be writable.
        yield Home(settings, [])
        return
    folder = settings.home
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        users = (folder / "users.lock").open("a")
    except OSError as error:
        raise SetupProblem(f"The data folder cannot be written: {error}. Set TRADEHALL_HOME to another.") from error
    servers: list[Postgres | Valkey] = []
    try:
        with exclusively(folder / "start.lock"):
            fcntl.flock(users, fcntl.LOCK_SH)
            filled = _start(settings, servers, announce=serving_port is not None)
            filled["url"] = _public_url(settings, serving_port)
            filled["workspace_url"] = _workspace_url(settings, serving=serving_port is not None)
        yield Home(settings.model_copy(update=filled), servers)
    finally:
        with exclusively(folder / "start.lock"), users:
            try:
                fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                servers = []
            for server in servers:
                server.stop()


def _start(settings: Settings, servers: list[Postgres | Valkey], *, announce: bool) -> dict[str, str]:
    generated = _generated_secrets(settings.home / _SECRETS)
    filled = {"secret_key": settings.secret_key or generated["secret_key"]}
    if not settings.database_url:
        if settings.database_owner_url:
            raise SetupProblem("TRADEHALL_DATABASE_OWNER_URL is set without TRADEHALL_DATABASE_URL. Set both.")
        servers.append(postgres := Postgres(programs_folder(), settings.home / "postgres", generated))
        if announce:
            print(f"Starting Postgres in {settings.home}...", file=sys.stderr)
        postgres.start()
        filled |= {"database_url": postgres.url("web"), "database_owner_url": postgres.url("owner")}
    if not settings.redis_url:
        servers.append(valkey := Valkey(programs_folder(), settings.home, generated["valkey"]))
        if announce:
            print("Starting Valkey...", file=sys.stderr)
        valkey.start()
        filled["redis_url"] = valkey.url()
    return filled


@contextmanager
def private_file(path: Path) -> Iterator[IO[bytes]]:
    """Written whole or not at all, and readable by this user alone."""
    partial = path.with_name(f"{path.name}.part")
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise SetupProblem(f"{path} cannot be written: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)


def write_private(path: Path, text: str) -> None:
    with private_file(path) as file:
        file.write(text.encode())


def adopt_secret_key(home: Path, secret_key: str) -> None:
    write_private(home / _SECRETS, json.dumps(_generated_secrets(home / _SECRETS) | {"secret_key": secret_key}))


def _generated_secrets(path: Path) -> dict[str, str]:
    if not path.exists():
        names = ("secret_key", "owner", "web", "valkey")
        write_private(path, json.dumps({name: secrets.token_hex(32) for name in names}))
    generated: dict[str, str] = json.loads(path.read_text())
    return generated


def _public_url(settings: Settings, serving_port: int | None) -> str:
    default = f"http://localhost:{serving_port or DEFAULT_PORT}"
    return _as_served(settings.home / "url", settings.url, default, serving=serving_port is not None)


def _workspace_url(settings: Settings, *, serving: bool) -> str:
    return _as_served(settings.home / "workspace-url", settings.workspace_url, "", serving=serving)


def _as_served(record: Path, given: str, default: str, *, serving: bool) -> str:
    """`serve` notes its addresses, so that other commands print the same ones."""
    if serving:
        record.write_text(given or default)
    return given or (record.read_text() if record.exists() else default)
