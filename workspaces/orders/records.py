from dataclasses import replace

from services.identity.permissions import Permission
from services.records import fields
from services.records.fields import TODAY, FieldType
from services.records.listings import Listing
from services.records.tables import NO_USE, Role, TableRule, Use
from services.records.types import ListRule, QuickSearch, RecordType, Series
from workspaces.contacts.records import contact_fields
from workspaces.documents.kinds import lines_rule
from workspaces.orders.terms import InvoiceBy, Invoicing, SalesOrderStatus

IS_TO_DELIVER = "r.status IN ('confirmed', 'partly_delivered')"
_SOME_LINE = "EXISTS (SELECT FROM sales_order_lines WHERE order_id = r.id AND {} > 0 OFFSET 0)"
_ORDERS_OF_CONTACT = "(SELECT id FROM sales_orders WHERE contact_id = $1)"

SALES_ORDER = RecordType(
    name="sales_order",
    noun="sales order",
    plural="sales orders",
    order=37,
    table="sales_orders",
    label="r.number",
    contact="r.contact_id",
    lookup="number",
    also_named_with=Permission.STOCK_READ,
    fields=[
        fields.text("number", "Number").sorted_as("r.sequence", FieldType.NUMBER),
        fields.choice("status", "Status", SalesOrderStatus),
        fields.choice("invoicing", "Invoicing", Invoicing),
        *contact_fields(label="Customer"),
        fields.date("order_date", "Date"),
        fields.date("expected_date", "Expected"),
        fields.yes_no("late", "Late", f"{IS_TO_DELIVER} AND r.expected_date IS NOT NULL AND r.expected_date < {TODAY}"),
        fields.yes_no("can_deliver", "Ready to deliver", f"{IS_TO_DELIVER} AND {_SOME_LINE.format('reserved')}"),
        fields.yes_no("on_back_order", "On back-order", f"{IS_TO_DELIVER} AND {_SOME_LINE.format('back_ordered')}"),
        fields.yes_no("to_invoice", "To invoice"),
        fields.yes_no("to_credit", "To credit"),
        fields.choice("invoice_by", "Invoice by", InvoiceBy),
        fields.text("location", "Location", "(SELECT name FROM stock_locations WHERE id = r.location_id)"),
        fields.reference("quote_id", "Quote", "quote"),
        fields.text("reference", "Reference"),
        fields.text("currency", "Currency"),
        fields.price("net_total", "Net", currency="currency"),
        fields.price("tax_total", "Tax", currency="currency"),
        fields.money("total", "Total", currency="currency"),
        fields.text("notes", "Notes"),
        fields.moment("sent_at", "Sent"),
        fields.moment("created_at", "Added"),
    ],
    background=("status", "sent_at"),
    read=Permission.SALES_READ,
    write=Permission.SALES_WRITE,
    id_argument="order_id",
    search_tool="searchSalesOrders",
    get_tool="getSalesOrder",
    print_tool="printSalesOrder",
    create_tools=("createSalesOrder",),
    update_tools=("updateSalesOrder",),
    events=(
        *("created", "updated", "sent", "confirmed", "reserved", "back_ordered"),
        *("delivered", "returned", "invoiced", "closed", "cancelled"),
    ),
    series=[Series("sales_order", "SO-")],
    page="/sales-orders/{}",
    icon="clipboard-list",
    quick_search=QuickSearch("number", ("contact_name", "total")),
    listing=ListRule(
        sorted_by=("-number",),
        totals_by=("status",),
        columns=("number", "contact_name", "order_date", "status", "invoicing", "total"),
    ),
    erase=[
        """UPDATE sales_orders SET reference = NULL, notes = NULL, delivery_address = NULL, delivery_instructions = NULL
           WHERE contact_id = $1""",
        f"UPDATE sales_order_lines SET description = 'Erased' WHERE order_id IN {_ORDERS_OF_CONTACT}",
    ],
    free_text="notes",
)
# It holds no prices, so whoever may see stock may see it.
DELIVERY = RecordType(
    name="delivery",
    noun="delivery",
    plural="deliveries",
    order=73,
    table="order_deliveries",
    label="r.number",
    contact="r.contact_id",
    lookup="number",
    fields=[
        fields.text("number", "Number").sorted_as("r.sequence", FieldType.NUMBER),
        fields.date("date", "Date"),
        *contact_fields(label="Customer"),
        fields.reference("order_id", "Sales order", "sales_order"),
        fields.name_of("order_number", "Order number", "sales_orders", "r.order_id", "number"),
        fields.text("reference", "Reference"),
        fields.text("notes", "Notes"),
        fields.yes_no("reversed", "Reversed"),
        fields.moment("created_at", "Added"),
    ],
    read=Permission.STOCK_READ,
    write=Permission.STOCK_MOVE,
    id_argument="delivery_id",
    search_tool="searchOrderDeliveries",
    get_tool="getDelivery",
    print_tool="printDelivery",
    create_tools=("deliverSalesOrder",),
    events=("created", "returned", "reversed", "return_reversed"),
    series=[Series("delivery", "DN-")],
    page="/deliveries/{}",
    icon="truck",
    quick_search=QuickSearch("number", ("contact_name", "order_number")),
    listing=ListRule(sorted_by=("-number",), columns=("number", "date", "contact_name", "order_number", "reference")),
    erase=["UPDATE order_deliveries SET reference = NULL, notes = NULL, delivery_address = NULL WHERE contact_id = $1"],
    free_text="notes",
)

_IN_USE = "status <> 'cancelled'"
TABLES = [
    TableRule(
        "sales_orders",
        Role.RECORD,
        "sales order",
        named_by=("number",),
        lines=("sales_order_lines", "order_id", "Lines"),
        running=("sequence", "invoicing", "to_invoice", "to_credit"),
        hidden=("number", "taxes"),
        use=Use("a sales order", f"t.{_IN_USE}"),
    ),
    replace(
        lines_rule("sales_order_lines", "order_id", "sales_orders", "a line on a sales order", _IN_USE, "stocked"),
        running=("order_date", "reserved", "back_ordered", "delivered", "returned", "replaced", "returned_invoiced"),
    ),
    TableRule(
        "order_deliveries",
        Role.RECORD,
        "delivery",
        named_by=("number",),
        lines=("order_delivery_lines", "delivery_id", "Items"),
        running=("sequence",),
        hidden=("number", "reservation_id", "movement_id"),
        use=Use("a delivery", "NOT t.reversed"),
    ),
    TableRule("order_delivery_lines", Role.DETAIL, hidden=("line",), use=NO_USE),
    TableRule("order_returns", Role.DETAIL, use=NO_USE),
]
EXPORTS = [
    Listing(
        "sales-orders", "searchSalesOrders", ("items", "lines"), in_full_by="order_id", in_full_from="getSalesOrder"
    ),
    Listing(
        "deliveries", "searchOrderDeliveries", ("items", "lines"), in_full_by="delivery_id", in_full_from="getDelivery"
    ),
    Listing("back-orders", "searchBackOrders"),
]
