"""Tradehall calls an app's tools by itself, and owners and developers have their say."""

import asyncio
from datetime import UTC, datetime, timedelta
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest

from marketplace.publishing.review import reinstate, suspend
from marketplace.scheduling import queueing, running
from marketplace.scheduling.queueing import queue_due_runs
from services.base.refusals import InvalidInput
from services.calls.approved import run_approved
from services.tools.module import Job
from tests.support.apps import install_app, publish_app
from tests.support.background import keep_job_worker_off
from tests.support.browser import signed_in, submit
from tests.support.business import eventually
from tests.support.credits import balance, grant, mail_subjects, mail_to


async def make_due(business):
    """As after three days of downtime."""
    await business.sql("UPDATE app_schedules SET next_at = now() - interval '3 days'")
    await queue_due_runs(business.runtime)


async def runs_of(business):
    """Newest first, once each has been answered or has ended."""
    waiting = "SELECT FROM app_runs WHERE ended_at IS NULL AND answered_at IS NULL"

    async def settled():
        await business.run_jobs()
        return not await business.sql(waiting)

    await eventually(settled)
    return (await business.owner.in_person.call("searchAppRuns"))["items"]


async def due_run(business):
    await make_due(business)
    return (await runs_of(business))[0]


async def schedule_of(business, slug):
    [schedule] = (await business.owner.in_person.call("listAppSchedules", app=slug))["items"]
    return schedule


def local_time(schedule, zone="Europe/London"):
    return f"{datetime.fromisoformat(schedule['next_at']).astimezone(ZoneInfo(zone)):%H:%M}"


async def test_a_due_time_runs_once_as_the_installation(runtime, business, owner, job_app):
    slug = await install_app(business, job_app.scheduled("sync"), background=True)
    await business.sql("UPDATE app_schedules SET next_at = now() - interval '3 days'")
    await asyncio.gather(*(queue_due_runs(runtime) for _ in range(4)))
    # Whatever Valkey held of it is lost, and the job is then delivered more than once.
    if keys := await runtime.redis.keys("arq:*"):
        await runtime.redis.delete(*keys)
    await asyncio.gather(business.run_jobs(), business.run_jobs())
    [run] = await runs_of(business)
    assert (run["status"], run["origin"], run["started_by"], len(job_app.calls)) == ("running", "schedule", None, 1)
    schedule = await schedule_of(business, slug)
    assert timedelta() < datetime.fromisoformat(schedule["next_at"]) - datetime.now(UTC) <= timedelta(hours=25)
    assert local_time(schedule) == "03:15"
    assert await job_app.back(business, "createContact", name="Acme") == 200
    [entry] = await business.sql("SELECT person_id, via_app FROM audit_entries WHERE tool = 'createContact'")
    assert (entry["via_app"], entry["person_id"] == (await owner.caller()).person_id) == (slug, False)

    assert (await due_run(business))["reason"] == "The run before it was still going on."
    await owner.refused("conflict", f"{slug}_sync")
    await owner.in_person.call("setBackgroundAccess", slug=slug, allowed=False)
    await owner.in_person.call("setBackgroundAccess", slug=slug, allowed=True)
    assert await job_app.back(business, "searchContacts") == 401
    assert ([each["status"] for each in await runs_of(business)], len(job_app.calls)) == (["skipped", "cancelled"], 1)


async def test_what_stops_a_schedule_is_said_and_nothing_is_sent(runtime, business, owner, job_app):
    slug, person = await install_app(business, job_app.scheduled("tidy")), owner.in_person
    which = {"app": slug, "schedule": "nightly"}

    async def stopped_by(words):
        await make_due(business)
        before = len(await runs_of(business))
        run, schedule = await due_run(business), await schedule_of(business, slug)
        assert (run["status"], words in run["reason"], len(await runs_of(business))) == ("skipped", True, before)
        assert (schedule["obstacle"], schedule["next_at"], job_app.calls) == (run["reason"], None, [])
        assert words in (await person.refused("conflict", "runAppSchedule", **which)).message
        async with signed_in(owner) as browser:
            assert f"Nothing runs on schedule at present. {run['reason']}" in (await browser.get(f"/apps/{slug}")).text

    await stopped_by("no background access")
    await person.call("setBackgroundAccess", slug=slug, allowed=True)
    await person.call("pauseAgents", paused=True)
    await stopped_by("paused")
    await person.call("pauseAgents", paused=False)
    async with runtime.database.transaction() as db:
        await suspend(db, slug, "Complaints")
    await stopped_by("suspended the app")
    async with runtime.database.transaction() as db:
        await reinstate(db, slug)

    await person.call("pauseAppSchedule", **which)
    await make_due(business)
    await person.call("pauseAppSchedule", **which, paused=False)
    await queue_due_runs(runtime)
    assert (len(await runs_of(business)), job_app.calls) == (3, [])
    assert (await due_run(business))["status"] == "succeeded"


