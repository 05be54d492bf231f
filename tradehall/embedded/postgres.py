"""One Postgres cluster in a folder, listening on loopback."""

import os
import pwd
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil

from tradehall.embedded.ports import free_port
from tradehall.problems import SetupProblem

_OPTIONS = (
    "-c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=300 -c shared_buffers=256MB "
    "-c work_mem=16MB -c random_page_cost=1.1 -c max_wal_size=2GB -c log_min_error_statement=panic "
    "-c log_error_verbosity=terse -c log_checkpoints=off -c default_toast_compression=lz4"
)


class Postgres:
    def __init__(self, programs: Path, folder: Path, passwords: dict[str, str]) -> None:
        self._programs = programs
        self._folder = folder
        self._passwords = passwords
        self._user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        # Once it is known, workers have it and it must not change.
        self._known_port: int | None = None

    def url(self, role: str) -> str:
        return (
            f"postgresql://tradehall_{role}:{self._passwords[role]}@127.0.0.1:{self._port()}/tradehall?sslmode=disable"
        )

    def start(self) -> None:
        """Start it unless it is running, as it still is after its starter was killed."""
        if not self._folder.exists():
            self._create()
        if not self._running():
            self._launch(self._known_port or free_port(self._folder.with_suffix(".port")))
        self._known_port = self._port()

    def _launch(self, port: int) -> None:
        # A dead server's pid may be a zombie's or reused, and Postgres would take it for a live server.
        (self._folder / "postmaster.pid").unlink(missing_ok=True)
        options = f"-p {port} {_OPTIONS}"
        deadline = time.monotonic() + 20
        # It refuses to start until the last of a killed server's backends has gone.
        while self._run(self._folder, "pg_ctl", "start", "-t", "600", "-l", "server.log", "-o", options).returncode:
            if time.monotonic() > deadline:
                raise SetupProblem(f"Postgres did not start. See {self._folder / 'server.log'}.")
            time.sleep(0.5)

    def stop(self) -> None:
        if self._running():
            self._run(self._folder, "pg_ctl", "stop", "-m", "fast")

    def _port(self) -> int:
        return int(self._folder.with_suffix(".port").read_text())

    def _running(self) -> bool:
        try:
            process = psutil.Process(int((self._folder / "postmaster.pid").read_text().split()[0]))
            return process.status() != psutil.STATUS_ZOMBIE and f"{self._port()}" in process.cmdline()
        except (OSError, ValueError, IndexError, psutil.Error):
            return False

    def _create(self) -> None:
        # Built aside and renamed, so that an interrupted first start leaves no half-made cluster.
        fresh = self._folder.with_suffix(".new")
        shutil.rmtree(fresh, ignore_errors=True)
        fresh.mkdir(mode=0o700)
        if self._user:
            os.chown(fresh, self._user.pw_uid, self._user.pw_gid)
        locale = "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8"
        # The superuser gets no password, so nobody can log in as it.
        owner = f"CREATE ROLE tradehall_owner LOGIN CREATEROLE PASSWORD '{self._passwords['owner']}'"
        steps = [
            (["initdb", "-U", "postgres", "-E", "UTF8", f"--locale={locale}", "--auth=trust", "--no-instructions"], ""),
            (
                ["postgres", "--single", "-c", "exit_on_error=on", "postgres"],
                f"{owner}\nCREATE DATABASE tradehall OWNER tradehall_owner\n",
            ),
        ]
        for command, text in steps:
            if (done := self._run(fresh, *command, text=text)).returncode:
                raise SetupProblem(f"The database could not be created in {fresh}: {done.stdout.strip()}")
        (fresh / "pg_hba.conf").write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        fresh.rename(self._folder)

    def _run(self, folder: Path, program: str, *arguments: str, text: str = "") -> subprocess.CompletedProcess[str]:
        # The unprivileged user cannot walk down through a private home, but can use a folder that it starts in.
        data = "/proc/self/cwd" if self._user and sys.platform == "linux" else str(folder)
        return subprocess.run(
            [self._programs / program, *arguments],
            cwd=folder,
            env={"PGDATA": data, "PATH": os.defpath, "LC_ALL": "C"},
            user=self._user.pw_uid if self._user else None,
            group=self._user.pw_gid if self._user else None,
            extra_groups=[] if self._user else None,
            start_new_session=True,
            input=text,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
