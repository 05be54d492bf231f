"""An order that comes from a quote. The quote is then `ordered`, so that only the order is invoiced."""

from typing import Any
from uuid import UUID

from services.base.refusals import Conflict, InvalidInput
from services.tools.context import Context
from services.tools.fields import Args
from workspaces.contacts.schemas import ContactView
from workspaces.documents.copying import standing_inputs, terms_of
from workspaces.documents.document import load_document
from workspaces.ledger.terms import Side
from workspaces.orders.models import SalesOrder
from workspaces.orders.terms import SalesOrderStatus
from workspaces.sales.models import QUOTE_KIND, Quote
from workspaces.sales.quote_terms import QUOTE_LIFECYCLE, UNANSWERED, QuoteStatus
from workspaces.sales.tools.restoring import keep_for_undo, note_effect

_FROM_QUOTE = ("contact_id", "contact_name", "lines", "currency", "prices_include_tax")


async def take_quote(ctx: Context, quote_id: UUID, args: Args) -> tuple[ContactView, dict[str, Any]]:
    """Its contact, and its terms and lines as arguments."""
    if given := next((name for name in _FROM_QUOTE if getattr(args, name) is not None), None):
        raise InvalidInput.at(given, "The quote sets this. Make the order from the quote, and then change it.")
    document = await load_document(ctx.db, QUOTE_KIND, quote_id, lock=True)
    quote = document.header
    if not document.lines:
        raise Conflict(f"The {quote.label} has no lines to order.")
    if quote.status in UNANSWERED:
        keep_for_undo(ctx, quote)
        QUOTE_LIFECYCLE.advance(quote, "accepted")
        await note_effect(ctx, quote, "accepted", f"marked {quote.label} as accepted")
    QUOTE_LIFECYCLE.advance(quote, "ordered")
    await note_effect(ctx, quote, "ordered", f"turned {quote.label} into a sales order")
    assert document.contact is not None
    # The notes stay behind: they are the terms of an offer.
    terms = terms_of(quote) | {"notes": None, "lines": await standing_inputs(ctx.db, Side.SALES, document.lines)}
    return document.contact, terms


async def follow_order(ctx: Context, order: SalesOrder, was: str) -> None:
    """Cancelling an order frees its quote, and reopening the order takes the quote again."""
    if not order.quote_id or (was == SalesOrderStatus.CANCELLED) == (order.status == SalesOrderStatus.CANCELLED):
        return
    quote = await ctx.load(Quote, order.quote_id, "quote", lock=True)
    if order.status == SalesOrderStatus.CANCELLED:
        quote.status = QuoteStatus.ACCEPTED
    else:
        QUOTE_LIFECYCLE.advance(quote, "ordered")
