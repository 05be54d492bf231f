"""docs/guides/developer.md, followed as it is written."""

import asyncio
import os
import re
import secrets
import sys
from pathlib import Path

import pytest

from marketplace.starter import write_starter
from services.base.refusals import InvalidInput
from tests.support.apps import allow_origin
from tests.support.browser import signed_in, submit
from tests.support.business import eventually
from tests.support.markup import select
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


async def test_from_nothing_to_a_call_in_the_sandbox_and_a_published_version(runtime, server, owner, tmp_path):
    # The test run's server stands for step 1, and the app gets a free port.
    port = str(unused_port())
    allow_origin(runtime, re.match(r"TRADEHALL_PRIVATE_APP_ORIGINS=(\S+) tradehall", SERVE)[1].replace("9000", port))
    environment = os.environ | {"no_proxy": "*", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    log, app, manifest = tmp_path / "log", tmp_path / "hello/app.py", tmp_path / "hello/tradehall-app.json"

    async def shell(commands):
        with log.open("a") as output:
            options = {"cwd": tmp_path, "env": environment, "stdout": output, "stderr": output}
            return await asyncio.create_subprocess_exec("bash", "-ec", commands, **options)

    async def printed(pattern):
        async def probe():
            assert developing.returncode is None, log.read_text()
            return re.search(pattern, log.read_text())

        return await eventually(probe)

    async with signed_in(owner) as client:
        page = await client.get(f"{server}/developers")
        home = await press(client, page, "Become a publisher", "/developers/profile", {"name": "Guide"})
        await press(client, home, "Open your sandbox", "/sandbox")
        token = re.search(r"<pre>(.+?)</pre>", (await press(client, home, "Make a token", "/tokens")).text)[1]
        write = WRITE.replace("http://localhost:8000", server).replace("your-token", token)
        start = f"sed -i.old s/9000/{port}/ {manifest}\nexec tradehall app dev"
        developing = await shell(write.replace("tradehall app dev", start))
        try:
            address = (await printed(r"hello 0\.1\.0\.1 is in your sandbox: (\S+)"))[1]
            page = await client.get(link(await client.get(address), "Add a customer"))
            page = await press(client, page, "Run", "hello_addCustomer", {"in.f0": "Acme"})
            contact = page.url.join(re.search(r'href="([^"]+/contacts/[^"]+)">Open', page.text)[1])
            await printed(r'call +hello_addCustomer +ok +{"name":"Acme"')
            for step in ("callback +reportUsage +ok", "event +contact.created +HTTP 204", "callback +setAppFields +ok"):
                await printed(step)
            parts = select((await client.get(contact)).text, "//*[@hx-trigger='load']")
            loaded = [(await client.get(contact.join(part.get("hx-get")))).text for part in parts]
            assert "Welcomed on" in "".join(loaded)

            # The tool is named before it is written, which is refused and then mended.
            named = re.search(r'`("countCustomers": .+?)`', GUIDE)[1]
            manifest.write_text(manifest.read_text().replace('"tools": {', f'"tools": {{{named},'))
            await printed("The server has no such tool")
            tool = re.search(r"```python\n(.*?)```", GUIDE, re.DOTALL)[1]
            app.write_text(app.read_text().replace("if __name__", f"{tool}\nif __name__"))
            await printed(r"hello 0\.1\.0\.2 is in your sandbox")
            assert "hello_countCustomers" in (await client.get(address)).text

            variables = write.partition("tradehall app new")[0]
            assert await (await shell(f"{variables}{PUBLISH}pytest -q hello")).wait() == 0, log.read_text()
            assert "hello 0.1.0 is published" in log.read_text()
        finally:
            developing.terminate()
            await developing.wait()
    with pytest.raises(ConnectionRefusedError):
        await asyncio.open_connection("127.0.0.1", int(port))


@pytest.mark.parametrize(("name", "slug"), [("My App_2", "my-app-2"), ("日本", "my-app"), ("a" * 34 + "-b", "a" * 34)])
def test_the_slug_comes_from_the_folder(tmp_path, name, slug):
    assert write_starter(tmp_path / name) == slug


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "app.py").write_text(mine := secrets.token_hex())
    with pytest.raises(InvalidInput, match=r"already has app\.py"):
        write_starter(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == [mine]
    with pytest.raises(InvalidInput, match="cannot be written"):
        write_starter(tmp_path / "app.py" / "inside")
