"""Builds for a publisher's sandbox, and the failures that the portal shows."""

import pytest

from marketplace.catalogue.app_secrets import secrets_of
from marketplace.catalogue.releases import releases_of
from marketplace.publishing.publishers import create_publisher_token, ensure_publisher, open_sandbox
from marketplace.publishing.review import approve, review_queue
from services.apps.models import App
from services.base.refusals import Conflict, InvalidInput
from services.calls.backlog import drain_backlog
from tests.support.apps import publish_app
from tests.support.browser import signed_in


async def developer(runtime, email):
    async with runtime.database.transaction() as db:
        publisher = await ensure_publisher(db, email)
        return publisher, {"Authorization": f"Bearer {await create_publisher_token(db, publisher.id, 'Laptop')}"}


async def test_builds_stay_in_the_sandbox_and_do_not_pile_up(runtime, business, new_business, sample, http):
    publisher, headers = await developer(runtime, business.owner.email)
    manifest = sample.manifest({"add": "read"}, background="To tidy up")
    slug = manifest["slug"]

    async def build(**changes):
        return (await http.post("/api/apps/builds", json={"manifest": manifest | changes}, headers=headers)).json()

    assert "no sandbox yet" in (await build())["detail"]
    sandbox = await open_sandbox(runtime, publisher)
    changes = [{}, {}, {"summary": "Two."}, {"permissions": ["contacts.read"]}, {"permissions": ["items.read"]}]
    builds = [await build(**change) for change in changes]
    assert [each["installed"] for each in builds] == [f"1.0.0.{n}" for n in (1, 1, 2, 3, 4)]
    async with runtime.database.transaction() as db:
        assert [each.version for each in await releases_of(db, slug)] == ["1.0.0.4", "1.0.0.3"]
        assert slug not in [each.slug for each in await review_queue(db)]
        with pytest.raises(Conflict, match="is a build"):
            await approve(db, slug, "1.0.0.4", "operator")
        real_key = secrets_of(runtime.vault, await db.session.get(App, slug)).app_key
    # Not even in another workspace of its publisher's.
    await business.owner.in_person.refused("not_found", "installApp", app=slug, version="1.0.0.4")
    with pytest.raises(InvalidInput, match="three numbers"):
        await publish_app(runtime, manifest | {"version": "1.0.0.9"}, business.owner.email)

    await publish_app(runtime, manifest, business.owner.email)
    customer = await new_business()
    await customer.owner.in_person.call("installApp", app=slug, background=True)

    async def token_status(key, workspace):
        wanted = {"app": slug, "workspace_id": str(workspace.id)}
        return (await http.post("/api/apps/token", json=wanted, headers={"Authorization": f"Bearer {key}"})).status_code

    build_key = builds[-1]["secrets"]["app_key"]
    assert (await token_status(build_key, sandbox), await token_status(real_key, customer.workspace)) == (200, 200)
    assert await token_status(build_key, customer.workspace) == 403
    await customer.owner.call(f"{slug}_add", a=1, b=2)
    activity = f"/api/apps/builds/{slug}/activity"
    assert (await http.get(activity, headers=headers)).json() == {"items": []}
    stranger, strangers = await developer(runtime, customer.owner.email)
    await open_sandbox(runtime, stranger)
    assert (await http.get(activity, headers=strangers)).status_code == 404


async def test_the_portal_shows_failures_without_what_customers_or_the_app_said(
    runtime, business, new_business, sample
):
    manifest = sample.manifest({"fail": "write", "relay": "write"})
    slug, author = manifest["slug"], (await new_business()).owner
    await publish_app(runtime, manifest, author.email)
    await business.owner.in_person.call("installApp", app=slug)
    failed = await business.owner.refused("app_failed", f"{slug}_fail")
    assert "The timesheet is locked" in failed.message
    callback = {"address": business.workspace.address, "tool": "createContact", "arguments": {"name": "Private Ltd"}}
    await business.owner.call(f"{slug}_relay", **callback)
    await drain_backlog(runtime, business.workspace.id)
    async with signed_in(author) as client:
        page = (await client.get(f"{runtime.settings.url}/developers/apps/{slug}?view=failures")).text
    shown = ["The app reported an error.", failed.call_id, "createContact", "Refused as not_permitted."]
    assert [words for words in shown if words not in page] == []
    assert [words for words in ("timesheet is locked", "Private Ltd", business.workspace.slug) if words in page] == []
