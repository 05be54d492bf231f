"""The forms that move stock, and the pages that show what has moved, what it is worth and where it is kept."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID

from fastapi import Response

from services.tools.tool import CoreTool
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.lists import open_list
from workspaces.stock.landed_costs.tools import list_landed_costs_of
from workspaces.stock.records import STOCK_MOVEMENT
from workspaces.stock.tools.counting import count_stock, transfer_stock
from workspaces.stock.tools.levels import get_stock
from workspaces.stock.tools.locations import list_locations, save_location
from workspaces.stock.tools.movements import Moved, reverse_stock_movement
from workspaces.stock.tools.receiving import receive_stock, return_stock
from workspaces.stock.tools.valuation import StockAlerts, get_stock_alerts, get_stock_valuation

router = workspace_router()


@dataclass(frozen=True, slots=True)
class Task:
    tool: CoreTool[Any, Moved]
    title: str
    text: str
    # Each line's fields besides its item: a name and a label.
    columns: tuple[tuple[str, str], ...] = (("quantity", "Quantity"),)


TASKS = {
    "receive": Task(
        receive_stock,
        "Receive stock",
        "For goods that came without a purchase order. An empty cost is the item's purchase price.",
        (("quantity", "Quantity"), ("unit_cost", "Cost of one")),
    ),
    "transfer": Task(transfer_stock, "Transfer stock", "Its value stays as it is."),
    "count": Task(
        count_stock,
        "Count stock",
        "Enter how many are there, reserved ones included. The difference is booked as a loss or gain.",
        (("quantity", "Counted"), ("unit_cost", "Cost of any extra")),
    ),
    "write-off": Task(
        count_stock,
        "Write stock off",
        "Write off what is lost or spoiled, or lower what each unit is worth.",
        (("write_off", "Units lost"), ("write_down_to", "New value of one")),
    ),
    "send-back": Task(return_stock, "Send stock back", "To a supplier. Credit their bill when they agree."),
}


async def alerts(page: WorkspacePage, board: Any) -> StockAlerts | None:
    """A dashboard that shows the books is full already."""
    return None if board.summary else await page.run(get_stock_alerts)


def told(moved: Moved, done: str = "Stock updated.") -> str:
    return " ".join([done, *moved.warnings[:2]])


async def lines_form(page: WorkspacePage, template: str, **values: Any) -> Response:
    """`?item_id=` starts the form with that item."""
    start = [await page.run(get_stock, query)] if (query := page.query("item_id")) else []
    return page.render(template, start=start, locations=await places(page), **values)


async def chosen_lines(page: WorkspacePage, tool: CoreTool[Any, Any]) -> dict[str, Any]:
    """The rows whose quantity is not empty or 0. An empty list is refused, where no list would mean everything."""
    lines = (await page.arguments(tool)).get("lines")
    rows = [row for row in lines if isinstance(row, dict)] if isinstance(lines, list) else []
    return {"lines": [row for row in rows if str(row.get("quantity", "")).strip("0. ")]}


async def places(page: WorkspacePage) -> list[tuple[str, str]]:
    """As the choices of a select, the default one first."""
    return [(place.name, place.name) for place in (await page.run(list_locations)).items if not place.archived]


async def task_form(page: WorkspacePage) -> Response:
    name = page.path.rpartition("/")[2]
    page.require(TASKS[name].tool.permission)
    return await lines_form(page, "stock/task.html", name=name, task=TASKS[name])


async def do_task(page: WorkspacePage) -> Response:
    task = TASKS[page.path.rpartition("/")[2]]

    def onward(moved: Moved) -> str:
        only = moved.lines[0].item_id if len(moved.lines) == 1 and page.can("examineItem") else None
        return f"/items/{only}" if only else f"/stock/moves?movement_id={moved.movement_id}"

    return await page.submit(task.tool, then=onward, flash=told, again=lambda: task_form(page))


for task_name in TASKS:
    router.add_api_route(f"/stock/{task_name}", task_form)
    router.add_api_route(f"/stock/{task_name}", do_task, methods=["POST"])


@router.get("/stock/moves")
async def moves(page: WorkspacePage) -> Response:
    listed = await open_list(page, STOCK_MOVEMENT, page.query("item_id", "movement_id") | {"limit": 50})
    one = page.query("movement_id") if listed.found.items and page.can("listLandedCostsOf") else None
    return page.render("stock/moves.html", listed=listed, landed=one and await page.run(list_landed_costs_of, one))


@router.post("/stock/moves")
async def reverse(page: WorkspacePage) -> Response:
    return await page.submit(
        reverse_stock_movement,
        then=lambda moved: f"/stock/moves?movement_id={moved.movement_id}",
        flash=lambda moved: told(moved, "Reversed."),
        again=lambda: moves(page),
    )


@router.get("/reports/stock")
async def valuation(page: WorkspacePage) -> Response:
    return page.render(
        "stock/valuation.html", report=await page.run(get_stock_valuation, page.query("as_at", "cursor"))
    )


@router.get("/stock/locations")
async def locations(page: WorkspacePage) -> Response:
    return page.render("stock/locations.html", locations=(await page.run(list_locations)).items)


@router.post("/stock/locations")
@router.post("/stock/locations/{location_id:uuid}")
async def keep_location(page: WorkspacePage, location_id: UUID | None = None) -> Response:
    return await page.submit(
        save_location,
        {"location_id": location_id},
        then="/stock/locations",
        flash="Location saved.",
        again=lambda: locations(page),
    )
