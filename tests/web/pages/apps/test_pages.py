import re

import pytest

from marketplace.installing import views
from services.tools.listing import listed
from tests.marketplace.sample import Sample
from tests.support.apps import install_app, publish_app, serving
from tests.support.browser import signed_in, submit


@pytest.fixture(scope="module")
async def sample(runtime, server):
    sample = Sample()
    async with serving(runtime, sample) as sample.origin:
        yield sample


async def test_an_app_is_private_until_approved_and_its_portal_always(runtime, sample, http, new_business):
    maker, rival = (await new_business()).owner, (await new_business()).owner
    manifest = sample.manifest({"add": "read"})
    slug = manifest["slug"]
    await publish_app(runtime, manifest, maker.email, approved=False)
    await publish_app(runtime, sample.manifest({"add": "read"}), rival.email)
    site = runtime.settings.url

    assert (await http.get(f"/apps/{slug}")).status_code == 404
    assert f"/apps/{slug}" not in (await http.get("/apps", params={"query": slug})).text
    async with signed_in(rival) as client:
        for path in (
            f"/apps/{slug}",
            f"{site}/developers/apps/{slug}?view=secrets",
            f"{site}/developers/apps/{slug}/1.0.0",
        ):
            assert (await client.get(path)).status_code == 404
        assert (await client.post(f"{site}/developers/apps/{slug}/secrets")).status_code == 404
        assert (await client.get(f"{site}/operator/apps/{slug}/1.0.0")).status_code == 403
        for decision in ("approve", "reject", "suspend", "reinstate"):
            assert (await client.post(f"{site}/operator/apps/{slug}/1.0.0/{decision}")).status_code == 403
    async with signed_in(maker) as client:
        assert "has not passed review" in (await client.get(f"/apps/{slug}")).text


async def test_the_operator_s_reasons_reach_the_developer_and_the_workspace(runtime, sample, business, owner):
    manifest = sample.manifest({"add": "read"})
    slug, site = manifest["slug"], runtime.settings.url
    await publish_app(runtime, manifest, owner.email)
    await publish_app(runtime, manifest | {"version": "2.0.0"}, owner.email, approved=False)
    await owner.in_person.call("installApp", slug=slug, version="1.0.0")
    await runtime.database.fetch("UPDATE people SET is_operator = true WHERE email = $1", owner.email)
    async with signed_in(owner) as client:
        page = await client.get(f"{site}/operator/apps/{slug}/2.0.0")
        assert "Say why" in (await submit(client, page, "/reject", {"reason": " "})).text
        await submit(client, page, "/reject", {"reason": "Too <vague>"})
        assert "Too &lt;vague&gt;" in (await client.get(f"{site}/developers/apps/{slug}")).text

        page = await submit(client, page, "/suspend", {"reason": "It leaks"})
        assert "It leaks" in (await client.get(f"/apps/{slug}")).text
        assert "Suspended" in (await client.get("/apps")).text
        assert (await client.get(f"{site}/apps/{slug}")).status_code == 404
        await submit(client, page, "/reinstate")
        assert (await client.get(f"/apps/{slug}/tools/{slug}_add")).status_code == 200


async def test_a_member_sees_and_runs_only_their_role_s_tools(sample, business):
    slug = await install_app(business, sample.manifest({"add": "read", "total": "write"}), read_only_roles=["viewer"])
    async with signed_in(await business.member("viewer")) as client:
        page = await client.get("/apps")
        assert re.findall(r"/tools/(\w+)", page.text) == [f"{slug}_add"]
        assert (await client.post(f"/apps/{slug}/tools/{slug}_total")).status_code == 404
        for path in (f"/apps/{slug}", f"/apps/{slug}/upgrade", "/settings/webhooks"):
            assert (await client.get(path)).status_code == 403
        assert (await client.post(f"/apps/{slug}/uninstall")).status_code == 403


