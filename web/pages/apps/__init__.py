"""The marketplace, as businesses, developers and the operator see it."""

from fastapi import APIRouter

from services.identity.permissions import Permission
from web.pages.apps import (
    accounts,
    catalogue,
    charges,
    client_secrets,
    developer_runs,
    developers,
    files,
    frames,
    installed,
    placements,
    review,
    running,
    runs,
    view_calls,
    webhooks,
)
from web.pages.kit import Link, Section
from web.pages.shared import Finder, InnerPage

router = APIRouter()
for part in (accounts, catalogue, charges, client_secrets, developers, review, installed, running, webhooks):
    router.include_router(part.router)
for part in (developer_runs, files, frames, placements, runs, view_calls):
    router.include_router(part.router)

LINKS = [
    Link(Section.FOOT, 10, "Apps", "/apps", "blocks"),
    Link(Section.WORKSPACE, 80, "Webhooks", "/settings/webhooks", "webhook", Permission.APPS_MANAGE),
    Link(Section.DEVELOPER, 10, "Your apps", "/developers", "code"),
    Link(Section.DEVELOPER, 20, "Profile and tokens", "/developers/profile", "key-round"),
    Link(Section.OPERATOR, 20, "App review", "/operator/apps", "badge-check"),
]
PAGES = [
    InnerPage("App catalogue", "/catalogue", "blocks", "listApps", "marketplace install"),
]
FINDERS = [Finder("App tools", "blocks", Permission.WORKSPACE_READ, running.find_tools, order=90)]
RECORDS = {"app": "/apps", "webhook": "/settings/webhooks"}
