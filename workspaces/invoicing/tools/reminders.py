"""Reminding a customer of an unpaid invoice: when asked, and on a schedule."""

from datetime import timedelta
from typing import Annotated
from uuid import UUID
from zoneinfo import ZoneInfo

from pydantic import Field

from services.audit.effects import Effect
from services.base import clock
from services.base.money import show_money
from services.base.pdf import Unprintable
from services.base.refusals import Conflict, NotPermitted, TooLarge
from services.billing.allowances.mail import MailAllowanceUsed
from services.identity.caller import Tenant
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Args, NoArgs, View
from services.tools.runtime import Runtime
from services.tools.tool import Kind, tool
from workspaces.contacts.recipients import has_recipient
from workspaces.documents.layout import show_date
from workspaces.documents.mailing import NO_RECALL, Delivery
from workspaces.invoicing.models import Invoice, ReminderSchedule
from workspaces.invoicing.printed import owed_by_customer
from workspaces.invoicing.scheduled import in_each_workspace, report_problem, run_as
from workspaces.invoicing.schemas import InvoiceId
from workspaces.invoicing.tools.links import outgoing_invoice
from workspaces.invoicing.tools.sending import REMINDER_MAIL, MailInvoice, queue_invoice

_LEAST_GAP = timedelta(hours=24)
_FIRST_HOUR = 8
_BATCH = 500
# The latest step that an invoice has reached, if it has had no reminder since. Those that were passed before the
# schedule was set, or while nothing ran, are not made up for. A reminder that failed counts, or it would be repeated
# in every round.
_DUE = f"""
    SELECT i.id, i.number FROM invoices i JOIN contacts c ON c.id = i.contact_id, reminder_schedules s, LATERAL (
        SELECT i.due_date + max(step) AS day FROM unnest(s.days) step WHERE i.due_date + step <= $1
    ) reached, LATERAL (
        SELECT greatest(i.reminded_at, max(created_at)) AS at FROM mails WHERE record_id = i.id AND kind = 'reminder'
    ) tried
    WHERE i.type = 'sales_invoice' AND i.status = 'approved' AND i.total > 0 AND i.due_date <= $1
      AND NOT i.hold_reminders AND {has_recipient("reminder", "c")} AND NOT c.archived AND reached.day >= s.since
      AND coalesce(tried.at < $3 AND (tried.at AT TIME ZONE $2)::date < reached.day, true)
      AND coalesce(i.sent_at < $3, true)
      AND NOT EXISTS (SELECT FROM open_items o WHERE o.remaining <> 0 AND o.remaining < 0
                      AND (o.contact_id, o.side, o.currency) = (i.contact_id, 'sales', i.currency))"""


class Reminded(Delivery):
    invoice_id: UUID


class SetReminders(Args):
    days: list[Annotated[int, Field(ge=0, le=365)]] = Field(
        default_factory=list, max_length=6, description="Days after the due date. With none, they are off."
    )


class Reminders(View):
    days: list[int] = Field(default_factory=list)
    set_by: str | None = None
    problem: str | None = None


class HoldReminders(InvoiceId):
    hold: bool = True


class Held(View):
    invoice_id: UUID
    hold: bool


