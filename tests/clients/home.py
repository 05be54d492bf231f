"""An empty home and environment, in which a client's commands are run."""

import asyncio
import json
import os
import pty
import re
import signal
import termios
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL

from tests.support.business import eventually

_SECONDS = 180
_ESCAPES = re.compile(r"\x1b(\[[0-9;?<>=]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))")


@dataclass
class Home:
    folder: Path
    environment: dict = field(default_factory=dict)

    def __post_init__(self):
        # Whatever a client would open in a browser is noted here instead.
        browser = self.write("bin/xdg-open", f'#!/bin/sh\necho "$1" >> "{self.folder}/opened"\n')
        browser.chmod(0o755)
        (self.folder / "work").mkdir()
        path = f"{browser.parent}{os.pathsep}{self.environment['PATH']}"
        self.environment |= {"HOME": str(self.folder), "BROWSER": str(browser), "PATH": path, "TERM": "xterm"}

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    async def opened_url(self):
        async def first():
            with suppress(FileNotFoundError):
                return (self.folder / "opened").read_text().partition("\n")[0]

        return await eventually(first, _SECONDS)

    async def run(self, *command):
        """What it printed. It must succeed."""
        log = self.write("output", "")
        with log.open("w") as output:
            async with self._started(command, stdin=DEVNULL, stdout=output, stderr=output) as process:
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.wait(), _SECONDS)
                assert process.returncode == 0, f"{command} ended with {process.returncode}:\n{log.read_text()}"
        return log.read_text()

    @asynccontextmanager
    async def terminal(self, *command):
        """For a command that will only talk to a person."""
        ours, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (50, 200))
        terminal, loop = Terminal(ours), asyncio.get_running_loop()
        loop.add_reader(ours, terminal.read)
        try:
            async with self._started(command, stdin=theirs, stdout=theirs, stderr=theirs):
                yield terminal
        finally:
            loop.remove_reader(ours)
            os.close(ours)
            os.close(theirs)

    @asynccontextmanager
    async def _started(self, command, **streams):
        process = await asyncio.create_subprocess_exec(
            *command, env=self.environment, cwd=self.folder / "work", start_new_session=True, **streams
        )
        try:
            yield process
        finally:
            # Its own group, since a client starts others.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


@dataclass
class Terminal:
    descriptor: int
    output: bytes = b""

    def read(self):
        self.output += os.read(self.descriptor, 65536)

    def type(self, text):
        os.write(self.descriptor, text.encode())

    async def shows(self, pattern):
        async def found():
            return re.search(pattern, self._text())

        try:
            await eventually(found, _SECONDS / 2)
        except TimeoutError:
            raise AssertionError(f"The terminal never showed {pattern!r}:\n{self._text()[-2000:]}") from None

    def _text(self):
        return re.sub(" +", " ", _ESCAPES.sub("", self.output.decode(errors="replace")))
