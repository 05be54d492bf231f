"""Making the file for an approved invoice or credit note."""

import asyncio
from typing import Annotated, Any
from uuid import UUID

from services.base.process_pool import run_in_process
from services.base.refusals import Conflict
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Bulky, View
from services.tools.tool import Kind, tool
from workspaces.company.tools.logo import read_logo
from workspaces.documents.printing import Printable, file_stem
from workspaces.einvoices.cii import write_cii
from workspaces.einvoices.document import Code, Document, Format
from workspaces.einvoices.factur_x import embed_xml
from workspaces.einvoices.identifiers import compact
from workspaces.einvoices.missing_fields import Gap, Place, gaps_in
from workspaces.einvoices.outgoing import EXEMPT, describe
from workspaces.einvoices.parties import read_seller
from workspaces.einvoices.ubl import write_ubl
from workspaces.invoicing.as_sent import as_sent
from workspaces.invoicing.document import InvoiceDocument, load_invoice
from workspaces.invoicing.printed import document_of
from workspaces.invoicing.schemas import InvoiceId
from workspaces.invoicing.terms import Status
from workspaces.ledger.terms import Side

_FILLED_BY = {
    Place.COMPANY: "updateCompany",
    Place.SETTINGS: "updateEinvoiceSettings",
    Place.CONTACT: "updateContact",
    Place.BUYER: "updateEinvoiceBuyer",
}


class Readiness(View):
    format: Format
    gaps: list[Gap]


class Checked(View):
    invoice_id: UUID
    number: str
    contact_id: UUID | None
    formats: list[Readiness]


class MakeEinvoice(InvoiceId):
    format: Format


class Made(View):
    filename: str
    media_type: str
    xml: Annotated[str, Bulky]
    workspace_id: UUID
    # For Factur-X: what goes on the page. It is rendered once the transaction is over.
    printed: dict[str, Any] | None = None
    logo_base64: Annotated[str, Bulky] = ""


@tool(Permission.INVOICES_READ, Kind.READ, synonyms="validate electronic Peppol XRechnung ZUGFeRD Factur-X UBL")
async def check_einvoice(ctx: Context, args: InvoiceId) -> Checked:
    """Say what is missing for each form of e-invoice.

    Example: checkEinvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    doc, document = await _load(ctx, args.invoice_id)
    formats = [Readiness(format=form, gaps=gaps_in(document, form)) for form in Format]
    return Checked(
        invoice_id=args.invoice_id, number=document.number, contact_id=doc.header.contact_id, formats=formats
    )


@tool(
    Permission.INVOICES_READ, Kind.READ, synonyms="generate export electronic XML Peppol XRechnung ZUGFeRD Factur-X UBL"
)
async def make_einvoice(ctx: Context, args: MakeEinvoice) -> Made:
    """Make an e-invoice (Peppol, XRechnung or Factur-X) of an approved sales invoice or credit note.

    Example: makeEinvoice({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "format": "peppol"})
    """
    doc, document = await _load(ctx, args.invoice_id)
    if gaps := gaps_in(document, args.format):
        tools = dict.fromkeys(_FILLED_BY[gap.place] for gap in gaps if gap.place in _FILLED_BY)
        raise Conflict(
            " ".join(["This e-invoice cannot be made yet.", *(gap.message for gap in gaps)]),
            next_step=f"Add what is missing with {' and '.join(tools)}." if tools else "",
        )
    stem = file_stem(document.number)
    if args.format is not Format.FACTUR_X:
        xml = await asyncio.to_thread(write_ubl, document, args.format)
        return Made(
            filename=f"{stem}-{args.format}.xml",
            media_type="application/xml",
            xml=xml.decode(),
            workspace_id=ctx.workspace.id,
        )
    printed = await document_of(ctx.db, ctx.workspace, doc)
    # The reader must see what their system reads: why it is exempt, and the account to pay.
    printed["remarks"] += [tax.reason for tax in document.taxes if tax.code == Code.EXEMPT and tax.reason != EXEMPT]
    for iban in document.accounts:
        if iban not in compact(printed["payment"]):
            printed["payment"] = f"{printed['payment']}\nIBAN {iban}".strip()
    return Made(
        filename=f"{stem}.pdf",
        media_type="application/pdf",
        xml=(await asyncio.to_thread(write_cii, document)).decode(),
        workspace_id=ctx.workspace.id,
        printed=printed,
        logo_base64=await read_logo(ctx.db),
    )


async def _load(ctx: Context, invoice_id: UUID) -> tuple[InvoiceDocument, Document]:
    doc = await load_invoice(ctx.db, invoice_id)
    if doc.header.kind.side is not Side.SALES or doc.header.status in (Status.DRAFT, Status.VOID):
        raise Conflict("Only an approved sales invoice or credit note can be made into an e-invoice.")
    credited = doc.header.credits_invoice_id
    if await ctx.db.fetchval("SELECT sequence IS NULL FROM invoices WHERE id = $1", credited or invoice_id):
        # It holds only what was still due, with no lines or tax, and would pass for an exempt sale.
        raise Conflict(
            "The invoice was issued in the old books, so its lines and tax are not here to make an e-invoice of."
        )
    doc = await as_sent(ctx.db, doc)
    return doc, await describe(ctx.db, ctx.workspace, doc, await read_seller(ctx.db))


async def file_of(made: Made) -> bytes:
    if made.printed is None:
        return made.xml.encode()
    page = Printable(document=made.printed, logo_base64=made.logo_base64, workspace_id=made.workspace_id)
    title, author = f"{made.printed['title']} {made.printed['number']}", made.printed["sender"]["name"]
    pdf = await page.pdf(archival=True)
    return await run_in_process(made.workspace_id, embed_xml, pdf, made.xml.encode(), title, author)
