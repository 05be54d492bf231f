"""What invoicing tells landed costs about bills. They are built on it, so they are reached through a `Module`."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from services.tools.context import Context
from services.tools.module import hooks_of
from workspaces.invoicing.models import Invoice


@dataclass(frozen=True, slots=True, kw_only=True)
class BillHooks:
    """Each is called with the bill locked, and gives warnings."""

    approved: Callable[[Context, Invoice], Awaitable[list[str]]]
    # Given the bill's id and the credit note's date.
    credited: Callable[[Context, UUID, date], Awaitable[list[str]]]
    # Given bills and suppliers' credit notes, each with the day of its void.
    voided: Callable[[Context, Sequence[tuple[Invoice, date]]], Awaitable[list[str]]]


def bill_hooks(ctx: Context) -> BillHooks:
    return hooks_of(ctx.runtime, BillHooks)
