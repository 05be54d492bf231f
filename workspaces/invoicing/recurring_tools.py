"""Setting up invoices that repeat. `issuing` makes them."""

import datetime as dt
from decimal import Decimal
from itertools import islice
from typing import Any, Literal
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect
from services.base.money import show_money
from services.base.refusals import Conflict, InvalidInput, NotPermitted
from services.db.conditions import Conditions
from services.db.paging import cut_page, read_cursor
from services.db.transaction import Row
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.fields import Args, Currency, Day, ExchangeRate, Line, Page, Paging, Text, View
from services.tools.tool import Kind, NoUndo, tool
from services.tools.validation import validate
from workspaces.contacts.queries import choose_contact, surviving_id
from workspaces.invoicing.drafting import as_current_arguments, as_standing_arguments, draft_sheet
from workspaces.invoicing.models import RecurringInvoice
from workspaces.invoicing.readiness import blockers_of
from workspaces.invoicing.recurrence import Frequency, Mode, dates_from
from workspaces.invoicing.schemas import LINES_SHOWN, CreateInvoice, LineInput
from workspaces.invoicing.sheet import Sheet, load_sheet
from workspaces.invoicing.terms import InvoiceType
from workspaces.ledger.chart import load_chart
from workspaces.ledger.terms import Side

_DAY = dt.timedelta(days=1)
_FURTHEST_BACK = dt.timedelta(days=366)
_NEEDED = {
    Mode.DRAFT: (),
    Mode.APPROVE: (Permission.INVOICES_APPROVE,),
    Mode.SEND: (Permission.INVOICES_APPROVE, Permission.INVOICES_SEND),
}
_TIMING = {"frequency", "start_date", "end_date", "mode", "active"}
_SUMMARIES = """SELECT r.*, r.id AS recurring_id, (SELECT name FROM contacts WHERE id = r.contact_id) AS contact_name,
                       (SELECT email FROM people WHERE id = r.person_id) AS runs_as,
                       (SELECT id FROM invoices WHERE id = r.last_invoice_id) AS latest_id FROM recurring_invoices r"""


class Pattern(Args):
    """What each invoice is made from."""

    type: Literal["sales_invoice", "purchase_invoice"] | None = Field(None, description="By default sales_invoice.")
    currency: Currency | None = None
    exchange_rate: ExchangeRate | None = Field(None, description="Used for every invoice, until it is changed.")
    reference: Line | None = None
    notes: Text | None = None
    prices_include_tax: bool | None = None
    lines: list[LineInput] | None = Field(None, min_length=1, max_length=LINES_SHOWN, description="Replaces them all.")


class SaveRecurring(Pattern):
    recurring_id: UUID | None = Field(None, description="The one to change. Whatever is left out stays.")
    copy_invoice_id: UUID | None = Field(None, description="Takes the contact, lines and the rest from this invoice.")
    contact_id: UUID | None = None
    contact_name: Line | None = None
    frequency: Frequency | None = Field(None, description="By default monthly.")
    start_date: Day | None = Field(None, description="The first invoice's date. Dates already past are made at once.")
    end_date: Day | None = None
    mode: Mode | None = Field(None, description="Only a person in the browser can choose approve or send.")
    active: bool | None = Field(None, description="False stops it. True goes on from today, skipping what was missed.")
    clear: list[Literal["end_date", "exchange_rate"]] = Field(default_factory=list, description="Fields to empty.")


class RecurringId(Args):
    recurring_id: UUID


class SearchRecurring(Paging):
    recurring_id: UUID | None = Field(None, description="Gives just this one, with its lines.")
    contact_id: UUID | None = None
    running: bool | None = Field(None, description="False finds those that are stopped or have ended.")


class PatternLine(View):
    item_id: UUID | None
    description: str
    quantity: Decimal
    unit_price: Decimal
    discount_percent: Decimal
    tax_type: str | None
    tax_rate: Decimal | None
    account: str | None


class RecurringView(View):
    recurring_id: UUID
    type: InvoiceType
    contact_id: UUID
    contact_name: str
    currency: str
    exchange_rate: Decimal | None
    reference: str | None
    notes: str | None
    prices_include_tax: bool
    lines: list[PatternLine] | None
    total: Decimal
    frequency: Frequency
    start_date: dt.date
    end_date: dt.date | None
    mode: Mode
    active: bool
    next_dates: list[dt.date]
    last_date: dt.date | None
    last_invoice_id: UUID | None
    runs_as: str = Field(description="The member whose rights it uses: whoever saved it last.")
    problem: str | None
    warnings: list[str] = Field(default_factory=list)


class Discarded(View):
    recurring_id: UUID


