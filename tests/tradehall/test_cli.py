import asyncio
import subprocess
import sys

import pytest

HEAVY = {"sqlalchemy", "asyncpg", "alembic", "redis", "mcp", "fastapi", "stripe", "workspaces"}
_LIST_IMPORTS = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from tradehall.cli import main
main()"""


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["--help"], "doctor"),
        (["--version"], "tradehall 0."),
        (["app", "new", "fresh"], "Wrote the app fresh"),
        (["audit", "verify", "key.json", "--key", "key.json"], "not the header"),
    ],
)
async def test_a_command_that_needs_no_database_loads_none_of_the_product(tmp_path, arguments, printed):
    (tmp_path / "key.json").write_text('{"kty": "OKP", "crv": "Ed25519", "x": "%s"}' % ("A" * 43))
    command = [sys.executable, "-c", _LIST_IMPORTS, *arguments]
    done = await asyncio.to_thread(subprocess.run, command, cwd=tmp_path, capture_output=True, text=True)
    assert (printed in done.stdout, HEAVY & set(done.stderr.split())) == (True, set())
