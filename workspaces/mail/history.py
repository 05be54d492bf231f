"""All the mail that went to a contact, with its outcomes."""

from datetime import datetime
from uuid import UUID

from pydantic import Field

from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.tools.context import Context
from services.tools.fields import Page, View
from workspaces.mail.tools import Recipient, visible_to


class Addressee(Recipient):
    is_copy: bool


class SentMail(View):
    mail_id: UUID
    kind: str
    record_id: UUID = Field(description="What it was about. For a statement or a plain message, the contact.")
    path: str
    subject: str
    queued_at: datetime
    filenames: list[str] = Field(description="The files that went with it, beside the document's PDF.")
    deliveries: list[Addressee]


async def mail_to(ctx: Context, contact_id: UUID, limit: int, cursor: str | None = None) -> Page[SentMail]:
    """Newest first, and only what is about records that the caller may see."""
    where = Conditions(contact_id, visible_to(ctx), limit + 1)
    where.add("id < {}", read_cursor(cursor, UUID))
    found = await ctx.db.fetch(
        f"""SELECT id AS mail_id, kind, record_id, path, subject, created_at AS queued_at,
                   ARRAY(SELECT jsonb_array_elements(files) ->> 'filename') AS filenames, coalesce((
                       SELECT jsonb_agg(r ORDER BY position)
                       FROM (SELECT *, address AS to FROM mail_recipients WHERE mail_id = m.id) r
                   ), '[]') AS deliveries
            FROM mails m WHERE contact_id = $1 AND permission = ANY ($2) AND {where} ORDER BY id DESC LIMIT $3""",
        *where.values,
    )
    rows, next_cursor = cut_page(found, limit, lambda row: row["mail_id"])
    return Page[SentMail](items=[SentMail(**row) for row in rows], next_cursor=next_cursor)
