"""`make clients`: fetch the clients, and then run their checks in a network namespace that has only loopback."""

import asyncio
import os
import sys
from pathlib import Path

from tests.clients.recipes import RECIPES
from tests.conformance.node import install
from tradehall.embedded.programs import programs_folder


async def fetch():
    for recipe in RECIPES:
        await install(recipe.package)


if __name__ == "__main__":
    asyncio.run(fetch())
    programs_folder()
    # Only root can make one by itself. Anyone else first needs a user namespace, and its rights to bring loopback up.
    as_user = [] if os.geteuid() == 0 else ["--map-current-user", "--keep-caps"]
    checks = [sys.executable, "-m", "pytest", "-q", str(Path(__file__).with_name("check_clients.py")), *sys.argv[1:]]
    script = 'PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@"'
    os.execvp("unshare", ["unshare", *as_user, "--net", "sh", "-c", script, "sh", *checks])
