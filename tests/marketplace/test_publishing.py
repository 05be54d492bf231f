import asyncio
import json
from typing import Annotated

import asyncpg
import pytest
from mcp.server.mcpserver import MCPServer
from pydantic import Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from marketplace.catalogue import listings
from marketplace.catalogue.changes import changes_between
from marketplace.catalogue.manifest import read_manifest
from marketplace.catalogue.releases import load_release
from marketplace.event_names import require_granted
from marketplace.publishing import publishers, review
from services.base.refusals import Conflict, InvalidInput, NotFound
from tests.support.apps import allow_origin, manifest_for, publish_app, serving
from tests.support.processes import environment_for, tradehall, unused_port


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"slug": "Time Sheets"}, "slug: Use up to 40 small letters"),
        ({"version": "1.0"}, "version: Give three numbers"),
        ({"permisions": []}, "Did you mean permissions?"),
        ({"permissions": ["contact.read"]}, "Did you mean contacts.read?"),
        ({"permissions": ["members.manage"]}, "No app may have members.manage"),
        ({"tools": {}}, "Name at least one"),
        ({"tools": {"a": {"access": "read", "credits": -1}}}, "tools.a.credits"),
        ({"tools": {"a": {"access": "read", "credits": 0.0001}}}, "3 decimal places"),
        ({"events": ["invoice.paid"], "events_url": "https://a.example/e"}, "needs invoices.read"),
        ({"settings": {"key": {"label": "Key", "header": "Tradehall-Assertion"}}}, "sets the header"),
        ({"website": "javascript:alert(1)"}, "website: Give a URL"),
    ],
)
def test_a_wrong_manifest_says_what_to_fix(runtime, change, said):
    def check():
        manifest = read_manifest(manifest_for("https://a.example/mcp", {"a": "read"}) | change)
        require_granted(runtime, manifest.events, manifest.permissions)

    with pytest.raises(InvalidInput) as refusal:
        check()
    assert said in refusal.value.message


async def test_every_problem_with_the_tools_is_told_at_once(runtime, sample):
    with pytest.raises(InvalidInput) as refusal:
        await publish_app(runtime, sample.manifest({"add": "read", "totl": "read", "x" * 40: "read"}))
    misspelt, long = refusal.value.fields
    assert (misspelt.field, "Did you mean total?" in misspelt.message) == ("tools.totl", True)
    assert "over 48 characters" in long.message


async def test_a_server_that_is_private_or_down_is_refused(runtime, sample):
    manifest = manifest_for(origin := f"http://127.0.0.1:{unused_port()}", {"add": "read"})
    with pytest.raises(InvalidInput, match="TRADEHALL_PRIVATE_APP_ORIGINS"):
        await publish_app(runtime, manifest)
    allow_origin(runtime, origin)
    with pytest.raises(InvalidInput, match="could not be reached"):
        await publish_app(runtime, manifest)


async def test_a_version_a_slug_and_a_tools_name_are_each_taken_once(runtime, sample):
    manifest = sample.manifest({"add": "read"})
    manifest["slug"] = (stem := manifest["slug"]) + "-b"
    outcomes = await asyncio.gather(*(publish_app(runtime, manifest) for _ in range(2)), return_exceptions=True)
    assert sorted(type(outcome).__name__ for outcome in outcomes) == ["Conflict", "Publisher"]
    with pytest.raises(Conflict, match="Another publisher"):
        await publish_app(runtime, manifest | {"version": "2.0.0"}, "rival@rival.example")
    with pytest.raises(Conflict, match=f"Another app has a tool called {stem}_b_add"):
        await publish_app(runtime, sample.manifest({"b.add": "read"}, slug=stem))
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        await runtime.database.fetch("UPDATE app_versions SET manifest = '{}'")


