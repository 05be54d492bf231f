import ast
import socket
import subprocess
import sys
from pathlib import Path

import psutil

from marketplace import examples
from services.base.settings import Settings
from tradehall.demo.apps import example_apps

PARENT = """
import sys
from services.base.settings import Settings
from tradehall.demo.apps import example_apps
with example_apps(Settings(home=sys.argv[1], url="http://127.0.0.1:1"), ("timesheets", "checker")) as settings:
    print(*settings.private_app_origins, flush=True)
    input()
"""


def test_the_apps_end_with_a_killed_parent_and_return_on_their_ports(tmp_path, capfd):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", PARENT, str(tmp_path)], **pipes) as parent:
        timesheets, checker = parent.stdout.readline().split()
        apps = psutil.Process(parent.pid).children()
        parent.kill()
        assert len(apps) == 2
        # They share its output, which therefore ends only when they have.
        assert parent.stdout.read() == ""

    # A stranger on an app's port must not be sent that app's calls.
    with (
        socket.create_server(("127.0.0.1", int(checker.rpartition(":")[2]))),
        example_apps(Settings(home=tmp_path, url="http://127.0.0.1:1"), ("timesheets", "checker")) as settings,
    ):
        assert settings.private_app_origins == (timesheets,)
    assert "checker is off" in capfd.readouterr().err


def test_the_examples_import_nothing_of_ours():
    imported = set()
    for file in Path(examples.__path__[0]).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                imported |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                imported.add(node.module)
    outside = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names
    libraries = "cryptography httpx2 iso4217 jwt mcp mcp_types opentelemetry pydantic standardwebhooks starlette stdnum"
    assert outside == set(libraries.split())