async def test_a_secret_is_kept_unseen_until_it_is_removed(sample, business, owner):
    declared = {"key": {"label": "Key", "secret": True}, "rate": {"label": "Rate"}}
    manifest = sample.manifest({"add": "read"}, settings=declared)
    slug = await install_app(business, manifest, settings={"key": "s3cret", "rate": "9"})

    async def saved(fields):
        page = await client.get(f"/apps/{slug}")
        assert "s3cret" not in page.text
        assert (await submit(client, page, "/configure", fields)).status_code == 200
        await owner.call(f"{slug}_add", a=1, b=1)
        return sample.calls[-1]["meta"].get("tradehall/settings")

    async with signed_in(owner) as client:
        assert await saved({"settings.key": "", "settings.rate": ""}) == {"key": "s3cret"}
        assert await saved({"settings.key": "", "settings.rate": "7", "_remove.key": "true"}) == {"rate": "7"}


async def test_the_install_page_warns_of_tools_beyond_the_list_and_installs_what_it_showed(
    runtime, sample, owner, monkeypatch
):
    manifest = sample.manifest({"add": "read", "total": "write"}, background="To tidy up at night")
    slug = manifest["slug"]
    await publish_app(runtime, manifest)
    async with signed_in(owner) as client:
        assert "beyond that list" not in (await client.get(f"/apps/{slug}")).text
        monkeypatch.setattr(views, "MAX_LISTED_TOOLS", len(listed(await runtime.tools_for(await owner.caller()))) + 1)
        page = await client.get(f"/apps/{slug}")
        assert "Owner (1)" in page.text
        await publish_app(runtime, manifest | {"version": "2.0.0", "permissions": ["payments.record"]})
        page = await submit(
            client, page, "/install", {"_role.owner": "all", "_role.sales": "read", "_role.admin": "none"}
        )
        [app] = (await owner.in_person.call("listApps"))["items"]
        assert (app["version"], app["roles"], app["read_only_roles"]) == ("1.0.0", ["owner"], ["sales"])
        assert app["background_as"] is None
        assert f"{owner.email} agreed to this" in (await submit(client, page, "/background")).text


async def test_a_form_sent_twice_runs_once(sample, business, owner):
    slug = await install_app(business, sample.manifest({"add": "write"}))
    sample.reset()
    async with signed_in(owner) as client:
        form = await client.get(f"/apps/{slug}/tools/{slug}_add")
        for _ in range(2):
            page = await submit(client, form, "_add", {"in.f0": "1", "in.f1": "2"})
    assert "not done again" in page.text
    assert len(sample.calls) == 1


@pytest.mark.parametrize("era", ["modern", "legacy"])
async def test_a_question_is_checked_declined_and_bound_to_its_person(sample, business, owner, era):
    slug = await install_app(business, sample.manifest({"confirm": "write"}, era))
    async with signed_in(owner) as client, signed_in(await business.member("admin")) as other:
        asked = await submit(
            client, await client.get(f"/apps/{slug}/tools/{slug}_confirm"), "_confirm", {"in.f0": "it"}
        )
        assert "Go ahead with it?" in asked.text
        assert "expired" in (await submit(other, asked, "/answer", {"_action": "accept"})).text
        again = await submit(client, asked, "/answer", {"_action": "accept", "q0.f0": "perhaps"})
        assert "is not of type" in again.text
        assert "decline False" in (await submit(client, again, "/answer", {"_action": "decline"})).text


async def test_an_answer_given_after_an_upgrade_is_not_sent_and_the_page_says_why(runtime, sample, business, owner):
    slug = await install_app(business, manifest := sample.manifest({"confirm": "write"}))
    async with signed_in(owner) as client:
        form = await client.get(f"/apps/{slug}/tools/{slug}_confirm")
        asked = await submit(client, form, "_confirm", {"in.f0": "it"})
        await publish_app(runtime, manifest | {"version": "1.0.1"})
        sample.reset()
        page = (await submit(client, asked, "/answer", {"_action": "decline"})).text
    assert ("moved to another version" in page, "requestState" in page, sample.calls) == (True, False, [])


