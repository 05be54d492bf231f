"""An account's tokens, from their first refresh to their revocation."""

import asyncio
from unittest.mock import AsyncMock

from starlette.responses import JSONResponse, Response
from structlog.testing import capture_logs

from marketplace.connected_accounts import refreshing, revoking
from marketplace.connected_accounts.module import MODULE
from marketplace.publishing.publishers import create_publisher_token, ensure_publisher, open_sandbox
from services.calls.jobs import run_job
from services.tools.runtime import open_runtime
from services.upkeep.sealed import rewrap
from tests.support.background import keep_job_worker_off
from tests.support.browser import signed_in, submit
from tests.support.business import Business, Member, eventually
from tests.support.credits import balance, grant, mail_to
from tests.support.installations import with_keys
from tests.support.oauth_provider import CLIENT_SECRET, connect, leave, onward
from tradehall.features import all_tables
from workspaces.exports.tables import Treatment, treatments

FIRST = {"account": 0}


def reconnect_mails(runtime, member):
    return [mail for mail in mail_to(runtime, member.email) if "reconnect Parcels" in mail["Subject"]]


async def asked(post, refreshes):
    async def arrived():
        return post.refreshes == refreshes

    await eventually(arrived)


async def test_two_workers_refresh_once_and_hold_no_connection_meanwhile(
    runtime, owner, post, slug, age, as_owner_role
):
    track = f"{slug}_track"
    assert (await owner.call(track), post.refreshes) == (FIRST, 0)
    settings = runtime.settings.model_copy(update={"database_pool_size": 2})
    async with open_runtime(settings, runtime.declarations) as second:
        there = Member(second, owner.workspace, owner.email, owner.token)
        for refreshes in (1, 2):
            await age(3600)
            post.answering.clear()
            calls = asyncio.gather(*(member.call(track) for member in (there, owner) * 6))
            await asked(post, refreshes)
            assert (await there.call("searchContacts"))["items"] == []
            # The row is not locked, so nobody's transaction is waiting on the provider.
            await as_owner_role.execute("SET lock_timeout = '5s'; SELECT FROM connected_accounts FOR UPDATE")
            post.answering.set()
            assert (await calls, post.refreshes) == ([FIRST] * 12, refreshes)


async def test_an_outage_is_not_a_lapse(runtime, business, owner, post, slug, age, status, monkeypatch):
    track, post.outage = f"{slug}_track", Response("Down", 503)
    await grant(business, 100)
    credits = await balance(business)
    await age(3570)
    # The token is due but still good. One failure keeps later calls off the provider for a while.
    assert ([await owner.call(track) for _ in range(2)], post.refreshes) == ([FIRST] * 2, 1)
    for post.outage in (
        JSONResponse({"error": "invalid_grant"}, 503),
        JSONResponse({"error": "too_many_requests"}, 429),
        JSONResponse({"error": "temporarily_unavailable"}, 400),
        JSONResponse({"error": "invalid_client"}, 401),
        JSONResponse({"access_token": "two\r\nlines"}),
        Response("<h1>Maintenance</h1>"),
        Response(status_code=302, headers={"location": "/token"}),
    ):
        await age(60)
        refusal = await owner.in_person.refused("app_failed", f"{slug}_buy")
        assert ("still connected" in refusal.message, "outcome" in refusal.details) == (True, False)
    assert (await balance(business), await business.sql("SELECT FROM credit_holds")) == (credits, [])

    # A slow answer is still stored after the call has given up, for the old refresh token is spent.
    post.outage, before = None, post.refreshes
    post.answering.clear()
    await age(0)
    with monkeypatch.context() as patch:
        patch.setattr(refreshing, "PATIENCE_SECONDS", 0.05)
        assert "did not answer in time" in (await owner.refused("app_failed", track)).message
    post.answering.set()
    assert (await owner.call(track), post.refreshes - before) == (FIRST, 1)

    # A worker died with the lease.
    await age(3600)
    await business.sql("UPDATE connected_accounts SET refreshing_until = now() + interval '0.3 seconds'")
    assert (await owner.call(track), await status()) == (FIRST, "connected")
    await business.run_jobs()
    assert reconnect_mails(runtime, owner) == []


