from sqlmodel import Field

from services.db.tables import InWorkspace
from workspaces.company.payment_terms import PaymentBasis


class Company(InWorkspace, table=True):
    """What the business prints on its documents. Its name and country are on the workspace."""

    __tablename__ = "companies"

    street: str = ""
    city: str = ""
    region: str = ""
    postal_code: str = ""
    email: str = ""
    phone: str = ""
    tax_number: str = ""
    company_number: str = ""
    bank_details: str = ""
    invoice_footer: str = ""
    payment_days: int = 30
    payment_basis: str = PaymentBasis.AFTER_DATE
    logo_png: bytes | None = None


class NumberSeries(InWorkspace, table=True):
    __tablename__ = "number_series"

    kind: str = Field(primary_key=True)
    prefix: str
    digits: int
    # Numbers run without a gap from `first` to `last`, which is one less than `first` while none is used.
    first: int
    last: int
