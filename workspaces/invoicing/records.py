from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from services.identity.permissions import Permission
from services.records import fields
from services.records.listings import Listing, Values
from services.records.tables import NO_USE, Loading, Role, TableRule, Treatment, Use
from services.records.types import ListRule, QuickSearch, RecordType, Series
from workspaces.contacts.records import contact_fields
from workspaces.documents.kinds import lines_rule
from workspaces.invoicing.future_dated import DUE_TODAY, OVERDUE_TODAY, STATUS_TODAY
from workspaces.invoicing.terms import Frequency, InvoiceType, Mode, Status


def _series(kind: InvoiceType, prefix: str) -> Series:
    # A bill that was brought in has its supplier's number, which is not ours to keep apart.
    old = f"r.type = '{kind}' AND r.sequence IS NULL AND r.status IN ('approved', 'paid')"
    issued = f"r.type = '{kind}' AND r.sequence IS NOT NULL"
    return Series(kind.value, prefix, issued, brought_in=old if kind.startswith("sales") else "false")


INVOICE = RecordType(
    name="invoice",
    noun="invoice",
    plural="invoices and bills",
    order=20,
    table="invoices",
    label="r.number",
    contact="r.contact_id",
    in_books="r.status <> 'draft'",
    lookup="number",
    retired="r.status = 'void'",
    fields=[
        fields.text("number", "Number"),
        fields.choice("type", "Type", InvoiceType),
        fields.choice("status", "Status", Status, STATUS_TODAY).calling(approved="Open"),
        fields.yes_no("overdue", "Overdue", OVERDUE_TODAY),
        *contact_fields(),
        fields.date("invoice_date", "Date"),
        fields.date("due_date", "Due").sorted_as("coalesce(r.due_date, r.invoice_date)"),
        fields.text("reference", "Reference"),
        fields.text("currency", "Currency"),
        fields.price("net_total", "Net", currency="currency"),
        fields.price("tax_total", "Tax", currency="currency"),
        fields.money("total", "Total", currency="currency"),
        fields.money("amount_due", "Amount due", DUE_TODAY, currency="currency"),
        fields.price("written_off", "Written off", currency="currency"),
        fields.moment("sent_at", "Sent"),
        fields.moment("created_at", "Added"),
    ],
    background=("status", "settled", "written_off"),
    read=Permission.INVOICES_READ,
    write=Permission.INVOICES_DRAFT,
    id_argument="invoice_id",
    other_id_arguments=("credit_id",),
    search_tool="searchInvoices",
    get_tool="getInvoice",
    print_tool="printInvoice",
    create_tools=("createInvoice", "creditInvoice"),
    update_tools=("updateInvoice",),
    events=(
        *("created", "updated", "deleted", "approved", "sent", "voided", "credited", "part_paid", "paid"),
        *("reopened", "reminded", "written_off", "write_off_reversed"),
    ),
    series=[
        _series(InvoiceType.SALES_INVOICE, "INV-"),
        _series(InvoiceType.SALES_CREDIT_NOTE, "CN-"),
        _series(InvoiceType.PURCHASE_INVOICE, "BILL-"),
        _series(InvoiceType.PURCHASE_CREDIT_NOTE, "SCN-"),
    ],
    page="/invoices/{}",
    icon="file-text",
    quick_search=QuickSearch("number", ("contact_name", "total"), {"totals": False, "by_index_only": True}),
    listing=ListRule(sorted_by=("-invoice_date",), totals_by=("type", "status")),
)
RECURRING_INVOICE = RecordType(
    name="recurring_invoice",
    noun="recurring invoice",
    plural="recurring invoices",
    order=22,
    table="recurring_invoices",
    label="'a recurring invoice'",
    contact="r.contact_id",
    fields=[
        *contact_fields(),
        fields.choice("type", "Type", (InvoiceType.SALES_INVOICE, InvoiceType.PURCHASE_INVOICE)),
        fields.choice("frequency", "Repeats", Frequency),
        fields.choice("mode", "Each is", Mode).calling(
            draft="Kept as a draft", approve="Approved", send="Approved and sent"
        ),
        fields.text("reference", "Reference"),
        fields.date("start_date", "Starts"),
        fields.date("end_date", "Ends"),
        fields.date("next_date", "Next invoice"),
        fields.date("last_date", "Last invoice"),
        fields.yes_no("active", "Active"),
        fields.text("problem", "Problem"),
        fields.text("runs_as", "Runs as", "(SELECT email FROM known_people WHERE id = r.person_id)"),
        fields.text("currency", "Currency"),
        fields.money("total", "Total", currency="currency"),
        fields.moment("created_at", "Added"),
    ],
    background=(
        *("next_date", "last_date", "last_invoice_id", "billed_until", "problem", "failed_on", "person_id", "by_agent"),
    ),
    read=Permission.INVOICES_READ,
    write=Permission.INVOICES_DRAFT,
    id_argument="recurring_id",
    search_tool="searchRecurringInvoices",
    get_tool="getRecurringInvoice",
    update_tools=("saveRecurringInvoice",),
    page="/recurring/{}",
    icon="repeat",
    listing=ListRule(totals_by=("type", "frequency")),
)