async def test_a_lapse_is_mailed_once_and_mended_by_reconnecting(runtime, business, owner, post, slug, age, status):
    track, admin, viewer = f"{slug}_track", await business.member("admin"), await business.member("viewer")
    # The token ended early, but the account has not.
    post.grants[0].access_token, post.calls = "another", []
    assert (await owner.call(track), post.refreshes, len(post.calls)) == (FIRST, 1, 2)

    post.grants[0].revoked = True
    refusals = await asyncio.gather(*(owner.refused("conflict", track) for _ in range(5)))
    assert ({refusal.details["account"] for refusal in refusals}, post.refreshes) == ({"lapsed"}, 2)
    await owner.refused("conflict", track)
    await business.run_jobs()
    assert [len(reconnect_mails(runtime, member)) for member in (owner, admin, viewer)] == [1, 1, 0]
    assert f"{owner.workspace.address}/apps/{slug}" in reconnect_mails(runtime, owner)[0].get_content()
    async with signed_in(owner) as browser:
        for path in ("/apps", f"/apps/{slug}"):
            assert 'aria-label="Reconnect Parcels"' in (await browser.get(path)).text

    post.gives_refresh_tokens = False
    await connect(admin, slug)
    await owner.in_person.call("removeMember", member=admin.email)
    assert (await owner.call(track), await status()) == ({"account": 1}, "connected")
    await age(3600)
    await owner.refused("conflict", track)
    await business.run_jobs()
    assert (await status(), len(reconnect_mails(runtime, owner))) == ("lapsed", 2)


async def test_tokens_are_revoked_and_deleted_when_the_account_ends(
    runtime, business, owner, post, manifest, slug, age
):
    async def live():
        await business.run_jobs()
        return sum(not each.revoked for each in post.grants), len(await business.sql("SELECT FROM connected_accounts"))

    async def upgrade(version, **oauth):
        await post.publish(runtime, manifest | {"version": version, "data_use": version, "oauth": given | oauth})
        page = await browser.get(f"/apps/{slug}/upgrade")
        return "This disconnects your Acme Post account" in page.text, await submit(browser, page, "/upgrade")

    given, track = manifest["oauth"], f"{slug}_track"
    async with signed_in(owner) as browser:
        assert not (await upgrade("1.1.0", scopes=["tracking", "labels"]))[0]
        assert (await live(), await owner.call(track)) == ((1, 1), FIRST)
        warned, page = await upgrade("2.0.0", scopes=["labels", "payments"])
        await owner.refused("conflict", track)
        assert (warned, await live()) == (True, (0, 0))
        await browser.get(onward(page))
        assert (await live(), post.grants[-1].scope) == ((1, 1), "labels payments")
        await owner.in_person.call("rollBackApp", slug=slug)
        assert await live() == (0, 0)

        # Disconnected in the middle of a refresh: it is the new tokens that must be revoked.
        await browser.get(await leave(browser, slug))
        await age(3600)
        post.answering.clear()
        call = asyncio.create_task(owner.refused("conflict", track))
        await asked(post, 1)
        await submit(browser, await browser.get(f"/apps/{slug}"), "/account/disconnect")
        await business.run_jobs()
        post.answering.set()
        await call
        await business.sql("UPDATE outbox SET run_after = now() WHERE kind = $1", revoking.REVOCATION_JOB)
        assert await live() == (0, 0)
        assert (await owner.in_person.call("disconnectAppAccount", app=slug))["changed"] is False

        await browser.get(await leave(browser, slug))
        await owner.in_person.call("uninstallApp", slug=slug)
        assert await live() == (0, 0)

        # Uninstalled while the code was being exchanged.
        await owner.in_person.call("installApp", slug=slug)
        post.answering.clear()
        sent, coming_back = len(post.token_requests), asyncio.create_task(browser.get(await leave(browser, slug)))

        async def exchanging():
            return len(post.token_requests) > sent

        await eventually(exchanging)
        await owner.in_person.call("uninstallApp", slug=slug)
        post.answering.set()
        assert "not installed" in (await coming_back).text
        await business.sql("UPDATE outbox SET run_after = now() WHERE kind = $1", revoking.REVOCATION_JOB)
        assert (await live(), len(post.grants)) == ((0, 0), 5)


async def test_a_provider_that_stays_down_does_not_keep_tokens_stored(
    runtime, business, owner, post, slug, monkeypatch
):
    keep_job_worker_off(monkeypatch)
    await business.sql("DELETE FROM outbox")
    post.outage = Response("Down", 503)
    await owner.in_person.call("disconnectAppAccount", app=slug)
    for _ in range(revoking.MAX_ATTEMPTS):
        assert len(await business.sql("SELECT FROM connected_accounts")) == 1
        due = "UPDATE outbox SET run_after = now() WHERE kind = $1 RETURNING id"
        await run_job(runtime, business.workspace.id, (await business.sql(due, revoking.REVOCATION_JOB))[0]["id"])
    assert await business.sql("SELECT FROM connected_accounts") == []


