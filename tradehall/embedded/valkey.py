"""One Valkey server on loopback. It saves nothing, since all that must last is in Postgres."""

import subprocess
import time
from pathlib import Path

import psutil
from redis import Redis, RedisError

from tradehall.embedded.ports import free_port
from tradehall.problems import SetupProblem


class Valkey:
    def __init__(self, programs: Path, home: Path, password: str) -> None:
        self._programs = programs
        self._home = home
        self._password = password
        self._port_record = home / "valkey.port"
        # Once it is known, workers have it and it must not change.
        self._known_port: int | None = None

    def url(self) -> str:
        return f"redis://:{self._password}@127.0.0.1:{self._port_record.read_text()}/0"

    def start(self) -> None:
        # One that hangs still has its port, and a second beside it would be of no use.
        if not (self._has_process() or self._running()):
            self._launch(self._known_port or free_port(self._port_record))
        self._known_port = int(self._port_record.read_text())

    def _launch(self, port: int) -> None:
        # Through standard input, to keep the password out of the process list.
        configuration = (
            f"bind 127.0.0.1\nport {port}\nrequirepass {self._password}\n"
            'save ""\ndaemonize yes\npidfile valkey.pid\nlogfile valkey.log\nloglevel warning\n'
        )
        subprocess.run(
            [self._programs / "valkey-server", "-"],
            input=configuration.encode(),
            cwd=self._home,
            stdout=subprocess.DEVNULL,
            check=False,
        )
        deadline = time.monotonic() + 20
        while not self._running():
            if time.monotonic() > deadline:
                raise SetupProblem(f"Valkey did not start. See {self._home / 'valkey.log'}.")
            time.sleep(0.02)

    def stop(self) -> None:
        if self._running():
            with self._client() as client:
                client.shutdown(nosave=True)

    def _client(self) -> Redis:
        return Redis.from_url(self.url(), socket_timeout=10)

    def _has_process(self) -> bool:
        try:
            process = psutil.Process(int((self._home / "valkey.pid").read_text()))
            return process.name() == "valkey-server" and self._home.samefile(process.cwd())
        except (OSError, ValueError, psutil.Error):
            return False

    def _running(self) -> bool:
        try:
            with self._client() as client:
                return bool(client.ping())
        except (OSError, ValueError, RedisError):
            return False
