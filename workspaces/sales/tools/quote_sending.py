"""A quote's PDF, and emailing it."""

from dataclasses import replace
from uuid import UUID

from services.audit.effects import Effect
from services.base.messages import joined
from services.base.money import show_money
from services.base.refusals import Conflict
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.caller import Tenant
from services.identity.permissions import Permission
from services.outbox.mail import Mail
from services.tools.context import Context
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.documents.document import Document, load_document
from workspaces.documents.layout import lay_out, parties_today, show_date
from workspaces.documents.mailing import (
    NO_RECALL,
    Covering,
    Delivery,
    Letter,
    adopt_letter,
    mail_contact,
    send_document,
)
from workspaces.documents.printing import Printable
from workspaces.mail.models import OutgoingMail
from workspaces.mail.queueing import MailKind
from workspaces.sales.models import QUOTE_KIND, Quote
from workspaces.sales.quote_terms import MAY_HAVE_INVOICES, QUOTE_LIFECYCLE, QuoteStatus
from workspaces.sales.quote_view import blockers_of
from workspaces.sales.reading import QuoteSummary, list_quotes, only
from workspaces.sales.tools.quote_links import ensure_link, link_of, url_of
from workspaces.sales.tools.quotes import QuoteId

SEND_JOB = "quote.send"
_FIRST_MAIL_WAITS = """SELECT EXISTS (
    SELECT FROM outbox WHERE kind = $1 AND payload @> '{"was_draft": true}'
    AND payload ->> 'mail_id' IN (SELECT id::text FROM mails WHERE record_id = $2))"""
QUOTE_MAIL = MailKind(
    "quote",
    SEND_JOB,
    "/quotes/{}",
    Permission.SALES_READ,
    ("quotes", "sent_at"),
    ("number", "reference", "total", "valid_until"),
)


class SendQuote(Covering, QuoteId):
    pass


class SentQuote(Delivery, QuoteSummary):
    pass


@tool(Permission.SALES_READ, Kind.READ, pages_only=True)
async def print_quote(ctx: Context, args: QuoteId) -> Printable:
    """All that goes on a quote's PDF.

    Example: printQuote({"quote_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await printed_quote(ctx.db, ctx.workspace, await load_document(ctx.db, QUOTE_KIND, args.quote_id))


@tool(Permission.SALES_WRITE, Kind.SEND, undo=NO_RECALL, synonyms="email mail estimate quotation proposal offer")
async def send_quote(ctx: Context, args: SendQuote) -> SentQuote:
    """Email a quote to the customer, as a PDF with a private link at which they can accept or decline it. It MUST have
    no blockers: see saveQuote's result. Tell the user what the result's delivery_note says.

    Example: sendQuote({"quote_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    document = await load_document(ctx.db, QUOTE_KIND, args.quote_id, lock=True)
    quote = document.header
    QUOTE_LIFECYCLE.require(quote, "sent")
    if blockers := blockers_of(ctx.workspace, document):
        raise Conflict(joined([f"The {quote.label} cannot be sent yet.", *blockers]), details={"blockers": blockers})
    if was_draft := quote.status == QuoteStatus.DRAFT:
        QUOTE_LIFECYCLE.advance(quote, "marked as sent")
    else:
        was_draft = await ctx.db.fetchval(_FIRST_MAIL_WAITS, SEND_JOB, quote.id)
    offer = f"{quote.label}, for {show_money(quote.total, quote.currency)}"
    text = f"Attached is our {offer}. It is valid until {show_date(quote.valid_until)}."
    printed = await printed_quote(ctx.db, ctx.workspace, document)
    await ensure_link(ctx, quote)
    letter = Letter(QUOTE_MAIL, quote, f"Quote {quote.number}", text, printed, {"was_draft": was_draft})
    assert document.contact is not None
    delivery = await mail_contact(ctx, document.contact, args, letter, Effect("quote.sent", quote.id, f"sent {offer},"))
    [summary] = await list_quotes(ctx, only("id = {}", quote.id), 1)
    return SentQuote(**dict(summary), **dict(delivery))


async def mail_quote(runtime: Runtime, job: Job) -> None:
    if "mail" in job.payload:
        async with runtime.database.transaction(job.workspace_id) as db:
            document = job.payload["document"]
            if quote_id := await db.fetchval("SELECT id FROM quotes WHERE number = $1", document["number"]):
                await adopt_letter(db, job, QUOTE_MAIL, quote_id, document)

    async def with_link(stored: OutgoingMail, mail: Mail) -> Mail:
        """Added only now, so that no queued mail holds it."""
        async with runtime.database.transaction(job.workspace_id) as db:
            if (link := await link_of(db, stored.record_id, stored.contact_id)) is None:
                return mail
            url = url_of(runtime, await tenant_of(db, runtime.settings), link)
        return replace(mail, text=f"{mail.text.rstrip()}\n\nSee it online, and give your answer:\n{url}\n")

    await send_document(runtime, job, QUOTE_MAIL, QUOTE_KIND, QUOTE_LIFECYCLE, with_link)
    if job.payload.get("was_draft"):
        # Only its mail made the quote count as sent, so it is a draft again if none of that reached anybody.
        async with runtime.database.transaction(job.workspace_id) as db:
            await db.execute(
                """UPDATE quotes SET status = 'draft'
                   WHERE id = (SELECT record_id FROM mails WHERE id = $1) AND status = 'sent' AND sent_at IS NULL""",
                UUID(job.payload["mail_id"]),
            )


async def printed_quote(db: Transaction, workspace: Tenant, document: Document[Quote]) -> Printable:
    quote = document.header
    facts = [("Date", show_date(quote.quote_date)), ("Valid until", show_date(quote.valid_until))]
    if quote.reference:
        facts.append(("Reference", quote.reference))
    stamp = QuoteStatus.ACCEPTED if quote.status in MAY_HAVE_INVOICES else quote.status
    # A draft that is complete is not stamped, since it may be downloaded and sent by other means.
    if stamp == QuoteStatus.SENT or (stamp == QuoteStatus.DRAFT and not blockers_of(workspace, document)):
        stamp = ""
    parties = await parties_today(db, document.contact)
    text = lay_out(workspace, quote, document.lines, parties, title="Quote", facts=facts, stamp=stamp)
    return await Printable.with_logo(db, text)
