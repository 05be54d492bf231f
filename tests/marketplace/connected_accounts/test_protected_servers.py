"""An MCP server that asks for OAuth itself."""

import asyncio

import pytest

from marketplace.catalogue.manifest import read_manifest
from marketplace.publishing.own_token import own_token
from services.base.refusals import InvalidInput
from tests.support.apps import publish_app
from tests.support.browser import signed_in
from tests.support.oauth_provider import connect
from tests.support.oauth_server import serving_notebook


async def install(runtime, owner, notebook, **more):
    await publish_app(runtime, manifest := notebook.manifest(**more), headers=notebook.developers_header())
    await owner.in_person.call("installApp", slug=manifest["slug"])
    return manifest["slug"]


async def test_it_is_published_connected_refreshed_and_revoked(runtime, business, new_business, http, status, era):
    owner, other = business.owner, (await new_business()).owner
    async with serving_notebook(runtime) as notebook:
        notebook.legacy = era == "legacy"
        manifest, visits = notebook.manifest(), []
        slug, whoami = manifest["slug"], f"{manifest['slug']}_whoami"
        with pytest.raises(InvalidInput, match="tradehall app sign-in"):
            await publish_app(runtime, manifest)
        token = await own_token(
            runtime.settings,
            read_manifest(manifest),
            lambda url: visits.append(asyncio.create_task(http.get(url, follow_redirects=True))),
        )
        assert "your terminal" in (await visits[0]).text
        await publish_app(runtime, manifest, headers={"Authorization": f"Bearer {token}"})
        [version] = await runtime.database.fetch("SELECT * FROM app_versions WHERE app = $1", slug)
        assert ('"confirmed":true' in version["tenancy_check"], token in repr(dict(version))) == (True, False)
        async with signed_in(owner) as browser:
            shown = f"at {notebook.origin.removeprefix('http://')}, with this access: notes"
            assert shown in (await browser.get(f"/apps/{slug}")).text

        for member in (owner, other):
            await member.in_person.call("installApp", slug=slug)
            await member.refused("conflict", whoami)
            assert "is connected" in (await connect(member, slug)).text
        assert [(await member.call(whoami))["result"] for member in (owner, other)] == ["person 2", "person 3"]
        # The server answers 401, and a refresh mends that.
        notebook.access.clear()
        assert (await owner.call(whoami))["result"] == "person 2"
        # The server has forgotten its clients. Reconnecting registers a new one.
        notebook.access.clear()
        notebook.clients.clear()
        await owner.refused("conflict", whoami)
        assert await status() == "lapsed"
        await connect(owner, slug)
        assert (await owner.call(whoami))["result"] == "person 4"

        await owner.in_person.call("uninstallApp", slug=slug)
        await business.run_jobs()
        assert "person 4" not in [each.subject for each in (*notebook.access.values(), *notebook.refresh.values())]


async def test_each_way_of_being_a_client_and_the_check_of_the_issuer(runtime, server, owner, age):
    async with serving_notebook(runtime) as notebook:
        notebook.change_metadata(
            client_id_metadata_document_supported=True,
            registration_endpoint=None,
            authorization_response_iss_parameter_supported=True,
        )
        slug = await install(runtime, owner, notebook)
        for extras in ({}, {"iss": f"{notebook.origin}/"}, {"iss": server, "error": "access_denied"}):
            notebook.redirect_extras = extras
            assert "did not come from Notebook" in (await connect(owner, slug)).text
        assert len(notebook.codes) == 3
        notebook.redirect_extras = {"iss": notebook.origin}
        await connect(owner, slug)
        assert ((await owner.call(f"{slug}_whoami"))["result"], notebook.clients) == ("person 4", {})
        assert list(notebook.access.values())[-1].client_id == f"{server}/app-accounts/{slug}/client.json"

        # A server that wants every client to have a secret.
        notebook.change_metadata(token_endpoint_auth_methods_supported=["client_secret_post"])
        await connect(owner, slug := await install(runtime, owner, notebook))
        await age(3600)
        assert (await owner.call(f"{slug}_whoami"))["result"] == "person 5"
        [client] = notebook.clients.values()
        assert (client.token_endpoint_auth_method, bool(client.client_secret)) == ("client_secret_post", True)

        # A client that the developer has registered.
        slug = notebook.manifest()["slug"]
        fixed = {"redirect_uris": [f"{server}/app-accounts/{slug}/callback"], "token_endpoint_auth_method": "none"}
        notebook.clients["ours"] = type(client)(client_id="ours", scope="notes", **fixed)
        await install(runtime, owner, notebook, slug=slug, oauth={"provider": "Notebook", "client_id": "ours"})
        await connect(owner, slug)
        assert ((await owner.call(f"{slug}_whoami"))["result"], len(notebook.clients)) == ("person 6", 2)


async def test_publishing_refuses_metadata_that_cannot_be_trusted(runtime, server):
    async with serving_notebook(runtime) as notebook:

        async def refused(said, **more):
            with pytest.raises(InvalidInput, match=said):
                await publish_app(runtime, notebook.manifest(**more), headers=notebook.developers_header())

        for changes, said in (
            ({"issuer": f"{notebook.origin}/other"}, "names another issuer"),
            ({"code_challenge_methods_supported": ["plain"]}, "must list S256"),
            ({"registration_endpoint": None}, "neither client ID metadata documents"),
            ({"token_endpoint": notebook.origin.replace("127.0.0.1", "localhost")}, "TRADEHALL_PRIVATE_APP_ORIGINS"),
        ):
            notebook.change_metadata(**changes)
            await refused(said)
        notebook.change_metadata()
        await refused("another header", settings={"key": {"label": "Key", "header": "Authorization"}})
        protected = {"resource": f"{notebook.origin}/elsewhere", "authorization_servers": [notebook.origin]}
        notebook.documents["/.well-known/oauth-protected-resource/mcp"] = protected
        await refused("is for the resource")
