from services.identity.permissions import Permission
from services.records import fields
from services.records.listings import Listing
from services.records.tables import Role, TableRule, Use
from services.records.types import ListRule, QuickSearch, RecordType

PRICE_LIST = RecordType(
    name="price_list",
    noun="price list",
    plural="price lists",
    order=62,
    table="price_lists",
    label="r.name",
    lookup="lower(r.name)",
    known_by="name",
    retired="r.archived",
    fields=[
        fields.text("name", "Name"),
        fields.text("currency", "Currency"),
        fields.date("valid_from", "Valid from"),
        fields.date("valid_until", "Valid until"),
        fields.number("price_count", "Prices", "(SELECT count(*) FROM list_prices WHERE price_list_id = r.id)"),
        fields.number(
            "customer_count", "Customers", "(SELECT count(*) FROM contacts WHERE price_list_id = r.id AND NOT archived)"
        ),
        fields.yes_no("archived", "Archived"),
        fields.moment("created_at", "Added"),
    ],
    read=Permission.SALES_READ,
    write=Permission.SALES_PRICES,
    id_argument="price_list_id",
    search_tool="searchPriceLists",
    create_tools=("savePriceList",),
    update_tools=("savePriceList",),
    events=("created", "updated", "archived", "restored"),
    page="/price-lists/{}",
    icon="tag",
    quick_search=QuickSearch("name", ("currency",)),
    listing=ListRule(sorted_by=("name",)),
)

TABLES = [
    TableRule(
        "price_lists", Role.RECORD, "price list", named_by=("name",), lines=("list_prices", "price_list_id", "Prices")
    ),
    TableRule(
        "list_prices",
        Role.DETAIL,
        use=Use("a price on a price list", "(SELECT NOT archived FROM price_lists WHERE id = t.price_list_id)"),
    ),
]
EXPORTS = [Listing("prices", "searchPrices")]
