from services.tools.module import Module
from workspaces.invoicing.goods.hooks import BillHooks
from workspaces.records.lists.search_tool import search_tool
from workspaces.stock.landed_costs import bill_events, checks, records, tools

MODULE = Module(
    title="Landed costs",
    tools=[
        search_tool(records.LANDED_COST),
        tools.get_landed_cost,
        tools.list_landed_costs_of,
        tools.add_landed_cost,
        tools.update_landed_cost,
        tools.reverse_landed_cost,
    ],
    checks=[checks.landed_costs_add_up, checks.bills_cover_their_landed_costs],
    hooks=[
        BillHooks(
            approved=bill_events.after_bill_approved, credited=bill_events.after_credit, voided=bill_events.after_voids
        )
    ],
    record_types=[records.LANDED_COST],
    tables=records.TABLES,
)
