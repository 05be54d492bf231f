from uuid import UUID

from pydantic import Field

from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, Currency, View
from services.tools.tool import Kind, tool
from workspaces.contacts.queries import read_contact
from workspaces.ledger.terms import Side, SystemAccount
from workspaces.overview.balances import OpenItemView
from workspaces.payments.tools import PaymentId, PaymentInFull, get_payment

# As many as one payment can be set against.
_MOST_INVOICES = 200


class BankAccount(View):
    code: str
    name: str


class PreparePayment(Args):
    contact_id: UUID
    side: Side = Side.SALES
    currency: Currency | None = Field(None, description="By default that of their oldest open invoice.")


class Payable(View):
    contact_name: str
    currency: str
    currencies: list[str] = Field(description="Those in which something is open.")
    invoices: list[OpenItemView]
    bank_accounts: list[BankAccount]


class ExaminedPayment(PaymentInFull):
    account_name: str
    bank_accounts: list[BankAccount]


async def bank_accounts(ctx: Context, currency: str) -> list[BankAccount]:
    """Those that money in this currency can pass through, the main one first, for a caller who may book it."""
    if not ctx.caller.may(Permission.PAYMENTS_RECORD):
        return []
    rows = await ctx.db.fetch(
        """SELECT code, name FROM accounts WHERE bank_currency IN ($1, $2) AND NOT archived
           ORDER BY use IS DISTINCT FROM $3, code""",
        currency,
        ctx.workspace.currency,
        SystemAccount.BANK,
    )
    return [BankAccount(**row) for row in rows]


@tool(Permission.PAYMENTS_RECORD, Kind.READ, pages_only=True)
async def prepare_payment(ctx: Context, args: PreparePayment) -> Payable:
    """A contact's invoices that one recordPayment could settle, the longest due first.

    Example: preparePayment({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    contact = await read_contact(ctx.db, args.contact_id)
    theirs = "FROM open_items WHERE remaining <> 0 AND remaining > 0 AND source = 'invoice' AND contact_id = $1"
    rows = await ctx.db.fetch(
        f"SELECT currency {theirs} AND side = $2 GROUP BY 1 ORDER BY min(due_date), 1", contact.contact_id, args.side
    )
    currencies = [row["currency"] for row in rows]
    currency = args.currency or next(iter(currencies), contact.currency or ctx.workspace.currency)
    invoices = await ctx.db.fetch(
        f"SELECT id AS record_id, * {theirs} AND side = $2 AND currency = $3 ORDER BY due_date, id LIMIT $4",
        contact.contact_id,
        args.side,
        currency,
        _MOST_INVOICES,
    )
    return Payable(
        contact_name=contact.name,
        currency=currency,
        currencies=currencies,
        invoices=[OpenItemView(**row) for row in invoices],
        bank_accounts=await bank_accounts(ctx, currency),
    )


@tool(Permission.PAYMENTS_READ, Kind.READ, pages_only=True, varies_by_role=True)
async def examine_payment(ctx: Context, args: PaymentId) -> ExaminedPayment:
    """What getPayment gives, and what is needed to refund it.

    Example: examinePayment({"payment_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    payment = await get_payment.run(ctx, args)
    return ExaminedPayment(
        **dict(payment),
        account_name=await ctx.db.fetchval("SELECT name FROM accounts WHERE code = $1", payment.account),
        bank_accounts=await bank_accounts(ctx, payment.currency) if payment.unallocated else [],
    )
