"""Run with `python -m marketplace.examples.shop_orders`."""

import time
from pathlib import Path
from typing import Annotated, Any

from mcp.server.apps import Apps
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import InputRequiredResult, ToolAnnotations
from pydantic import BaseModel, Field

from ..connector.app import Connector
from ..connector.questions import Answered, Answers, Question, Questions, Review
from ..connector.text import read_first_day
from .booking import NUMBER_FIELD
from .records import Done, Queued
from .syncing import Sync
from .woocommerce import Shop

LISTED = 100
PANEL = "ui://shop-orders/order.html"
ADDS = ToolAnnotations(destructive_hint=False)
READS = ToolAnnotations(read_only_hint=True)
views = Apps()
views.add_html_resource(PANEL, Path(__file__).with_name("panel.html").read_text(encoding="utf-8"), title="Shop order")


class WaitingOrder(BaseModel):
    order: str
    reason: str


class Status(BaseModel):
    orders_waiting: int
    orders: list[WaitingOrder] = Field(description=f"The first {LISTED} of them.")
    questions: list[Question]


class OrderLink(BaseModel):
    order: str | None = Field(None, description="Its number. Empty if the invoice did not come from the shop.")
    url: str | None = None
    waiting: str | None = Field(None, description="Why something of the order is not booked yet.")


@views.tool(resource_uri=PANEL, name="getOrder", title="Find an invoice's order", annotations=READS)
async def get_order(invoice_id: Annotated[str, Field(max_length=100)], ctx: Context[Any, Any]) -> OrderLink:
    """Give the shop's order that an invoice or a credit note came from, with a link to it in the shop."""
    call = await app.verify(ctx)
    invoice = await call.run("getInvoice", invoice_id=invoice_id, fields=["external_id", "custom"])
    if not invoice.get("external_id"):
        return OrderLink()
    order_id = int(invoice["external_id"].split("/")[1])
    queued = app.store.table(call.installation_id, Queued).get(order_id)
    return OrderLink(
        order=(invoice.get("custom") or {}).get(f"shop-orders.{NUMBER_FIELD}")
        or (queued and queued.number)
        or str(order_id),
        url=Shop(call.settings).admin_url(order_id),
        waiting=queued.reason if queued else None,
    )


# The SDK reads an extension's tools when the server is made, so the one above comes first.
server = MCPServer("shop-orders", log_level="WARNING", extensions=[views])
app = Connector(Path(__file__).with_name("tradehall-app.json"), server)


@server.tool(name="syncOrders", title="Sync orders", annotations=ADDS)
async def sync_orders(
    ctx: Context[Any, Any],
    everything: Annotated[bool, Field(description="Check every order since the first day against the books.")] = False,
) -> str:
    """Book the shop's paid orders as contacts, approved invoices and payments, and its refunds as credit notes. It
    goes on as a job. Each order is charged for once, and running it again books nothing twice."""
    call = await app.admit(ctx)
    shop, first_day, now = Shop(call.settings), read_first_day(call.settings.get("first_day", "")), time.monotonic()
    app.start_job(call, lambda job: Sync(job, app.store, shop, first_day, everything, now).run())
    return "The sync has started."


@server.tool(name="getStatus", title="Show what waits", annotations=READS)
async def get_status(ctx: Context[Any, Any]) -> Status:
    """List the orders that are not yet booked, each with its reason, and the app's questions with their answers."""
    call = await app.verify(ctx)
    queue = app.store.table(call.installation_id, Queued).all()
    first = sorted(queue, key=lambda key: (queue[key].waits_for != "attention", not queue[key].reason, int(key)))
    orders = [WaitingOrder(order=queue[k].number, reason=queue[k].reason or "Its turn has not come.") for k in first]
    questions = Questions(app.store, call.installation_id).listed(answered_too=True)
    return Status(orders_waiting=len(queue), orders=orders[:LISTED], questions=questions)


@server.tool(name="answerQuestions", title="Answer questions", annotations=ADDS)
async def answer_questions(
    ctx: Context[Any, Any], answers: Answers = None, review: Review = False
) -> Answered | InputRequiredResult:
    """Answer what the app will not guess: a tax type, the account for a payment method, an exchange rate. The answers
    are the user's to give. They hold for later orders too, and change nothing that is booked."""
    call = await app.admit(ctx)
    questions = Questions(app.store, call.installation_id)
    return questions.converse(ctx, answers, review=review, then="Sync again to book the orders that waited.")


@server.tool(name="skipOrder", title="Skip an order")
async def skip_order(
    order: Annotated[str, Field(max_length=300, description="Its number, as “Show what waits” gives it.")],
    ctx: Context[Any, Any],
) -> str:
    """Stop trying to book an order that waits, or the one refund of it that waits, because someone has dealt with it
    by hand. What is in the books stays, and so does any draft. The order's other refunds are still noticed."""
    call = await app.admit(ctx)
    queue, done = app.store.table(call.installation_id, Queued), app.store.table(call.installation_id, Done)
    found = [(key, each) for key, each in queue.all().items() if each.number == order.strip().removeprefix("#")]
    if len(found) != 1 or not found[0][1].reason:
        raise ToolError(f"No order with the number {order} is stuck. “Show what waits” lists those that are.")
    [(key, queued)] = found
    if queued.waits_for == "approval":
        raise ToolError("This order waits under Approvals, where it could still be booked. Reject it, and sync again.")
    before = done.get(key) or Done()
    if queued.at_refund:
        before.skipped_refunds.append(queued.at_refund)
    else:
        before.skipped_terms, before.refunds = queued.terms, []
    # Whoever skips it has seen one reason, so any other refund still gets its turn.
    if set(queued.refunds) - set(before.skipped_refunds):
        done.put(before, key)
        queue.put(Queued(number=queued.number), key)
    else:
        done.put(before.model_copy(update={"fingerprint": queued.fingerprint}), key)
        queue.delete([key])
    return f"{'That refund of order' if queued.at_refund else 'Order'} {queued.number} is skipped."


if __name__ == "__main__":
    app.serve(server)
