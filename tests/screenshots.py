"""`make screenshots`: the README's pictures, taken of the demo business in a temporary home."""

import asyncio
import json
import os
import sys
import tempfile
from contextlib import asynccontextmanager
from io import BytesIO
from pathlib import Path

from PIL import Image
from playwright.async_api import async_playwright, expect

from tests.support.browser import CHROMIUM, open_tab
from tradehall.demo.opening import OWNER, SLUG

IMAGES = Path(__file__).parents[1] / "docs" / "images"
READY = "Tradehall is ready at "


@asynccontextmanager
async def demo():
    """The workspace's address and its owner's password."""
    with tempfile.TemporaryDirectory(prefix="tradehall-") as home:
        settings = {name: value for name, value in os.environ.items() if not name.startswith("TRADEHALL_")}
        server = await asyncio.create_subprocess_exec(
            *(Path(sys.executable).with_name("tradehall"), "serve", "--demo", "--port", "0"),
            env=settings | {"TRADEHALL_HOME": home},
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            while not (said := (await server.stdout.readline()).decode()).startswith(READY):
                if not said:
                    raise SystemExit("The demo did not start.")
            url = said.removeprefix(READY).partition(". ")[0]
            yield f"{url}/w/{SLUG}", json.loads((Path(home) / "demo.json").read_text())["password"]
        finally:
            if server.returncode is None:
                server.terminate()
            await server.communicate()


async def sign_in(tab, address, password):
    await tab.goto(address)
    await tab.get_by_label("Email").fill(OWNER)
    await tab.get_by_label("Password").fill(password)
    await tab.get_by_role("button", name="Sign in", exact=True).click()
    await expect(tab.get_by_role("heading", level=1)).to_have_text("Dashboard", timeout=30_000)


async def save(tab, name):
    await tab.mouse.move(0, 0)
    await tab.wait_for_load_state("networkidle")
    image = Image.open(BytesIO(await tab.screenshot())).convert("RGB")
    image.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(IMAGES / name, optimize=True)
    print(IMAGES / name)


async def main():
    if CHROMIUM is None:
        raise SystemExit("Screenshots need Chromium or Chrome on PATH.")
    IMAGES.mkdir(exist_ok=True)
    async with demo() as (address, password), async_playwright() as playwright:
        tab = await open_tab(await playwright.chromium.launch(executable_path=CHROMIUM, args=["--no-proxy-server"]))
        await sign_in(tab, address, password)
        await save(tab, "dashboard.png")
        await tab.goto(f"{address}/invoices?status=overdue")
        await tab.locator("tbody a").first.click()
        await tab.wait_for_url("**/invoices/*")
        await save(tab, "invoice.png")
        await tab.goto(f"{address}/activity")
        agent = tab.get_by_label("Connection").locator("option", has_text="Invoicing agent")
        await tab.goto(f"{address}/activity?connection_id={await agent.get_attribute('value')}")
        await save(tab, "activity.png")


if __name__ == "__main__":
    asyncio.run(main())
