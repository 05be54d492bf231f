from services.tools.module import Module
from workspaces.items import records
from workspaces.items.suppliers import one_supplier_is_preferred
from workspaces.items.tools import (
    create_item,
    get_item,
    save_item_supplier,
    search_item_suppliers,
    search_items,
    update_item,
)

MODULE = Module(
    title="Items",
    tools=[search_items, get_item, create_item, update_item, save_item_supplier, search_item_suppliers],
    record_types=[records.ITEM],
    tables=records.TABLES,
    exports=records.EXPORTS,
    checks=[one_supplier_is_preferred],
)
