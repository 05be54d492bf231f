"""The operator's guide, followed as it is written, in a home of its own."""

import asyncio
import os
import subprocess
import tempfile

from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink

from tests.support.guides import Guide
from tests.support.processes import COMMAND, Served, unused_port


async def test_from_nothing_to_an_installation_in_which_the_doctor_finds_no_problem():
    guide, mail = Guide("operator.md"), Controller(Sink(), hostname="127.0.0.1", port=unused_port(), ready_timeout=30)
    with tempfile.TemporaryDirectory(prefix="tradehall-") as folder:
        ours = {
            "/srv": folder,
            "user:password@mail.example.com:587": f"127.0.0.1:{mail.port}",
            "8000": str(unused_port()),
            "9464": str(unused_port()),
        }
        exports = guide.take("sh", **ours).replace("export ", "").split()
        environment = os.environ | dict(line.split("=") for line in exports) | {"no_proxy": "*"}
        _, *arguments = guide.take("sh", **ours).split()
        process = await asyncio.create_subprocess_exec(COMMAND, *arguments, env=environment, stdout=subprocess.PIPE)
        served = Served(process, "")
        mail.start()
        try:
            await served.read_until("is ready")
            added, _, doctor, watched = [await guide.shell(environment, folder, **ours) for _ in range(4)]
        finally:
            mail.stop()
            await served.stop()
    assert not guide.unread
    assert "https://books.example.com/w/acme/api/mcp" in added
    assert "Problems: 0. Warnings: 3." in doctor
    assert 'tradehall_worker_starts_total{role="web"} 2' in watched
