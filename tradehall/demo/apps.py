"""The example apps: run beside the server on loopback, then published, approved and, if they can be, installed."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from marketplace.examples.timesheets import hours
from marketplace.publishing.publishers import ensure_publisher
from services.base.refusals import Conflict
from services.base.settings import Settings
from tradehall.demo.story import Chapter, Story
from tradehall.example_apps import EXAMPLES, add_example, manifest_at, module_of, write_secret
from tradehall.problems import SetupProblem
from tradehall.supervisor import listen

_INSTALLS: dict[str, dict[str, Any]] = {
    "timesheets": {
        "roles": ["owner", "admin", "finance", "bookkeeper"],
        "read_only_roles": ["sales"],
        "settings": {"hourly_rate": "55", "currency": "GBP", "tax_rate": "20"},
    },
    "checker": {"roles": ["owner", "admin", "finance", "bookkeeper", "sales"]},
}
# Client, days ago, hours and the work.
_HOURS = [
    ("Tarn Street Bakery", 12, "3", "Barista training for new staff"),
    ("Millrace Café", 9, "1.5", "Espresso machine service"),
    ("Tarn Street Bakery", 5, "2.25", "Grinder calibration and menu tasting"),
    ("Northgate Co-working", 2, "4", "Setting up the second-floor coffee bar"),
]
_HOURS_FILE = "demo-timesheets.sqlite"


def _port_record(settings: Settings, name: str) -> Path:
    return settings.home / f"demo-{name}.port"


def _origin(settings: Settings, name: str) -> str:
    return f"http://127.0.0.1:{_port_record(settings, name).read_text()}"


def manifest_of(settings: Settings, name: str) -> dict[str, Any]:
    return manifest_at(name, _origin(settings, name))


def _events_secret_file(settings: Settings, name: str) -> Path:
    return settings.home / f"demo-{name}.secret"


@contextmanager
def example_apps(settings: Settings, names: Iterable[str] = EXAMPLES) -> Iterator[Settings]:
    """Yields settings that allow the apps' origins."""
    with ExitStack() as stack:
        started = {}
        for name in names:
            if port := _claim_port(settings, name):
                started[name] = port, stack.enter_context(_start(settings, name, port))
        for name, (port, process) in started.items():
            _wait_until_listening(name, port, process)
        origins = (*settings.private_app_origins, *(_origin(settings, name) for name in started))
        yield settings.model_copy(update={"private_app_origins": origins})


def _claim_port(settings: Settings, name: str) -> int | None:
    """The same port as before, since a published version's URL never changes."""
    record = _port_record(settings, name)
    wanted = int(record.read_text()) if record.exists() else 0
    try:
        with listen("127.0.0.1", wanted) as probe:
            port: int = probe.getsockname()[1]
    except SetupProblem:
        print(f"The demo's app {name} is off: another program has its port, {wanted}.", file=sys.stderr)
        return None
    if not wanted:
        record.write_text(str(port))
    return port


def _start(settings: Settings, name: str, port: int) -> subprocess.Popen[bytes]:
    """Leaving the process's `with` block closes its input, which stops it."""
    # Like any app, it gets none of our settings or secrets.
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("TRADEHALL_", "APP_"))}
    environment |= {"HOST": "127.0.0.1", "PORT": str(port), "TRADEHALL_SERVER": settings.url, "no_proxy": "*"}
    environment["TIMESHEETS_DATA"] = str(settings.home / _HOURS_FILE)
    if not (key := settings.home / "demo-apps.key").exists():
        write_secret(key, secrets.token_hex(32))
    environment["APP_DATA"] = str(settings.home / f"demo-{name}.sqlite")
    environment["APP_SECRET_KEY_FILE"] = str(key)
    environment["APP_EVENTS_SECRET_FILE"] = str(_events_secret_file(settings, name))
    environment["APP_PRIVATE_ORIGINS"] = os.environ.get("APP_PRIVATE_ORIGINS", "")
    command = [sys.executable, "-P", str(Path(__file__).with_name("tethered.py")), module_of(name)]
    return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, start_new_session=True)


def _wait_until_listening(name: str, port: int, process: subprocess.Popen[bytes]) -> None:
    while process.poll() is None:
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
            return
        time.sleep(0.05)
    raise SetupProblem(f"The demo's app {name} could not start. Its error is above.")


async def tell(story: Story) -> None:
    """The owner is also the apps' publisher, so that the developer portal has something to show."""
    runtime, owner = story.runtime, story.cast["owner"]
    async with runtime.database.transaction() as db:
        await ensure_publisher(db, owner.email, "Tradehall examples")
    for name in EXAMPLES:
        if (origin := _origin(runtime.settings, name)) not in runtime.settings.private_app_origins:
            continue
        try:
            listed = await add_example(runtime, name, origin, owner.email, reviewer="the demo")
        except Conflict:  # Someone else has the slug.
            continue
        write_secret(_events_secret_file(runtime.settings, name), listed["events_secret"])
        # The others need a shop or a bank.
        if name in _INSTALLS:
            await story.do("owner", "installApp", slug=name, **_INSTALLS[name])
    _log_hours(story)
    # So that the checker has something to find.
    await story.do("sales", "createContact", name="Bottega del Molo Srl", country="IT", tax_number="IT12345678901")


def _log_hours(story: Story) -> None:
    """Straight into the app's own file: it cannot verify a call until the server is up."""
    owner, usual = story.cast["owner"], _INSTALLS["timesheets"]["settings"]
    with closing(hours.connect(story.runtime.settings.home / _HOURS_FILE)) as db:
        for number, (client, days, worked, description) in enumerate(_HOURS):
            hours.Sheet(db, str(owner.workspace.id)).log(
                f"demo-{number}",
                person=str(owner.person_id),
                contact_id=story.contacts[client],
                client=client,
                day=str(story.ago(days)),
                hours=worked,
                rate=usual["hourly_rate"],
                currency=usual["currency"],
                description=description,
            )


CHAPTER = Chapter(80, tell, beside=example_apps)
