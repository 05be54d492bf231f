"""docs/guides/developer.md, followed as it is written."""

import asyncio
import os
import re
import secrets
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from marketplace.starter import write_starter
from services.base.refusals import InvalidInput
from tests.support.apps import allow_origin
from tests.support.browser import signed_in, submit
from tests.support.processes import unused_port

GUIDE = (Path(__file__).parents[2] / "docs/guides/developer.md").read_text()
SERVE, WRITE, PUBLISH = re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)


def link(response, label):
    assert f"**{label}**" in GUIDE
    return response.url.join(re.search(rf'href="([^"]+)"[^>]*>{label}<', response.text)[1])


async def press(client, response, label, action, fields=None):
    assert f"**{label}**" in GUIDE
    assert f"{label}</button>" in response.text
    return await submit(client, response, action, fields)


async def test_from_nothing_to_a_call_in_the_sandbox(runtime, server, owner, tmp_path):
    # The test run's server stands for step 1, and the app gets a free port.
    port = str(unused_port())
    allow_origin(
        runtime, re.fullmatch(r"TRADEHALL_PRIVATE_APP_ORIGINS=(\S+) make run\n", SERVE)[1].replace("9000", port)
    )
    (clone := tmp_path / "clone").mkdir()
    (clone / ".venv").symlink_to(sys.prefix)

    async with signed_in(owner) as client:
        page = await client.get(f"{server}/developers")
        home = await press(client, page, "Become a publisher", "/developers/profile", {"name": "Guide"})
        token = re.search(r"<pre>(.+?)</pre>", (await press(client, home, "Make a token", "/tokens")).text)[1]

        write = WRITE.replace("http://localhost:8000", server).replace("your-token", token)
        write = write.replace("python app.py", f"sed -i.old s/9000/{port}/ tradehall-app.json\npython app.py")
        wait = f"until (: </dev/tcp/127.0.0.1/{port}) 2>/dev/null; do kill -0 $!; sleep 0.1; done\n"
        with (tmp_path / "log").open("w") as log:
            shell = await asyncio.create_subprocess_exec(
                *(shutil.which("bash"), "-ec", write + wait + PUBLISH),
                cwd=clone,
                env=os.environ | {"no_proxy": "*"},
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            assert await shell.wait() == 0, (tmp_path / "log").read_text()
            page = await press(client, home, "Open your sandbox", "/sandbox")
            page = await press(client, await client.get(link(page, "Hello")), "Agree and install", "/install")
            page = await client.get(link(page, "Add a customer"))
            page = await press(client, page, "Run", "hello_addCustomer", {"in.f0": "Acme"})
            contact = page.url.join(re.search(r'href="([^"]+/contacts/[^"]+)">Open', page.text)[1])
            assert "Acme" in (await client.get(contact)).text
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


@pytest.mark.parametrize(("name", "slug"), [("My App_2", "my-app-2"), ("日本", "my-app"), ("a" * 33 + "-b", "a" * 33)])
def test_the_slug_comes_from_the_folder(tmp_path, name, slug):
    assert write_starter(tmp_path / name) == slug


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "app.py").write_text(mine := secrets.token_hex())
    with pytest.raises(InvalidInput, match=r"already has app\.py"):
        write_starter(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == [mine]
    with pytest.raises(InvalidInput, match="cannot be written"):
        write_starter(tmp_path / "app.py" / "inside")
