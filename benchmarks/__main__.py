"""`python -m benchmarks [SUITE ...]`. A suite is a file here with an ORDER and `async def run(bench)`."""

import argparse
import os
import re
import signal
import socket
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import uvloop

from benchmarks.harness import TABLES, open_bench
from services.base.discovery import modules_in
from services.base.settings import Settings
from tradehall.embedded.ports import free_port
from tradehall.home import open_home

_RECORD = Path(__file__).parents[1] / "docs/speed-tables.md"


async def run(settings: Settings, listener: socket.socket) -> list[str]:
    async with open_bench(settings, listener, options) as bench:
        for name in options.suites or USUAL:
            await SUITES[name].run(bench)
        return bench.missed


def record() -> None:
    """Replace the tables that this run printed, and keep the others."""
    opening, *parts = re.split(r"^## (.*)\n", _RECORD.read_text(), flags=re.MULTILINE)
    tables = dict(zip(parts[::2], parts[1::2], strict=True)) | TABLES
    _RECORD.write_text(opening + "\n".join(f"## {title}\n\n{text.strip()}\n" for title, text in tables.items()))


_found = sorted((file for file in modules_in("benchmarks") if hasattr(file, "ORDER")), key=lambda file: file.ORDER)
SUITES = {file.__name__.rpartition(".")[2]: file for file in _found}
USUAL = [name for name, file in SUITES.items() if not getattr(file, "ON_REQUEST", False)]

parser = argparse.ArgumentParser()
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; by default {', '.join(USUAL)}")
parser.add_argument("--seconds", type=float, default=3, help="the length of one round of load")
parser.add_argument("--minutes", type=float, default=10, help="the length of the soak")
parser.add_argument("--only", default="", metavar="PATTERN", help="sweep only the rows whose names hold this pattern")
parser.add_argument("--cpu", action="store_true", help="sweep by CPU time, on a Linux machine that has other work")
parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the data here, and use it again")
parser.add_argument("--record", action="store_true", help=f"write the tables to docs/{_RECORD.name}")
options = parser.parse_args()
if unknown := set(options.suites) - set(SUITES):
    parser.error(f"there is no suite {unknown.pop()}")
if options.record and options != parser.parse_args([*options.suites, "--record"]):
    parser.error("--record takes no other option, so that the tables are made as docs/speed.md says")

# So that the servers are stopped and the data removed, as after Ctrl-C.
signal.signal(signal.SIGTERM, signal.default_int_handler)
# The workers inherit the standard output, and print the links of invitations there. Only our tables belong in it.
sys.stdout = os.fdopen(os.dup(1), "w")
os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
for variable in [name for name in os.environ if name.startswith("TRADEHALL_")]:
    del os.environ[variable]
with (
    nullcontext(options.keep) if options.keep else tempfile.TemporaryDirectory(prefix="tradehall-") as folder,
    socket.create_server(("127.0.0.1", 0), backlog=2048) as server,
):
    Path(folder).mkdir(mode=0o700, parents=True, exist_ok=True)
    # Still counted on every call, but never reached.
    os.environ["TRADEHALL_RATE_LIMIT_PER_MINUTE"] = "100000000"
    # Calls are made to hang on purpose.
    os.environ["TRADEHALL_SLOW_REQUEST_SECONDS"] = "600"
    os.environ["TRADEHALL_PRIVATE_APP_ORIGINS"] = app = f"http://127.0.0.1:{free_port(Path(folder, 'app.port'))}"
    # No run is started, but the agent's pages and schedules are shut until a model is named.
    os.environ.update(TRADEHALL_MODEL="openai:none", TRADEHALL_MODEL_URL=app)
    with open_home(Settings(home=Path(folder), url=f"http://127.0.0.1:{server.getsockname()[1]}")) as home:
        missed = uvloop.run(run(home.settings, server))
if options.record:
    record()
sys.exit("\nMissed:\n" + "\n".join(missed) if missed else 0)
