import datetime as dt
from decimal import Decimal
from typing import Literal
from uuid import UUID

from pydantic import Field

from services.base.money import show_money
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import View
from services.tools.tool import Kind, tool
from workspaces.audit.history import HistoryItem, history_of
from workspaces.contacts.credit import Credit, credit_of
from workspaces.contacts.queries import read_contact
from workspaces.contacts.recipients import ROLES, recipients_of
from workspaces.contacts.schemas import ContactId, ContactView
from workspaces.invoicing.credit_state import FULLY_CREDITED
from workspaces.invoicing.future_dated import CHANGING_LATER
from workspaces.ledger.terms import Side
from workspaces.mail.history import SentMail, mail_to
from workspaces.overview.balances import Balance, OpenItemView, balances, open_items_of
from workspaces.overview.payment_habits import PaymentHabits, payment_habits
from workspaces.sales.overview import ContactSales, sales_of_contact


class Health(View):
    status: Literal["good", "incomplete", "overdue", "archived"]
    notes: list[str]


class RecentInvoice(View):
    invoice_id: UUID
    type: str
    number: str
    status: str
    invoice_date: dt.date
    currency: str
    total: Decimal
    written_off: Decimal
    fully_credited: bool


class ExaminedContact(ContactView):
    health: Health
    balances: list[Balance] | None = Field(description="Null, like the next three, if your role may not see invoices.")
    open_items: list[OpenItemView] | None
    recent_invoices: list[RecentInvoice] | None
    payment_habits: PaymentHabits | None
    sales: ContactSales | None = Field(description="Null if your role may not see deals.")
    credit: Credit | None = Field(None, description="Null with no limit or stop, or if you may not see invoices.")
    emailed_to: dict[str, list[str]] = Field(description="By kind of document, whom it goes to by default.")
    emails: list[SentMail] = Field(description="The last five, with their outcomes. For all, use searchContactMail.")
    history: list[HistoryItem]


@tool(
    Permission.CONTACTS_READ,
    Kind.READ,
    varies_by_role=True,
    synonyms="customer client supplier vendor overview history balance owes",
)
async def examine_contact(ctx: Context, args: ContactId) -> ExaminedContact:
    """Everything to know before dealing with a customer or supplier, in one call: their details, what is missing or
    overdue, what is open, their unused credit, their credit limit and what counts against it, how promptly they pay,
    their deals, quotes, follow-ups and notes, and their recent history. For the details alone, getContact is enough.

    Example: examineContact({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    contact = await read_contact(ctx.db, args.contact_id)
    owed = open_items = recent = habits = credit = None
    if ctx.caller.may(Permission.INVOICES_READ):
        owed, open_items = await balances(ctx, contact.contact_id), await open_items_of(ctx, contact.contact_id)
        rows = await ctx.db.fetch(
            f"""SELECT id AS invoice_id, type, number, invoice_date, currency, total, written_off,
                       coalesce(today, status) AS status, today IS NULL AND {FULLY_CREDITED} AS fully_credited
                FROM (SELECT * FROM invoices WHERE contact_id = $2 ORDER BY invoice_date DESC, id DESC LIMIT 10) i
                LEFT JOIN (SELECT id, CASE total WHEN settled - settled_later THEN 'paid' ELSE 'approved' END AS today
                           FROM {CHANGING_LATER} i) later USING (id) ORDER BY invoice_date DESC, id DESC""",
            ctx.workspace.today(),
            contact.contact_id,
        )
        recent = [RecentInvoice(**row) for row in rows]
        credit = await credit_of(ctx, contact)
        habits = await payment_habits(ctx.db, contact.contact_id, ctx.workspace.today())
    return ExaminedContact(
        **dict(contact),
        health=_health(contact, owed or [], credit, ctx.workspace.currency),
        credit=credit,
        emailed_to={kind: recipients_of(contact, kind) for kind in ROLES},
        balances=owed,
        open_items=open_items,
        recent_invoices=recent,
        payment_habits=habits,
        sales=await sales_of_contact(ctx, contact.contact_id) if ctx.caller.may(Permission.SALES_READ) else None,
        emails=(await mail_to(ctx, contact.contact_id, 5)).items,
        history=await history_of(ctx, contact.contact_id, 10, with_mail=True),
    )


def _health(contact: ContactView, owed: list[Balance], standing: Credit | None, currency: str) -> Health:
    overdue = [
        f"{show_money(b.overdue, b.currency)} is overdue {'from' if b.side is Side.SALES else 'to'} them."
        for b in owed
        if b.overdue
    ]
    missing = []
    if not recipients_of(contact, "invoice"):
        missing.append("They have no email address to send invoices to.")
    if not (contact.street and contact.city):
        missing.append("They have no postal address to print on invoices.")
    credit = [f"{show_money(b.credit, b.currency)} of credit is unused." for b in owed if b.credit]
    held = ["They are on stop."] if contact.on_stop else []
    if standing and standing.available is not None and standing.available < 0:
        held.append(f"They are {show_money(-standing.available, currency)} over their credit limit.")
    notes = held + overdue + missing + credit
    if contact.archived:
        return Health(status="archived", notes=notes)
    return Health(status="overdue" if overdue else "incomplete" if missing else "good", notes=notes)