_OF_DEPOSITS = ("deposit_order_id", "deposit_id", "deposit_line", "deposit_base")
TABLES = [
    TableRule(
        "open_items",
        Role.DETAIL,
        use=Use("an unpaid invoice or an unused payment or credit", "t.remaining <> 0"),
        merging_needs=(Permission.INVOICES_APPROVE, "merge away a contact who has entries in the books"),
    ),
    TableRule(
        "invoices",
        Role.RECORD,
        "invoice",
        named_by=("number",),
        lines=("invoice_lines", "invoice_id", "Lines"),
        running=("sequence", "sent_at", "reminded_at", "hold_reminders"),
        hidden=("type", "number", "taxes", "parties"),
        use=Use("an invoice or a bill", "t.status <> 'void'"),
    ),
    TableRule(
        "recurring_invoices",
        Role.RECORD,
        "recurring invoice",
        lines=("recurring_invoice_lines", "recurring_id", "Lines"),
        hidden=("by_agent", "problem", "failed_on", "taxes"),
        use=Use("a recurring invoice", "t.next_date IS NOT NULL"),
        # The workspace that was exported may still be running, and nobody should be billed twice.
        loading=Loading(fixed={"active": "false", "next_date": "NULL::date"}),
    ),
    replace(
        lines_rule(
            "invoice_lines",
            "invoice_id",
            "invoices",
            "a line on an invoice or a bill",
            "status <> 'void'",
            "credits_line",
            "credits_quantity",
            *_OF_DEPOSITS,
        ),
        bound_if_set=("tax_amount", *_OF_DEPOSITS),
    ),
    lines_rule(
        "recurring_invoice_lines",
        "recurring_id",
        "recurring_invoices",
        "a line on a recurring invoice",
        "next_date IS NOT NULL",
    ),
    TableRule("write_offs", Role.RECORD, "write-off"),
    TableRule("allocations", Role.DETAIL),
    TableRule("goods_lots", Role.RUNNING, use=NO_USE),
    TableRule("goods_matches", Role.RUNNING),
    TableRule("invoice_links", Role.RUNNING, archive=Treatment.LEFT_OUT),
    TableRule("reminder_schedules", archive=Treatment.FOR_REFERENCE),
]


def _customer_statement(found: Any) -> Iterator[Values]:
    for account in found.accounts:
        yield {"currency": account.currency, "label": "Opening balance", "balance": account.opening}
        yield from (dict(moved) | {"currency": account.currency} for moved in account.movements)
        yield {"currency": account.currency, "label": "Closing balance", "balance": account.closing}
        if account.overdue:
            yield {"currency": account.currency, "label": "Of which overdue", "balance": account.overdue}


EXPORTS = [
    Listing("invoices", "searchInvoices", fixed={"totals": False}),
    Listing("recurring-invoices", "searchRecurringInvoices", ("items", "lines"), in_full_by="recurring_id"),
    Listing(
        "customer-statement",
        "getCustomerStatement",
        (),
        ("date_from", "date_to"),
        after=_customer_statement,
        columns=("date", "label", "source", "currency", "amount", "balance"),
    ),
]
