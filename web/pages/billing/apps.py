from fastapi import Response

from marketplace.usage.tools import list_usage_caps, set_usage_cap
from web.pages.kit import WorkspacePage, workspace_router

router = workspace_router()
PATH = "/settings/billing/apps"


@router.get(PATH)
async def usage_caps(page: WorkspacePage) -> Response:
    return page.render("billing/apps.html", apps=(await page.run(list_usage_caps)).items)


@router.post(PATH)
async def save_usage_cap(page: WorkspacePage) -> Response:
    return await page.submit(set_usage_cap, then=PATH, again=lambda: usage_caps(page), flash="Usage cap saved.")
