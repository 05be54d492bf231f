"""The list of an app's installations, for the app itself. It can rebuild what it knows after missing an event."""

from datetime import datetime
from uuid import UUID

from limits import RateLimitItemPerMinute

from marketplace.calling.callbacks import require_app_key
from marketplace.catalogue.values import Slug
from services.base.refusals import NotPermitted
from services.db.paging import cut_page, read_cursor
from services.tools.fields import Page, Paging, View
from services.tools.runtime import Runtime

_RATE = RateLimitItemPerMinute(600)
_FIRST, _LAST = UUID(int=0), UUID(int=2**128 - 1)


class ListInstallations(Paging):
    app: Slug
    installation_id: UUID | None = None


class OwnInstallation(View):
    installation_id: UUID
    workspace_id: UUID
    address: str
    version: str
    installed_at: datetime
    background: bool


async def list_installations(runtime: Runtime, app_key: str, args: ListInstallations) -> Page[OwnInstallation]:
    """Oldest first."""
    app = await require_app_key(runtime, args.app, app_key)
    await runtime.limiter.hit(_RATE, "installations", app.slug, what="requests")
    if app.suspended_reason:
        raise NotPermitted(f"The operator has suspended this app: {app.suspended_reason}")
    rows = await runtime.database.fetch(
        "SELECT * FROM installations_of($1, $2, $3, $4, $5)",
        app.slug,
        args.installation_id or _FIRST,
        args.installation_id or _LAST,
        read_cursor(args.cursor, UUID) or _FIRST,
        args.limit + 1,
    )
    page, cursor = cut_page(rows, args.limit, lambda row: row["installation_id"])
    items = [OwnInstallation(address=runtime.settings.address_of(row["slug"]), **row) for row in page]
    return Page[OwnInstallation](items=items, next_cursor=cursor)
