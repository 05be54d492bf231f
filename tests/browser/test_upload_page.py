from playwright.async_api import expect

from tests.support.books import customer
from tests.support.browser import check_page


async def test_a_person_who_is_not_signed_in_uploads_a_file_for_their_agent(browse, owner):
    link, tab = await owner.call("createUploadLink", filename="receipt <b>March.pdf"), await browse()
    await tab.goto(link["url"])
    await expect(tab.get_by_text("receipt <b>March.pdf")).to_be_visible()
    await check_page(tab, "upload")
    for content, told in ((b"", "The file is empty."), (b"a photograph", "File received")):
        await tab.get_by_label("File").set_input_files(
            {"name": "IMG_7.jpg", "mimeType": "image/jpeg", "buffer": content}
        )
        await tab.get_by_role("button", name="Upload").click()
        await expect(tab.get_by_text(told)).to_be_visible()
    await check_page(tab, "uploaded")
    kept = await owner.call("attachFile", record_id=await customer(owner), file_id=link["file_id"])
    assert (kept["filename"], kept["media_type"], kept["size"]) == ("IMG_7.jpg", "image/jpeg", 12)
