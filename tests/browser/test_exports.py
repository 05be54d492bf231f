from playwright.async_api import expect

from tests.support.browser import check_page


async def test_a_report_and_the_archive_are_downloaded_and_a_deletion_is_cancelled(server, browse, owner):
    slug, tab = owner.workspace.slug, await browse(owner, "/reports/trial-balance")
    await tab.locator("summary", has_text="Export").click()
    await check_page(tab, "export-menu")
    async with tab.expect_download() as workbook:
        await tab.get_by_role("link", name="Excel").click()
    assert (await workbook.value).suggested_filename == f"{slug}-trial-balance-{owner.workspace.today()}.xlsx"

    await tab.goto(f"{owner.workspace.address}/settings/export")
    async with tab.expect_download() as archive:
        await tab.get_by_role("button", name="Download the archive").click()
    await tab.get_by_role("button", name="Delete the workspace").click()
    await tab.get_by_label(f"Type {slug} to confirm").fill(slug)
    await tab.get_by_role("button", name="Delete in 30 days").click()
    await expect(tab.get_by_text("This workspace will be deleted on")).to_be_visible()
    await check_page(tab, "export-and-delete")
    await tab.get_by_role("button", name="Cancel the deletion").click()

    await tab.get_by_role("link", name="Make a new workspace from an archive").click()
    await check_page(tab, "import-workspace")
    await tab.get_by_label("Archive").set_input_files(await (await archive.value).path())
    await tab.get_by_label("Web address").fill(f"{slug}-2")
    await tab.get_by_role("button", name="Import").click()
    await expect(tab).to_have_url(f"{server}/w/{slug}-2")
