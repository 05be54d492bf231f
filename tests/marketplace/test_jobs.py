"""A call that answers at once and goes on as a job."""

import asyncio

import pytest
from mcp_types import ElicitResult

from marketplace.publishing.review import reinstate, suspend
from marketplace.runs.lifecycle import end_overdue_runs
from services.base.refusals import Conflict
from tests.support.apps import install_app

RUN = "tradehall/run"


async def start(member, slug, tool="sync", **arguments):
    return {"app_run_id": (await member.call(f"{slug}_{tool}", **arguments))[RUN]["app_run_id"]}


async def test_a_job_keeps_its_token_reports_progress_and_ends(business, owner, job_app, http):
    slug = await install_app(business, job_app.manifest())
    async with owner.mcp() as client:
        await client.list_tools()  # So that the client checks the result against the listed schema.
        result = await client.call_tool(f"{slug}_sync", {"idempotency_key": "k"})
    told = result.structured_content[RUN]
    run = {"app_run_id": told["app_run_id"]}
    assert (result.structured_content["orders"], told["status"]) == (3, "running")
    assert ("getAppRun" in result.content[-1].text, result.meta[RUN]) == (True, told)
    url = f"{business.workspace.address}/api/tools/{slug}_sync"
    repeat = await http.post(url, json={"idempotency_key": "k"}, headers=owner.headers)
    assert (repeat.json()[RUN], len(job_app.calls)) == (told, 1)

    assert await job_app.back(business, "createContact", name="Acme") == 200
    assert await job_app.back(business, "searchInvoices") == 403
    assert await job_app.back(business, "reportProgress", done=1, total=3, message="Reading") == 200
    assert await job_app.back(business, "reportProgress", done=2) == 200
    assert await job_app.back(business, "reportProgress", done=4, total=3) in (400, 422)
    seen = await owner.call("getAppRun", **run)
    assert [seen[key] for key in ("status", "done", "total", "message")] == ["running", 2, 3, "Reading"]
    assert (seen["started_by"], seen["app_name"]) == (owner.email, "Shop")
    await owner.refused("not_permitted", "finishJob", status="succeeded")

    assert await job_app.back(business, "finishJob", status="failed", message="The shop is closed.") == 200
    assert await job_app.back(business, "searchContacts") == 401
    seen = await owner.call("getAppRun", **run)
    assert (seen["status"], seen["message"]) == ("failed", "The shop is closed.")
    await owner.refused("conflict", "cancelAppRun", **run)


async def test_a_job_may_finish_before_it_answers_and_one_that_errs_never_starts(business, owner, job_app):
    slug = await install_app(business, job_app.manifest())
    job_app.answering.clear()
    reading = asyncio.create_task(owner.call(f"{slug}_scan"))
    await job_app.called(1)
    assert await job_app.back(business, "createContact", name="Acme") == 403
    assert await job_app.back(business, "reportProgress", done=1) == 200
    assert await job_app.back(business, "finishJob", status="succeeded") == 200
    job_app.answering.set()
    assert (await reading)[RUN]["status"] == "succeeded"

    job_app.error = "No such shop."
    await owner.refused("app_failed", f"{slug}_sync")
    assert await job_app.back(business, "searchContacts") == 401
    [failed] = (await owner.call("searchAppRuns", status="failed"))["items"]
    assert "No such shop." in failed["reason"]

    job_app.error = None
    job_app.answering.clear()
    plain = asyncio.create_task(owner.call(f"{slug}_tidy"))
    await job_app.called(3)
    assert await job_app.back(business, "finishJob", status="succeeded") == 409
    job_app.answering.set()
    assert RUN not in await plain


async def test_a_job_that_misses_its_heartbeat_ends_and_frees_its_tool(runtime, business, owner, job_app):
    slug = await install_app(business, job_app.manifest())
    run = await start(owner, slug)
    assert await job_app.back(business, "reportProgress", heartbeat_seconds=60) == 200
    await end_overdue_runs(runtime)
    await owner.refused("conflict", f"{slug}_sync")
    await business.sql("UPDATE app_runs SET heartbeat_due_at = heartbeat_due_at - interval '60 seconds'")
    assert await job_app.back(business, "reportProgress", heartbeat_seconds=60) == 401
    await end_overdue_runs(runtime)
    seen = await owner.call("getAppRun", **run)
    assert (seen["status"], "stopped reporting" in seen["reason"]) == ("timed_out", True)
    await owner.in_person.call("pauseAgents")
    assert "paused" in (await owner.in_person.refused("conflict", f"{slug}_sync")).message
    await owner.in_person.call("pauseAgents", paused=False)
    assert await start(owner, slug) != run