async def test_a_revoked_token_publishes_nothing(server, http, sample, owner):
    async with signed_in(owner) as client:
        home = await submit(client, await client.get(f"{server}/developers"), "/profile", {"name": owner.email})
        page = await submit(client, home, "/tokens")
        bearer = {"Authorization": "Bearer " + re.search(r"<pre>(.+?)</pre>", page.text)[1]}
        sent = {"manifest": sample.manifest({"add": "read"}), "check_only": True}
        assert (await http.post("/api/apps/versions", json=sent, headers=bearer)).status_code == 200
        await submit(client, page, "/revoke")
        assert (await http.post("/api/apps/versions", json=sent, headers=bearer)).status_code == 401


async def test_after_a_time_out_sending_the_form_again_is_a_repeat(sample, business, owner):
    slug = await install_app(
        business, sample.manifest({"wait": {"access": "write", "timeout_seconds": 1}, "fail": "write"})
    )
    sample.reset()
    async with signed_in(owner) as client:
        assert f"/tools/{slug}_wait" in (await client.get("/search", params={"query": "sample wai"})).text
        for tool, same_key in (("fail", False), ("wait", True)):
            form = await client.get(f"/apps/{slug}/tools/{slug}_{tool}")
            page = await submit(client, form, tool)
            assert page.status_code == 424
            assert (re.search(r'name="_key" value="(.+?)"', form.text)[0] in page.text) is same_key
    sample.go_on.set()


async def test_a_webhook_is_refused_changed_and_deleted(sample, owner):
    async def stored():
        return [(one["events"], one["enabled"]) for one in (await owner.in_person.call("listWebhooks"))["items"]]

    async with signed_in(owner) as client:
        fields = {"url": sample.origin, "events[]": ["invoice.paid"]}
        page = await submit(client, await client.get("/settings/webhooks"), "/webhooks", fields | {"events[]": [""]})
        assert (page.is_client_error, f'value="{sample.origin}"' in page.text) == (True, True)
        page = await submit(client, page, "/webhooks", fields)
        path = re.search(r'action="([^"]+)/secret"', page.text)[1]
        secret = re.search(r"<pre>(whsec_.+?)</pre>", page.text)[1]
        await client.post(page.url.join(path), data=fields | {"events[]": ["invoice.sent"]})
        await submit(client, page, path)
        assert await stored() == [(["invoice.sent"], False)]
        assert re.search(r"<pre>(whsec_.+?)</pre>", (await submit(client, page, "/secret")).text)[1] != secret
        await submit(client, page, "/delete")
        assert await stored() == []


async def test_reloading_the_page_with_a_new_publisher_token_makes_no_other(runtime, server, owner):
    async with signed_in(owner) as client:
        page = await client.post(f"{server}/developers/profile", data={"name": owner.email})
        first, again = [await submit(client, page, "/tokens", {"name": "Laptop"}) for _ in range(2)]
        assert ["thd_" in shown.text for shown in (first, again)] == [True, False]
        assert again.text.count("Revoke Laptop") == 1
        assert (await submit(client, again, "/tokens", {"name": "Laptop"})).text.count("Revoke Laptop") == 2


async def test_an_upgrade_asks_for_a_permission_in_plain_words(runtime, sample, business, owner):
    manifest = sample.manifest({"add": "read"})
    slug = await install_app(business, manifest)
    await publish_app(runtime, manifest | {"version": "9.0.0", "permissions": ["invoices.draft"]})
    async with signed_in(owner) as client:
        page = (await client.get(f"/apps/{slug}/upgrade")).text
    assert page.count("Draft invoices, bills and credit notes") == 1
    assert "invoices.draft" not in page
