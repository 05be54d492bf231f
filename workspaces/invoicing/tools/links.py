"""The private link at which a customer sees an invoice without signing in."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.ids import hash_secret, new_id
from services.base.refusals import Conflict, NotFound
from services.db.transaction import Row, Transaction
from services.identity.caller import Tenant
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Secret, View
from services.tools.runtime import Runtime
from services.tools.tool import Kind, NoUndo, tool
from workspaces.documents.printing import Printable
from workspaces.documents.private_links import link_tokens, linked_workspace, token_hash
from workspaces.invoicing.document import InvoiceDocument, invoice_for, load_invoice
from workspaces.invoicing.models import Invoice, InvoiceLink
from workspaces.invoicing.printed import document_of, owed_by_customer
from workspaces.invoicing.schemas import InvoiceId
from workspaces.invoicing.terms import Action
from workspaces.ledger.terms import Side

LINK_TOKENS = link_tokens("invoice_links", "invoice")
_GONE = "This link does not lead to an invoice, or it has been withdrawn. Ask the sender for a new one."


class Link(View):
    invoice_id: UUID
    url: Annotated[str | None, Secret] = Field(description="Anyone who has it can see the invoice.")
    opened_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class Shared:
    """All that the holder of a link is given."""

    workspace: Tenant
    invoice: Invoice
    printed: Printable
    is_owed: bool


@tool(Permission.INVOICES_SEND, Kind.CREATE, undo="revokeInvoiceLink", synonyms="online public link URL view")
async def share_invoice(ctx: Context, args: InvoiceId) -> Link:
    """Get the private link to an approved sales invoice or credit note, making one if it has none.

    Example: shareInvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    invoice = (await outgoing_invoice(ctx, args.invoice_id)).header
    if await ensure_link(ctx, invoice.id):
        summary = f"made a private link to {invoice.label}"
        ctx.record(Effect("invoice.link_made", invoice.id, summary, party_id=invoice.contact_id))
        ctx.undo_with("revokeInvoiceLink", invoice_id=invoice.id)
    return Link(invoice_id=invoice.id, url=await link_to(ctx.runtime, ctx.db, ctx.workspace, invoice.id))


@tool(
    Permission.INVOICES_SEND,
    Kind.DESTROY,
    undo=NoUndo("A revoked link stays dead. Make another."),
    synonyms="disable unshare URL",
)
async def revoke_invoice_link(ctx: Context, args: InvoiceId) -> Link:
    """Stop an invoice's private link from working. The next mail about the invoice carries a new one.

    Example: revokeInvoiceLink({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    invoice = await ctx.load(Invoice, args.invoice_id, "invoice", lock=True)
    if await ctx.db.fetchval("DELETE FROM invoice_links WHERE invoice_id = $1 RETURNING true", invoice.id):
        summary = f"revoked the private link to {invoice.label}"
        ctx.record(Effect("invoice.link_revoked", invoice.id, summary, party_id=invoice.contact_id))
    return Link(invoice_id=invoice.id, url=None)


@tool(Permission.INVOICES_SEND, Kind.READ, synonyms="viewed opened seen online URL")
async def get_invoice_link(ctx: Context, args: InvoiceId) -> Link:
    """Read an invoice's private link, if it has one, and when it was last opened.

    Example: getInvoiceLink({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    row = await ctx.db.fetchrow("SELECT * FROM invoice_links WHERE invoice_id = $1", args.invoice_id)
    if row is None:
        return Link(invoice_id=args.invoice_id, url=None)
    return Link(invoice_id=args.invoice_id, url=_url(ctx.runtime, ctx.workspace, row), opened_at=row["opened_at"])


async def outgoing_invoice(ctx: Context, invoice_id: UUID) -> InvoiceDocument:
    """Locked, and fit for a customer to see."""
    document = await invoice_for(ctx, invoice_id, Action.SEND)
    if document.header.kind.side is not Side.SALES:
        raise Conflict(
            f"The {document.header.label} came from a supplier. Only sales invoices and credit notes go out."
        )
    return document


async def ensure_link(ctx: Context, invoice_id: UUID) -> bool:
    """True if it had none. The invoice must be locked."""
    if await ctx.db.fetchval("SELECT true FROM invoice_links WHERE invoice_id = $1", invoice_id):
        return False
    vault = ctx.runtime.vault
    link: dict[str, Any] = {"id": new_id(), "workspace_id": ctx.workspace.id, "invoice_id": invoice_id}
    hashed = token_hash(vault, LINK_TOKENS, link)
    await ctx.db.add(InvoiceLink(**link, token_hash=hashed, sealed_token=LINK_TOKENS.seal_derived(vault, link)))
    return True


async def link_to(runtime: Runtime, db: Transaction, workspace: Tenant, invoice_id: UUID) -> str | None:
    link = await db.fetchrow("SELECT * FROM invoice_links WHERE invoice_id = $1", invoice_id)
    return _url(runtime, workspace, link) if link else None


async def open_link(runtime: Runtime, slug: str, token: str) -> Shared:
    """A customer is no member, so this is not a tool: the token is their whole right, and to this one invoice."""
    workspace = await linked_workspace(runtime, slug, _GONE)
    async with runtime.database.transaction(workspace.id) as db:
        invoice_id = await db.fetchval(
            "UPDATE invoice_links SET opened_at = now() WHERE token_hash = $1 RETURNING invoice_id", hash_secret(token)
        )
        if invoice_id is None:
            raise NotFound(_GONE)
        document = await load_invoice(db, invoice_id)
        printed = await Printable.with_logo(db, await document_of(db, workspace, document))
        is_owed = document.header.kind.sign > 0 and await owed_by_customer(db, document.header) > 0
        return Shared(workspace, document.header, printed, is_owed)


def _url(runtime: Runtime, workspace: Tenant, link: Row) -> str:
    return f"{workspace.address}/view/{LINK_TOKENS.read(runtime.vault, dict(link)).decode()}"
