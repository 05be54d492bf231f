"""Invoices and their lines. Every measure is in the workspace's currency, and a credit note lessens it."""

from dataclasses import replace

from services.base.messages import Message, joined
from services.identity.permissions import Permission
from services.records import fields
from services.records.datasets import COUNT, Aggregate, Dataset, LeftOut, Measure, SavedReport, dataset_of
from services.records.fields import RecordField
from workspaces.contacts.records import contact_fields
from workspaces.invoicing.future_dated import DUE_TODAY, LATER_TODAY, STATUS_TODAY
from workspaces.invoicing.records import INVOICE
from workspaces.invoicing.searching import LINES, NOTES, SEARCHED
from workspaces.invoicing.terms import InvoiceType
from workspaces.ledger.datasets import account_fields, tracking_fields
from workspaces.ledger.terms import Side, SystemAccount

NO_BILL = Message(
    "Card and bank spending with no bill is among the bank transactions, or the bank lines until it is booked.",
    "Ask the dataset bank_transactions or bank_lines.",
)
_IS_CREDIT = "r.type IN ('sales_credit_note', 'purchase_credit_note')"
_SIGN = f"(CASE WHEN {_IS_CREDIT} THEN -1 ELSE 1 END)"
# Only a draft can be in a foreign currency and have no rate.
_RATE = "coalesce(r.exchange_rate, CASE WHEN r.currency = (SELECT currency FROM workspaces) THEN 1 END)"
_TOTAL = f"coalesce(o.base_amount, {_SIGN} * r.total * {_RATE})"
_TAX = f"""coalesce((SELECT sum(t.output_tax) FROM tax_lines t WHERE t.entry_id = r.entry_id AND t.side = 'sales'
                     AND r.exchange_rate <> 1), {_SIGN} * round(r.tax_total * {_RATE}, scale(o.base_amount)),
                    {_SIGN} * r.tax_total * {_RATE})"""
_DUE = f"""CASE WHEN o.id IS NOT NULL AND r.status <> 'void' AND {LATER_TODAY} = 0 THEN o.base_remaining
           ELSE {_SIGN} * {DUE_TODAY} * {_RATE} END"""
_IN_BASE = {"net_total": ("Net", f"({_TOTAL} - {_TAX})"), "tax_total": ("Tax", _TAX), "total": ("Total", _TOTAL)}
_IN_BASE |= {"amount_due": ("Amount due", _DUE)}
# One that was only credited, or was written off, says nothing of how promptly its contact pays.
_PAID_ON = f"""CASE WHEN {STATUS_TODAY} = 'paid' AND r.written_off = 0 THEN (
    SELECT max(paid.date) FROM allocations a JOIN open_items paid ON paid.id = a.credit_id AND paid.source = 'payment'
    WHERE a.charge_id = r.id AND a.released_on IS NULL) END"""
_DAYS_TO_PAY = f"({_PAID_ON} - r.invoice_date)::numeric"

INVOICES = dataset_of(
    INVOICE,
    NOTES,
    LINES,
    fields.choice("side", "Side", Side, "split_part(r.type, '_', 1)").calling(purchase="Purchases"),
    *(fields.money(f"base_{key}", f"{label} in your currency", sql) for key, (label, sql) in _IN_BASE.items()),
    fields.date("paid_on", "Paid on", _PAID_ON).only_for(Permission.PAYMENTS_READ),
    fields.number("days_to_pay", "Days to pay", _DAYS_TO_PAY).only_for(Permission.PAYMENTS_READ),
    name="invoices",
    about="A row for each sales invoice, bill and credit note. Its amounts are as printed. The measures and the base_ "
    "fields are in the workspace's currency, and negative for a credit note.",
    optional_joins={"o": "LEFT JOIN open_items o ON o.id = r.id"},
    measures=[
        *(Measure(key, label, f"base_{key}", apart_by=["side"]) for key, (label, _) in _IN_BASE.items()),
        COUNT,
        Measure("days_to_pay", "Average days to pay", "days_to_pay", Aggregate.AVERAGE, decimals=1, apart_by=["side"]),
    ],
    columns=(
        *("invoice_id", "number", "type", "status", "contact_name", "invoice_date", "due_date", "reference"),
        *("currency", "total", "amount_due"),
    ),
    searched=(*SEARCHED, NOTES.key, LINES.key),
    apart_by=("type",),
    told_by={"side": ("type", "number"), "type": ("number",)},
    if_not_found=NO_BILL,
    left_out=LeftOut("status", "r.status NOT IN ('draft', 'void')", "Totals and measures leave out drafts and voids."),
)


