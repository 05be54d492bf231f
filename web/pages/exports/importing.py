from fastapi import APIRouter, Response
from starlette.datastructures import UploadFile

from services.base.refusals import InvalidInput
from services.identity.caller import Channel
from web.exchange import MAX_BODY_BYTES
from web.pages.account.workspaces import limit_new_workspaces, require_may_create
from web.pages.kit import PersonalPage
from workspaces.exports.restoring import import_archive

router = APIRouter()
HERE = "/workspaces/import"


@router.get(HERE)
async def form(page: PersonalPage) -> Response:
    require_may_create(page)
    return page.render("exports/import.html", megabytes=MAX_BODY_BYTES // 2**20)


@router.post(HERE)
async def create(page: PersonalPage) -> Response:
    async def work() -> Response:
        if not isinstance(upload := page.form.get("file"), UploadFile) or not upload.filename:
            raise InvalidInput.at("file", "Choose an archive.")
        await limit_new_workspaces(page)
        workspace = await import_archive(page.runtime, upload.file, page.text("slug"), page.person.id, Channel.BROWSER)
        return page.send_to(page.site.workspace_link(workspace.slug))

    require_may_create(page)
    return await page.attempt(work(), lambda: form(page))
