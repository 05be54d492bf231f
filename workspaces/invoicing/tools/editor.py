from pydantic import Field

from services.base.refusals import Refusal
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Notice, View
from services.tools.tool import Kind, tool
from workspaces.company.tools.details import CompanyView, read_company
from workspaces.contacts.schemas import ContactView
from workspaces.documents.schemas import MAX_LINES
from workspaces.invoicing.document import invoice_view
from workspaces.invoicing.drafting import draft_invoice
from workspaces.invoicing.schemas import CreateInvoice, InvoiceView
from workspaces.invoicing.stock_hooks import stock_of
from workspaces.ledger.taxes import load_tax_types
from workspaces.ledger.terms import CONTROLLED, AccountType, Side
from workspaces.ledger.tools.accounts import AccountView
from workspaces.ledger.tools.tax_types import TaxTypeView, tax_type_view
from workspaces.ledger.tools.tracking import CategoryView, ListTrackingCategories, list_tracking_categories


class PrepareEditor(Args):
    side: Side


class Editor(View):
    side: Side
    company: CompanyView
    tax_types: list[TaxTypeView]
    accounts: list[AccountView] = Field(description="Those that suit a line. Empty if your role may not see them.")
    categories: list[CategoryView]
    has_items: bool
    has_stock: bool


class Preview(View):
    invoice: InvoiceView | None = None
    contact: ContactView | None = None
    problem: Notice | None = None


@tool(Permission.WORKSPACE_READ, Kind.READ, pages_only=True, varies_by_role=True)
async def prepare_editor(ctx: Context, args: PrepareEditor) -> Editor:
    """The letterhead of a new document, and the tax types and accounts that its lines can carry.

    Example: prepareEditor({"side": "sales"})
    """
    accounts = []
    if ctx.caller.may(Permission.LEDGER_READ):
        accounts = await ctx.db.fetch(
            """SELECT * FROM accounts WHERE type = ANY ($1) AND NOT archived AND bank_currency IS NULL
               AND coalesce(use <> ALL ($2), true) ORDER BY code""",
            [AccountType.INCOME] if args.side is Side.SALES else [AccountType.EXPENSE, AccountType.ASSET],
            list(CONTROLLED),
        )
    return Editor(
        side=args.side,
        company=await read_company(ctx.db),
        tax_types=[
            tax_type_view(dict(row, archived=False), ctx.workspace.country) for row in await load_tax_types(ctx.db)
        ],
        accounts=[AccountView(**row) for row in accounts],
        categories=(await list_tracking_categories.run(ctx, ListTrackingCategories(include_archived=True))).items,
        has_items=ctx.caller.may(Permission.ITEMS_READ) and await ctx.db.fetchval("SELECT EXISTS (SELECT FROM items)"),
        has_stock=ctx.caller.may(Permission.STOCK_READ) and await stock_of(ctx).is_in_use(ctx.db),
    )


@tool(Permission.INVOICES_DRAFT, Kind.READ, pages_only=True, varies_by_role=True)
async def preview_invoice(ctx: Context, args: CreateInvoice) -> Preview:
    """The draft that createInvoice would make, without making it.

    Example: previewInvoice({"type": "sales_invoice", "lines": [{"description": "Design work", "unit_price": 400}]})
    """
    try:
        doc = await draft_invoice(ctx, args)
    except Refusal as refusal:
        # Half-typed input is no event for the audit trail.
        return Preview(problem=refusal.message)
    return Preview(
        invoice=await invoice_view(ctx.db, ctx.workspace, doc, line_limit=MAX_LINES),
        contact=doc.contact if ctx.caller.may(Permission.CONTACTS_READ) else None,
    )
