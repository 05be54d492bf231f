"""Following an app's job, and its schedules, in a browser."""

from playwright.async_api import expect

from tests.marketplace.job_app import JobApp
from tests.support.apps import publish_app, serving
from tests.support.browser import check_page

HOSTILE = "<img src=x onerror=alert(1)> Reading orders"


async def test_a_person_follows_cancels_and_schedules_runs(runtime, server, business, owner, browse):
    app = JobApp()
    async with serving(runtime, app.asgi) as app.origin:
        await publish_app(runtime, manifest := app.scheduled("sync"), owner.email)
        slug, address = manifest["slug"], business.workspace.address
        await owner.in_person.call("installApp", slug=slug, background=True)

        tab = await browse(owner, f"/apps/{slug}/tools/{slug}_sync")
        await tab.get_by_role("button", name="Run", exact=True).click()
        progress = tab.locator("#run-progress")
        await expect(progress).to_contain_text("Running")
        await app.back(business, "reportProgress", done=40, total=1200, message=HOSTILE)
        await expect(progress).to_contain_text("40 of 1,200")
        await expect(progress).to_contain_text(HOSTILE)
        assert "getAppRun" not in await tab.locator("main").inner_text()
        await check_page(tab, "app-job")
        await tab.get_by_role("button", name="Cancel run").click()
        await expect(progress).to_contain_text(f"cancelled by {owner.email}")

        await tab.goto(f"{address}/apps/{slug}")
        await tab.get_by_role("button", name="Run now").click()
        await app.called(2)
        await app.back(business, "finishJob", status="failed", message="The shop refused our key.")
        await expect(progress).to_contain_text("The shop refused our key.")
        await check_page(tab, "app-run")

        await tab.goto(f"{address}/apps/{slug}")
        await check_page(tab, "app-schedules")
        await tab.get_by_role("link", name="All runs").click()
        await check_page(tab, "app-runs")
        for view in ("", "schedules"):
            await tab.goto(f"{server}/developers/runs/{slug}?view={view}")
            await check_page(tab, f"developer-runs{view and '-'}{view}")
