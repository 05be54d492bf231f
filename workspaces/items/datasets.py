from services.identity.permissions import Permission
from services.records import fields
from services.records.datasets import COUNT, LeftOut, Measure, dataset_of
from workspaces.items.records import ITEM

# The invoicing feature adds their sales, and declares them.
ITEMS = dataset_of(
    ITEM,
    fields.number("on_hand", "On hand", "CASE WHEN r.stocked THEN r.on_hand END").only_for(Permission.STOCK_READ),
    fields.money("value", "Stock value", "CASE WHEN r.stocked THEN r.value END").only_for(Permission.STOCK_READ),
    measures=[COUNT, Measure("value", "Stock value", "value")],
    about="A row for each product or service.",
    columns=("item_id", "sku", "name", "sales_price", "purchase_price", "tags"),
    left_out=LeftOut("archived", "NOT r.archived", "Archived items are left out.", from_rows=True),
)
