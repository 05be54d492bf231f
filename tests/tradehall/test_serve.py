"""The built wheel, installed outside the checkout and run as an operator would run it."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from services.identity.authenticate import find_workspace
from tests.support.books import approved, draft, line, untaxed
from tests.support.business import Member, eventually
from tests.support.http_clients import http_client
from tests.support.processes import Served, environment_for, tradehall, unused_port

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder, uv = tmp_path_factory.mktemp("installed"), Path(sys.executable).with_name("uv")
    subprocess.run([uv, "build", "--quiet", "--wheel", "--out-dir", folder, ROOT], check=True)
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder / "venv"], check=True)
    # At the locked versions, but with none of the packages that only tests need.
    locked = folder / "constraints.txt"
    locked.write_text("\n".join(re.findall(r"^\S+==[^\\\n]+", (ROOT / "requirements.txt").read_text(), re.MULTILINE)))
    subprocess.run(
        [uv, "pip", "install", "--quiet", "--python", folder / "venv", "-c", locked, *folder.glob("*.whl")], check=True
    )
    return str(folder / "venv/bin/tradehall")


def processes_of(home):
    """Servers that run from this home, and workers that were given it."""
    found = []
    for process in psutil.process_iter(["environ", "cwd", "status"]):
        info = process.info
        ours = (info["environ"] or {}).get("TRADEHALL_HOME") == str(home) or (info["cwd"] or "").startswith(str(home))
        if ours and info["status"] != psutil.STATUS_ZOMBIE:
            found.append(process)
    return found


async def test_the_demo_serves_survives_kill_9_and_stops_on_ctrl_c(command, tmp_path):
    home, port = tmp_path / "a home", unused_port()
    environment = os.environ | {"TRADEHALL_HOME": str(home)}

    async def run(*arguments, home=home):
        variables = os.environ | {"TRADEHALL_HOME": str(home)}
        return await asyncio.to_thread(
            subprocess.run, [command, *arguments], env=variables, cwd=tmp_path, capture_output=True, text=True
        )

    async def serve():
        process = await asyncio.create_subprocess_exec(
            command, "serve", "--demo", "--port", str(port), env=environment, cwd=tmp_path, stdout=subprocess.PIPE
        )
        served = Served(process, f"http://127.0.0.1:{port}")
        return served, await served.read_until("claude mcp add")

    async def call(tool, **arguments):
        answer = await http.post(
            f"{served.url}/w/demo/api/tools/{tool}", json=arguments, headers={"Authorization": f"Bearer {token}"}
        )
        assert answer.status_code == 200, answer.text
        return answer.json()

    async def mail_is_saved():
        return list(home.glob("mail/*.eml"))

    async def all_have_stopped():
        return not processes_of(home)

    served, welcome = await serve()
    try:
        async with http_client() as http:
            assert f"http://localhost:{port}/w/demo/api/mcp" in welcome
            [token] = set(re.findall(r"thp_[\w-]+", welcome))
            assert [(await http.get(served.url + path)).status_code for path in ("/readyz", "/")] == [200, 200]
            catalogue = (await http.get(f"{served.url}/apps")).text
            assert [name for name in ("Timesheets", "Shop orders", "Bank feed") if name not in catalogue] == []
            invoice = (await call("searchInvoices", type="sales_invoice", status="approved"))["items"][0]
            await call("sendInvoice", invoice_id=invoice["invoice_id"])
            await eventually(mail_is_saved)
            # The README's first calls go through, and a large sale waits.
            sale = {"type": "sales_invoice", "contact_name": "Acme"}
            first = await call("createInvoice", **sale, lines=[line(380, 20, quantity=2)])
            for tool, more in {"approveInvoice": {}, "sendInvoice": {}, "recordPayment": {"amount": 912}}.items():
                await call(tool, invoice_id=first["invoice_id"], **more)
            large = await call("createInvoice", **sale, lines=[line(5000, 20)])
            step = {"tool": "approveInvoice", "arguments": {"invoice_id": large["invoice_id"]}}
            assert "5,000.00" in (await call("runPlan", steps=[step], preview=True))["needs_approval"][0]
            made = json.loads(
                (await run("workspace", "create", "second", "--owner", "a@second.example", "--json")).stdout
            )
            assert made["mcp_url"] == f"http://localhost:{port}/w/second/api/mcp"
            contact_id = (await call("createContact", name="Kept"))["contact_id"]
            assert (await run("backup", "nightly.tar")).returncode == 0

            for process in processes_of(home):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            await served.process.wait()
            served, again = await serve()
            assert token in again
            assert (await call("getContact", contact_id=contact_id))["name"] == "Kept"
        served.process.send_signal(signal.SIGINT)
        assert await served.process.wait() == 0
        await eventually(all_have_stopped)

        elsewhere = tmp_path / "restored"
        restored, refused = await asyncio.gather(
            run("restore", "nightly.tar", home=elsewhere), run("restore", "nightly.tar")
        )
        assert (restored.stderr, "in use" in refused.stderr, len(list(elsewhere.glob("mail/*"))) > 0) == (
            "",
            True,
            True,
        )
        # The chain's signature can be checked only with the original secret key.
        checked, found = await asyncio.gather(
            run("check", "demo", home=elsewhere),
            run(
                "call",
                "demo",
                "searchContacts",
                "--as",
                "owner@fellside.example",
                "--args",
                '{"query": "kept"}',
                home=elsewhere,
            ),
        )
        assert (checked.stdout, contact_id in found.stdout) == ("Every invariant holds.\n", True)
        await eventually(all_have_stopped)
    finally:
        await served.stop()


async def test_the_operator_adds_members_and_calls_tools_on_outside_servers(business, owner, runtime):
    environment, slug = environment_for(runtime.settings), business.workspace.slug
    added, made, refused, unknown, setting = await asyncio.gather(
        tradehall(environment, "member", "add", slug, "New@Member.example", "--role", "sales", "--json"),
        tradehall(environment, "call", slug, "createContact", "--as", owner.email, "--args", '{"name": "Acme"}'),
        tradehall(environment, "call", slug, "createContact", "--as", owner.email),
        tradehall(environment, "member", "add", slug, owner.email, "--role", "viewer"),
        tradehall(environment | {"TRADEHALL_RATE_LIMIT_PER_MINUTE": "many"}, "check", slug),
    )
    assert json.loads(added.stdout)["token"].startswith("thp_")
    assert "no limits of its own, and is meant for scripts" in json.loads(added.stdout)["note"]
    assert json.loads(made.stdout)["name"] == "Acme"
    assert (refused.returncode, refused.stderr) == (1, "invalid_input: name: This is required.\n")
    assert (unknown.returncode, "needs an owner" in unknown.stderr) == (1, True)
    assert (setting.returncode, setting.stderr.startswith("TRADEHALL_RATE_LIMIT_PER_MINUTE")) == (1, True)
    entries = (await owner.call("searchAuditLog", tool="createContact"))["items"]
    assert [(entry["person"], entry["channel"]) for entry in entries] == [(owner.email, "operator")] * 2


async def test_the_operator_gives_a_token_limits(business, runtime):
    environment, slug = environment_for(runtime.settings), business.workspace.slug
    email, other = f"agent@{slug}.example", f"{slug}-2"
    added, made, refused = await asyncio.gather(
        tradehall(environment, "member", "add", slug, email, "--role", "finance", "--limits", "cautious", "--json"),
        tradehall(environment, "workspace", "create", other, "--owner", email, "--limits", "standard", "--json"),
        tradehall(environment, "member", "add", slug, email, "--role", "finance", "--limits", "loose"),
    )
    assert (refused.returncode, "cautious" in refused.stderr) == (2, True)
    for done, name, most in ((added, slug, 1000), (made, other, 5000)):
        printed = json.loads(done.stdout)
        assert f"may invoice GBP {most:,}.00" in printed["note"]
        agent = Member(runtime, await find_workspace(runtime.database, runtime.settings, name), email, printed["token"])
        too_large = await draft(agent, untaxed(most + 1))
        await agent.refused("approval_required", "approveInvoice", invoice_id=too_large["invoice_id"])
        await approved(agent, untaxed(most))
