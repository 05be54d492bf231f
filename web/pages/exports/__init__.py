"""Lists as spreadsheets, the workspace's archive, and its deletion."""

from fastapi import APIRouter

from services.identity.permissions import Permission
from web.pages.exports import importing, lists, workspace
from web.pages.kit import Link, Section

router = APIRouter()
for part in (importing, lists, workspace):
    router.include_router(part.router)

LINKS = [Link(Section.WORKSPACE, 95, "Export and delete", workspace.HERE, "download", Permission.WORKSPACE_OWN)]
