"""An app's whole life in Chromium. Every name is hostile, and every page is checked."""

from playwright.async_api import expect

from tests.marketplace.sample import Sample
from tests.support.apps import install_app, publish_app, serving
from tests.support.browser import DESKTOP, PHONE, check_page
from tests.support.business import eventually
from tests.support.credits import grant
from tests.support.gestures import press
from tests.support.http_clients import http_client

HOSTILE = "<img src=x onerror=alert(1)>\"'{{7*7}}" + "W" * 22
INJECTED = "img[src=x], main script"
TOOLS = {"add": {"access": "read", "credits": 2}, "total": "write", "confirm": "write"}


async def follow(tab, name):
    async with tab.expect_navigation():
        await tab.get_by_role("link", name=name).first.click()


async def checked(tab, name):
    await check_page(tab, f"apps-{name}")
    assert await tab.locator(INJECTED).count() == 0


async def contained(tab):
    """Enough for a page whose layout axe sees elsewhere: its names neither run nor widen it."""
    await tab.wait_for_load_state()
    await tab.set_viewport_size(PHONE)
    assert await tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], tab.url
    await tab.set_viewport_size(DESKTOP)
    assert not tab.problems, tab.problems
    assert await tab.locator(INJECTED).count() == 0


async def test_publish_review_install_call_upgrade_and_uninstall(runtime, server, browse, new_business):
    sample = Sample()
    async with serving(runtime, sample) as sample.origin:
        business, maker = await new_business(name=HOSTILE), (await new_business()).owner
        await grant(business, 10)
        manifest = sample.manifest(
            TOOLS,
            name=HOSTILE,
            summary=HOSTILE * 3,
            description=f"# Heading\n\n**Bold** {HOSTILE}{'W' * 99} <script>alert(1)</script>\n\n![x](x)",
            category="reporting",
            permissions=["contacts.read"],
            data_use=HOSTILE,
            background=HOSTILE,
            settings={"key": {"label": HOSTILE, "description": HOSTILE, "secret": True, "header": "X-Api-Key"}},
            events=["app.installed"],
            events_url=f"{sample.origin}/events",
        )
        slug = manifest["slug"]
        developer = await browse(maker)
        publish = await become_publisher(developer, server)
        await runtime.database.fetch("UPDATE people SET is_operator = true WHERE email = $1", maker.email)

        await publish(manifest)
        await review(developer, server, slug, "1.0.0")
        tab = await browse(business.owner)
        await install(tab, server, slug)
        await use_tools(tab, business.workspace.address, sample)

        dearer = {"version": "1.1.0", "permissions": ["contacts.read", "invoices.draft"], "release_notes": HOSTILE}
        await publish(manifest | dearer | {"tools": manifest["tools"] | {"add": {"access": "read", "credits": 3}}})
        await review(developer, server, slug, "1.1.0")
        await upgrade_and_roll_back(tab, business.workspace.address)
        await see_own_app(developer, server, slug)

        await press(tab, "Uninstall")
        await press(tab, "Uninstall now")
        await expect(tab.get_by_role("heading", name="No apps yet")).to_be_visible()
        async with business.owner.mcp() as client:
            assert not [tool for tool in (await client.list_tools()).tools if tool.name.startswith(slug)]


async def become_publisher(tab, server):
    await tab.goto(f"{server}/developers")
    await contained(tab)
    await tab.get_by_label("Publisher name").fill(HOSTILE)
    await press(tab, "Become a publisher")
    await press(tab, "Make a token")
    token = await tab.locator("[data-secret] pre").inner_text()
    await checked(tab, "profile")

    async def publish(manifest):
        async with http_client(headers={"Authorization": f"Bearer {token}"}) as http:
            response = await http.post(f"{server}/api/apps/versions", json={"manifest": manifest}, timeout=60)
        assert response.is_success, response.text

    return publish


async def review(tab, server, slug, version):
    await tab.goto(f"{server}/operator/apps")
    if version == "1.0.0":
        await contained(tab)
    await tab.locator(f"a[href$='/{slug}/{version}']").click()
    if version != "1.0.0":
        await expect(tab.locator(".app-change", has_text="Draft invoices")).to_contain_text("New")
        await checked(tab, "review")
    await press(tab, "Approve")
    await expect(tab.locator(".toast")).to_contain_text("is approved")


async def install(tab, server, slug):
    await tab.goto(f"{server}/apps")
    await tab.get_by_label("Search apps").fill(slug)
    await tab.keyboard.press("Enter")
    await expect(tab.get_by_role("heading", name=f"that match “{slug}”")).to_be_visible()
    await checked(tab, "catalogue")
    await follow(tab, HOSTILE)
    await expect(tab.locator(".app-prose strong")).to_have_text("Bold")
    await checked(tab, "listing")
    await follow(tab, "Install")
    await expect(tab.get_by_text("See contacts")).to_be_visible()
    await checked(tab, "install")
    await tab.get_by_label("Viewer").select_option("read")
    await tab.locator("[name='settings.key']").fill("s3cret")
    await press(tab, "Agree and install")
    await expect(tab.get_by_text("It acts only when someone calls")).to_be_visible()
    await checked(tab, "manage")
    await follow(tab, "Events sent")
    await expect(tab.get_by_role("link", name="App installed")).to_be_visible()
    await contained(tab)


