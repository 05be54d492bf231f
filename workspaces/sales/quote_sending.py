"""A quote's PDF, and emailing it."""

from typing import Any

from services.audit.effects import Effect
from services.base import clock
from services.base.money import show_money
from services.base.refusals import Conflict
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.module import Job
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.contacts.queries import read_contact
from workspaces.invoicing.document import document_of, show_date
from workspaces.invoicing.mailing import NO_RECALL, Covering, Delivery, deliver_printed, mail_contact
from workspaces.invoicing.printing import Printable
from workspaces.sales.models import Quote, QuoteStatus
from workspaces.sales.quote_sheet import quote_view, sheet_of
from workspaces.sales.quotes import QuoteId
from workspaces.sales.reading import QuoteSummary
from workspaces.sales.restoring import described

SEND_JOB = "quote.send"


class SendQuote(Covering, QuoteId):
    pass


class SentQuote(Delivery, QuoteSummary):
    pass


@tool(Permission.SALES_READ, Kind.READ, people_only=True)
async def print_quote(ctx: Context, args: QuoteId) -> Printable:
    """All that goes on a quote's PDF.

    Example: printQuote({"quote_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    document = await _document(ctx, await ctx.load(Quote, args.quote_id, "quote"))
    return await Printable.with_logo(ctx.db, document)


@tool(Permission.SALES_WRITE, Kind.SEND, undo=NO_RECALL, people_only=True)
async def send_quote(ctx: Context, args: SendQuote) -> SentQuote:
    """Email a quote to the customer, as a PDF. It MUST have no blockers: see saveQuote's result. Tell the user what the
    result's delivery_note says.

    Example: sendQuote({"quote_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    quote = await ctx.load(Quote, args.quote_id, "quote", lock=True)
    if quote.status in (QuoteStatus.DECLINED, QuoteStatus.WITHDRAWN):
        raise Conflict(f"The {described(quote)} is {quote.status}. Reopen it as a draft first.")
    if quote.status == QuoteStatus.DRAFT:
        quote.status = QuoteStatus.SENT
    view = await quote_view(ctx, quote)
    if view.blockers:
        problem = f"The {described(quote)} cannot be sent yet. {' '.join(view.blockers)}"
        raise Conflict(problem, details={"blockers": view.blockers})
    quote.sent_at = clock.now()
    offer = f"{described(quote)}, for {show_money(quote.total, quote.currency)}"
    delivery = await mail_contact(
        ctx,
        await read_contact(ctx.db, quote.contact_id),
        args,
        f"Quote {quote.number}",
        f"Attached is our {offer}. It is valid until {show_date(quote.valid_until)}.",
        # A quote can still be edited, so the job is given the text as it is now.
        (SEND_JOB, {"document": await _document(ctx, quote)}),
        Effect("quote.sent", quote.id, f"sent {offer},"),
    )
    return SentQuote(**dict(view), **dict(delivery))


async def mail_quote(runtime: Runtime, job: Job) -> None:
    async with runtime.database.transaction(job.workspace_id) as db:
        printed = await Printable.with_logo(db, job.payload["document"])
    await deliver_printed(runtime, job, printed)


async def _document(ctx: Context, quote: Quote) -> dict[str, Any]:
    facts = [("Number", quote.number), ("Date", show_date(quote.quote_date))]
    facts.append(("Valid until", show_date(quote.valid_until)))
    if quote.reference:
        facts.append(("Reference", quote.reference))
    stamp = quote.status
    if quote.status in (QuoteStatus.DRAFT, QuoteStatus.SENT):
        # A draft that is complete is not stamped, since it may be downloaded and sent by other means.
        stamp = "draft" if quote.status == QuoteStatus.DRAFT and (await quote_view(ctx, quote)).blockers else ""
    return await document_of(ctx.db, ctx.workspace, await sheet_of(ctx.db, quote)) | {
        "title": "Quote",
        "stamp": stamp,
        "facts": facts,
        "payment": "",
        "footer": "",
    }