async def test_deleting_the_workspace_revokes_its_tokens(business, owner, post, slug, as_owner_role):
    async def is_gone():
        await business.sql("UPDATE outbox SET run_after = now() WHERE attempts = 0")
        await business.run_jobs()
        return (
            not await as_owner_role.fetch("SELECT FROM installations WHERE app = $1", slug) and post.grants[0].revoked
        )

    await owner.in_person.call("deleteWorkspace", slug=business.workspace.slug)
    await business.sql("UPDATE workspace_deletions SET due_at = now() - interval '1 second'")
    assert not post.grants[0].revoked
    await eventually(is_gone)


async def test_an_account_outlives_sandbox_builds_until_its_terms_change(runtime, http, owner, post, monkeypatch):
    keep_job_worker_off(monkeypatch)
    manifest = await post.publish(runtime, email=owner.email)
    async with runtime.database.transaction() as db:
        publisher = await ensure_publisher(db, owner.email)
        headers = {"Authorization": f"Bearer {await create_publisher_token(db, publisher.id, 'Laptop')}"}
    sandbox = await open_sandbox(runtime, publisher)

    async def build(**changes):
        sent = {"manifest": manifest | {"version": "1.1.0"} | changes}
        (await http.post("/api/apps/builds", json=sent, headers=headers)).raise_for_status()

    await build()
    await connect(developer := Member(runtime, sandbox, owner.email, ""), manifest["slug"])
    await build(data_use="Parcels only.")
    async with signed_in(developer) as browser:
        assert "Disconnect now" in (await browser.get(f"/apps/{manifest['slug']}")).text
    for scopes in (["labels"], ["tracking"], []):
        await build(oauth=manifest["oauth"] | {"scopes": scopes})
    await Business(runtime, sandbox, developer).run_jobs()
    assert post.grants[0].revoked


async def test_no_token_is_kept_in_the_clear_and_a_change_of_key_reaches_them(
    runtime, business, owner, post, manifest, age, as_owner_role
):
    slug = manifest["slug"]
    with capture_logs() as logs:
        await connect(owner, slug)
        assert "token=[secret]" in (await owner.refused("app_failed", f"{slug}_leak")).message
        async with owner.mcp() as client:
            await client.call_tool(f"{slug}_leak", {}, progress_callback=(told := AsyncMock()))
        told.assert_awaited_once_with(1, 2, "Parcels: Sending [secret]")
        await age(3600)
        await owner.call(f"{slug}_track")

        old, new = runtime.settings.secret_keys[0], "a-new-key-" * 4
        for keys in ((new, old), (old, new)):
            async with open_runtime(with_keys(runtime.settings, *keys), runtime.declarations) as changing:
                for column in MODULE.sealed:
                    await rewrap(changing, column)
                [account] = await business.sql("SELECT id, sealed_tokens FROM connected_accounts")
                purpose = MODULE.sealed[0].purpose.format(id=account["id"])
                assert changing.vault.sealed_by(purpose, account["sealed_tokens"]) == changing.vault.ids[0]
        await age(3600)
        assert await owner.call(f"{slug}_track") == FIRST

        # The provider's refusal quotes the refresh token.
        post.grants[0].revoked = True
        await owner.refused("conflict", f"{slug}_track")
        await business.run_jobs()
    kept = repr(logs)
    for table in all_tables().sorted_tables:
        if "workspace_id" in table.c or table.name.startswith("app_"):
            ours = f"WHERE workspace_id = '{business.workspace.id}'" if "workspace_id" in table.c else ""
            kept += await as_owner_role.fetchval(f"SELECT concat(string_agg(t::text, '')) FROM {table.name} t {ours}")
    assert "connected the app Parcels to an account at Acme Post" in kept
    secrets = [*post.issued, CLIENT_SECRET, post.token_requests[0]["code"], post.token_requests[0]["code_verifier"]]
    assert [secret for secret in secrets if secret in kept or secret.encode().hex() in kept] == []
    assert {treatments(runtime)[table] for table in ("connected_accounts", "account_sign_ins")} == {Treatment.LEFT_OUT}