@tool(Permission.INVOICES_DRAFT, Kind.CREATE, undo="restoreRecurringInvoice")
async def save_recurring_invoice(ctx: Context, args: SaveRecurring) -> RecurringView:
    """Set up a sales invoice or bill that repeats, or change or stop one. A new one MUST have a start_date, and either
    copy_invoice_id or a contact and lines. Each date makes a draft for approveInvoice. {month} in a description, the
    reference or the notes becomes the invoice's month. Only a person can have them approved or sent by themselves, and
    any change that you make turns that off.

    Example: saveRecurringInvoice({"contact_name": "Acme", "frequency": "monthly", "start_date": "2027-01-31",
    "lines": [{"description": "Support, {month}", "unit_price": 250, "tax_rate": 20}]})
    """
    if args.mode not in (None, Mode.DRAFT):
        if not ctx.caller.is_person:
            raise NotPermitted(
                "Only a person can have invoices approved or sent by themselves. Leave mode out, and ask the user to "
                f"turn it on at {ctx.workspace.address}/recurring."
            )
        for permission in _NEEDED[args.mode]:
            ctx.require(permission, "have invoices approved or sent by themselves")
    return await _save(ctx, args)


@tool(Permission.INVOICES_DRAFT, Kind.UPDATE, undo="restoreRecurringInvoice", internal=True)
async def restore_recurring_invoice(ctx: Context, args: SaveRecurring) -> RecurringView:
    """Put a recurring invoice back as it was. It approves and sends again only if a person who may is undoing.

    Example: restoreRecurringInvoice({"recurring_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "active": true})
    """
    return await _save(ctx, args)


@tool(Permission.INVOICES_DRAFT, Kind.DESTROY, undo=NoUndo("Set it up again instead."), internal=True)
async def discard_recurring_invoice(ctx: Context, args: RecurringId) -> Discarded:
    """Remove a recurring invoice. Any invoices that it made stay.

    Example: discardRecurringInvoice({"recurring_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    schedule = await ctx.load(RecurringInvoice, args.recurring_id, "recurring invoice", lock=True)
    await ctx.db.session.delete(schedule)
    summary = f"removed a {schedule.described}"
    ctx.record(Effect("recurring_invoice.deleted", schedule.id, summary, party_id=schedule.contact_id))
    return Discarded(recurring_id=schedule.id)


@tool(Permission.INVOICES_READ, Kind.READ)
async def search_recurring_invoices(ctx: Context, args: SearchRecurring) -> Page[RecurringView]:
    """List the invoices and bills that repeat, newest first, with their next dates and any problem that has stopped
    one. To change one use saveRecurringInvoice.

    Example: searchRecurringInvoices({"running": true})
    """
    where = Conditions(args.limit + 1)
    where.add("id = {}", args.recurring_id)
    where.add("contact_id = {}", await surviving_id(ctx.db, args.contact_id))
    where.add("(next_date IS NOT NULL) = {}", args.running)
    where.add("id < {}", read_cursor(args.cursor, UUID))
    found = await ctx.db.fetch(f"{_SUMMARIES} WHERE {where} ORDER BY id DESC LIMIT $1", *where.values)
    if args.recurring_id and not found:
        raise not_found("recurring invoice", args.recurring_id)
    rows, cursor = cut_page(found, args.limit, lambda row: row["id"])
    items = [await _in_full(ctx, row) if args.recurring_id else _view(row) for row in rows]
    return Page[RecurringView](items=items, next_cursor=cursor)


async def _save(ctx: Context, args: SaveRecurring) -> RecurringView:
    is_new, today = args.recurring_id is None, ctx.workspace.today()
    schedule = await _schedule_for(ctx, args)
    # Of the dates that are past, only those that are still waiting or that are asked for now get made.
    earliest = min(schedule.next_date or today, today)
    if args.start_date and (is_new or args.start_date != schedule.start_date):
        earliest = args.start_date
        if earliest < today - _FURTHEST_BACK:
            raise InvalidInput.at("start_date", "Every date since then would be made at once. Start within a year.")
    schedule.sqlmodel_update(args.model_dump(include=_TIMING - {"mode"}, exclude_unset=True))
    if "end_date" in args.clear and not args.end_date:
        schedule.end_date = None
    if schedule.end_date and schedule.end_date < schedule.start_date:
        raise InvalidInput.at("end_date", f"This is before the start, {schedule.start_date}.")
    warnings = []
    wanted = args.mode or Mode(schedule.mode)
    schedule.mode = wanted if ctx.caller.is_person and all(map(ctx.caller.may, _NEEDED[wanted])) else Mode.DRAFT
    if schedule.mode != wanted:
        warnings.append("It now makes only drafts. A person who may approve and send can turn that on again.")
    # Stopping one must work even if its lines could no longer be priced.
    if args.model_fields_set - {"recurring_id", "active"} or args.active is not False:
        warnings += _check(ctx, schedule, await _repattern(ctx, schedule, args))
    earliest = max(earliest, (schedule.last_date or dt.date.min) + _DAY)
    schedule.next_date = next(schedule.dates_from(earliest), None) if schedule.active else None
    schedule.person_id, schedule.by_agent = ctx.caller.person_id, ctx.caller.is_agent
    schedule.problem = schedule.failed_on = None
    await ctx.db.add(schedule)
    [row] = await ctx.db.fetch(f"{_SUMMARIES} WHERE id = $1", schedule.id)
    verb = "set up" if is_new else "changed" if schedule.active else "stopped"
    total = show_money(schedule.total, schedule.pattern["currency"])
    summary = f"{verb} a {schedule.described} for {row['contact_name']}, {total}"
    event = "recurring_invoice.created" if is_new else "recurring_invoice.updated"
    ctx.record(Effect(event, schedule.id, summary, party_id=schedule.contact_id))
    return await _in_full(ctx, row, warnings=warnings)


async def _schedule_for(ctx: Context, args: SaveRecurring) -> RecurringInvoice:
    """A new one, or the one to change, locked. Either way its reversal is noted."""
    if args.recurring_id is None:
        if args.start_date is None:
            raise InvalidInput.at("start_date", "Give the date of the first invoice.")
        # Its contact, total and member are set as it is saved.
        schedule = RecurringInvoice(workspace_id=ctx.workspace.id, start_date=args.start_date, pattern={})  # type: ignore[call-arg]
        ctx.undo_with("discardRecurringInvoice", recurring_id=schedule.id)
        return schedule
    schedule = await ctx.load(RecurringInvoice, args.recurring_id, "recurring invoice", lock=True)
    before = schedule.model_dump(include=_TIMING | {"contact_id"}) | schedule.pattern
    before |= {name: before[name] or "" for name in ("reference", "notes")}
    emptied = [name for name in ("end_date", "exchange_rate") if before[name] is None]
    ctx.undo_with("restoreRecurringInvoice", recurring_id=schedule.id, clear=emptied, **before)
    return schedule


async def _repattern(ctx: Context, schedule: RecurringInvoice, args: SaveRecurring) -> Sheet:
    """Price it as createInvoice would, and keep the result: a later change to an item's price changes nothing."""
    given: dict[str, Any] = {"type": InvoiceType.SALES_INVOICE, "contact_id": schedule.contact_id} | schedule.pattern
    if args.copy_invoice_id:
        ctx.require(Permission.INVOICES_READ, "copy an invoice")
        copied = await as_current_arguments(ctx, await load_sheet(ctx.db, args.copy_invoice_id))
        given = {name: copied[name] for name in (*Pattern.model_fields, "contact_id")} | {"reference": None}
    if contact := await choose_contact(ctx, args.contact_id, args.contact_name):
        given["contact_id"] = contact.contact_id
    if "exchange_rate" in args.clear or args.currency not in (None, given.get("currency")):
        given["exchange_rate"] = None
    given |= args.model_dump(include=set(Pattern.model_fields), exclude_unset=True)
    if not given.get("lines"):
        raise InvalidInput.at("lines", "Give the lines, or copy_invoice_id.")
    if not given["contact_id"]:
        raise InvalidInput.at("contact_id", "Say whose it is, with contact_id or contact_name.")
    validate(Pattern, {name: given.get(name) for name in Pattern.model_fields})
    sheet = await draft_sheet(ctx, validate(CreateInvoice, given))
    priced = await as_standing_arguments(ctx, sheet)
    for line, kept in zip(sheet.lines, priced["lines"], strict=True):
        # By its id, since an account can be renumbered and its code given to another.
        kept["account"] = line.account_id and str(line.account_id)
    schedule.pattern = {name: priced[name] for name in Pattern.model_fields}
    schedule.contact_id, schedule.total = priced["contact_id"], sheet.invoice.total
    return sheet


