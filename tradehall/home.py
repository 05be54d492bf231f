"""The data folder: generated secrets, and the embedded servers that its users share."""

import fcntl
import json
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from services.base.settings import Settings, join_keys, split_keys
from tradehall import DEFAULT_PORT
from tradehall.embedded.locks import exclusively
from tradehall.embedded.postgres import Postgres
from tradehall.embedded.programs import programs_folder
from tradehall.embedded.valkey import Valkey
from tradehall.files import write_private
from tradehall.problems import SetupProblem

_SECRETS, _URL = "secrets.json", "url"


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


def settings_as_found(settings: Settings) -> Settings:
    """Filled in from the data folder, with nothing made or started. A server that is not running gets no URL."""
    filled = _keys(settings) | {
        "url": _public_url(settings, None),
        "workspace_url": _workspace_url(settings, serving=False),
    }
    # A server that was never started here has no port on record.
    if _is_in_use(settings.home):
        generated = _generated_secrets(settings.home / _SECRETS)
        with suppress(FileNotFoundError):
            filled["database_url"] = settings.database_url or Postgres(
                Path(), settings.home / "postgres", generated
            ).url("web")
        with suppress(FileNotFoundError):
            filled["redis_url"] = settings.redis_url or Valkey(Path(), settings.home, generated["valkey"]).url()
    return settings.model_copy(update=filled)


def _is_in_use(folder: Path) -> bool:
    try:
        with (folder / "users.lock").open() as users:
            fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _keys(settings: Settings) -> dict[str, str]:
    if settings.secret_key or not (kept := kept_secret_keys(settings.home)):
        return {}
    return {"secret_key": kept[0], "old_secret_keys": join_keys([*kept[1:], *settings.secret_keys[1:]])}


def _start(settings: Settings, servers: list[Postgres | Valkey], *, announce: bool) -> dict[str, str]:
    generated = _generated_secrets(settings.home / _SECRETS)
    filled = _keys(settings)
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


def kept_secret_keys(home: Path) -> list[str]:
    """The data folder's current key and then its old ones. It has none until it is first used."""
    if not (home / _SECRETS).exists():
        return []
    generated = _generated_secrets(home / _SECRETS)
    return [generated["secret_key"], *split_keys(generated.get("old_secret_keys", ""))]


def keys_served_with(home: Path) -> list[str]:
    """The data folder's keys, if `serve` has ever run from it."""
    return kept_secret_keys(home) if (home / _URL).exists() else []


def keep_secret_keys(home: Path, keys: list[str]) -> None:
    changed = {"secret_key": keys[0], "old_secret_keys": join_keys(keys[1:])}
    write_private(home / _SECRETS, json.dumps(_generated_secrets(home / _SECRETS) | changed))


def _generated_secrets(path: Path) -> dict[str, str]:
    if not path.exists():
        names = ("secret_key", "owner", "web", "valkey")
        write_private(path, json.dumps({name: secrets.token_hex(32) for name in names}))
    generated: dict[str, str] = json.loads(path.read_text())
    return generated


def _public_url(settings: Settings, serving_port: int | None) -> str:
    default = f"http://localhost:{serving_port or DEFAULT_PORT}"
    return _as_served(settings.home / _URL, settings.url, default, serving=serving_port is not None)


def _workspace_url(settings: Settings, *, serving: bool) -> str:
    return _as_served(settings.home / "workspace-url", settings.workspace_url, "", serving=serving)


def _as_served(record: Path, given: str, default: str, *, serving: bool) -> str:
    """`serve` notes its addresses, so that other commands print the same ones."""
    if serving:
        record.write_text(given or default)
    return given or (record.read_text() if record.exists() else default)