def _booked_net(side: Side, usual: str) -> str:
    """A foreign line's share of what was posted for its account, so that lines add up to the books after rounding.

    A posting that is further off than rounding explains holds tax that was not reclaimed, which is no part of the net.
    """
    share = f"""
        SELECT l.net * posted / written FROM (
            SELECT {-side.sign} * sum(amount) AS posted FROM journal_lines WHERE entry_id = r.entry_id
            AND account_id = coalesce(l.account_id, {usual}) AND tracking IS NOT DISTINCT FROM l.tracking
        ) books, (
            SELECT count(*) AS lines, nullif(sum(net) FILTER (
                WHERE coalesce(account_id, {usual}) = coalesce(l.account_id, {usual})
                AND tracking IS NOT DISTINCT FROM l.tracking), 0) AS written
            FROM invoice_lines WHERE invoice_id = r.id
        ) document WHERE abs(posted - {_SIGN} * written * r.exchange_rate) <= (lines + 1) * 0.1 ^ scale(posted)"""
    return f"""CASE WHEN r.exchange_rate <> 1 THEN coalesce(({share}), {_SIGN} * l.net * r.exchange_rate)
                    WHEN {_IS_CREDIT} THEN -l.net ELSE l.net END"""


def _line_fields(side: Side, usual_account: SystemAccount, contact: str) -> list[RecordField]:
    usual = f"(SELECT id FROM accounts WHERE use = '{usual_account}')"
    contact_id, contact_name = contact_fields(label=contact)
    # A credit of an amount is printed as one unit, and takes back none.
    quantity = f"CASE WHEN {_IS_CREDIT} THEN -coalesce(l.credits_quantity, l.quantity) ELSE l.quantity END"
    discount = f"""{_SIGN} * l.quantity * l.unit_price * l.discount_percent * coalesce(r.exchange_rate, 1)
                   / (100 + CASE WHEN r.prices_include_tax THEN coalesce(l.tax_rate, 0) ELSE 0 END)"""
    return [
        fields.date("date", "Date", "r.invoice_date"),
        fields.reference("invoice_id", "Invoice", "invoice", "r.id"),
        fields.text("number", "Number"),
        fields.choice("type", "Type", (each for each in InvoiceType if each.side is side)),
        fields.text("reference", "Reference"),
        contact_id,
        replace(contact_name, key="contact"),
        fields.reference("item_id", "Item", "item", "l.item_id"),
        fields.name_of("sku", "SKU", "items", "l.item_id", "sku"),
        fields.name_of("item", "Item", "items", "l.item_id"),
        fields.text("description", "Description", "l.description"),
        *account_fields(f"coalesce(l.account_id, {usual})"),
        fields.text("tax_type", "Tax type", "l.tax_type"),
        fields.text("currency", "Currency"),
        fields.price("unit_price", "Unit price", "l.unit_price", currency="currency"),
        fields.number("discount_percent", "Discount %", "l.discount_percent"),
        replace(fields.number("quantity", "Quantity", quantity), summed=True),
        fields.money("net", "Net", _booked_net(side, usual)),
        fields.money("discount", "Discount", f"({discount})"),
    ]


def lines_of(side: Side, name: str, about: str, usual_account: SystemAccount, contact: str) -> Dataset:
    return Dataset(
        name=name,
        about=f"{about} Credit notes are negative, and drafts, voids and deposits are left out. net is before tax, "
        "in the workspace's currency. tags and custom fields are the document's.",
        read=Permission.INVOICES_READ,
        table="invoices",
        joins="JOIN invoice_lines l ON l.invoice_id = r.id",
        # One that came from earlier books has no sequence, and its one line is only what was still unpaid.
        where=f"""r.type IN ('{side}_invoice', '{side}_credit_note') AND r.status IN ('approved', 'paid')
                  AND r.sequence IS NOT NULL AND l.deposit_id IS NULL""",
        row_key="r.id, l.line",
        record_type=INVOICE,
        fields=_line_fields(side, usual_account, contact),
        workspace_fields=tracking_fields("l.tracking"),
        measures=[
            Measure("net", "Net", "net"),
            Measure("quantity", "Quantity", "quantity"),
            Measure("discount", "Discount", "discount"),
            replace(COUNT, label="Lines"),
            Measure("documents", "Documents", "invoice_id", Aggregate.DISTINCT),
            Measure("contacts", f"{contact}s", "contact_id", Aggregate.DISTINCT),
        ],
        date="date",
        columns=("date", "number", "contact", "sku", "description", "quantity", "net"),
        searched=("number", "reference", "contact", "sku", "description", "net"),
    )


# The stock feature adds their cost, and declares them.
SALES_LINES = lines_of(Side.SALES, "sales_lines", "A row for each line that was sold.", SystemAccount.SALES, "Customer")
PURCHASE_LINES = replace(
    lines_of(Side.PURCHASE, "purchase_lines", "A row for each line of a bill.", SystemAccount.PURCHASES, "Supplier"),
    if_not_found=joined(["A bill's total with tax is in invoices.", NO_BILL]),
    reports=[
        SavedReport(
            name="Spend by supplier",
            about="What each supplier has billed you, before tax.",
            query={"group_by": ["contact"], "measures": ["net"]},
        )
    ],
)
