"""The text of an order's confirmation, its pick list and its delivery notes."""

from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, ClassVar

from services.base.money import ZERO, plain, show_money
from services.tools.context import Context
from workspaces.company.tools.details import read_company
from workspaces.contacts.queries import read_contact
from workspaces.documents.document import Document
from workspaces.documents.layout import lay_out, paper_of, parties_today, party_of, show_amount, show_date, tax_name
from workspaces.documents.printing import Printable
from workspaces.orders.lines import load_states
from workspaces.orders.models import SalesOrder
from workspaces.orders.schemas import DeliveredLine, DeliveryView, PickLine, PickList
from workspaces.orders.terms import SALES_ORDER_LIFECYCLE, Invoicing, SalesOrderStatus

_STAMPED = (SalesOrderStatus.DRAFT, SalesOrderStatus.CLOSED, SalesOrderStatus.CANCELLED)
PRO_FORMA = "Pro-forma invoice"
# Until an order is invoiced, only its deposits and their credit notes name it.
_DEPOSITS_INVOICED = """SELECT sum(CASE type WHEN 'sales_invoice' THEN total ELSE -total END) FROM invoices
    WHERE id = ANY (ARRAY(SELECT invoice_id FROM invoice_lines WHERE deposit_order_id = $1))
      AND status IN ('approved', 'paid')"""


class PackingPaper(Printable):
    """It is made from views that hold no prices."""

    template: ClassVar[Path] = Path(__file__).with_name("packing.typ")


def title_of(order: SalesOrder) -> str:
    """An order that does not stand must not read as a promise."""
    unconfirmed = order.status in (SalesOrderStatus.DRAFT, SalesOrderStatus.CANCELLED)
    return "Sales order" if unconfirmed else "Order confirmation"


async def printed_order(ctx: Context, document: Document[SalesOrder]) -> Printable:
    order = document.header
    place = party_of({"name": ""} | order.delivery_address, "")["lines"] if order.delivery_address else []
    facts = [
        ("Date", show_date(order.order_date)),
        ("Your reference", order.reference),
        ("Expected", order.expected_date and show_date(order.expected_date)),
        ("Deliver to", ", ".join(place)),
    ]
    waiting = [
        f"{_count(line.back_ordered)} of {line.sku}"
        for line in await load_states(ctx.db, order.id)
        if line.back_ordered
    ]
    text = lay_out(
        ctx.workspace,
        order,
        document.lines,
        await parties_today(ctx.db, document.contact),
        title=title_of(order),
        facts=[(name, value) for name, value in facts if value],
        stamp=order.status if order.status in _STAMPED else "",
        remarks=[f"On back-order, and to follow: {', '.join(waiting)}."] if waiting else [],
    )
    text["footer"] = "This is not an invoice."
    return await Printable.with_logo(ctx.db, text)


async def printed_pro_forma(ctx: Context, document: Document[SalesOrder]) -> Printable:
    """What the order's invoice would say, for a customer who pays first. It has no invoice's number."""
    order = document.header
    SALES_ORDER_LIFECYCLE.require(order, "given a pro-forma invoice")
    parties, started = await parties_today(ctx.db, document.contact), order.invoicing != Invoicing.NOT_INVOICED
    facts = [("Date", show_date(ctx.workspace.today())), ("Your reference", order.reference)]
    text = lay_out(
        ctx.workspace,
        order,
        document.lines,
        parties,
        title=PRO_FORMA,
        facts=[(name, value) for name, value in facts if value],
        stamp="",
        remarks=["Invoices have been made for this order. Please pay those, and not this."] if started else [],
    )
    if not started:
        text["payment"] = parties["company"]["bank_details"]
        if deposits := await ctx.db.fetchval(_DEPOSITS_INVOICED, order.id):
            rest = show_money(max(order.total - deposits, ZERO), order.currency)
            text["settled"] = [("Invoiced as a deposit", show_amount(deposits, order.currency)), ("Balance", rest)]
    text["footer"] = f"This is not a tax invoice, and no {tax_name(ctx.workspace)} can be reclaimed with it."
    return await Printable.with_logo(ctx.db, text)


async def printed_pick_list(ctx: Context, picks: PickList) -> PackingPaper:
    return await _packing_paper(
        ctx,
        picks,
        title="Pick list",
        stamp=picks.status if picks.status in _STAMPED else "",
        facts=[
            ("Order", picks.number),
            ("Printed", show_date(ctx.workspace.today())),
            ("Their reference", picks.reference),
            ("Expected", show_date(picks.expected_date) if picks.expected_date else None),
            ("Pick from", picks.location),
        ],
        headings=["Code", "Item", "On back-order", "To pick"],
        lines=[
            _row(line, line.back_ordered, line.reserved) for line in picks.lines if line.reserved or line.back_ordered
        ],
        ticks=True,
        remarks=[picks.delivery_instructions] if picks.delivery_instructions else [],
        signatures=["Picked by", "Checked by", "Date"],
    )


async def printed_delivery(ctx: Context, delivery: DeliveryView) -> PackingPaper:
    rest = await ctx.db.fetch(
        """SELECT i.sku, i.name, l.reserved + l.back_ordered AS to_follow FROM sales_order_lines l
           JOIN items i ON i.id = l.item_id
           WHERE l.order_id = $1 AND l.line <> ALL ($2) AND l.reserved + l.back_ordered > 0 ORDER BY l.line""",
        delivery.order_id,
        [line.line for line in delivery.lines],
    )
    return await _packing_paper(
        ctx,
        delivery,
        title="Delivery note",
        stamp="reversed" if delivery.reversed else "",
        facts=[
            ("Number", delivery.number),
            ("Date", show_date(delivery.date)),
            ("Order", delivery.order_number),
            ("Your reference", delivery.order_reference),
            ("Carrier", delivery.reference),
        ],
        headings=["Code", "Item", "To follow", "Delivered"],
        lines=[_row(line, line.to_follow, line.quantity) for line in delivery.lines]
        + [[sku, name, _count(to_follow), "0"] for sku, name, to_follow in rest],
        ticks=False,
        remarks=[delivery.notes] if delivery.notes else [],
        signatures=["Received by", "Signature", "Date"],
    )


async def _packing_paper(
    ctx: Context, record: PickList | DeliveryView, *, facts: Sequence[tuple[str, str | None]], **own: Any
) -> PackingPaper:
    tax = tax_name(ctx.workspace)
    contact = await read_contact(ctx.db, record.contact_id)
    place = record.delivery_address or contact
    # Only where the goods go: the warehouse need not be allowed to see the rest of the contact.
    address = place.model_dump(include={"street", "city", "region", "postal_code", "country"})
    if there := record.delivery_address:
        address |= {"street": "\n".join(filter(None, (there.attention, there.street))), "phone": there.phone}
        own["remarks"] += [there.instructions] if there.instructions else []
    shared = {
        "number": record.number,
        "paper": paper_of(ctx.workspace),
        "sender": party_of((await read_company(ctx.db)).model_dump(), tax),
        "recipient": party_of(address | {"name": contact.name}, tax),
        "facts": [(name, value) for name, value in facts if value],
        "payment": "",
    }
    return await PackingPaper.with_logo(ctx.db, shared | own)


def _row(line: PickLine | DeliveredLine, later: Decimal, now: Decimal) -> list[str]:
    name = f"{line.name} ({line.unit})" if line.unit else line.name
    return [line.sku, name, _count(later) if later else "", _count(now)]


def _count(quantity: Decimal) -> str:
    return f"{plain(quantity):,f}"
