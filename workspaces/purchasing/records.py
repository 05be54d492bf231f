from services.identity.permissions import Permission
from services.records import fields
from services.records.fields import TODAY, FieldType
from services.records.listings import Listing
from services.records.tables import Role, TableRule, Use
from services.records.types import ListRule, QuickSearch, RecordType, Series
from workspaces.contacts.records import contact_fields
from workspaces.documents.kinds import lines_rule
from workspaces.invoicing.sources import LATEST_INVOICE
from workspaces.purchasing.terms import Billing, OrderStatus

_BILL = LATEST_INVOICE.format("r.id")
_BILL_NUMBER = f"(SELECT number FROM invoices WHERE id = {_BILL})"

PURCHASE_ORDER = RecordType(
    name="purchase_order",
    noun="purchase order",
    plural="purchase orders",
    order=70,
    table="purchase_orders",
    label="r.number",
    contact="r.contact_id",
    lookup="number",
    fields=[
        fields.text("number", "Number").sorted_as("r.sequence", FieldType.NUMBER),
        fields.choice("status", "Status", OrderStatus),
        fields.choice("billing", "Billing", Billing),
        fields.yes_no(
            "late", "Late", f"r.status = 'open' AND r.expected_date IS NOT NULL AND r.expected_date < {TODAY}"
        ),
        *contact_fields(label="Supplier"),
        fields.text("location", "Location", "(SELECT name FROM stock_locations WHERE id = r.location_id)"),
        fields.date("order_date", "Date"),
        fields.date("expected_date", "Expected"),
        fields.text("reference", "Reference"),
        fields.text("currency", "Currency"),
        fields.price("net_total", "Net", currency="currency"),
        fields.price("tax_total", "Tax", currency="currency"),
        fields.money("total", "Total", currency="currency"),
        fields.text("notes", "Notes"),
        fields.reference("bill_id", "Latest bill", "invoice", _BILL).only_for(Permission.INVOICES_READ),
        fields.text("bill_number", "Latest bill", _BILL_NUMBER).only_for(Permission.INVOICES_READ),
        fields.moment("sent_at", "Sent"),
        fields.moment("created_at", "Added"),
    ],
    background=("status", "sent_at"),
    read=Permission.STOCK_READ,
    write=Permission.STOCK_MOVE,
    id_argument="order_id",
    search_tool="searchPurchaseOrders",
    get_tool="getPurchaseOrder",
    print_tool="printPurchaseOrder",
    create_tools=("createPurchaseOrder",),
    update_tools=("updatePurchaseOrder",),
    events=("created", "updated", "sent", "received", "billed", "closed", "reopened"),
    series=[Series("purchase_order", "PO-")],
    page="/purchase-orders/{}",
    icon="shopping-cart",
    quick_search=QuickSearch("number", ("contact_name",)),
    listing=ListRule(sorted_by=("-number",), totals_by=("status",)),
    erase=["UPDATE purchase_orders SET reference = NULL, notes = NULL WHERE contact_id = $1"],
    free_text="notes",
)

TABLES = [
    TableRule(
        "purchase_orders",
        Role.RECORD,
        "purchase order",
        named_by=("number",),
        lines=("purchase_order_lines", "order_id", "Lines"),
        running=("sequence", "billing"),
        hidden=("number", "taxes", "deleted_draft_id"),
        use=Use("a purchase order", "t.status <> 'closed'"),
    ),
    lines_rule(
        "purchase_order_lines", "order_id", "purchase_orders", "a line on a purchase order", "status <> 'closed'"
    ),
]
EXPORTS = [Listing("purchase-orders", "searchPurchaseOrders", ("items", "lines"), in_full_by="order_id")]