async def test_run_now_starts_one_run_and_a_cancelled_one_is_never_sent(business, owner, job_app, monkeypatch):
    slug = await install_app(business, job_app.scheduled("tidy"), background=True)
    which, due = {"app": slug, "schedule": "nightly"}, (await schedule_of(business, slug))["next_at"]
    keep_job_worker_off(monkeypatch)
    asked = await asyncio.gather(*(owner.in_person.call("runAppSchedule", **which) for _ in range(3)))
    [run_id] = {run["app_run_id"] for run in asked}
    await owner.call("cancelAppRun", app_run_id=run_id)
    assert ([run["status"] for run in await runs_of(business)], job_app.calls) == (["cancelled"], [])

    # The second click of two may arrive after a quick run has ended.
    async with signed_in(owner) as browser:
        page = await browser.get(f"/apps/{slug}")
        for _ in range(2):
            await submit(browser, page, "/run")
            await runs_of(business)
    assert (len(job_app.calls), (await schedule_of(business, slug))["next_at"]) == (1, due)


async def test_a_call_whose_worker_died_is_not_sent_again(runtime, business, job_app, monkeypatch):
    await install_app(business, job_app.scheduled("tidy"), background=True)
    with monkeypatch.context() as dying:
        dying.setattr(running, "_make", lambda *_: asyncio.sleep(0))
        await make_due(business)
        await business.run_jobs()
    [(run_id,)] = await business.sql("SELECT id FROM app_runs WHERE status = 'running'")
    await running.start_run(runtime, Job(run_id, business.workspace.id, {"run_id": str(run_id)}, 2))
    await business.sql("UPDATE app_runs SET deadline = now()")
    new, lost = await due_run(business), (await runs_of(business))[-1]
    assert (new["status"], lost["status"], len(job_app.calls)) == ("succeeded", "failed", 1)
    assert "may or may not have done the work" in lost["reason"]


async def test_schedules_follow_versions_and_the_time_zone(runtime, business, owner, job_app, sample):
    first, person = job_app.scheduled("tidy"), owner.in_person
    slug = await install_app(business, first, background=True)
    await owner.call("updateCompany", timezone="Asia/Tokyo")
    await business.run_jobs()
    assert local_time(await schedule_of(business, slug), "Asia/Tokyo") == "03:15"
    later = {"nightly": first["schedules"]["nightly"] | {"every": "month", "at": "18:00"}}
    await publish_app(runtime, first | {"version": "1.1.0", "schedules": later})
    await publish_app(runtime, first | {"version": "1.2.0", "schedules": {}})
    await person.call("upgradeApp", slug=slug, version="1.1.0")
    assert local_time(await schedule_of(business, slug), "Asia/Tokyo") == "18:00"
    await person.refused("conflict", "runAppSchedule", app=slug, schedule="nightly", version="1.0.0")
    await person.call("upgradeApp", slug=slug, version="1.2.0")
    assert (await owner.call("listAppSchedules", app=slug))["items"] == []
    await person.call("rollBackApp", slug=slug)
    assert (await schedule_of(business, slug))["when"] == "on the first of every month at 18:00"
    await person.call("uninstallApp", slug=slug)
    assert await business.sql("SELECT FROM app_schedules") == []

    adding = {"nightly": {"label": "Add", "tool": "add", "every": "day"}}
    with pytest.raises(InvalidInput, match="gives its tool no arguments"):
        await publish_app(runtime, sample.manifest({"add": "read"}, schedules=adding, background="To add."))


async def test_a_priced_run_keeps_to_credits_and_to_always_ask(business, owner, job_app):
    manifest = job_app.scheduled("tidy", tools={"tidy": {"access": "write", "credits": 2}})
    slug = await install_app(business, manifest, background=True)
    assert ((await due_run(business))["status"], job_app.calls) == ("failed", [])
    await grant(business, 10)
    assert (await due_run(business))["status"] == "succeeded"

    await owner.in_person.call("setHeldTools", tools=[f"{slug}_tidy"])
    held = await due_run(business)
    assert "still waits for approval" in (await due_run(business))["reason"]
    await owner.in_person.call("decideApproval", approval_id=held["call_id"], decision="approve")
    await run_approved(business.runtime, business.workspace.id, UUID(held["call_id"]))
    assert [run["status"] for run in await runs_of(business)][:3] == ["succeeded", "skipped", "skipped"]
    assert (len(job_app.calls), await balance(business), await business.breaches()) == (2, (6, 0, 0), [])


async def test_a_streak_of_failures_is_mailed_once_to_both(runtime, business, new_business, job_app):
    slug = await install_app(business, job_app.scheduled("tidy"), background=True)

    async def mails_after(where, *errors):
        for job_app.error in errors:
            await due_run(where)
        told = (await mail_subjects(where)).count("the app Shop keeps failing")
        return told, len([m for m in mail_to(runtime, f"developer@{slug}.example") if "failing" in m["Subject"]])

    assert await mails_after(business, "Ada Secret", "Ada Secret") == (0, 0)
    assert await mails_after(business, "Ada Secret", "Ada Secret") == (1, 1)
    assert await mails_after(business, None, "Down", "Down", "Down") == (2, 2)
    other = await new_business()
    await other.owner.in_person.call("installApp", slug=slug, background=True)
    assert await mails_after(other, "Down", "Down", "Down") == (1, 2)
    for mail in mail_to(runtime, f"developer@{slug}.example"):
        assert not any(word in mail.get_content() for word in ("Secret", business.workspace.slug, "Test Trading"))


