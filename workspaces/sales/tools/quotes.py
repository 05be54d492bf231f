"""Writing a quote, recording the customer's answer, and turning it into an invoice."""

import datetime as dt
from decimal import Decimal
from typing import Annotated, Literal
from uuid import UUID

from pydantic import Field

from services.base.dates import show_day
from services.base.money import show_money
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Currency, Day, ExchangeRate, Line, Notice, View
from services.tools.spelling import renamed
from services.tools.tool import Kind, tool
from services.tools.warnings import one_question
from workspaces.company.numbering import next_number
from workspaces.contacts.queries import choose_contact, require_active, require_contact
from workspaces.documents.conversion import Part
from workspaces.documents.copying import TERMS, current_inputs, terms_of
from workspaces.documents.document import Document, insert_lines, load_document, replace_lines
from workspaces.documents.editing import DocumentEdits, revise
from workspaces.documents.item_lines import PricedFor
from workspaces.documents.price_sources import is_looked_up
from workspaces.invoicing.converting import invoice_part
from workspaces.invoicing.document import invoice_view
from workspaces.invoicing.plausibility import ask_about_rate
from workspaces.invoicing.sources import follow
from workspaces.invoicing.terms import Status
from workspaces.ledger.terms import Side
from workspaces.sales.invoice_source import SOURCE
from workspaces.sales.models import QUOTE_KIND, Deal, Quote
from workspaces.sales.quote_terms import QUOTE_LIFECYCLE, UNANSWERED, QuoteStatus
from workspaces.sales.quote_view import QuoteView, quote_view
from workspaces.sales.records import QUOTE
from workspaces.sales.tools.restoring import RESTORE, described, keep_for_undo, note_effect

VALID_FOR = dt.timedelta(days=30)
# By the status that is set: the action and its event, where they do not have its name.
_SETTING = {QuoteStatus.DRAFT: ("reopened as a draft", "reopened"), QuoteStatus.SENT: ("marked as sent", "marked_sent")}


class QuoteId(Args):
    quote_id: UUID


class SaveQuote(DocumentEdits):
    quote_id: UUID | None = Field(None, description="Left out, this makes a new quote.")
    contact_id: UUID | None = Field(None, description="By default the deal's.")
    contact_name: Line | None = Field(None, description="Finds the contact by name when you have no contact_id.")
    deal_id: UUID | None = None
    currency: Currency | None = Field(None, description="By default the deal's, the contact's or the workspace's.")
    exchange_rate: ExchangeRate | None = Field(None, description="Only to convert prices to that currency.")
    quote_date: Annotated[Day | None, renamed("quote_date", to="date")] = Field(None, description="By default today.")
    valid_until: Day | None = Field(None, description="By default 30 days on.")
    status: Literal["draft", "sent", "accepted", "declined", "withdrawn", "closed"] | None = Field(
        None, description="The customer's answer. draft reopens it; sent mails nothing; closed invoices no more of it."
    )
    decline_reason: Annotated[Line | None, renamed("decline_reason", to="reason")] = None


class ConvertQuote(Part, QuoteId):
    invoice_date: Annotated[Day | None, renamed("invoice_date", to="date")] = Field(
        None, description="By default today."
    )
    exchange_rate: ExchangeRate | None = Field(None, description="For a foreign currency, that day's rate.")


class ConvertedQuote(View):
    quote_id: UUID
    invoice_id: UUID
    number: str
    status: Status
    currency: str
    total: Decimal
    created: bool = Field(description="False if nothing was left to invoice.")
    quote_status: QuoteStatus
    blockers: list[Notice] = Field(description="What must be mended before the draft can be approved.")


@tool(
    Permission.SALES_WRITE,
    Kind.CREATE,
    undo=RESTORE,
    synonyms="create new draft edit estimate quotation proposal offer accepted declined",
)
async def save_quote(ctx: Context, args: SaveQuote) -> QuoteView:
    """Create or edit a quote (an estimate) for a customer, priced as createInvoice would price it. A new one MUST have
    a contact or a deal. With a quote_id it changes that quote, and what is left out stays: use that to record the
    customer's answer as its status. Changing a sent quote makes it a draft again. A person emails it from its page. To
    bill it use convertQuote.

    Example: saveQuote({"contact_name": "Acme", "lines": [{"description": "Design work", "quantity": 3,
    "unit_price": 400, "tax_rate": 20}]})
    """
    if args.decline_reason and args.status != "declined":
        raise InvalidInput.at("decline_reason", "This goes only with the status declined.")
    deal = await ctx.load(Deal, args.deal_id, "deal", lock=True) if args.deal_id else None
    with one_question(ctx):
        document = await (_change(ctx, args.quote_id, args, deal) if args.quote_id else _create(ctx, args, deal))
        quote = document.header
        await ask_about_rate(ctx, quote.currency, args.exchange_rate, quote.total, confirmed=args.confirm)
    if quote.valid_until < quote.quote_date:
        raise InvalidInput.at("valid_until", f"Give the quote's date, {show_day(quote.quote_date)}, or a later one.")
    if args.status and (args.status != quote.status or args.decline_reason not in (None, quote.decline_reason)):
        if not ctx.undo:
            keep_for_undo(ctx, quote)
        await _set_status(ctx, document, QuoteStatus(args.status), args.decline_reason)
    return await quote_view(ctx, document)