async def use_tools(tab, address, sample):
    await tab.goto(f"{address}/catalogue")
    await contained(tab)
    await follow(tab, "Installed")
    await tab.locator(".app-chips a", has_text="add").click()
    await tab.get_by_label("A", exact=True).fill("40")
    await tab.get_by_label("B", exact=True).fill("101")
    await press(tab, "Run for 2 credits")
    await expect(tab.get_by_label("B", exact=True)).to_have_attribute("aria-invalid", "true")
    await tab.get_by_label("B", exact=True).fill("2")
    await press(tab, "Run for 2 credits")
    await expect(tab.locator("#result")).to_contain_text("42")
    await expect(tab.locator("#result")).to_contain_text("It cost 2 credits")
    assert sample.calls[-1]["headers"]["x-api-key"] == "s3cret"

    await follow(tab, "total")
    await press(tab, "Add a row")
    for row, hours in enumerate(("1.5", ".25")):
        await tab.get_by_label("Hours", exact=True).nth(row).fill(hours)
    await tab.get_by_label("Note (optional)").fill(HOSTILE * 2)
    await press(tab, "Run")
    await expect(tab.locator("#result")).to_contain_text("1.75")
    await checked(tab, "tool")

    await follow(tab, "confirm")
    await tab.get_by_label("What").fill(HOSTILE)
    await press(tab, "Run")
    await tab.get_by_label("Agreed").check()
    await contained(tab)
    await press(tab, "Continue")
    await expect(tab.locator("#result")).to_contain_text("accept True")


async def upgrade_and_roll_back(tab, address):
    await tab.goto(f"{address}/apps")
    await expect(tab.locator(".app-chips")).to_contain_text("2 credits")
    await checked(tab, "installed")
    await follow(tab, "Review upgrade")
    await expect(tab.locator(".removed")).to_contain_text("2 credits")
    await checked(tab, "upgrade")
    await press(tab, "Agree and upgrade")
    await expect(tab.locator(".app-tools")).to_contain_text("3 credits")
    await follow(tab, "Roll back")
    await press(tab, "Agree and roll back")
    await expect(tab.locator(".app-tools")).to_contain_text("2 credits")


async def see_own_app(tab, server, slug):
    await tab.goto(f"{server}/developers")
    await checked(tab, "developer")
    await follow(tab, HOSTILE)

    async def counted():
        await tab.reload()
        return await tab.get_by_role("cell", name=f"{slug}_add").count()

    await eventually(counted)
    await checked(tab, "statistics")
    await follow(tab, "Secrets")
    await contained(tab)
    await follow(tab, "Versions")
    await follow(tab, "1.1.0")
    await contained(tab)
    await follow(tab, HOSTILE)
    await press(tab, "Try in your sandbox")
    await expect(tab.get_by_role("button", name="Agree and install")).to_be_visible()
    await tab.goto(f"{server}/apps/{slug}/install")
    await expect(tab.get_by_role("link", name=f"{HOSTILE} sandbox")).to_be_visible()
    await contained(tab)


async def test_webhooks(runtime, browse, owner):
    async def receiver(scope, receive, send):
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    async with serving(runtime, receiver, lifespan="off") as origin:
        tab = await browse(owner, "/settings/webhooks")
        await press(tab, "Add a webhook")
        await tab.get_by_label("URL").fill(f"{origin}/{'w' * 99}")
        await tab.get_by_label("Description").fill(HOSTILE)
        await tab.get_by_label("Contact created").check()
        await checked(tab, "new-webhook")
        await press(tab, "Add webhook")
        await expect(tab.locator("[data-secret] pre")).to_contain_text("whsec_")
        await owner.call("createContact", name="Acme")
        await tab.reload()
        await expect(tab.locator("[data-secret]")).to_have_count(0)
        await follow(tab, "Delivered")

        async def attempts(count):
            await tab.reload()
            return await tab.get_by_role("cell", name=count, exact=True).count()

        await eventually(lambda: attempts("1"))
        await checked(tab, "webhook")
        await press(tab, "Send again")
        await expect(tab.locator(".toast")).to_be_visible()
        await eventually(lambda: attempts("2"))
        await follow(tab, "Webhooks")
        await contained(tab)


async def test_the_operator_sees_how_apps_keep_workspaces_apart(
    runtime, server, browse, business, new_business, as_owner_role
):
    sample, operator = Sample(), business.owner
    async with serving(runtime, sample) as sample.origin:
        shared = await install_app(business, sample.manifest({"add": "read"}))
        await (await new_business()).owner.in_person.call("installApp", slug=shared)
        await publish_app(runtime, tested := sample.manifest({"fail": "read"}, tenancy="assertion"), approved=False)
    await as_owner_role.execute("UPDATE app_versions SET tenancy = NULL, tenancy_check = NULL WHERE app = $1", shared)
    await runtime.database.fetch("UPDATE people SET is_operator = true WHERE email = $1", operator.email)
    tab = await browse(operator)
    await tab.goto(f"{server}/operator")
    await follow(tab, "See the installations")
    await expect(tab.get_by_role("row").filter(has_text=business.workspace.slug)).to_contain_text("2 workspaces")
    await checked(tab, "without-tenancy")
    await tab.goto(f"{server}/operator/apps/{tested['slug']}/1.0.0")
    await expect(tab.get_by_text("The timesheet is locked.")).to_be_visible()
    await checked(tab, "tenancy-tested")
