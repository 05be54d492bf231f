from itertools import count, takewhile

from fastapi import Response

from web.pages.kit import Caution, WorkspacePage, workspace_router
from web.pages.stock.moves import chosen_lines, places
from workspaces.stock.reordering.tools import Reordered, reorder_stock, suggest_reorder

router = workspace_router()

PATH = "/purchase-orders/reorder"


@router.get(PATH)
async def reorder(page: WorkspacePage) -> Response:
    suggested = await page.run(suggest_reorder)
    # After a refusal the suggestions may have changed, and what was typed must stay with its item.
    posted = takewhile(bool, (page.text(f"lines[{index}].item_id") for index in count()))
    ids = dict.fromkeys([*posted, *(str(each.item_id) for each in suggested.items)])
    rows = {item_id: index for index, item_id in enumerate(ids)}
    return page.render("purchasing/reorder.html", suggested=suggested, rows=rows, locations=await places(page))


@router.post(PATH)
async def order(page: WorkspacePage) -> Response:
    return await page.submit(
        reorder_stock,
        await chosen_lines(page, reorder_stock),
        then=lambda made: (
            "/purchase-orders" + (f"/{made.orders[0].order_id}" if len(made.orders) == 1 else "?status=open")
        ),
        flash=_told,
        again=lambda: reorder(page),
    )


def _told(made: Reordered) -> str:
    done = f"Made {', '.join(order.number for order in made.orders)}. Nothing has been sent yet."
    return Caution(" ".join([done, *made.warnings[:3]])) if made.warnings else done