@tool(
    Permission.INVOICES_DRAFT,
    Kind.UPDATE,
    undo="deleteInvoice",
    synonyms="turn accepted estimate quotation proposal into invoice",
)
async def convert_quote(ctx: Context, args: ConvertQuote) -> ConvertedQuote:
    """Turn a quote into an invoice: draft one for what is left of a quote, or for part of it, and mark the quote
    accepted. With nothing left, drafts included, it returns the latest invoice. Next comes approveInvoice.

    Example: convertQuote({"quote_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    ctx.require(Permission.SALES_READ, "read the quote")
    document = await load_document(ctx.db, QUOTE_KIND, args.quote_id, lock=True)
    quote = document.header
    if quote.status in UNANSWERED:
        ctx.require(Permission.SALES_WRITE, "mark the quote as accepted")
        keep_for_undo(ctx, quote)
        await _set_status(ctx, document, QuoteStatus.ACCEPTED)
    if quote.status != QuoteStatus.INVOICED:
        QUOTE_LIFECYCLE.require(quote, "invoiced")
    # The notes stay behind: they are the terms of an offer.
    details = args.model_dump(include={"invoice_date", "exchange_rate"}) | {
        "reference": quote.reference or quote.number
    }
    draft, created = await invoice_part(ctx, SOURCE, document, args, details)
    if draft is None:
        raise Conflict(f"The {quote.label} has no lines to invoice.")
    if created:
        rest = "" if quote.status == QuoteStatus.INVOICED else "part of "
        await note_effect(ctx, quote, "converted", f"turned {rest}{quote.label} into a draft invoice")
    invoice = await invoice_view(ctx.db, ctx.workspace, draft, line_limit=0)
    return ConvertedQuote(**dict(invoice), quote_id=quote.id, created=created, quote_status=quote.status)


async def _set_status(ctx: Context, document: Document[Quote], status: QuoteStatus, reason: str | None = None) -> None:
    quote, (action, event) = document.header, _SETTING.get(status, (status, status))
    was_closed = quote.status == QuoteStatus.CLOSED
    QUOTE_LIFECYCLE.advance(quote, action)
    quote.decline_reason = reason or None
    if was_closed:
        await follow(ctx.db, SOURCE, document)
    await note_effect(ctx, quote, event, f"marked {quote.label} as {status}")


async def _create(ctx: Context, args: SaveQuote, deal: Deal | None) -> Document[Quote]:
    contact_id = args.contact_id or (deal.contact_id if deal and not args.contact_name else None)
    contact = require_active(await require_contact(ctx, contact_id, args.contact_name))
    _require_same_contact(deal, contact.contact_id)
    currency = (deal and deal.currency) or contact.currency or ctx.workspace.currency
    columns, lines = await revise(
        ctx, Side.SALES, {"currency": currency}, args, priced_for=PricedFor(contact, args.quote_date)
    )
    day = args.quote_date or ctx.workspace.today()
    sequence, number = await next_number(ctx.db, QUOTE.series_named("quote"))
    quote = Quote(
        workspace_id=ctx.workspace.id,
        sequence=sequence,
        number=number,
        status=QuoteStatus.DRAFT,
        contact_id=contact.contact_id,
        deal_id=args.deal_id,
        quote_date=day,
        valid_until=args.valid_until or day + VALID_FOR,
        **columns,
    )
    await ctx.db.add(quote)
    await insert_lines(ctx.db, QUOTE_KIND, quote, lines)
    keep_for_undo(ctx, quote, is_new=True)
    worth = show_money(quote.total, quote.currency)
    await note_effect(ctx, quote, "created", f"wrote {quote.label} for {contact.name}, {worth}")
    return Document(quote, lines, contact)


async def _change(ctx: Context, quote_id: UUID, args: SaveQuote, deal: Deal | None) -> Document[Quote]:
    document = await load_document(ctx.db, QUOTE_KIND, quote_id, lock=True)
    quote, stored = document.header, document.lines
    wanted = args.model_dump(include={"quote_date", "valid_until", "deal_id"}, exclude_unset=True)
    contact = await choose_contact(ctx, args.contact_id, args.contact_name)
    if contact and contact.contact_id != quote.contact_id:
        wanted["contact_id"], document.contact = require_active(contact).contact_id, contact
        # The old contact's deal does not follow it.
        wanted.setdefault("deal_id", None)
    _require_same_contact(deal, wanted.get("contact_id", quote.contact_id))
    day = args.quote_date or quote.quote_date
    priced_for = PricedFor(document.contact, day, changed="contact_id" in wanted or day != quote.quote_date)
    if args.edits_lines or args.model_fields_set & TERMS or (priced_for.changed and any(map(is_looked_up, stored))):
        before = terms_of(quote) | {"lines": await current_inputs(ctx.db, Side.SALES, stored)}
        columns, document.lines = await revise(ctx, Side.SALES, before, args, stored, priced_for=priced_for)
        wanted |= columns
    changes = {name: new for name, new in wanted.items() if getattr(quote, name) != new}
    if not (lines_change := document.lines != stored) and not changes:
        return document
    keep_for_undo(ctx, quote, lines=stored if lines_change else None)
    if lines_change or changes.keys() != {"deal_id"}:
        QUOTE_LIFECYCLE.advance(quote, "reopened as a draft" if args.status == "draft" else "changed")
        quote.decline_reason = None
    quote.sqlmodel_update(changes)
    await replace_lines(ctx.db, QUOTE_KIND, quote, document.lines, stored)
    await note_effect(ctx, quote, "updated", f"changed {quote.label}, {show_money(quote.total, quote.currency)}")
    return document


def _require_same_contact(deal: Deal | None, contact_id: UUID) -> None:
    if deal and deal.contact_id not in (None, contact_id):
        raise InvalidInput.at("contact_id", f"This is not the contact of {described(deal)}.")