async def test_every_way_of_ending_a_job_ends_its_token_for_good(runtime, business, owner, job_app):
    slug = await install_app(business, job_app.manifest())

    async def time_out(_run):
        await business.sql("UPDATE app_runs SET deadline = now() WHERE ended_at IS NULL")

    async def suspend_and_reinstate(_run):
        async with runtime.database.transaction() as db:
            await suspend(db, slug, "Complaints")
        async with runtime.database.transaction() as db:
            await reinstate(db, slug)

    for end, status in (
        (lambda run: owner.call("cancelAppRun", **run), "cancelled"),
        (time_out, "timed_out"),
        (suspend_and_reinstate, "cancelled"),
        (lambda _: owner.in_person.call("uninstallApp", slug=slug), "cancelled"),
    ):
        run = await start(owner, slug)
        # A later job does not revive an earlier one's token.
        assert await job_app.back(business, "searchContacts", call=0) == (200 if len(job_app.calls) == 1 else 401)
        assert await job_app.back(business, "searchContacts") == 200
        await end(run)
        assert await job_app.back(business, "reportProgress", done=1) == 401
        await end_overdue_runs(runtime)
        assert (await owner.call("getAppRun", **run))["status"] == status


async def test_a_job_ends_when_its_starter_loses_access(business, owner, job_app):
    slug = await install_app(business, job_app.manifest())
    admin = await business.member("admin")
    by_agent, by_person = await start(admin, slug), await start(admin.in_person, slug, "scan")
    await owner.in_person.call("revokeConnection", connection_id=str((await admin.caller()).connection_id))
    assert [await job_app.back(business, "searchContacts", call=call) for call in (0, 1)] == [401, 200]
    await owner.in_person.call("removeMember", member=admin.email)
    assert await job_app.back(business, "searchContacts") == 401
    assert [(await owner.call("getAppRun", **run))["status"] for run in (by_agent, by_person)] == ["cancelled"] * 2


async def test_a_question_leaves_no_run_in_the_way_of_its_answer(business, owner, sample, era):
    slug = await install_app(business, sample.manifest({"confirm": {"access": "write", "job_minutes": 5}}, era))

    async def agree(_context, _asked):
        return ElicitResult(action="accept", content={"agreed": True})

    async with owner.mcp(elicitation_callback=agree) as client:
        result = await client.call_tool(f"{slug}_confirm", {"what": "the sync"})
    [run] = (await owner.call("searchAppRuns"))["items"]
    assert (run["status"], run["app_run_id"]) == ("running", result.meta[RUN]["app_run_id"])


async def test_jobs_of_one_tool_never_overlap(business, owner, job_app):
    slug = await install_app(business, job_app.manifest())
    results = await asyncio.gather(*(start(owner, slug) for _ in range(6)), return_exceptions=True)
    [run] = [each for each in results if isinstance(each, dict)]
    refusals = [str(each.details["app_run_id"]) for each in results if isinstance(each, Conflict)]
    assert (refusals, len(job_app.calls)) == ([run["app_run_id"]] * 5, 1)
    assert await start(owner, slug, "scan") != run


@pytest.mark.parametrize("tool", ["getAppRun", "cancelAppRun"])
async def test_a_run_is_for_its_starter_and_those_who_manage_apps(business, owner, job_app, tool):
    slug = await install_app(business, job_app.manifest(), roles=["sales"])
    starter, colleague = await business.member("sales"), await business.member("sales")
    run = await start(starter, slug)
    await colleague.refused("not_found", tool, **run)
    assert (await colleague.call("searchAppRuns"))["items"] == []
    for member in (starter, owner):
        assert (await member.call(tool, **run))["started_by"] == starter.email


async def test_erasure_reaches_what_an_app_said(business, owner, job_app):
    slug = await install_app(business, job_app.manifest())
    contact = await owner.call("createContact", name="Greta Lindqvist")
    await start(owner, slug, "scan")
    await job_app.back(business, "reportProgress", message="Reading the order of Greta Lindqvist now")
    job_app.error = "Greta Lindqvist has no address."
    await owner.refused("app_failed", f"{slug}_sync")
    await owner.in_person.call("eraseContact", contact_id=contact["contact_id"])
    await business.run_jobs()
    failed, running = (await owner.call("searchAppRuns"))["items"]
    assert (running["message"], "[erased] has no address" in failed["reason"]) == (
        "Reading the order of [erased] now",
        True,
    )
    assert await business.sql("SELECT FROM audit_details WHERE arguments || result LIKE '%Lindqvist%'") == []
