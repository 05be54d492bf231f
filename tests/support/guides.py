"""Following a guide: its blocks are run as they are written, in order, and must give what it says they give."""

import asyncio
import json
import os
import re
import subprocess
from pathlib import Path

from services.base.jsonio import dumps
from tests.support.processes import COMMAND

ROOT = Path(__file__).parents[2]
# A call, and under it either part of its result or a refusal's code.
CALL = re.compile(r"^(\w+)\((\{.*?\})\)$(?:\n// (.*?)$)?", re.DOTALL | re.MULTILINE)


def blocks_of(path):
    return re.findall(r"^```(\w*)\n(.*?)^```", path.read_text(), re.DOTALL | re.MULTILINE)


class Guide:
    def __init__(self, name):
        self.unread = blocks_of(ROOT / "docs/guides" / name)
        self._results = []

    def take(self, language, **replacements):
        found, text = self.unread.pop(0)
        assert found == language, text
        # In one pass, or a port that was put in could itself be replaced.
        return re.sub("|".join(map(re.escape, replacements)) or "(?!)", lambda old: replacements[old[0]], text)

    async def call(self, client):
        """The next block, over MCP."""
        text = self.take("js")
        assert not CALL.sub("", text).strip(), f"Part of this block is not run: {text}"
        for tool, arguments, expected in CALL.findall(text):
            filled = re.sub(r"<(\w+)>", lambda name: self.latest(name[1]), arguments)
            result = await client.call_tool(tool, json.loads(filled))
            got = result.meta["tradehall/refusal"] if result.is_error else result.structured_content
            self._results.append(got)
            if expected.isidentifier():
                assert got.get("code") == expected, got
            else:
                assert not result.is_error, (tool, got)
                _assert_holds(got, json.loads(expected or "{}"))

    async def shell(self, environment, cwd=None, **replacements):
        """The next block, in bash. Returns what it printed."""
        script = self.take("sh", **replacements)
        path = f"{Path(COMMAND).parent}{os.pathsep}{environment['PATH']}"
        options = {"env": environment | {"PATH": path}, "cwd": cwd, "capture_output": True, "text": True}
        done = await asyncio.to_thread(subprocess.run, ["bash", "-ec", script], **options)
        assert done.returncode == 0, script + done.stdout + done.stderr
        return done.stdout

    def latest(self, field):
        return re.search(f'"{field}":"([^"]+)"', dumps(self._results[::-1]).decode())[1]


def _assert_holds(got, expected):
    for name, value in expected.items():
        if isinstance(value, dict):
            _assert_holds(got[name], value)
        else:
            assert got[name] == value, (name, got)
