from services.records.datasets import LeftOut, dataset_of
from workspaces.items.records import ITEM

ITEMS = dataset_of(
    ITEM,
    about="A row for each product or service.",
    columns=("item_id", "sku", "name", "sales_price", "purchase_price", "tags"),
    left_out=LeftOut("archived", "NOT r.archived", "Archived items are left out.", from_rows=True),
)
