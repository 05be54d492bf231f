"""Setting up or changing a recurring invoice: when it runs, how far it goes, and what it makes."""

import datetime as dt
from uuid import UUID

from services.audit.effects import Effect
from services.base.dates import show_day
from services.base.messages import joined
from services.base.money import show_money
from services.base.refusals import Conflict, InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.warnings import one_question
from workspaces.contacts.queries import choose_contact, read_contact
from workspaces.contacts.recipients import recipients_of
from workspaces.contacts.schemas import ContactView
from workspaces.documents.arithmetic import PricedLine
from workspaces.documents.copying import current_inputs, terms_of
from workspaces.documents.document import load_lines, replace_lines
from workspaces.documents.editing import revise
from workspaces.documents.item_lines import PricedFor
from workspaces.documents.readiness import content_blockers, rate_blockers, tax_blockers
from workspaces.invoicing.document import load_invoice
from workspaces.invoicing.plausibility import ask_about_rate
from workspaces.invoicing.recurring.billed_periods import (
    ask_if_billed_elsewhere,
    count_copied_invoice,
    settle_billed_until,
)
from workspaces.invoicing.recurring.models import RECURRING_KIND, RecurringInvoice
from workspaces.invoicing.recurring.pattern import pattern_of
from workspaces.invoicing.recurring.schemas import SaveRecurring
from workspaces.invoicing.terms import InvoiceType, Mode
from workspaces.ledger.terms import Side

_DAY = dt.timedelta(days=1)
_FURTHEST_BACK = dt.timedelta(days=366)
NEEDED = {
    Mode.DRAFT: (),
    Mode.APPROVE: (Permission.INVOICES_APPROVE,),
    Mode.SEND: (Permission.INVOICES_APPROVE, Permission.INVOICES_SEND),
}
_TIMING = {"frequency", "start_date", "end_date", "mode", "active"}


async def save(ctx: Context, args: SaveRecurring) -> tuple[UUID, list[str]]:
    """Gives its id, and any warnings."""
    is_new, today = args.recurring_id is None, ctx.workspace.today()
    schedule = await _schedule_for(ctx, args)
    await settle_billed_until(ctx, schedule, args.frequency)
    was = (schedule.next_date, schedule.contact_id)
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
        raise InvalidInput.at("end_date", f"This is before the start, {show_day(schedule.start_date)}.")
    warnings = []
    wanted = args.mode or Mode(schedule.mode)
    schedule.mode = wanted if ctx.caller.is_person and all(map(ctx.caller.may, NEEDED[wanted])) else Mode.DRAFT
    if schedule.mode != wanted:
        warnings.append("It now makes only drafts. A person who may approve and send can turn that on again.")
    stored = lines = await load_lines(ctx.db, RECURRING_KIND, schedule.id)
    with one_question(ctx):
        # Stopping one must work even if its lines could no longer be priced.
        if args.model_fields_set - {"recurring_id", "active"} or args.active is not False:
            lines = await _repattern(ctx, schedule, args, stored)
            warnings += _check(ctx, schedule, lines, await read_contact(ctx.db, schedule.contact_id))
        schedule.next_date = schedule.first_unbilled(earliest) if schedule.active else None
        currency = schedule.currency
        await ask_about_rate(ctx, currency, args.exchange_rate, schedule.total, confirmed=args.confirm)
        if not args.confirm and (schedule.next_date, schedule.contact_id) != was:
            await ask_if_billed_elsewhere(ctx, schedule, lines, args.copy_invoice_id)
    if schedule.active and (args.start_date or args.frequency):
        warnings += _passed_over(schedule, max(earliest, (schedule.last_date or dt.date.min) + _DAY))
    schedule.person_id, schedule.by_agent = ctx.caller.person_id, ctx.caller.is_agent
    schedule.problem = schedule.failed_on = None
    await ctx.db.add(schedule)
    await replace_lines(ctx.db, RECURRING_KIND, schedule, lines, stored)
    contact = await read_contact(ctx.db, schedule.contact_id)
    verb = "set up" if is_new else "changed" if schedule.active else "stopped"
    total = show_money(schedule.total, schedule.currency)
    summary = f"{verb} a {schedule.described} for {contact.name}, {total}"
    event = "recurring_invoice.created" if is_new else "recurring_invoice.updated"
    ctx.record(Effect(event, schedule.id, summary, party_id=schedule.contact_id))
    return schedule.id, warnings