async def test_a_run_that_needs_a_person_is_mailed_once_and_only_to_the_workspace(runtime, business, job_app):
    slug = await install_app(business, job_app.scheduled("sync"), background=True)

    async def mails_after(*statuses):
        for status in statuses:
            await due_run(business)
            assert await job_app.back(business, "finishJob", status=status) == 200
        subjects = await mail_subjects(business)
        return subjects.count("the app Shop needs your attention"), subjects.count("the app Shop keeps failing")

    await business.owner.call(f"{slug}_sync")
    await job_app.back(business, "finishJob", status="needs_attention")
    assert await mails_after() == (0, 0)
    assert await mails_after("needs_attention", "failed", "needs_attention") == (1, 0)
    assert await mails_after("succeeded", "needs_attention") == (2, 0)
    assert not [mail for mail in mail_to(runtime, f"developer@{slug}.example") if "sync" in mail["Subject"]]


async def test_an_app_that_hangs_is_sent_few_calls_and_holds_up_nothing(runtime, new_business, job_app, monkeypatch):
    monkeypatch.setattr(queueing, "MAX_UNANSWERED", 2)
    *crowd, other = [await new_business() for _ in range(4)]
    await publish_app(runtime, manifest := job_app.scheduled("tidy"))
    job_app.answering.clear()
    for business in crowd:
        await business.owner.in_person.call("installApp", slug=manifest["slug"], background=True)
        await make_due(business)
    await job_app.called(2)
    for business in crowd:
        await business.run_jobs()  # It returns, so no job is waiting for the app.
    await queue_due_runs(runtime)
    assert await crowd[2].sql("SELECT FROM app_runs") == []

    await install_app(other, job_app.scheduled("tidy"), background=True)
    await make_due(other)
    await job_app.called(3)
    job_app.answering.set()
    await job_app.called(4)  # The job worker's own sweep finds the one that waited.
    assert [(await runs_of(each))[0]["status"] for each in (*crowd, other)] == ["succeeded"] * 4


async def test_a_developer_runs_and_cancels_only_within_what_the_workspace_agreed(
    runtime, server, business, new_business, job_app
):
    maker, stranger, person = (await new_business()).owner, (await new_business()).owner, business.owner.in_person
    free, metered = (
        job_app.scheduled("sync"),
        job_app.scheduled("sync", meters={"order": {"label": "Orders", "credits": 1}}),
    )
    await publish_app(runtime, job_app.manifest(), stranger.email)
    for manifest, cap in ((free, {}), (metered, {"usage_cap": 5})):
        await publish_app(runtime, manifest, maker.email)
        await person.call("installApp", slug=manifest["slug"], background=True, **cap)
    ids = {row["app"]: row["id"] for row in await business.sql("SELECT app, id FROM app_schedules")}
    slug, portal = free["slug"], f"{server}/developers/runs"

    async with signed_in(maker) as developer, signed_in(stranger) as outsider:

        async def run_now(app=slug):
            page = await developer.get(f"{portal}/{app}?view=schedules")
            return (await submit(developer, page, str(ids[app]))).text

        assert "only the workspace can choose" in await run_now(metered["slug"])
        await person.call("pauseAppSchedule", app=metered["slug"], schedule="nightly")
        await person.call("pauseAppSchedule", app=slug, schedule="nightly")
        assert "does not allow" in (await developer.post(f"{portal}/{slug}/schedules/{ids[slug]}")).text
        await person.call("pauseAppSchedule", app=slug, schedule="nightly", paused=False)
        await person.call("cancelAppRun", app_run_id=(await due_run(business))["app_run_id"])
        assert "does not allow" in await run_now()
        await due_run(business)
        await job_app.back(business, "finishJob", status="failed", message="Ada Secret has moved.")
        await asyncio.gather(run_now(), run_now())
        run, *earlier = await runs_of(business)
        assert (run["origin"], run["status"], len(earlier)) == ("developer", "running", 2)

        page = await developer.get(f"{portal}/{slug}")
        hidden = ("Secret", business.workspace.slug, str(business.workspace.id), business.owner.email)
        assert (run["call_id"] in page.text, any(word in page.text for word in hidden)) == (True, False)
        cancel = f"/{run['app_run_id']}/cancel"
        assert (await outsider.post(f"{portal}/{slug}{cancel}")).status_code == 404
        await developer.post(f"{portal}/{metered['slug']}{cancel}")
        assert await job_app.back(business, "searchContacts") == 200
        await submit(developer, page, cancel)
        assert await job_app.back(business, "searchContacts") == 401
        assert "once in 5 minutes" in await run_now()