@tool(
    Permission.INVOICES_SEND,
    Kind.SEND,
    undo=NO_RECALL,
    synonyms="chase remind nudge dunning overdue late unpaid payment",
)
async def send_reminder(ctx: Context, args: MailInvoice) -> Reminded:
    """Chase a late payment: email a customer a reminder of what is unpaid on a sales invoice, with its PDF. An invoice
    gets at most one in 24 hours: a repeat sends nothing, and says so. For all that a customer owes use sendStatement.

    Example: sendReminder({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    document = await outgoing_invoice(ctx, args.invoice_id)
    invoice = document.header
    if invoice.written_off and invoice.amount_due <= 0:
        raise Conflict(f"The {invoice.label} is written off. To remind them of it, first reverse the write-off.")
    if invoice.kind.sign < 0 or invoice.amount_due <= 0 or invoice.due_date is None:
        raise Conflict(f"Nothing is due on the {invoice.label}, so there is nothing to remind them of.")
    if invoice.reminded_at and clock.now() - invoice.reminded_at < _LEAST_GAP:
        note = f"Nothing was sent: a reminder of {invoice.label} went less than 24 hours ago."
        return Reminded(invoice_id=invoice.id, to=[], delivery="already_sent", delivery_note=note)
    falls = "was" if invoice.due_date < ctx.workspace.today() else "is"
    owed = await owed_by_customer(ctx.db, invoice)
    text = (
        f"This is a reminder that {show_money(owed, invoice.currency)} of {invoice.label} {falls} due on "
        f"{show_date(invoice.due_date)}. A copy is attached. If you have paid it already, please ignore this."
    )
    effect = Effect("invoice.reminded", invoice.id, f"sent a reminder of {invoice.label}")
    delivery = await queue_invoice(ctx, REMINDER_MAIL, document, args, f"Reminder: {invoice.label}", text, effect, owed)
    return Reminded(invoice_id=invoice.id, **dict(delivery))


@tool(
    Permission.INVOICES_SEND,
    Kind.UPDATE,
    people_only=True,
    page="/settings/reminders",
    synonyms="automatic chasing dunning overdue settings",
)
async def set_reminder_schedule(ctx: Context, args: SetReminders) -> Reminders:
    """Have customers reminded automatically, so many days after an invoice falls due. The mail goes in your name.

    Example: setReminderSchedule({"days": [3, 14, 30]})
    """
    await ctx.db.lock("reminder schedule")
    await ctx.db.execute("DELETE FROM reminder_schedules")
    summary = "turned automatic reminders off"
    if days := sorted(set(args.days)):
        person_id, today = ctx.caller.person_id, ctx.workspace.today()
        await ctx.db.add(ReminderSchedule(workspace_id=ctx.workspace.id, person_id=person_id, days=days, since=today))
        summary = f"set reminders to go {', '.join(map(str, days))} days after an invoice falls due"
    ctx.record(Effect("reminders.set", ctx.workspace.id, summary))
    return await get_reminder_schedule.run(ctx, NoArgs())


@tool(Permission.INVOICES_READ, Kind.READ, synonyms="automatic chasing dunning settings")
async def get_reminder_schedule(ctx: Context, args: NoArgs) -> Reminders:
    """Read when customers get automatic reminders of overdue invoices.

    Example: getReminderSchedule({})
    """
    row = await ctx.db.fetchrow(
        "SELECT days, problem, (SELECT email FROM known_people WHERE id = person_id) AS set_by FROM reminder_schedules"
    )
    return Reminders(**row) if row else Reminders()


@tool(
    Permission.INVOICES_SEND,
    Kind.UPDATE,
    undo="holdReminders",
    synonyms="pause stop suspend resume chasing disputed invoice",
)
async def hold_reminders(ctx: Context, args: HoldReminders) -> Held:
    """Stop chasing one invoice: keep it out of the automatic reminders, as when it is disputed, or put it back.

    Example: holdReminders({"invoice_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"})
    """
    invoice = await ctx.load(Invoice, args.invoice_id, "invoice", lock=True)
    if invoice.hold_reminders != args.hold:
        invoice.hold_reminders = args.hold
        verb = "held" if args.hold else "resumed"
        summary = f"{verb} the reminders of {invoice.label}"
        ctx.record(Effect(f"invoice.reminders_{verb}", invoice.id, summary, party_id=invoice.contact_id))
        ctx.undo_with("holdReminders", invoice_id=invoice.id, hold=not args.hold)
    return Held(invoice_id=invoice.id, hold=args.hold)


async def send_due_reminders(runtime: Runtime) -> None:
    await in_each_workspace(runtime, "workspaces_with_reminders", remind_in)


async def remind_in(runtime: Runtime, workspace: Tenant) -> None:
    if clock.now().astimezone(ZoneInfo(workspace.timezone)).hour < _FIRST_HOUR:
        return
    today = workspace.today()
    async with runtime.database.transaction(workspace.id) as db:
        schedule = await db.fetchrow(
            "SELECT person_id, problem FROM reminder_schedules WHERE failed_on IS DISTINCT FROM $1", today
        )
        if schedule is None:
            return
        due = await db.fetch(f"{_DUE} ORDER BY i.due_date LIMIT {_BATCH}", *_moment(workspace))
    problem = refusal = None
    for invoice_id, number in due:
        arguments = {"invoice_id": invoice_id}
        refusal = await run_as(runtime, workspace, schedule["person_id"], send_reminder, arguments, _require_still_due)
        if isinstance(refusal, NotPermitted):
            problem = f"No reminders are being sent. {refusal.sentence}"
            break
        if isinstance(refusal, MailAllowanceUsed):
            problem = "The day's allowance of email is used up, so the remaining reminders will go tomorrow."
            break
        # Any other refusal, such as for an invoice that has just been paid, needs nobody's attention.
        if isinstance(refusal, Unprintable | TooLarge):
            problem = f"No reminder of {number} can be sent. {refusal.sentence}"
    if due and (problem or schedule["problem"]):
        async with runtime.database.transaction(workspace.id) as db:
            await db.execute("UPDATE reminder_schedules SET problem = $1, failed_on = $2", problem, problem and today)
            if problem and problem != schedule["problem"]:
                await report_problem(
                    db,
                    workspace,
                    "Reminders have stopped" if isinstance(refusal, NotPermitted) else "Some reminders were not sent",
                    problem,
                    "/settings/reminders",
                )


async def _require_still_due(ctx: Context) -> None:
    """Since the round began, someone may have held its reminders or turned them all off."""
    invoice = await ctx.load(Invoice, ctx.call.arguments["invoice_id"], "invoice", lock=True)
    if not await ctx.db.fetchval(f"{_DUE} AND i.id = $4", *_moment(ctx.workspace), invoice.id):
        raise Conflict(f"The {invoice.label} is no longer due a reminder, so none was sent.")


def _moment(workspace: Tenant) -> tuple[object, ...]:
    return workspace.today(), workspace.timezone, clock.now() - _LEAST_GAP
