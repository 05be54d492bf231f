"""Connecting an account at a provider that the manifest declares."""

from urllib.parse import parse_qsl, urlsplit

import pytest

from services.base.refusals import InvalidInput
from tests.support.apps import publish_app
from tests.support.browser import signed_in, submit
from tests.support.oauth_provider import CLIENT_SECRET, connect, leave, onward

UNKNOWN = "has expired, has been used, or was started by someone else"


async def answer_of(browser, slug):
    """The provider's redirect, which is not followed yet."""
    return (await browser.get(await leave(browser, slug), follow_redirects=False)).headers["location"]


async def test_a_developer_sets_up_the_client_and_the_sign_in_follows_the_install(runtime, new_business, owner, post):
    manifest, developer = post.manifest(), (await new_business()).owner
    slug, client_id = manifest["slug"], manifest["oauth"]["client_id"]
    await publish_app(runtime, manifest, developer.email)
    portal = f"{runtime.settings.url}/developers/apps/{slug}"
    post.redirect_uris[client_id] = f"{runtime.settings.url}/app-accounts/{slug}/callback"
    async with signed_in(owner) as browser, signed_in(developer) as theirs:
        consent = await browser.get(f"/apps/{slug}")
        assert "with this access: labels, tracking" in consent.text
        url = onward(await submit(browser, consent, "/install"))
        assert dict(parse_qsl(urlsplit(url).query))["access_type"] == "offline"
        assert "does not accept the app&#39;s credentials" in (await browser.get(url)).text

        stranger = await browser.post(f"{portal}/client-secret", data={"version": "1.0.0", "secret": "mine"})
        assert "secret is stored" not in stranger.text
        tab = await theirs.get(portal, params={"view": "account"})
        assert post.redirect_uris[client_id] in tab.text
        assert "on one line" in (await submit(theirs, tab, "/client-secret", {"secret": "a\nb"})).text
        stored = await submit(theirs, tab, "/client-secret", {"secret": f" {CLIENT_SECRET}\n"})
        assert ("secret is stored" in stored.text, "4321.75" in stored.text) == (True, False)

        assert "Parcels is connected to Acme Post." in (await browser.get(await leave(browser, slug))).text
        assert "connected already" in (await browser.post(f"/apps/{slug}/account/connect")).text
    assert (await owner.call(f"{slug}_track"), post.grants[0].scope) == ({"account": 0}, "labels tracking")
    sent = post.calls[-1]
    assert sent["authorization"] == f"Bearer {sent['tradehall-assertion']}"


async def test_an_unconnected_app_is_refused_for_free_with_its_page(business, owner, http, post, manifest):
    slug, post.calls = manifest["slug"], []
    page, buy = f"{owner.workspace.address}/apps/{slug}", f"{slug}_buy"
    for mode in ("auto", "legacy"):
        async with owner.mcp(mode=mode) as client:
            for name, arguments in ((buy, {}), ("runTool", {"name": buy}), ("readTool", {"name": f"{slug}_track"})):
                result = await client.call_tool(name, arguments)
                assert (result.is_error, f"at {page} " in result.content[0].text) == (True, True)
    for revision in ("2025-06-18", "2025-03-26"):
        headers = owner.headers | {"mcp-protocol-version": revision, "accept": "application/json, text/event-stream"}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": buy, "arguments": {}}}
        result = (await http.post(owner.workspace.mcp_url, json=call, headers=headers)).json()["result"]
        assert (result["isError"], page in result["content"][0]["text"]) == (True, True)
    rest = await http.post(f"{owner.workspace.address}/api/tools/{buy}", json={}, headers=owner.headers)
    assert (rest.status_code, rest.json()["url"], rest.json()["account"]) == (409, page, "not_connected")
    # Nobody is asked to approve a call that could not run.
    await owner.in_person.call("setHeldTools", tools=[buy])
    await owner.refused("conflict", buy)
    assert (post.calls, await business.sql("SELECT FROM credit_holds")) == ([], [])
    assert await business.sql("SELECT FROM audit_entries WHERE millicredits <> 0") == []

    async with signed_in(owner) as manager, signed_in(await business.member("viewer")) as viewer:
        on_record = f"/app-panels/{(await owner.call('createContact', name='Ann'))['contact_id']}"
        for path in ("/apps", f"/apps/{slug}/tools/{slug}_track", on_record):
            assert 'aria-label="Connect Parcels"' in (await manager.get(path)).text
            assert "Ask an owner or admin to connect it." in (await viewer.get(path)).text
        assert (await viewer.post(f"/apps/{slug}/account/connect")).status_code == 403
        assert "Track parcels" not in (await manager.get(on_record)).text
        await manager.get(await leave(manager, slug))
        assert "Track parcels" in (await manager.get(on_record)).text
    by_token = await http.post(f"{page}/account/connect", headers=owner.headers)
    assert "/sign-in" in by_token.headers["location"]