async def test_the_catalogue_shows_the_highest_approved_version_of_apps_in_good_standing(runtime, sample):
    manifest = sample.manifest({"add": "read"}, summary="Größe of 100% things", category="stock")
    slug = manifest["slug"]

    async def found(query="", category=None):
        async with runtime.database.transaction() as db:
            return [listing.version for listing in await listings.search_catalogue(db, f"{slug} {query}", category)]

    publisher = await publish_app(runtime, manifest, approved=False)
    assert await found() == []
    for version in ("1.10.0", "1.9.0"):
        await publish_app(runtime, manifest | {"version": version})
    assert await found("GRÖSSE 100%", "stock") == ["1.10.0"]
    assert await found("1_0") == await found(category="sales") == []
    async with runtime.database.transaction() as db:
        assert [each.version for each in await review.review_queue(db) if each.slug == slug] == ["1.0.0"]
        assert [each.version for each in await listings.latest_releases(db, publisher.id)] == ["1.10.0"]
        assert (await listings.count_by_category(db))["stock"] >= 1
        assert (await review.reject(db, slug, "1.0.0", "operator", "Too old.")).review_note == "Too old."
        with pytest.raises(Conflict, match="Suspend the app instead"):
            await review.reject(db, slug, "1.9.0", "operator", "No.")
        await review.suspend(db, slug, "It leaks.")
        with pytest.raises(NotFound):
            await listings.listed_release(db, slug)
    assert await found() == []


async def test_a_reviewer_sees_the_difference_from_the_last_approved_version(runtime, sample):
    manifest = sample.manifest({"add": "read"}, permissions=["contacts.read"])
    await publish_app(runtime, manifest)
    newer = {"version": "1.1.0", "summary": "Better.", "permissions": ["invoices.read"]}
    await publish_app(runtime, manifest | newer | {"tools": {"add": {"access": "read", "credits": 2}}}, approved=False)
    async with runtime.database.transaction() as db:
        release = await load_release(db, manifest["slug"], "1.1.0")
        changes = changes_between(await review.last_approved_before(db, release), release)
    assert {(change.subject, change.before, change.after, change.needs_consent) for change in changes} == {
        ("contacts.read", "See contacts", None, True),
        ("invoices.read", None, "See invoices, bills and credit notes", True),
        ("add: price", "Free", "2 credits", True),
        ("Summary", "A sample.", "Better.", False),
    }


async def test_a_publisher_token_publishes_until_it_is_revoked(runtime, sample, http):
    manifest = sample.manifest({"add": "read"})
    async with runtime.database.transaction() as db:
        publisher = await publishers.ensure_publisher(db, f"dev@{manifest['slug']}.example")
        bearer = {"Authorization": f"Bearer {await publishers.create_publisher_token(db, publisher.id, 'CI')}"}

    async def send(**more):
        return await http.post("/api/apps/versions", json={"manifest": manifest} | more, headers=bearer)

    assert (await send(check_only=True)).json()["tools"] == [f"{manifest['slug']}_add"]
    tries = ({"headers": {"a b": "c"}}, {"may_run": ["ad"]}, {"may_run": ["add"]}, {})
    assert [(await send(**more)).status_code for more in tries] == [422, 422, 200, 409]
    async with runtime.database.transaction() as db:
        [token] = await publishers.publisher_tokens(db, publisher.id)
        await publishers.revoke_publisher_token(db, publisher.id, token.id)
    assert (token.last_used_at is not None, (await send()).status_code) == (True, 401)


async def test_the_commands_check_publish_and_approve(runtime, business, sample, server, tmp_path):
    manifest = sample.manifest({"add": "read"})
    slug, file = manifest["slug"], tmp_path / "tradehall-app.json"
    file.write_text(json.dumps(manifest))
    (wrong := tmp_path / "wrong.json").write_text(json.dumps(manifest | {"tools": {"ad": {"access": "read"}}}))
    operator = environment_for(runtime.settings, TRADEHALL_PRIVATE_APP_ORIGINS=sample.origin)
    developer = environment_for(runtime.settings)
    checked, published = await asyncio.gather(
        tradehall(developer, "app", "check", str(wrong)),
        tradehall(operator, "app", "publish", str(tmp_path), "--as", f"dev@{slug}.example", "--json"),
    )
    assert (checked.returncode, "tools.ad: The server has no such tool" in checked.stderr) == (1, True)
    assert json.loads(published.stdout)["tools"] == [f"{slug}_add"]
    async with runtime.database.transaction() as db:
        publisher = await publishers.ensure_publisher(db, f"dev@{slug}.example")
        token = await publishers.create_publisher_token(db, publisher.id, "CI")
    file.write_text(json.dumps(manifest | {"version": "1.1.0"}))
    sent, approved = await asyncio.gather(
        tradehall(developer, "app", "publish", str(file), "--server", server, "--token", token),
        tradehall(operator, "app", "approve", slug, "1.0.0"),
    )
    assert (sent.stdout.startswith(f"{slug} 1.1.0 is published"), approved.returncode) == (True, 0)
    assert (await business.owner.in_person.call("installApp", slug=slug))["version"] == "1.0.0"


