"""Run with `python -m marketplace.examples.timesheets`. The hours are kept in the file named by TIMESHEETS_DATA."""

import datetime
import os
import sqlite3
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import BaseModel, Field

from ..link import Call, Refused, Tradehall
from .hours import Bill, Sheet, connect

PAGE = 50
tradehall = Tradehall(Path(__file__).with_name("tradehall-app.json"))
server = MCPServer("timesheets", log_level="WARNING")
db = connect(Path(os.environ.get("TIMESHEETS_DATA", "timesheets.sqlite")))

ADDS = ToolAnnotations(destructive_hint=False)
Client = Annotated[str, Field(min_length=1, max_length=200, description="A contact's name or email, or part of one.")]
Number = Annotated[int, Field(ge=1, le=10**12, description="An entry's number, as “List time” shows it.")]


class Entry(BaseModel):
    entry: int
    day: datetime.date
    client: str
    description: str
    hours: float
    rate: float
    currency: str | None
    status: Literal["unbilled", "unconfirmed", "billed"]


class Entries(BaseModel):
    hours_listed: float
    entries: list[Entry]
    next_before: int | None = Field(description="If there are more, pass this as `before`.")


class Drafted(BaseModel):
    invoice_id: str
    client: str
    hours: float
    total: float
    currency: str
    before_approving: list[str]


class Changed(BaseModel):
    entries: list[int]


@server.tool(name="logTime", title="Log time", annotations=ADDS)
async def log_time(
    client: Client,
    hours: Annotated[float, Field(ge=0.01, le=24, description="1.5 is an hour and a half.")],
    description: Annotated[str, Field(min_length=1, max_length=200, description="As the invoice should show it.")],
    ctx: Context[Any, Any],
    day: Annotated[datetime.date | None, Field(description="By default today, in UTC.")] = None,
    rate: Annotated[float | None, Field(ge=0, le=10**7, description="Per hour, in the client's currency.")] = None,
) -> Entry:
    """Record hours worked for a client. Without a rate, the usual one from the app's settings is used."""
    call = await tradehall.verify(ctx)
    contact = await _find_client(call, client)
    usual_currency = call.settings.get("currency", "").strip().upper() or None
    currency = contact["currency"] or usual_currency
    price = _setting(call, "hourly_rate") if rate is None and currency == usual_currency else rate
    if price is None:
        wanted = f" in {currency}" if currency else ""
        raise ToolError(f"Give a rate: the app's settings have no usual hourly rate{wanted}.")
    row = Sheet(db, call.workspace_id).log(
        call.call_id,
        person=call.person_id,
        contact_id=contact["contact_id"],
        client=contact["name"],
        day=str(day or datetime.datetime.now(datetime.UTC).date()),
        hours=f"{hours:.4f}",
        rate=f"{price:.4f}",
        currency=currency,
        description=description,
    )
    return _entry(row)


@server.tool(name="listTime", title="List time", annotations=ToolAnnotations(read_only_hint=True))
async def list_time(
    ctx: Context[Any, Any],
    client: Client | None = None,
    include_billed: bool = False,
    before: Annotated[int | None, Field(ge=1, le=10**12, description="Only entries with a lower number.")] = None,
) -> Entries:
    """List the hours that are not yet billed, the latest logged first, for one client or for all."""
    call = await tradehall.verify(ctx)
    contact_id = (await _find_client(call, client))["contact_id"] if client else None
    rows = Sheet(db, call.workspace_id).search(contact_id, include_billed, before, PAGE + 1)
    shown = rows[:PAGE]
    return Entries(
        hours_listed=_hours(shown),
        entries=[_entry(row) for row in shown],
        next_before=shown[-1]["entry"] if len(rows) > PAGE else None,
    )


@server.tool(name="billTime", title="Bill time", annotations=ADDS)
async def bill_time(
    client: Client,
    ctx: Context[Any, Any],
    up_to: Annotated[datetime.date | None, Field(description="The last day to bill. By default, all.")] = None,
) -> Drafted:
    """Draft one sales invoice for a client's unbilled hours, with a line for each entry, up to 500. It stays a draft
    until someone approves it. If an earlier attempt was never confirmed, this finishes that one instead."""
    call = await tradehall.verify(ctx)
    contact_id = (await _find_client(call, client))["contact_id"]
    sheet, tax_rate = Sheet(db, call.workspace_id), _setting(call, "tax_rate")
    last_day = str(up_to or datetime.date.max)
    bill = sheet.begin_bill(call.call_id, call.person_id, contact_id, last_day, str(tax_rate) if tax_rate else None)
    if bill.result:
        return Drafted(**bill.result)
    try:
        invoice = await call.run("createInvoice", **_invoice(bill))
    except Refused as refusal:
        if refusal.code != "approval_required":  # A held call may still be carried out.
            sheet.abandon(bill.id)
        raise
    drafted = Drafted(
        client=bill.entries[0]["client"], hours=_hours(bill.entries), before_approving=invoice["blockers"], **invoice
    )
    sheet.confirm(bill.id, drafted.model_dump())
    return drafted


@server.tool(name="unbillTime", title="Unbill time")
async def unbill_time(entry: Number, ctx: Context[Any, Any]) -> Changed:
    """Make an entry, and all that were billed with it, billable again. Delete or void their invoice first: this does
    not touch it."""
    call = await tradehall.verify(ctx)
    return Changed(entries=Sheet(db, call.workspace_id).unbill(entry))


@server.tool(name="deleteTime", title="Delete time")
async def delete_time(entry: Number, ctx: Context[Any, Any]) -> Changed:
    """Delete an unbilled entry for good."""
    call = await tradehall.verify(ctx)
    Sheet(db, call.workspace_id).delete(entry)
    return Changed(entries=[entry])


async def _find_client(call: Call, client: str) -> dict[str, Any]:
    found: list[dict[str, Any]] = (await call.run("searchContacts", query=client))["items"]
    matches = [contact for contact in found if contact["name"].casefold() == client.strip().casefold()] or found
    if not matches:
        raise ToolError(f"No contact matches {client!r}. Add them as a contact first.")
    if len(matches) > 1:
        names = ", ".join(contact["name"] for contact in matches[:5])
        raise ToolError(f"Several contacts match {client!r}: {names}. Give the whole name, or their email address.")
    return matches[0]


def _setting(call: Call, name: str) -> Decimal | None:
    if name not in call.settings:
        return None
    try:
        if 0 <= (value := Decimal(call.settings[name])) <= 10**7:
            return value
    except InvalidOperation:
        pass
    raise ToolError(f"The app's {name.replace('_', ' ')} must be a plain number, such as 20 or 87.50.")


def _invoice(bill: Bill) -> dict[str, Any]:
    """The same for every attempt, or Tradehall would refuse the key."""
    lines = [
        {
            "description": f"{row['day']}: {row['description']}",
            "quantity": float(row["hours"]),
            "unit_price": float(row["rate"]),
            "tax_rate": bill.tax_rate and float(bill.tax_rate),
        }
        for row in bill.entries
    ]
    first = bill.entries[0]
    return {
        "type": "sales_invoice",
        "contact_id": first["contact_id"],
        "currency": first["currency"],
        "lines": lines,
        "idempotency_key": f"timesheets-{bill.id}",
    }


def _entry(row: sqlite3.Row) -> Entry:
    values = dict(row)
    return Entry(status="billed" if values.get("result") else "unconfirmed" if row["bill"] else "unbilled", **values)


def _hours(rows: list[sqlite3.Row]) -> float:
    return float(sum(Decimal(row["hours"]) for row in rows))


if __name__ == "__main__":
    tradehall.serve(server)