async def test_a_state_works_once_for_its_person_workspace_and_installation(
    runtime, business, new_business, owner, post, manifest, status
):
    slug, other_app, elsewhere = manifest["slug"], (await post.publish(runtime))["slug"], await new_business()
    await owner.in_person.call("installApp", slug=other_app)
    await elsewhere.owner.in_person.call("installApp", slug=slug)
    async with (
        signed_in(owner) as browser,
        signed_in(await business.member("admin")) as colleague,
        signed_in(elsewhere.owner) as stranger,
    ):
        answer = await answer_of(browser, slug)
        assert UNKNOWN in (await colleague.get(answer)).text
        assert (await stranger.get(answer)).status_code == 404
        assert UNKNOWN in (await stranger.get(f"/apps/{slug}/account/return?{urlsplit(answer).query}")).text
        # A mix-up: the provider of one app answers a sign-in that was begun for another.
        assert UNKNOWN in (await browser.get(answer.replace(slug, other_app))).text
        assert UNKNOWN in (await browser.get(answer)).text

        answer = await answer_of(browser, slug)
        await business.sql("UPDATE account_sign_ins SET expires_at = now()")
        assert UNKNOWN in (await browser.get(answer)).text
        assert UNKNOWN in (await browser.get(answer.replace("state=", "state=//"))).text
        declined = (await answer_of(browser, slug)).replace("code=", "error=access_denied&x=")
        assert "was cancelled" in (await browser.get(declined)).text
        assert "other access" in (await browser.post(f"/apps/{slug}/account/connect", data={"terms": "old"})).text

        answer = await answer_of(browser, slug)
        await owner.in_person.call("uninstallApp", slug=other_app)
        await owner.in_person.call("uninstallApp", slug=slug)
        await owner.in_person.call("installApp", slug=slug)
        assert UNKNOWN in (await browser.get(answer)).text
        assert (post.token_requests, await status()) == ([], "not_connected")

        answer = await answer_of(browser, slug)
        assert "is connected" in (await browser.get(answer)).text
        assert UNKNOWN in (await browser.get(answer)).text
    assert (len(post.token_requests), await status()) == (1, "connected")
    await connect(elsewhere.owner, slug)
    assert [await member.call(f"{slug}_track") for member in (owner, elsewhere.owner)] == [
        {"account": n} for n in (0, 1)
    ]


async def test_publishing_refuses_what_would_mislead_or_may_not_be_reached(runtime, post):
    for oauth, said in (
        ({"token_url": ""}, "together"),
        ({"authorization_url": f"{post.origin}/authorize?scope=everything"}, 'sets "scope" itself'),
        # The stand-in's own port, under a name that the operator has not allowed.
        ({"token_url": post.origin.replace("127.0.0.1", "localhost")}, "TRADEHALL_PRIVATE_APP_ORIGINS"),
        ({"discovered": {"issuer": post.origin, "resource": post.origin}}, "Remove it"),
    ):
        with pytest.raises(InvalidInput, match=said):
            await publish_app(runtime, post.manifest(oauth))
