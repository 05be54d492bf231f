from services.identity.permissions import Permission
from services.records import fields
from services.records.listings import Listing
from services.records.tables import NO_USE, Loading, Role, TableRule, Treatment, Use
from services.records.types import ListRule, RecordType
from workspaces.contacts.records import contact_fields
from workspaces.stock.terms import MoveKind

_RESERVATION_STATUS = """CASE WHEN r.open THEN 'open'
    WHEN (SELECT bool_or(dispatched <> 0) FROM reservation_lines WHERE reservation_id = r.id) THEN 'dispatched'
    ELSE 'released' END"""

# An erasure takes what was written about the contact. Quantities and values stay, for the books.
RESERVATION = RecordType(
    name="reservation",
    noun="reservation",
    plural="reservations",
    order=72,
    table="reservations",
    label="'a reservation'",
    contact="r.contact_id",
    fields=[
        fields.text("reference", "Reference"),
        *contact_fields(),
        fields.reference("invoice_id", "Invoice", "invoice"),
        fields.reference("order_id", "Sales order", "sales_order", "r.origin_id"),
        fields.choice("status", "Status", ("open", "dispatched", "released"), _RESERVATION_STATUS),
        fields.text("location", "Location", "(SELECT name FROM stock_locations WHERE id = r.location_id)"),
        fields.moment("created_at", "Added"),
    ],
    read=Permission.STOCK_READ,
    write=Permission.STOCK_MOVE,
    id_argument="reservation_id",
    search_tool="searchReservations",
    get_tool="getReservation",
    create_tools=("reserveStock",),
    events=("reserved", "released", "dispatched", "returned", "move_reversed"),
    page="/reservations/{}",
    icon="boxes",
    erase=["UPDATE reservations SET reference = NULL WHERE contact_id = $1"],
    free_text="reference",
)
STOCK_MOVEMENT = RecordType(
    name="stock_movement",
    noun="stock movement",
    plural="stock movements",
    order=74,
    table="stock_movements",
    label="'a stock movement'",
    contact="r.contact_id",
    in_books="true",
    fields=[
        fields.date("date", "Date"),
        fields.choice("kind", "Kind", MoveKind),
        *contact_fields(),
        fields.reference("order_id", "Purchase order", "purchase_order"),
        fields.reference("reservation_id", "Reservation", "reservation"),
        fields.text("note", "Note"),
        fields.yes_no("reversed", "Reversed"),
        fields.moment("created_at", "Added"),
    ],
    read=Permission.STOCK_READ,
    write=Permission.STOCK_MOVE,
    id_argument="movement_id",
    search_tool="searchStockMoves",
    create_tools=("receiveStock", "dispatchStock", "returnStock", "transferStock", "countStock"),
    page="/stock/moves?movement_id={}",
    icon="truck",
    listing=ListRule(
        sorted_by=("-date",),
        totals_by=("kind",),
        lines="JOIN stock_moves m ON m.movement_id = r.id",
        line_fields=[
            fields.date("date", "Date", "m.date").sorted_as("m.date"),
            fields.choice("kind", "Kind", MoveKind, "m.kind"),
            fields.reference("item_id", "Item", "item", "m.item_id"),
            fields.text("sku", "SKU", "(SELECT sku FROM items WHERE id = m.item_id)"),
            fields.text("location", "Location", "(SELECT name FROM stock_locations WHERE id = m.location_id)"),
            fields.number("quantity", "Quantity", "trim_scale(m.quantity)"),
            fields.money("value", "Value", "m.value"),
            fields.number("quantity_after", "On hand", "trim_scale(m.quantity_after)"),
        ],
    ),
    erase=[
        "UPDATE stock_movements SET note = NULL WHERE note IS NOT NULL AND contact_id = $1",
        """UPDATE stock_movements SET note = NULL
       WHERE note IS NOT NULL AND order_id = ANY (ARRAY(SELECT id FROM purchase_orders WHERE contact_id = $1))""",
        """UPDATE stock_movements SET note = NULL
       WHERE note IS NOT NULL AND reservation_id = ANY (ARRAY(SELECT id FROM reservations WHERE contact_id = $1))""",
    ],
    free_text="note",
)

# These are about an item, but only for those who may see its stock.
EVENTS = {
    f"stock.{verb}": Permission.STOCK_READ
    for verb in ("received", "sent_back", "dispatched", "returned", "transferred", "counted", "move_reversed")
}
TABLES = [
    TableRule(
        "reservations",
        Role.RECORD,
        "reservation",
        lines=("reservation_lines", "reservation_id", "Items"),
        bound_if_set=("origin_id",),
        hidden=("origin_id",),
        use=Use("reserved stock", "t.open"),
    ),
    TableRule("reservation_lines", Role.DETAIL, running=("returned_invoiced",), use=NO_USE),
    TableRule(
        "stock_movements",
        Role.RECORD,
        "stock movement",
        lines=("stock_moves", "movement_id", "Items"),
        use=Use("a receipt or dispatch of stock", "NOT t.reversed"),
    ),
    TableRule(
        "stock_moves",
        Role.DETAIL,
        running=("position", "quantity_after", "value_after"),
        bound_if_set=("landed_cost",),
        hidden=("date", "kind", "stated_value", "order_line", "tracking_shares"),
        use=NO_USE,
        # A trigger works out each invoice's costs from these, and needs the invoice's lines.
        loading=Loading(last=True),
    ),
    TableRule("stock_levels", Role.RUNNING, use=NO_USE),
    TableRule("stock_locations", noun="stock location", named_by=("name",), loading=Loading(required=True)),
    TableRule("skipped_dispatches", Role.RECORD, "note that goods will not be dispatched", use=NO_USE),
    TableRule("dispatch_balances", use=NO_USE, archive=Treatment.LEFT_OUT),
    TableRule("dispatched_costs", use=NO_USE, archive=Treatment.LEFT_OUT),
]
EXPORTS = [
    Listing("stock-moves", "searchStockMoves"),
    Listing("locations", "listLocations"),
    Listing("reservations", "searchReservations", ("items", "lines")),
    Listing(
        "stock-valuation",
        "getStockValuation",
        along=("currency", "as_at"),
        after=lambda report: [{"name": "Total", "value": report.total}],
    ),
]
