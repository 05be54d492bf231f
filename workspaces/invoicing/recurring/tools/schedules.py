from itertools import islice

from services.audit.effects import Effect
from services.base.refusals import NotPermitted
from services.db.transaction import Row
from services.identity.permissions import Permission
from services.tools.context import Context, not_found
from services.tools.tool import Kind, NoUndo, tool
from workspaces.documents.document import line_views, load_lines
from workspaces.invoicing.records import RECURRING_INVOICE
from workspaces.invoicing.recurring.dates import dates_from
from workspaces.invoicing.recurring.models import RECURRING_KIND, RecurringInvoice
from workspaces.invoicing.recurring.saving import NEEDED, save
from workspaces.invoicing.recurring.schemas import (
    Discarded,
    RecurringId,
    RecurringView,
    SaveRecurring,
    SearchRecurring,
)
from workspaces.invoicing.terms import Mode
from workspaces.records.lists.fields import select_list
from workspaces.records.lists.queries import select_records
from workspaces.records.lists.schemas import ListPage

# What the view needs besides the declared fields.
_COLUMNS = {name: f"r.{name}" for name in RecurringInvoice.model_fields} | {
    "last_invoice_id": "(SELECT id FROM invoices WHERE id = r.last_invoice_id)"
}
_ONE = f"SELECT {select_list(RECURRING_INVOICE, RecurringView, _COLUMNS)} FROM recurring_invoices r WHERE r.id = $1"


@tool(
    Permission.INVOICES_DRAFT,
    Kind.CREATE,
    undo="restoreRecurringInvoice",
    synonyms="create repeating subscription retainer monthly weekly every month schedule pause stop",
)
async def save_recurring_invoice(ctx: Context, args: SaveRecurring) -> RecurringView:
    """Set up a sales invoice or bill that repeats, or change or stop one. A new one MUST have a start_date, and either
    copy_invoice_id or a contact and lines. Each date makes a draft for approveInvoice. {month} in a description, the
    reference or the notes becomes the invoice's month. A period that has its invoice is not billed again. Only a
    person can have them approved or sent by themselves, and any change that you make turns that off.

    Example: saveRecurringInvoice({"contact_name": "Acme", "frequency": "monthly", "start_date": "2027-01-31",
    "lines": [{"description": "Support, {month}", "unit_price": 250, "tax_rate": 20}]})
    """
    if args.mode not in (None, Mode.DRAFT):
        if not ctx.caller.is_person:
            raise NotPermitted(
                "Only a person can have invoices approved or sent by themselves.",
                next_step=f"Leave mode out, and ask the user to turn it on at {ctx.workspace.address}/recurring.",
            )
        for permission in NEEDED[args.mode]:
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


@tool(Permission.INVOICES_READ, Kind.READ, synonyms="repeating subscription retainer show view")
async def get_recurring_invoice(ctx: Context, args: RecurringId) -> RecurringView:
    """Read one invoice or bill that repeats, with its lines and its next dates.

    Example: getRecurringInvoice({"recurring_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    if (row := await ctx.db.fetchrow(_ONE, args.recurring_id)) is None:
        raise not_found("recurring invoice", args.recurring_id)
    return await _in_full(ctx, row)


@tool(Permission.INVOICES_READ, Kind.READ, synonyms="repeating subscriptions retainers scheduled monthly")
async def search_recurring_invoices(ctx: Context, args: SearchRecurring) -> ListPage[RecurringView]:
    """List the invoices and bills that repeat, newest first, with their next dates and any problem that has stopped
    one. To change one use saveRecurringInvoice.

    Example: searchRecurringInvoices({"active": true})
    """
    selection = await select_records(
        ctx, RECURRING_INVOICE, args, ("recurring_id", "eq", args.recurring_id), ("contact_id", "eq", args.contact_id)
    )
    selection.where.add("(next_date IS NOT NULL) = {}", args.running)
    found = await selection.find(RecurringView, _COLUMNS)
    if args.recurring_id and not found.rows:
        raise not_found("recurring invoice", args.recurring_id)
    return found.page(
        RecurringView, [await _in_full(ctx, row) if args.recurring_id else _view(row) for row in found.rows]
    )


async def _save(ctx: Context, args: SaveRecurring) -> RecurringView:
    recurring_id, warnings = await save(ctx, args)
    [row] = await ctx.db.fetch(_ONE, recurring_id)
    return await _in_full(ctx, row, warnings=warnings)


def _view(row: Row, **more: object) -> RecurringView:
    upcoming = []
    if row["next_date"]:
        upcoming = [*islice(dates_from(row["next_date"], row["start_date"], row["frequency"], row["end_date"]), 3)]
    shown = {"next_dates": upcoming, "lines": None}
    return RecurringView(**dict(row) | shown | more)


async def _in_full(ctx: Context, row: Row, **more: object) -> RecurringView:
    lines = await load_lines(ctx.db, RECURRING_KIND, row["id"])
    return _view(row, lines=await line_views(ctx.db, lines), **more)
