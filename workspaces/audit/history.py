"""A record's timeline, for the tools that show the record."""

from datetime import datetime
from heapq import merge
from uuid import UUID

from pydantic import Field

from services.billing.app_names import app_names
from services.calls.outside import SHARED
from services.db.transaction import Row
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import View
from workspaces.mail.tools import failures_about


class HistoryItem(View):
    at: datetime
    event: str
    # These three are empty for another member's doing, unless the reader may see everyone's activity.
    call_id: UUID | None
    person: str | None
    through: str | None
    app: str | None = Field(None, description="The name of the app that did it, in place of a person.")
    detail: str | None = Field(None, description="For email.failed: which email, to whom, and why.")


async def history_of(ctx: Context, record_id: UUID, limit: int = 20, *, with_mail: bool = False) -> list[HistoryItem]:
    """Newest first. Call it only for a record that the caller may read. `with_mail` adds its emails that failed."""
    rows = await ctx.db.fetch(
        f"""SELECT e.at, l.event, e.id, e.person_id, coalesce(nullif(p.name, ''), p.email) AS person,
                  e.via_app, coalesce(c.name, nullif(e.channel, 'browser')) AS through
           FROM (SELECT * FROM audit_links WHERE record_id = $1 AND event <> '{SHARED}'
                 ORDER BY call_id DESC LIMIT $2) l
           JOIN audit_entries e ON e.id = l.call_id
           JOIN known_people p ON p.id = e.person_id
           LEFT JOIN connections c ON c.id = e.connection_id
           ORDER BY e.id DESC, l.event LIKE '%.created', l.event LIKE '%.approved', l.event""",
        record_id,
        limit,
    )
    apps = await app_names(ctx.db, {row["via_app"] for row in rows if row["via_app"]})
    calls = [_item(ctx, row, apps.get(row["via_app"])) for row in rows]
    failures = await failures_about(ctx, record_id, limit) if with_mail else []
    failed = [
        HistoryItem(at=at, event="email.failed", call_id=None, person=None, through=None, detail=detail)
        for at, detail in failures
    ]
    return list(merge(calls, failed, key=lambda item: item.at, reverse=True))[:limit]


def _item(ctx: Context, row: Row, app: str | None) -> HistoryItem:
    item = HistoryItem(at=row["at"], event=row["event"], call_id=None, person=None, through=None, app=app)
    if ctx.caller.may(Permission.AUDIT_READ) or row["person_id"] == ctx.caller.person_id:
        item.call_id, item.person, item.through = row["id"], None if app else row["person"], app or row["through"]
    return item
