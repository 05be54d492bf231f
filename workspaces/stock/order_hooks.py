"""What stock asks of sales orders. They are built on stock, so they are reached through their `Module`."""

import datetime as dt
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple
from uuid import UUID

from services.base.refusals import Conflict
from services.db.transaction import Transaction
from services.tools.context import Context
from services.tools.module import hooks_of
from workspaces.stock.locations import LevelChange
from workspaces.stock.models import Reservation


class OrderedGoods(NamedTuple):
    # Each is a `Moved`, whose own file needs this one.
    movements: list[Any]
    warnings: list[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class OrderHooks:
    # After these changes: reserves the goods that they made available for the orders that wait.
    offer: Callable[[Context, Sequence[LevelChange]], Awaitable[None]]
    # Before these changes: puts goods back on back-order, as far as the changes need them.
    take_back: Callable[[Context, Sequence[LevelChange]], Awaitable[None]]
    # For each of these invoices, by item, its units that are on orders and have not left.
    awaited: Callable[[Transaction, Sequence[UUID]], Awaitable[dict[UUID, dict[UUID, Decimal]]]]
    # By item, the units that are on back-order.
    back_ordered: Callable[[Transaction], Awaitable[dict[UUID, Decimal]]]
    # Delivers those that it can, and takes them all off the units that it is given. The flag is the call's `confirm`.
    deliver: Callable[[Context, UUID, dict[UUID, Decimal], dt.date | None, bool], Awaitable[OrderedGoods]]


def orders_of(ctx: Context) -> OrderHooks:
    return hooks_of(ctx.runtime, OrderHooks)


async def lock_own_reservation(ctx: Context, reservation_id: UUID) -> Reservation:
    """An order keeps count of its goods, so they move only through the order."""
    reservation = await ctx.load(Reservation, reservation_id, "reservation", lock=True)
    if reservation.origin_id:
        raise Conflict(
            "These goods belong to a sales order. Deliver, return or cancel them on the order.",
            next_step="Use deliverSalesOrder, returnDelivery, reverseDelivery or closeSalesOrder.",
        )
    return reservation
