from services.tools.module import Module
from workspaces.stock.reordering.tools import reorder_stock, suggest_reorder

MODULE = Module(title="Reordering", tools=[suggest_reorder, reorder_stock])
