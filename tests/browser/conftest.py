import os

import pytest
from playwright.async_api import async_playwright, expect

from tests.support.browser import CHROMIUM, OFFLINE, THRIFTY, open_tab


@pytest.fixture(scope="session")
async def chromium():
    if CHROMIUM is None:
        missing = "The browser tests need Chromium or Chrome on PATH."
        pytest.fail(missing) if os.environ.get("CI") else pytest.skip(missing)
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=CHROMIUM, args=[*OFFLINE, *THRIFTY])
        yield browser
        await browser.close()


@pytest.fixture
async def browse(chromium, server):
    """`await browse(member, "/contacts")` is a signed-in tab at that page; `await browse()` is a stranger's."""
    tabs = []

    async def visit(member=None, path=None):
        tabs.append(tab := await open_tab(chromium, member))
        if path is not None:
            await tab.goto((member.workspace.address if member else server) + path)
        return tab

    yield visit
    for tab in tabs:
        await tab.context.close()
