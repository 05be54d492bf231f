"""Real `tradehall serve` processes on one home, and a balancer that follows their readiness."""

import asyncio
import os
import subprocess
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

import httpx2
import psutil

from tests.support.business import eventually
from tests.support.processes import COMMAND, unused_port

DRAIN_SECONDS = 3


@dataclass(eq=False)
class Instance:
    process: asyncio.subprocess.Process
    url: str
    ready: bool = False

    def workers(self, role):
        found = []
        for child in psutil.Process(self.process.pid).children():
            with suppress(psutil.Error):
                if "tradehall.child" in (command := child.cmdline()) and role in command:
                    found.append(child)
        return found

    async def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
        return await self.process.wait()


class Fleet:
    def __init__(self, settings, workers, log):
        self.home = settings.home
        self.instances = []
        self._settings, self._workers, self._log = settings, workers, log
        self._chosen = None

    @property
    def url(self):
        """The oldest instance that is ready. If none is, the last that was: callers must get an answer from it."""
        self._chosen = next((instance for instance in self.instances if instance.ready), self._chosen)
        return self._chosen.url

    async def add(self, port=None):
        port = port or unused_port()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("TRADEHALL_")} | {
            "TRADEHALL_HOME": str(self.home),
            "TRADEHALL_URL": self._settings.url,
            "TRADEHALL_PRIVATE_APP_ORIGINS": ",".join(self._settings.private_app_origins),
            "TRADEHALL_RATE_LIMIT_PER_MINUTE": str(self._settings.rate_limit_per_minute),
            "TRADEHALL_DRAIN_SECONDS": str(DRAIN_SECONDS),
        }
        arguments = ("serve", "--port", str(port), "--workers", str(self._workers))
        process = await asyncio.create_subprocess_exec(
            COMMAND, *arguments, env=environment, stdout=self._log, stderr=subprocess.STDOUT, start_new_session=True
        )
        self.instances.append(instance := Instance(process, f"http://127.0.0.1:{port}"))

        async def is_ready():
            assert process.returncode is None, f"tradehall serve did not start. See {self._log.name}."
            return instance.ready

        await eventually(is_ready, 180)

    def server(self, name):
        """The processes of this home's embedded "postgres" or "valkey", the parent first."""
        record = self.home / {"postgres": "postgres/postmaster.pid", "valkey": "valkey.pid"}[name]
        parent = psutil.Process(int(record.read_text().split()[0]))
        assert parent.cwd().startswith(str(self.home.resolve())), f"{record} names a process that is not ours."
        return [parent, *parent.children()]

    @asynccontextmanager
    async def balancing(self):
        async with httpx2.AsyncClient(trust_env=False, timeout=5) as http:
            probing = asyncio.create_task(self._probe(http))
            try:
                yield self
            finally:
                probing.cancel()
                await asyncio.gather(probing, *(instance.stop() for instance in self.instances), return_exceptions=True)

    async def _probe(self, http):
        async def probe(instance):
            try:
                instance.ready = (await http.get(f"{instance.url}/readyz")).status_code == 200
            except httpx2.TransportError:
                instance.ready = False

        while True:
            await asyncio.gather(*map(probe, self.instances), asyncio.sleep(0.25))
