"""The developer's own server, as `tradehall app dev` runs it."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from tradehall.problems import SetupProblem

_START_SECONDS = 60
_STOP_SECONDS = 5


class AppProcess:
    def __init__(self, command: str, folder: Path) -> None:
        self._command, self._folder = command, folder
        self._process: subprocess.Popen[bytes] | None = None

    def restart(self, url: str, environment: Mapping[str, str]) -> None:
        """Returns once it listens. Behind a tunnel, that is on the port in PORT."""
        self.stop()
        address = urlsplit(url)
        port = int(os.environ.get("PORT") or address.port or 9000)
        if _is_listening(port):
            raise SetupProblem(f'Something already listens on port {port}. Stop it, or add --run "" if it is the app.')
        # In a group of its own, so that stopping it also stops what a shell or npm has started.
        self._process = subprocess.Popen(
            self._command,
            shell=True,
            cwd=self._folder,
            env={**os.environ, **environment},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        deadline = time.monotonic() + _START_SECONDS
        while not _is_listening(port):
            if self._process.poll() is not None:
                raise SetupProblem(f"The app stopped with status {self._process.returncode}.")
            if time.monotonic() > deadline:
                raise SetupProblem(f"The app is not listening on port {port}. Set PORT if it uses another.")
            time.sleep(0.05)

    def stop(self) -> None:
        if (process := self._process) is None:
            return
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
            deadline = time.monotonic() + _STOP_SECONDS
            # The shell can end before the server does. Signal 0 fails once the whole group has gone.
            while time.monotonic() < deadline:
                process.poll()
                os.killpg(process.pid, 0)
                time.sleep(0.02)
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        self._process = None


def _is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("localhost", port), timeout=1):
        return True
    return False