async def test_a_server_that_wants_its_own_key_and_mirrored_headers_works_unchanged(runtime, business):
    mcp = MCPServer("keyed", log_level="CRITICAL")

    @mcp.tool()
    def locate(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
        return region

    inner = mcp.streamable_http_app()

    async def keyed(scope, receive, send):
        allowed = scope["type"] != "http" or (b"authorization", b"Bearer open sesame") in scope["headers"]
        await (inner if allowed else Response(status_code=401))(scope, receive, send)

    key = {"key": {"label": "Key", "secret": True, "header": "Authorization", "prefix": "Bearer"}}
    async with serving(runtime, keyed) as origin:
        manifest = manifest_for(f"{origin}/mcp", {"locate": "read"}, settings=key)
        with pytest.raises(InvalidInput, match="HTTP status 401"):
            await publish_app(runtime, manifest)
        await publish_app(runtime, manifest, headers={"Authorization": "Bearer open sesame"})
        await business.owner.in_person.call("installApp", slug=manifest["slug"], settings={"key": "open sesame"})
        assert await business.owner.call(f"{manifest['slug']}_locate", region="Zürich") == {"result": "Zürich"}


def listing_only(tool):
    async def server(scope, receive, send):
        asked = await Request(scope, receive).json()
        result = {"supportedVersions": ["2026-07-28"], "tools": [tool], "content": [], "structuredContent": asked}
        await JSONResponse({"jsonrpc": "2.0", "id": asked["id"], "result": result})(scope, receive, send)

    return server


def taking(name):
    return {
        "name": "go",
        "inputSchema": {"type": "object", "properties": {name: {"type": "string"}}, "required": [name]},
    }


async def test_a_tool_that_no_model_or_no_call_could_use_is_refused(runtime):
    unusable = [(taking(name), "Models refuse this name") for name in ("$filter", "größe", "a b", "a" * 65, "a\n", "")]
    unusable.append((taking("a") | {"execution": {"taskSupport": "required"}}, "does not call tools as tasks"))
    tool = {}
    async with serving(runtime, listing_only(tool), "off") as origin:
        for offered, said in unusable:
            tool |= offered
            with pytest.raises(InvalidInput, match=said):
                await publish_app(runtime, manifest_for(origin, {"go": "read"}))
        tool |= taking("page.size-2_" + "a" * 52) | {"execution": {"taskSupport": "optional"}}
        await publish_app(runtime, manifest_for(origin, {"go": "read"}))


async def test_such_a_name_in_a_version_from_before_is_not_listed_and_still_works(runtime, business, as_owner_role):
    async with serving(runtime, listing_only(taking("ODD")), "off") as origin:
        await publish_app(runtime, manifest := manifest_for(origin, {"go": "read"}))
        slug = manifest["slug"]
        await as_owner_role.execute(
            "UPDATE app_versions SET tools = replace(tools, 'ODD', '$filter') WHERE app = $1", slug
        )
        await business.owner.in_person.call("installApp", slug=slug)
        [found] = (await business.owner.call("findTools", app=slug))["items"]
        assert (found["input_schema"]["properties"], "$filter" in found["input_schema"]["description"]) == ({}, True)
        assert (await business.owner.call(found["name"], **{"$filter": "x"}))["params"]["arguments"] == {"$filter": "x"}
