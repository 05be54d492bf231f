"""What a page's script posts for a view, and the files of a result."""

import json
from uuid import UUID

import pytest

from tests.support.agent_controls import approve
from tests.support.apps import install_app, publish_app, serving
from tests.support.books import approved, line
from tests.support.browser import signed_in
from tests.support.credits import balance, grant
from tests.support.markup import select
from tests.support.shipping_app import LABEL, TOOLS, Shipping

BUY = {"invoice_id": "7", "service": "Express"}


@pytest.fixture
async def shipping(runtime, server):
    async with serving(runtime, app := Shipping()) as app.origin:
        yield app


async def test_a_views_call_is_an_agents_and_is_bound_to_what_was_confirmed(business, owner, shipping):
    await grant(business, 20)
    slug = await install_app(business, manifest := shipping.manifest())
    async with signed_in(owner) as client, signed_in(await business.member("admin")) as colleague:

        async def ask(name, arguments=BUY):
            fields = {"name": name, "arguments": json.dumps(arguments)}
            return (await client.post(f"/apps/{slug}/view-calls", data=fields)).json()

        async def confirm(asked, by=client):
            fields = {"sealed": asked["sealed"], "arguments": json.dumps(BUY | {"service": "Other"})}
            return (await by.post(f"/apps/{slug}/view-calls/confirm", data=fields)).json()["result"]["content"][0][
                "text"
            ]

        assert "does not let its views" in (await ask("forAgents"))["problem"]
        assert "has to read" in (await ask("buyLabel", BUY | {"service": "x" * 20_001}))["problem"]
        assert "sealed" in await ask("getPapers", {"invoice_id": "7"})
        asked = await ask("buyLabel")
        assert "expired" in await confirm(asked, colleague)
        assert [await confirm(asked), await confirm(asked)] == ["Bought."] * 2
        assert (shipping.bought, await balance(business)) == ([("7", "Express")], (15, 0, 0))

        await owner.in_person.call("setHeldTools", tools=[f"{slug}_buyLabel"])
        assert "needs a person's approval" in await confirm(await ask("buyLabel"))
        [held] = await business.sql("SELECT id FROM held_calls")
        await approve(business, UUID(str(held["id"])))
        assert (len(shipping.bought), await balance(business)) == (2, (10, 0, 0))

        asked = await ask("buyLabel")
        dearer = manifest["tools"] | {"buyLabel": TOOLS["buyLabel"] | {"credits": 6}}
        await publish_app(business.runtime, manifest | {"version": "1.1.0", "tools": dearer})
        await owner.in_person.call("upgradeApp", slug=slug, version="1.1.0")
        assert "costs 6 credits now" in await confirm(asked)
        await owner.in_person.call("pauseAgents")
        assert "paused" in (await ask("refresh", {"invoice_id": "7"}))["problem"]
    assert len(shipping.bought) == 2


@pytest.mark.parametrize("era", ["modern", "legacy"])
async def test_frames_and_files_are_never_active_on_our_origin(business, owner, shipping, era):
    await grant(business, 5)
    shipping.show("<p>Parcel</p>", csp={"connectDomains": ["wss://live.post.example"]})
    slug, invoice = await install_app(business, shipping.manifest(era)), await approved(owner, line(100, 20))
    async with signed_in(owner) as client, signed_in(await business.member("viewer")) as viewer:
        panels = await client.get(path := f"/app-panels/{invoice['invoice_id']}")
        assert not (await viewer.get(path)).text.strip()
        [view] = select(panels.text, "//app-view")
        frame = await client.get(panels.url.join(json.loads(view.get("data-given"))["frame"]))
        policy = frame.headers["content-security-policy"].split("; ")
        assert {"sandbox allow-scripts allow-forms", "connect-src wss://live.post.example"} < set(policy)
        assert (await viewer.get(frame.url)).status_code == 404

        fields = {"_record": invoice["invoice_id"], "_as": "invoice_id"}
        result = await client.post(f"/apps/{slug}/tools/{slug}_getPapers", data=fields)
        links = [link.get("href") for link in select(result.text, "//*[@id='result']//li//a")]
        assert links.pop(3) == "https://track.example/p/1"
        files = [await client.get(result.url.join(link)) for link in links]
        served = [(file.headers["content-disposition"].split("''"), file.headers["content-type"]) for file in files]
        assert [(name, kind.partition(";")[0]) for (_, name), kind in served] == [
            ("customs.pdf", "application/pdf"),
            ("page.html.txt", "text/plain"),
            ("image.txt", "text/plain"),
            ("Manifest.csv", "text/csv"),
        ]
        assert all(disposition.startswith("attachment") for (disposition, _), _ in served)
        assert files[3].text == "a,b"
        assert (await viewer.get(files[0].url)).status_code == 404
        await owner.in_person.call("uninstallApp", slug=slug)
        assert (await client.get(files[0].url)).content == LABEL
        assert (await client.get(files[3].url)).status_code == 404
        [received, *_] = (await owner.call("getInvoice", invoice_id=invoice["invoice_id"]))["history"]
        assert f"/activity/{received['call_id']}/files/" in files[0].url.path
        await owner.call("voidInvoice", invoice_id=invoice["invoice_id"], reason="A test")
        await owner.in_person.call("eraseContact", contact_id=invoice["contact_id"])
        assert (await client.get(files[0].url)).status_code == 404
    assert await balance(business) == (4, 0, 0)
