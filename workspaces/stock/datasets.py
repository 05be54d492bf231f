"""Stock moves, and sales lines with what their goods cost."""

from dataclasses import replace

from services.identity.permissions import Permission
from services.records import fields
from services.records.datasets import COUNT, Dataset, LeftOut, Measure, SavedReport
from workspaces.contacts.records import contact_fields
from workspaces.invoicing import datasets as invoicing
from workspaces.stock.line_costs import BOOKED, ESTIMATED, IS_UNCOSTED, JOINS
from workspaces.stock.records import STOCK_MOVEMENT
from workspaces.stock.terms import MoveKind

_NET = next(each.expression for each in invoicing.SALES_LINES.fields if each.key == "net")
_COST = f"({BOOKED} + {ESTIMATED})"
_COST_FIELDS = [
    fields.money("cost", "Cost", _COST),
    fields.money("margin", "Margin", f"({_NET} - {_COST})"),
    fields.money("estimated_cost", "Estimated cost", ESTIMATED),
    fields.money("uncosted_net", "Net with no known cost", f"CASE WHEN {IS_UNCOSTED} THEN {_NET} ELSE 0 END"),
]
_CAVEATS = ("estimated_cost", "estimated_percent", "uncosted_net")
_MARGINS = ["net", "cost", "margin", "margin_percent"]

SALES_LINES = replace(
    invoicing.SALES_LINES,
    about=f"{invoicing.SALES_LINES.about} cost is that of the goods dispatched for the line. For the rest it is "
    "estimated, at the item's average cost on that day or else its purchase price.",
    optional_joins=JOINS,
    fields=[*invoicing.SALES_LINES.fields, *_COST_FIELDS],
    terms={"cost": {BOOKED: 1, ESTIMATED: 1}, "margin": {_NET: 1, BOOKED: -1, ESTIMATED: -1}},
    restricted={each.key: (Permission.REPORTS_READ, Permission.STOCK_READ) for each in _COST_FIELDS},
    measures=[
        *invoicing.SALES_LINES.measures,
        Measure("cost", "Cost", "cost", caveats=_CAVEATS),
        Measure("margin", "Margin", "margin", caveats=_CAVEATS),
        Measure("margin_percent", "Margin %", "margin", percent_of="net", caveats=_CAVEATS),
        Measure(
            "estimated_cost",
            "Estimated cost",
            "estimated_cost",
            warning="{} of the cost is an estimate, because no goods have been dispatched for it.",
        ),
        Measure("estimated_percent", "Estimated share of cost %", "estimated_cost", percent_of="cost"),
        Measure(
            "uncosted_net",
            "Net with no known cost",
            "uncosted_net",
            warning="Sales of {} have no item or no known cost, so they count wholly as margin.",
        ),
    ],
    reports=[
        SavedReport(
            name="Sales and margin by item",
            about="What sells, and what it earns after its cost.",
            query={"group_by": ["item", "sku"], "measures": ["net", "quantity", *_MARGINS[1:]]},
        ),
        SavedReport(
            name="Sales and margin by customer",
            about="Who buys most, and what you earn from each.",
            query={"group_by": ["contact"], "measures": _MARGINS},
        ),
    ],
)
STOCK_MOVES = Dataset(
    name="stock_moves",
    about="A row for each item that came in, left or was counted, at cost. What leaves is negative.",
    read=Permission.STOCK_READ,
    table="stock_movements",
    joins=STOCK_MOVEMENT.listing.lines,
    row_key="m.item_id, m.date, m.position",
    record_type=STOCK_MOVEMENT,
    fields=[
        fields.date("date", "Date", "m.date"),
        fields.reference("movement_id", "Stock movement", "stock_movement", "r.id"),
        fields.choice("kind", "Kind", MoveKind, "m.kind"),
        fields.reference("item_id", "Item", "item", "m.item_id"),
        fields.name_of("sku", "SKU", "items", "m.item_id", "sku"),
        fields.name_of("item", "Item", "items", "m.item_id"),
        fields.name_of("location", "Location", "stock_locations", "m.location_id"),
        *contact_fields(),
        fields.text("note", "Note"),
        fields.yes_no("reversed", "Reversed"),
        replace(fields.number("quantity", "Quantity", "m.quantity"), summed=True),
        fields.money("value", "Value", "m.value"),
    ],
    measures=[Measure("quantity", "Quantity", "quantity"), Measure("value", "Value", "value"), COUNT],
    date="date",
    columns=("date", "kind", "sku", "location", "contact_name", "quantity", "value"),
    left_out=LeftOut("reversed", "NOT r.reversed", "Reversed moves are left out.", from_rows=True),
)