async def _schedule_for(ctx: Context, args: SaveRecurring) -> RecurringInvoice:
    """A new one, or the one to change, locked. Either way its reversal is noted."""
    if args.recurring_id is None:
        if args.start_date is None:
            raise InvalidInput.at("start_date", "Give the date of the first invoice.")
        # Its contact, total and member are set as it is saved.
        schedule = RecurringInvoice(workspace_id=ctx.workspace.id, start_date=args.start_date)  # type: ignore[call-arg]
        ctx.undo_with("discardRecurringInvoice", recurring_id=schedule.id)
        return schedule
    schedule = await ctx.load(RecurringInvoice, args.recurring_id, "recurring invoice", lock=True)
    before = schedule.model_dump(include=_TIMING | {"contact_id"}) | await pattern_of(ctx.db, schedule)
    before |= {name: before[name] or "" for name in ("reference", "notes")}
    emptied = [name for name in ("end_date", "exchange_rate") if before[name] is None]
    for line, kept in zip(await load_lines(ctx.db, RECURRING_KIND, schedule.id), before["lines"], strict=True):
        # By its id, since an account can be renumbered and its code given to another.
        kept["account"] = line.account_id and str(line.account_id)
    ctx.undo_with("restoreRecurringInvoice", recurring_id=schedule.id, clear=emptied, confirm=True, **before)
    return schedule


async def _repattern(
    ctx: Context, schedule: RecurringInvoice, args: SaveRecurring, stored: list[PricedLine]
) -> list[PricedLine]:
    """Price it as createInvoice would, and keep the result: a later change to an item's own price changes nothing."""
    before = await pattern_of(ctx.db, schedule) if args.recurring_id else {}
    kind, contact_id, original = schedule.type, schedule.contact_id if before else None, None
    if args.copy_invoice_id:
        ctx.require(Permission.INVOICES_READ, "copy an invoice")
        original = await load_invoice(ctx.db, args.copy_invoice_id, lock=True)
        kind, contact_id = original.header.type, original.header.contact_id
        copied = await current_inputs(
            ctx.db, original.header.kind.side, [line for line in original.lines if not line.deposit_id]
        )
        before = terms_of(original.header) | {"reference": None, "lines": copied}
    kind = args.type or kind
    if InvoiceType(kind).sign < 0:
        raise InvalidInput.at("type", "A credit note cannot repeat. Copy an invoice or a bill.")
    contact = await choose_contact(ctx, args.contact_id, args.contact_name)
    if not (args.lines or args.add_lines or before.get("lines")):
        raise InvalidInput.at(
            "lines",
            "Enter at least one line, or choose an invoice to copy.",
            next_step="Give lines or copy_invoice_id.",
        )
    if not (contact_id := contact.contact_id if contact else contact_id):
        raise InvalidInput.at("contact_id", "Choose a contact.", next_step="Give contact_id or contact_name.")
    before.pop("type", None)
    before.setdefault("currency", (contact and contact.currency) or ctx.workspace.currency)
    if "exchange_rate" in args.clear and args.currency in (None, before["currency"]):
        before["exchange_rate"] = None
    day = max(schedule.start_date, ctx.workspace.today())
    priced_for = PricedFor(
        contact or await choose_contact(ctx, contact_id, None), day, changed=contact_id != schedule.contact_id
    )
    columns, lines = await revise(ctx, InvoiceType(kind).side, before, args, stored, priced_for=priced_for)
    if not lines:
        raise InvalidInput.at("lines", "Keep at least one line, or stop the recurring invoice.")
    schedule.sqlmodel_update(columns | {"type": kind, "contact_id": contact_id})
    if original:
        count_copied_invoice(schedule, original.header)
    return lines


def _passed_over(schedule: RecurringInvoice, earliest: dt.date) -> list[str]:
    if (skipped := next(schedule.dates_from(earliest), None)) == schedule.next_date:
        return []
    then = f"The next one is on {schedule.next_date}." if schedule.next_date else "It has no later date."
    return [f"Everything up to {schedule.billed_until} is billed already, so none is made on {skipped}. {then}"]


def _check(ctx: Context, schedule: RecurringInvoice, lines: list[PricedLine], contact: ContactView) -> list[str]:
    """What would keep its invoices as drafts."""
    side = InvoiceType(schedule.type).side
    blockers = [
        *content_blockers(lines, contact),
        *rate_blockers(ctx.workspace, schedule),
        *tax_blockers(ctx.workspace, side, lines),
    ]
    if blockers and schedule.mode != Mode.DRAFT and schedule.active:
        raise Conflict(joined(["Its invoices could not be approved by themselves.", *blockers]))
    if schedule.mode == Mode.SEND:
        if side is not Side.SALES:
            raise InvalidInput.at("mode", "A bill comes from a supplier, so it is not sent. Choose approve.")
        if not recipients_of(contact, "invoice"):
            raise InvalidInput.at("mode", f"{contact.name} has no email address to send it to.")
    return blockers
