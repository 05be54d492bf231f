"""MCP, HTTP and schedules, and a worker that dies."""

import asyncio
import base64
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook

from services.agent import acting
from services.agent.runs import RUN_JOB
from services.agent.worker import advance
from services.base.ids import new_id
from services.base.timetable import next_time
from services.calls.pipeline import call_tool
from services.outbox.queue import enqueue
from services.tools.module import Job, job_handlers
from tests.support.business import eventually
from tests.support.credits import balance, mail_subjects, move_clock, spend_key
from tests.support.model import Turn, ask, call
from tests.support.processes import COMMAND, environment_for
from workspaces.assistant.tools.schedules import start_due_tasks

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


async def test_without_a_model_the_tools_are_not_listed(runtime, owner):
    assert not {"askAgent", "getAgentRun"} & {tool.name for tool in await runtime.tools_for(await owner.caller())}
    assert "TRADEHALL_MODEL" in (await owner.refused("not_permitted", "askAgent", request="Hello")).message


def test_a_web_worker_does_not_load_the_providers():
    code = (
        "import sys, web.pages.assistant, web.agent.routes; from tradehall.features import all_modules; all_modules();"
        "print({'pydantic_ai', 'anthropic', 'openai'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


async def test_over_mcp_it_needs_a_spend_key_and_reports_progress(model, owner):
    await owner.refused("budget_exceeded", "askAgent", request="Add Birch.")
    model.script(call("createContact", name="Birch"), "Added.")
    heard = []

    async def hear(done, total, message):
        heard.append(message)

    async with owner.mcp(headers=await spend_key(owner)) as client:
        asked = {"request": "Add Birch.", "idempotency_key": "once", "wait_seconds": 50}
        first = (await client.call_tool("askAgent", asked, progress_callback=hear)).structured_content
        assert (await client.call_tool("askAgent", asked)).structured_content == first
    assert (first["answer"], heard, len(model.requests)) == ("Added.", ["Create contact"], 2)


async def test_over_http_it_answers_202_and_reports_by_a_signed_webhook(model, business, owner, http, monkeypatch):
    url, headers = f"{owner.workspace.address}/api/agent", owner.headers | await spend_key(owner)
    asked = {"request": "Hello", "webhook_url": f"{model.url}/hook", "webhook_secret": SECRET}
    assert (await http.post(url, json=asked)).status_code == 401
    assert (await http.post(url, json=asked, headers=headers | {"Origin": "https://x.example"})).status_code == 403
    assert "webhook_url" in (await http.post(url, json=asked, headers=headers)).json()["detail"]
    monkeypatch.setattr(business.runtime.settings, "private_app_origins", (model.url,))
    model.script("Hello to you.")
    accepted = await http.post(url, json=asked, headers=headers)
    assert (accepted.status_code, accepted.json()["status"]) == (202, "working")
    await business.run_jobs()
    [message] = model.webhooks
    event = Webhook(SECRET).verify(*message)
    assert (event["type"], event["data"]["url"]) == ("agent_run.done", accepted.headers["location"])
    assert (await http.get(event["data"]["url"], headers=owner.headers)).json()["answer"] == "Hello to you."
    assert not await business.sql("SELECT FROM audit_details WHERE strpos(arguments, $1) > 0", SECRET)


async def test_a_run_is_seen_only_by_its_person_and_its_connection(model, business, owner):
    model.script("Hello.")
    run = await ask(owner)
    await owner.refused("not_found", "getAgentRun", run_id=run["run_id"])
    await (await business.member("admin")).in_person.refused("not_found", "getAgentRun", run_id=run["run_id"])


async def test_it_keeps_within_its_connections_scope(model, business, owner, http):
    headers = owner.headers | await spend_key(owner)
    await business.sql("UPDATE connections SET modules = '{invoices}'")
    model.script(call("createContact", name="Birch"))
    asked = {"request": "Add Birch.", "wait_seconds": 50}
    run = (await http.post(f"{owner.workspace.address}/api/agent", json=asked, headers=headers)).json()
    assert "This connection was not given the permission “Add, change and archive contacts”" in run["answer"]


async def test_a_scheduled_task_runs_once_when_due_and_mails_when_it_waits(model, business, owner, monkeypatch):
    await owner.in_person.call("scheduleTask", request="Chase overdue invoices.", repeat="monday")
    model.script(call("askUser", question="Acme too?"))
    move_clock(monkeypatch, days=22)
    await asyncio.gather(start_due_tasks(business.runtime), start_due_tasks(business.runtime))
    await business.run_jobs()
    assert [tuple(row) for row in await business.sql("SELECT channel, status FROM agent_runs")] == [
        ("schedule", "needs_answer")
    ]
    assert "a scheduled task is waiting" in await mail_subjects(business)


@pytest.mark.parametrize(
    ("repeat", "expected"),
    [("day", "03-27T09"), ("weekday", "03-29T08"), ("friday", "04-02T08"), ("month", "04-01T08")],
)
def test_schedules_keep_local_time_as_the_clocks_change(repeat, expected):
    friday = datetime(2027, 3, 26, 9, tzinfo=UTC)
    assert f"{next_time(repeat, 9, 'Europe/London', friday).astimezone(UTC):%m-%dT%H}" == expected


async def lapse(business):
    """Spares the test the lease's wait."""
    await business.sql("UPDATE agent_runs SET wake_at = now() - interval '1 minute'")


async def finished(business):
    await eventually(lambda: business.sql("SELECT FROM agent_runs WHERE status = 'done'"), 60)


async def test_a_worker_that_dies_just_after_a_write_does_not_repeat_it(model, business, owner, monkeypatch):
    died = asyncio.Event()

    async def die_after(*arguments):
        await call_tool(*arguments)
        monkeypatch.setattr(acting, "call_tool", call_tool)
        died.set()
        raise asyncio.CancelledError

    monkeypatch.setattr(acting, "call_tool", die_after)
    model.script(call("createInvoice", type="sales_invoice"), "Drafted.")
    run = await ask(owner, wait_seconds=0)
    await died.wait()
    await lapse(business)
    await finished(business)
    assert len(await business.sql("SELECT FROM invoices")) == 1
    assert len(await business.sql("SELECT FROM audit_entries WHERE replayed")) == 1
    [step] = (await owner.in_person.call("getAgentRun", run_id=run["run_id"]))["steps"]
    assert step["changes"][0]["event"] == "invoice.created"


async def test_a_run_outlives_a_killed_worker_process(model, business, owner, runtime, monkeypatch):
    async def pass_it_on(runtime, job):
        async with business.transaction() as db:
            await enqueue(db, RUN_JOB, job.payload)

    # Both workers read one queue, so this process's own puts the run back until the other takes it.
    monkeypatch.setitem(runtime.part(job_handlers), RUN_JOB, pass_it_on)
    gate = asyncio.Event()
    model.script(call("createInvoice", type="sales_invoice"), Turn("Half way", gate=gate), "Drafted.")
    environment = environment_for(runtime.settings, **model.variables("openai"))
    worker = await asyncio.create_subprocess_exec(COMMAND, "worker", env=environment)
    try:
        run = await ask(owner, wait_seconds=0)
        await eventually(lambda: business.sql("SELECT FROM agent_runs WHERE draft = 'Half'"), 200)
    finally:
        worker.kill()
        await worker.wait()
        gate.set()
    assert (await balance(business))[1] > 0
    await lapse(business)
    await advance(runtime, Job(new_id(), business.workspace.id, {"run_id": run["run_id"]}, 1))
    run = await owner.in_person.call("getAgentRun", run_id=run["run_id"])
    assert run["answer"] == "Drafted."
    assert len(await business.sql("SELECT FROM invoices")) == 1
    assert len(await business.sql("SELECT FROM credit_charges")) == 2
    assert await balance(business) == (1000 - run["credits"], 0, 0)
    assert await business.breaches() == []
