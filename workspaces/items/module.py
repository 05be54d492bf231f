from services.tools.module import Module
from workspaces.items import records
from workspaces.items.tools import create_item, get_item, search_items, update_item

MODULE = Module(
    title="Items",
    tools=[search_items, get_item, create_item, update_item],
    record_types=[records.ITEM],
    tables=records.TABLES,
)
