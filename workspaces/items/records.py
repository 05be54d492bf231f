from services.identity.permissions import Permission
from services.records import fields
from services.records.listings import Listing
from services.records.tables import NO_USE, Role, TableRule, Use
from services.records.types import ListRule, QuickSearch, RecordType

_AVAILABLE = "CASE WHEN r.stocked THEN trim_scale(r.on_hand - r.reserved) END"


def _preferred(value: str) -> str:
    return f"(SELECT {value} FROM item_suppliers s WHERE s.item_id = r.id AND s.preferred)"


ITEM = RecordType(
    name="item",
    noun="item",
    plural="items",
    order=60,
    table="items",
    label="r.sku",
    lookup="r.folded_sku",
    known_by="SKU",
    retired="r.archived",
    fields=[
        fields.text("sku", "SKU").sorted_as("r.folded_sku"),
        fields.text("name", "Name"),
        fields.text("description", "Description"),
        fields.text("unit", "Unit"),
        fields.text("category", "Category"),
        fields.code("barcode", "Barcode"),
        fields.yes_no("stocked", "Stocked"),
        fields.price("sales_price", "Sales price"),
        fields.text("sales_tax_type", "Sales tax type"),
        fields.text("sales_account", "Sales account", "(SELECT code FROM accounts WHERE id = r.sales_account_id)"),
        fields.price("purchase_price", "Purchase price"),
        fields.text("purchase_tax_type", "Purchase tax type"),
        fields.text(
            "purchase_account", "Purchase account", "(SELECT code FROM accounts WHERE id = r.purchase_account_id)"
        ),
        fields.number("reorder_level", "Reorder level"),
        fields.number("reorder_quantity", "Reorder quantity"),
        fields.reference("supplier_id", "Supplier", "contact", _preferred("contact_id")),
        fields.text("supplier_name", "Supplier", _preferred("(SELECT name FROM contacts WHERE id = s.contact_id)")),
        fields.code("supplier_code", "Supplier code", _preferred("code")),
        fields.price("supplier_price", "Supplier price", _preferred("price"), currency="supplier_currency"),
        fields.text("supplier_currency", "Supplier currency", _preferred("currency")),
        fields.number("pack_size", "Pack size", _preferred("pack_size")),
        fields.number("lead_days", "Lead time in days", _preferred("lead_days")),
        fields.number("available", "Available", _AVAILABLE).only_for(Permission.STOCK_READ),
        fields.yes_no("low", "Low", "r.is_low").only_for(Permission.STOCK_READ),
        fields.yes_no("archived", "Archived"),
        fields.moment("created_at", "Added"),
    ],
    read=Permission.ITEMS_READ,
    write=Permission.ITEMS_WRITE,
    id_argument="item_id",
    search_tool="searchItems",
    get_tool="getItem",
    create_tools=("createItem",),
    update_tools=("updateItem",),
    events=("created", "updated", "archived", "restored"),
    page="/items/{}",
    icon="package",
    quick_search=QuickSearch("name", ("sku",)),
    listing=ListRule(sorted_by=("sku",)),
)

TABLES = [
    TableRule(
        "items",
        Role.RECORD,
        "item",
        named_by=("sku",),
        lines=("item_suppliers", "item_id", "Suppliers"),
        bound_if_set=("category", "barcode"),
        running=("on_hand", "reserved", "value", "unbilled"),
        use=Use("an item that uses it", "NOT t.archived"),
        mentions={"tax_type": "unnest(ARRAY[t.sales_tax_type, t.purchase_tax_type])"},
    ),
    TableRule(
        "item_suppliers",
        Role.DETAIL,
        use=NO_USE,
        merging_needs=(Permission.ITEMS_WRITE, "merge a contact who supplies items"),
    ),
]
EXPORTS = [Listing("item-suppliers", "searchItemSuppliers")]
