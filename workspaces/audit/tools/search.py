from datetime import date, datetime, time, timedelta
from typing import Annotated
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import Field

from services.base.ids import first_id_at
from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.identity.members import person_known_as
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Day, Line, Page, Paging
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from workspaces.audit.entries import LIST_PART_LIMIT, AuditItem, only_writes, read_entries

_WHOLE = 2**30

_NOBODY = UUID(int=0)


class SearchAuditLog(Paging):
    call_id: UUID | None = Field(None, description="One entry, with its arguments and result in full.")
    tool: Line | None = None
    person: Annotated[Line | None, renamed("person", to="member")] = Field(None, description="An email address.")
    connection_id: UUID | None = None
    record_id: UUID | None = Field(None, description="Calls that changed this contact, invoice or other record.")
    parent_call_id: UUID | None = Field(None, description="Calls made on behalf of this one.")
    outcome: Line | None = Field(None, description='"ok", "refused", or a code such as "not_permitted".')
    writes_only: bool = Field(
        False, description="True leaves out reads, refusals, previews and other calls that changed nothing."
    )
    date_from: Day | None = None
    date_to: Day | None = None


@tool(Permission.WORKSPACE_READ, Kind.READ, synonyms="activity history trail who changed deleted edited when")
async def search_audit_log(ctx: Context, args: SearchAuditLog) -> Page[AuditItem]:
    """Search the activity history (audit log) for who did what, newest first, refusals included. It shows your own
    calls, and everyone's if your role allows. Arguments and results show only for tools that you may use yourself.

    Example: searchAuditLog({"tool": "approveInvoice", "limit": 10})
    """
    return await find_entries(ctx, args, _WHOLE if args.call_id else LIST_PART_LIMIT)


async def find_entries(ctx: Context, args: SearchAuditLog, part_limit: int) -> Page[AuditItem]:
    where = Conditions()
    if args.writes_only:
        await only_writes(ctx, where)
    where.add("e.id = {}", args.call_id)
    where.add("e.tool = {}", args.tool or None)
    if args.person:
        where.add("e.person_id = (SELECT {}::uuid)", await person_known_as(ctx.db, args.person) or _NOBODY)
    where.add("e.connection_id = {}", args.connection_id)
    where.add("e.parent_id = {}", args.parent_call_id)
    where.add("e.id IN (SELECT call_id FROM audit_links WHERE record_id = {})", args.record_id)
    if args.outcome and args.outcome != "ok":
        where.add("e.outcome <> 'ok'")
    where.add("e.outcome = {}", None if args.outcome == "refused" else args.outcome or None)
    where.add("e.id >= {}", args.date_from and _first_id_on(ctx, args.date_from))
    where.add("e.id < {}", args.date_to and _first_id_on(ctx, args.date_to + timedelta(days=1)))
    where.add("e.id < {}", read_cursor(args.cursor, UUID))
    found = await read_entries(ctx, where, args.limit + 1, part_limit)
    items, cursor = cut_page(found, args.limit, lambda item: item.call_id)
    return Page[AuditItem](items=list(items), next_cursor=cursor)


def _first_id_on(ctx: Context, day: date) -> UUID:
    return first_id_at(datetime.combine(day, time.min, ZoneInfo(ctx.workspace.timezone)).timestamp())
