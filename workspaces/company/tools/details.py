from pydantic import Field

from services.audit.effects import Effect, Measure
from services.db.transaction import Transaction
from services.identity.models import Workspace
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, EmailOrBlank, Line, Name, NoArgs, Text, Timezone, View
from services.tools.tool import Kind, tool
from workspaces.company.models import Company
from workspaces.company.payment_terms import BASIS_EXPLAINED, PaymentBasis


class UpdateCompany(Args):
    name: Name | None = None
    timezone: Timezone | None = None
    tax_registered: bool | None = Field(None, description="False if the business charges no VAT or sales tax.")
    street: Line | None = None
    city: Line | None = None
    region: Line | None = None
    postal_code: Line | None = None
    email: EmailOrBlank | None = Field(None, description="Where customers' replies go.")
    phone: Line | None = None
    tax_number: Line | None = None
    company_number: Line | None = None
    bank_details: Text | None = Field(None, description="How to pay, as printed on invoices.")
    invoice_footer: Text | None = None
    payment_days: int | None = Field(None, ge=0, le=365, description="The usual number of days to pay.")
    payment_basis: PaymentBasis | None = Field(None, description=BASIS_EXPLAINED)


class CompanyView(View):
    name: str
    country: str
    currency: str
    timezone: str
    tax_registered: bool
    street: str
    city: str
    region: str
    postal_code: str
    email: str
    phone: str
    tax_number: str
    company_number: str
    bank_details: str
    invoice_footer: str
    payment_days: int
    payment_basis: PaymentBasis
    has_logo: bool


async def read_company(db: Transaction) -> CompanyView:
    columns = ", ".join(CompanyView.model_fields).replace("has_logo", "logo_png IS NOT NULL AS has_logo")
    [row] = await db.fetch(f"SELECT {columns} FROM companies c JOIN workspaces w ON w.id = c.workspace_id")
    return CompanyView(**row)


@tool(
    Permission.WORKSPACE_READ, Kind.READ, synonyms="organisation organization business profile settings our VAT number"
)
async def get_company(ctx: Context, args: NoArgs) -> CompanyView:
    """Read this business's own details: its name, address, currency, time zone and usual payment terms.

    Example: getCompany({})
    """
    return await read_company(ctx.db)


@tool(
    Permission.WORKSPACE_MANAGE,
    Kind.UPDATE,
    undo="updateCompany",
    synonyms="organisation organization business profile settings our address VAT number payment terms footer",
)
async def update_company(ctx: Context, args: UpdateCompany) -> CompanyView:
    """Change this business's own details. Fields left out stay, and "" clears one. Approved invoices keep the details
    that they were approved with. For a customer or supplier use updateContact.

    Example: updateCompany({"street": "4 Mill Lane", "city": "Leeds", "payment_days": 14})
    """
    session, workspace_id = ctx.db.session, ctx.workspace.id
    company = await session.get_one(Company, workspace_id, with_for_update=True, populate_existing=True)
    workspace = await session.get_one(Workspace, workspace_id, populate_existing=True)
    before = {}
    for name, value in args.given().items():
        row = company if name in Company.model_fields else workspace
        if getattr(row, name) != value:
            before[name] = getattr(row, name)
            setattr(row, name, value)
    if before:
        changed = ", ".join(sorted(before)).replace("_", " ")
        ctx.record(Effect("company.updated", workspace_id, f"changed the company's {changed}"))
        ctx.undo_with("updateCompany", **before)
    # The footer is printed on every invoice too, so it could redirect a payment just as well.
    if before.keys() & {"bank_details", "invoice_footer"}:
        printed = f"{company.bank_details}\n{company.invoice_footer}".strip()
        summary = f"changed how invoices say to pay: {printed or 'nothing'}"
        ctx.record(
            Effect("company.bank_details_changed", workspace_id, summary, Measure.BANK_DETAILS_CHANGED, terms=printed)
        )
    return await read_company(ctx.db)