def _check(ctx: Context, schedule: RecurringInvoice, sheet: Sheet) -> list[str]:
    """What would keep its invoices as drafts."""
    blockers = blockers_of(ctx.workspace, sheet.invoice, sheet.lines, sheet.contact)
    if blockers and schedule.mode != Mode.DRAFT and schedule.active:
        raise Conflict(f"Its invoices could not be approved by themselves. {' '.join(blockers)}")
    if schedule.mode == Mode.SEND:
        if sheet.invoice.kind.side is not Side.SALES:
            raise InvalidInput.at("mode", "A bill comes from a supplier, so it is not sent. Choose approve.")
        if not (sheet.contact and sheet.contact.email):
            raise InvalidInput.at("mode", f"{sheet.contact_name} has no email address to send it to.")
    return blockers


def _view(row: Row, **more: object) -> RecurringView:
    upcoming = []
    if row["next_date"]:
        upcoming = [*islice(dates_from(row["next_date"], row["start_date"], row["frequency"], row["end_date"]), 3)]
    shown = {"next_dates": upcoming, "last_invoice_id": row["latest_id"], "lines": None}
    return RecurringView(**dict(row) | row["pattern"] | shown | more)


async def _in_full(ctx: Context, row: Row, **more: object) -> RecurringView:
    codes = {str(account.id): account.code for account in (await load_chart(ctx.db)).accounts}
    lines = [line | {"account": codes.get(line["account"], line["account"])} for line in row["pattern"]["lines"]]
    return _view(row, lines=lines, **more)
