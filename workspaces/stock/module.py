from services.tools.module import Module
from workspaces.invoicing.stock_hooks import StockHooks
from workspaces.stock import checks, datasets, records
from workspaces.stock.invoice_goods import goods_of
from workspaces.stock.locations import has_levels, set_up_locations
from workspaces.stock.tools.counting import count_stock, transfer_stock
from workspaces.stock.tools.history import get_purchase_order, get_reservation, search_stock_moves
from workspaces.stock.tools.invoice_dispatch import dispatch_approved, dispatch_invoice, release_unneeded
from workspaces.stock.tools.levels import examine_item, get_stock
from workspaces.stock.tools.locations import list_locations, save_location
from workspaces.stock.tools.movements import reverse_stock_movement, undo_stock_movement
from workspaces.stock.tools.receiving import receive_stock, return_stock
from workspaces.stock.tools.reservations import (
    dispatch_stock,
    release_stock,
    reserve_stock,
    restore_reservation,
    search_reservations,
)
from workspaces.stock.tools.undispatched import resume_dispatch, search_undispatched_invoices, skip_dispatch
from workspaces.stock.tools.valuation import get_stock_alerts, get_stock_valuation

MODULE = Module(
    title="Stock",
    tools=[
        examine_item,
        get_stock,
        get_stock_valuation,
        get_stock_alerts,
        receive_stock,
        search_reservations,
        get_reservation,
        reserve_stock,
        release_stock,
        restore_reservation,
        dispatch_stock,
        dispatch_invoice,
        search_undispatched_invoices,
        skip_dispatch,
        resume_dispatch,
        return_stock,
        transfer_stock,
        count_stock,
        search_stock_moves,
        reverse_stock_movement,
        undo_stock_movement,
        get_purchase_order,
        list_locations,
        save_location,
    ],
    setup=set_up_locations,
    checks=[
        checks.stock_value_equals_its_account,
        checks.totals_follow_from_moves,
        checks.levels_follow_from_moves_and_reservations,
        checks.orders_follow_from_receipts,
        checks.undispatched_goods_follow_from_invoices,
        checks.dispatched_costs_follow_from_moves,
    ],
    hooks=[StockHooks(dispatch=dispatch_approved, release=release_unneeded, goods_of=goods_of, is_in_use=has_levels)],
    record_types=[records.RESERVATION, records.STOCK_MOVEMENT],
    datasets=[datasets.SALES_LINES, datasets.STOCK_MOVES],
    tables=records.TABLES,
    exports=records.EXPORTS,
    events=records.EVENTS,
)
