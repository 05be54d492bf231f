"""The `tradehall` command, as a real process."""

import asyncio
import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

COMMAND = str(Path(sys.executable).with_name("tradehall"))


def unused_port():
    """A closed connection lingers on it, so for a minute the system gives it only to whoever asks for it by number."""
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return probe.getsockname()[1]


def environment_for(settings, **more):
    """Points a process at the test run's servers, as an outside deployment would be."""
    names = ("home", "database_url", "redis_url", "secret_key", "url", "rate_limit_per_minute")
    return os.environ | {f"TRADEHALL_{name.upper()}": str(getattr(settings, name)) for name in names} | more


async def tradehall(environment, *arguments, stdin=None):
    return await asyncio.to_thread(
        subprocess.run, [COMMAND, *arguments], env=environment, input=stdin, capture_output=True, text=True, timeout=200
    )


@dataclass
class Served:
    process: asyncio.subprocess.Process
    # Where it listens, which is not TRADEHALL_URL unless that was set to match.
    url: str

    async def read_until(self, text):
        output = ""
        while text not in output:
            line = await self.process.stdout.readline()
            assert line, f"The server ended after printing: {output}"
            output += line.decode()
        return output

    async def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
        await self.process.wait()


async def start_serving(environment, *arguments, port=None, stderr=None):
    port = port or unused_port()
    process = await asyncio.create_subprocess_exec(
        COMMAND, "serve", "--port", str(port), *arguments, env=environment, stdout=subprocess.PIPE, stderr=stderr
    )
    return Served(process, f"http://127.0.0.1:{port}")


class Launcher:
    def __init__(self, settings):
        self._settings = settings
        self._started = []

    async def serve(self, workers=1, jobs=False, port=None, stderr=None, **variables):
        options = ("--workers", str(workers), "--jobs" if jobs else "--no-jobs")
        served = await start_serving(environment_for(self._settings, **variables), *options, port=port, stderr=stderr)
        self._started.append(served)
        await served.read_until("is ready")
        return served

    async def stop_all(self):
        await asyncio.gather(*(served.stop() for served in self._started))
