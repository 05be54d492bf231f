"""What the standards need to know of this business and its customers, beyond what their own records hold."""

from typing import Annotated
from uuid import UUID

from pydantic import AfterValidator

from services.audit.effects import Effect, Measure
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Line, NoArgs
from services.tools.tool import Kind, tool
from workspaces.contacts.queries import lock_contact
from workspaces.contacts.schemas import ContactId
from workspaces.einvoices.identifiers import normal_address, normal_bic, normal_iban
from workspaces.einvoices.models import EInvoiceSettings
from workspaces.einvoices.parties import Buyer, Seller, read_buyer, read_seller

Address = Annotated[Line, AfterValidator(normal_address)]


class UpdateSeller(Args):
    iban: Annotated[Line, AfterValidator(normal_iban)] | None = None
    bic: Annotated[Line, AfterValidator(normal_bic)] | None = None
    electronic_address: Address | None = None
    contact_name: Line | None = None
    exemption_reason: Line | None = None


class UpdateBuyer(ContactId):
    electronic_address: Address | None = None
    buyer_reference: Line | None = None


@tool(Permission.WORKSPACE_READ, Kind.READ, synonyms="electronic invoicing Peppol id seller")
async def get_einvoice_settings(ctx: Context, args: NoArgs) -> Seller:
    """Read what this business's e-invoices say about it.

    Example: getEinvoiceSettings({})
    """
    return await read_seller(ctx.db)


@tool(
    Permission.WORKSPACE_MANAGE,
    Kind.UPDATE,
    undo="updateEinvoiceSettings",
    synonyms="electronic invoicing Peppol id seller IBAN",
)
async def update_einvoice_settings(ctx: Context, args: UpdateSeller) -> Seller:
    """Change what this business's e-invoices say about it. An agent's change of the IBAN waits for a
    person, because customers' systems pay it unread.

    Example: updateEinvoiceSettings({"electronic_address": "9930:DE123456789"})
    """
    workspace_id = ctx.workspace.id
    await ctx.db.lock("e-invoice settings")
    row = await ctx.db.session.get(EInvoiceSettings, workspace_id, populate_existing=True)
    if row is None:
        await ctx.db.add(row := EInvoiceSettings(workspace_id=workspace_id))
    if before := {name: getattr(row, name) for name, new in args.given().items() if getattr(row, name) != new}:
        row.sqlmodel_update(args.given())
        changed = ", ".join(sorted(before)).replace("_", " ")
        ctx.record(Effect("company.updated", workspace_id, f"changed the {changed} on e-invoices"))
        ctx.undo_with("updateEinvoiceSettings", **before)
    if "iban" in before:
        summary = f"set the IBAN on e-invoices to {row.iban or 'none'}"
        ctx.record(
            Effect("company.bank_details_changed", workspace_id, summary, Measure.BANK_DETAILS_CHANGED, terms=row.iban)
        )
    return Seller.model_validate(row)


@tool(Permission.CONTACTS_READ, Kind.READ, synonyms="customer Peppol id Leitweg-ID")
async def get_einvoice_buyer(ctx: Context, args: ContactId) -> Buyer:
    """Read how e-invoices address a customer.

    Example: getEinvoiceBuyer({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    return await read_buyer(ctx.db, args.contact_id)


@tool(Permission.CONTACTS_WRITE, Kind.UPDATE, undo="updateEinvoiceBuyer", synonyms="customer Peppol id Leitweg-ID")
async def update_einvoice_buyer(ctx: Context, args: UpdateBuyer) -> Buyer:
    """Change how e-invoices address a customer.

    Example: updateEinvoiceBuyer({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "buyer_reference": "CC-9"})
    """
    contact = await lock_contact(ctx, args.contact_id)
    before = await read_buyer(ctx.db, contact.id)
    after = before.model_copy(update=args.given("contact_id"))
    if after != before:
        await ctx.db.execute(
            """INSERT INTO einvoice_buyers (workspace_id, id, contact_id, electronic_address, buyer_reference)
               VALUES ($1, $2, $2, $3, $4)
               ON CONFLICT (workspace_id, id) DO UPDATE SET electronic_address = $3, buyer_reference = $4""",
            *(ctx.workspace.id, contact.id, after.electronic_address, after.buyer_reference),
        )
        summary = f"changed how e-invoices address {contact.name}"
        ctx.record(Effect("contact.updated", contact.id, summary, party_id=contact.id))
        ctx.undo_with("updateEinvoiceBuyer", **before.model_dump(exclude={"name"}))
    return after


async def erase_contact(ctx: Context, contact_id: UUID) -> None:
    await ctx.db.execute("DELETE FROM einvoice_buyers WHERE contact_id = $1", contact_id)
