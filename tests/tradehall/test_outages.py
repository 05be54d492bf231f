"""What callers are told while a part is down, and how the parts come back."""

import asyncio
import signal
import socket
import struct
import sys
import time
from contextlib import closing
from urllib.parse import urlsplit

import psutil
import pytest

from services.calls import pipeline
from services.db.pool import unreachable
from services.tools.module import modules_of
from services.tools.runtime import open_runtime
from tests.support.browser import session_of, signed_in, submit
from tests.support.http_clients import http_client
from tests.support.oauth import call_with, serving
from tradehall import supervisor, waiting
from tradehall.embedded.programs import programs_folder
from tradehall.embedded.valkey import Valkey
from tradehall.problems import SetupProblem
from web.app import create_app


@pytest.fixture
async def recovering(settings):
    """Settings whose Postgres answers as one does after a crash."""

    async def turn_away(reader, writer):
        with closing(writer):
            await reader.read(1000)
            fields = b"SFATAL\0C57P03\0Mthe database system is starting up\0\0"
            writer.write(b"E" + struct.pack("!i", 4 + len(fields)) + fields)

    async with await asyncio.start_server(turn_away, "127.0.0.1", 0) as postgres:
        ports = (urlsplit(settings.database_url).port, postgres.sockets[0].getsockname()[1])
        yield settings.model_copy(update={"database_url": settings.database_url.replace(*(f":{p}/" for p in ports))})


async def test_every_way_in_says_to_retry_while_postgres_recovers(recovering, runtime, owner):
    cookie, path = "=".join((await session_of(owner))[:2]), f"/w/{owner.workspace.slug}"
    refresh = {"grant_type": "refresh_token", "refresh_token": "thr_x", "client_id": "a"}
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with (
            open_runtime(recovering, modules_of(runtime)) as cut_off,
            serving(create_app(cut_off), listener),
            http_client(base_url=url) as http,
        ):
            rest, mcp, oauth, page = answers = [
                await http.post(f"{path}/api/tools/searchContacts", headers=owner.headers),
                await call_with(http, {"access_token": owner.token}, f"{path}/api/mcp"),
                await http.post("/oauth/token", data=refresh),
                await http.get(f"{path}/contacts", headers={"Cookie": cookie}),
            ]
            assert [(await http.get(probe)).status_code for probe in ("/healthz", "/readyz")] == [200, 503]
    assert {(answer.status_code, answer.headers.get("retry-after")) for answer in answers} == {(503, "2")}
    assert not any("www-authenticate" in answer.headers for answer in answers)
    assert rest.json()["code"] == mcp.json()["error"]["data"]["code"] == "unavailable"
    assert oauth.json()["error"] == "temporarily_unavailable"
    assert "Briefly unavailable" in page.text


async def test_a_form_whose_commit_got_no_answer_is_saved_once_when_sent_again(server, owner, monkeypatch):
    execute = pipeline.execute

    async def losing_the_answer(runtime, call, tool):
        outcome = await execute(runtime, call, tool)
        if tool.writes:
            raise unreachable()
        return outcome

    async with signed_in(owner) as browser:
        with monkeypatch.context() as patch:
            patch.setattr(pipeline, "execute", losing_the_answer)
            refused = await submit(browser, await browser.get("/contacts/new"), "/contacts/new", {"name": "Once"})
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
        assert (await submit(browser, refused, "/contacts/new", {"name": "Once"})).status_code == 200
    assert len((await owner.call("searchContacts"))["items"]) == 1


async def test_a_start_waits_for_postgres_but_not_for_a_wrong_password(recovering, settings, monkeypatch):
    monkeypatch.setattr(waiting, "_WAIT_SECONDS", 0.2)
    with pytest.raises(SetupProblem, match="starting up"):
        await waiting.wait_for_postgres(recovering)
    of_another_kind = f"{settings.database_url}&target_session_attrs=standby"
    with pytest.raises(SetupProblem, match="None of the hosts match"):
        await waiting.wait_for_postgres(settings.model_copy(update={"database_url": of_another_kind}))
    wrong = settings.database_url.replace("@", "x@")
    await waiting.wait_for_postgres(settings.model_copy(update={"database_url": wrong}))


def test_a_worker_that_keeps_dying_is_started_less_and_less_often(settings, monkeypatch):
    monkeypatch.setattr(sys, "executable", "false")
    now, starts = [0], []
    monkeypatch.setattr(supervisor, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    child = supervisor.Child(settings, "jobs", {})
    for now[0] in range(60):
        (dead := child.process).wait()
        child.revive()
        if child.process is not dead:
            starts.append(now[0])
    child.process.communicate()
    assert starts == [0, 2, 5, 10, 19, 36, 53]


def test_a_frozen_valkey_is_not_replaced_and_a_dead_one_comes_back_where_it_was(tmp_path):
    valkey = Valkey(programs_folder(), tmp_path, "password")
    valkey.start()
    url, first = valkey.url(), psutil.Process(int((tmp_path / "valkey.pid").read_text()))
    try:
        first.send_signal(signal.SIGSTOP)
        valkey.start()
        assert (valkey.url(), int((tmp_path / "valkey.pid").read_text())) == (url, first.pid)
        first.kill()
        while int((tmp_path / "valkey.pid").read_text()) == first.pid:
            time.sleep(0.05)
            valkey.start()
        assert valkey.url() == url
    finally:
        if first.is_running():
            first.kill()
        valkey.stop()
