from services.identity.permissions import Permission
from services.records import fields
from services.records.tables import NO_USE, Role, TableRule, Use
from services.records.types import ListRule, RecordType
from workspaces.contacts.records import contact_fields
from workspaces.stock.landed_costs.models import LandedStatus, ShareBy

_STATUS = "CASE WHEN r.reversed THEN 'reversed' WHEN r.invoice_id IS NULL THEN 'awaiting_bill' ELSE 'billed' END"
_BILL_NUMBER = "(SELECT number FROM invoices WHERE id = r.invoice_id)"

LANDED_COST = RecordType(
    name="landed_cost",
    noun="landed cost",
    plural="landed costs",
    order=76,
    table="landed_costs",
    label="'a landed cost'",
    contact="r.contact_id",
    in_books="true",
    fields=[
        fields.text("description", "Description"),
        fields.date("date", "Date"),
        fields.choice("status", "Status", LandedStatus, _STATUS),
        *contact_fields(label="Supplier"),
        fields.reference("invoice_id", "Bill", "invoice").only_for(Permission.INVOICES_READ),
        fields.text("bill_number", "Bill", _BILL_NUMBER).only_for(Permission.INVOICES_READ),
        fields.money("amount", "Amount"),
        fields.money("credited", "Credited"),
        fields.choice("share_by", "Shared by", ShareBy),
        fields.moment("created_at", "Added"),
    ],
    read=Permission.LEDGER_READ,
    write=Permission.LEDGER_POST,
    id_argument="landed_cost_id",
    search_tool="searchLandedCosts",
    create_tools=("addLandedCost",),
    update_tools=("updateLandedCost",),
    events=("added", "updated", "billed", "reversed", "restored"),
    page="/landed-costs/{}",
    icon="truck",
    listing=ListRule(
        sorted_by=("-date",),
        totals_by=("status",),
        columns=("description", "date", "status", "contact_name", "bill_number", "amount"),
    ),
    erase=["UPDATE landed_costs SET description = 'Landed cost' WHERE contact_id = $1"],
    free_text="description",
)
TABLES = [
    TableRule(
        "landed_costs",
        Role.RECORD,
        "landed cost",
        lines=("landed_cost_shares", "landed_cost_id", "Shares"),
        use=Use("a landed cost", "NOT t.reversed"),
    ),
    TableRule("landed_cost_shares", Role.DETAIL, hidden=("movement_id", "position", "weight"), use=NO_USE),
    TableRule("landed_cost_expenses", Role.DETAIL, use=NO_USE),
    TableRule("deferred_stock_values", Role.DETAIL, use=NO_USE),
]
