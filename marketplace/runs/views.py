"""A run as a workspace sees it, and who may."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import Field

from marketplace.runs.results import page_of
from services.db.conditions import Conditions
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.fields import View

StatusName = Literal["queued", "running", "succeeded", "needs_attention", "failed", "timed_out", "cancelled", "skipped"]


class RunView(View):
    app_run_id: UUID
    app: str
    app_name: str
    title: str
    schedule: str | None
    origin: Literal["call", "schedule", "member", "developer"]
    started_by: str | None = Field(description="The member who called the tool or chose Run now.")
    status: StatusName
    done: float | None
    total: float | None
    message: str = Field(description="The app's own latest words.")
    reason: str = Field(description="Why it did not succeed, where Tradehall knows.")
    cancelled_by: str | None
    call_id: UUID | None
    created_at: datetime
    started_at: datetime | None
    deadline: datetime
    ended_at: datetime | None
    url: str


async def visible_runs(ctx: Context, where: Conditions) -> list[RunView]:
    """Newest first, up to the limit in $1.

    An app's messages may hold whatever its caller could read, so only that caller and those who manage apps see them.
    """
    caller = ctx.caller
    if not caller.may(Permission.APPS_MANAGE):
        where.add("r.person_id = {}", caller.person_id)
        where.add("r.via_app = {}", caller.app)
        where.add("r.permission = ANY ({})", list(filter(caller.may, caller.role_permissions)))
    rows = await ctx.db.fetch(
        f"""SELECT r.id AS app_run_id, r.app, r.title, r.schedule, r.origin, r.status, r.done, r.total, r.message,
                   r.reason, r.call_id, r.created_at, r.started_at, r.deadline, r.ended_at,
                   (SELECT email FROM known_people WHERE id = r.person_id) AS started_by,
                   (SELECT email FROM known_people WHERE id = r.cancelled_by) AS cancelled_by,
                   (SELECT manifest::json ->> 'name' FROM app_versions v
                    WHERE v.app = r.app AND v.version = r.version) AS app_name
            FROM app_runs r WHERE {where} ORDER BY r.id DESC LIMIT $1""",
        *where.values,
    )
    return [RunView(url=page_of(ctx.workspace, row["app"], row["app_run_id"]), **row) for row in rows]


async def visible_run(ctx: Context, run_id: UUID) -> RunView:
    where = Conditions(1)
    where.add("r.id = {}", run_id)
    for run in await visible_runs(ctx, where):
        return run
    raise not_found("run of an app", run_id)
