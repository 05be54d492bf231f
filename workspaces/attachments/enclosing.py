"""The files that may go with a mail: those of its record and of its contact."""

from collections.abc import Sequence
from uuid import UUID

from services.base.refusals import InvalidInput, TooLarge
from services.db.transaction import Row
from services.outbox.mail import Enclosure
from services.tools.context import Context
from workspaces.attachments.files import media_type_of

# In base64, and with the document's PDF, it is still under the 20 MB at which many mail servers stop.
MAIL_MEGABYTES = 10


async def mailable_files(ctx: Context, record_id: UUID, contact_id: UUID | None) -> list[Row]:
    """Only those that the caller may read."""
    rows = await ctx.db.fetch(
        """SELECT id AS attachment_id, kind, filename, size FROM attachments WHERE record_id = $1 AND kind <> 'contact'
           UNION ALL SELECT id, kind, filename, size FROM attachments WHERE contact_id = $2 AND kind = 'contact'
           ORDER BY 1""",
        record_id,
        contact_id,
    )
    return [row for row in rows if ctx.caller.may(ctx.runtime.record_types[row["kind"]].read)]


async def enclose(ctx: Context, attachment_ids: Sequence[UUID], record_id: UUID, contact_id: UUID) -> list[Enclosure]:
    if not (wanted := list(dict.fromkeys(attachment_ids))):
        return []
    sizes = {row["attachment_id"]: row["size"] for row in await mailable_files(ctx, record_id, contact_id)}
    if sum(sizes.get(each, 0) for each in wanted) > MAIL_MEGABYTES * 2**20:
        raise TooLarge.at("attachment_ids", f"An email's files may be {MAIL_MEGABYTES} MB in all. Leave some out.")
    rows = await ctx.db.fetch(
        "SELECT filename, content FROM attachments WHERE id = ANY ($1) ORDER BY array_position($1, id)",
        [each for each in wanted if each in sizes],
    )
    if len(rows) < len(wanted):
        raise InvalidInput.at(
            "attachment_ids",
            "Only files that you may read, and that are kept with this record or its contact, can go with the email.",
            next_step="See listMailableFiles.",
        )
    return [Enclosure(name, media_type_of(name) or "application/octet-stream", content) for name, content in rows]
