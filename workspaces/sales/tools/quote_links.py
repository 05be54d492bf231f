"""Making and revoking the private link at which a customer sees and answers a quote."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from services.base.ids import new_id
from services.base.refusals import Conflict
from services.db.transaction import Row, Transaction
from services.identity.caller import Tenant
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Secret, View
from services.tools.runtime import Runtime
from services.tools.tool import Kind, NoUndo, tool
from workspaces.documents.private_links import link_tokens, token_hash
from workspaces.sales.models import Quote, QuoteLink
from workspaces.sales.quote_terms import QuoteStatus
from workspaces.sales.tools.quotes import QuoteId
from workspaces.sales.tools.restoring import note_effect

LINK_TOKENS = link_tokens("quote_links", "quote")
# A draft holds changes that the customer has not been offered, and so may one that was withdrawn.
NOT_SHOWN = (QuoteStatus.DRAFT, QuoteStatus.WITHDRAWN)


class Link(View):
    quote_id: UUID
    url: Annotated[str | None, Secret] = Field(description="Anyone who has it can see, accept or decline the quote.")
    opened_at: datetime | None = None


@tool(Permission.SALES_WRITE, Kind.CREATE, undo="revokeQuoteLink", synonyms="online acceptance public URL estimate")
async def share_quote(ctx: Context, args: QuoteId) -> Link:
    """Get the private link at which the customer accepts or declines a quote, making one if it has none. A draft MUST
    first be marked as sent, with saveQuote. sendQuote puts the link in its email by itself.

    Example: shareQuote({"quote_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    quote = await ctx.load(Quote, args.quote_id, "quote", lock=True)
    if quote.status in NOT_SHOWN:
        raise Conflict(
            f"A link does not show a quote that is a draft or withdrawn. Mark {quote.label} as sent first.",
            next_step="Use saveQuote with the status sent.",
        )
    if await ensure_link(ctx, quote):
        await note_effect(ctx, quote, "link_made", f"made a private link to {quote.label}")
        ctx.undo_with("revokeQuoteLink", quote_id=quote.id)
    return await get_quote_link.run(ctx, args)


@tool(
    Permission.SALES_WRITE,
    Kind.DESTROY,
    undo=NoUndo("A revoked link stays dead. Make another."),
    synonyms="disable unshare URL estimate",
)
async def revoke_quote_link(ctx: Context, args: QuoteId) -> Link:
    """Stop a quote's private link from working. The next mail about the quote carries a new one.

    Example: revokeQuoteLink({"quote_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    quote = await ctx.load(Quote, args.quote_id, "quote", lock=True)
    if await ctx.db.fetchval("DELETE FROM quote_links WHERE quote_id = $1 RETURNING true", quote.id):
        await note_effect(ctx, quote, "link_revoked", f"revoked the private link to {quote.label}")
    return Link(quote_id=quote.id, url=None)


@tool(Permission.SALES_WRITE, Kind.READ, synonyms="viewed opened seen online URL estimate")
async def get_quote_link(ctx: Context, args: QuoteId) -> Link:
    """Read a quote's private link, if it has one, and when it was last opened.

    Example: getQuoteLink({"quote_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    quote = await ctx.load(Quote, args.quote_id, "quote")
    if (link := await link_of(ctx.db, quote.id, quote.contact_id)) is None:
        return Link(quote_id=quote.id, url=None)
    return Link(quote_id=quote.id, url=url_of(ctx.runtime, ctx.workspace, link), opened_at=link["opened_at"])


async def ensure_link(ctx: Context, quote: Quote) -> bool:
    """True if it had none for its present customer. The quote must be locked."""
    if await ctx.db.fetchval(
        "UPDATE quote_links SET person_id = $3 WHERE quote_id = $1 AND contact_id = $2 RETURNING true",
        *(quote.id, quote.contact_id, ctx.caller.person_id),
    ):
        return False
    await ctx.db.execute("DELETE FROM quote_links WHERE quote_id = $1", quote.id)
    vault = ctx.runtime.vault
    link: dict[str, Any] = {"id": new_id(), "workspace_id": ctx.workspace.id, "quote_id": quote.id}
    link |= {"token_hash": token_hash(vault, LINK_TOKENS, link), "sealed_token": LINK_TOKENS.seal_derived(vault, link)}
    await ctx.db.add(QuoteLink(**link, contact_id=quote.contact_id, person_id=ctx.caller.person_id))
    return True


async def link_of(db: Transaction, quote_id: UUID, contact_id: UUID | None) -> Row | None:
    return await db.fetchrow("SELECT * FROM quote_links WHERE quote_id = $1 AND contact_id = $2", quote_id, contact_id)


def url_of(runtime: Runtime, workspace: Tenant, link: Row) -> str:
    return f"{workspace.address}/offer/{LINK_TOKENS.read(runtime.vault, dict(link)).decode()}"
