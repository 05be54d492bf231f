"""Making the invoices of a recurring invoice, each date exactly once."""

import datetime as dt
from typing import Any
from uuid import UUID

from babel.dates import format_date

from services.audit.effects import Effect
from services.base.dates import show_day
from services.base.refusals import Conflict, Refusal, Unavailable
from services.calls.steps import run_step, tentatively
from services.identity.caller import Tenant
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.fields import Day, View
from services.tools.questions import Question
from services.tools.runtime import Runtime
from services.tools.tool import CoreTool, Kind, NoUndo, tool
from workspaces.documents.price_sources import read_priced_as, to_look_up
from workspaces.invoicing.recurring.models import RecurringInvoice
from workspaces.invoicing.recurring.pattern import pattern_of
from workspaces.invoicing.recurring.schemas import RecurringId
from workspaces.invoicing.scheduled import in_each_workspace, report_problem, run_as
from workspaces.invoicing.schemas import InvoiceView
from workspaces.invoicing.terms import InvoiceType, Mode
from workspaces.invoicing.tools.approval import approve_invoice
from workspaces.invoicing.tools.drafts import create_invoice
from workspaces.invoicing.tools.sending import send_invoice

_STEPS: dict[str, list[tuple[CoreTool[Any, Any], str]]] = {
    Mode.DRAFT: [],
    Mode.APPROVE: [(approve_invoice, "approved")],
    Mode.SEND: [(approve_invoice, "approved"), (send_invoice, "sent")],
}
_SUBJECT = "A recurring invoice needs attention"


class IssueRecurring(RecurringId):
    date: Day


class Issued(View):
    invoice_id: UUID | None


# Like a reversal, it is never listed and cannot be called: only `issue_in` runs it.
@tool(Permission.INVOICES_DRAFT, Kind.CREATE, undo=NoUndo("Its date is not made a second time."), internal=True)
async def issue_recurring_invoice(ctx: Context, args: IssueRecurring) -> Issued:
    """Make the invoice of one date, and move on to the next. Both commit together, so no date is made twice or lost.

    Example: issueRecurringInvoice({"recurring_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "date": "2027-01-31"})
    """
    schedule = await ctx.load(RecurringInvoice, args.recurring_id, "recurring invoice", lock=True)
    # Another worker has made it, or someone has saved the schedule since it was read.
    if (schedule.next_date, schedule.person_id) != (args.date, ctx.caller.person_id):
        return Issued(invoice_id=None)
    if schedule.by_agent and create_invoice.name in ctx.workspace.held_tools:
        raise Conflict("An agent set it up, and agents' drafts need approval here. A person can save it to go on.")
    draft = (
        await run_step(ctx, create_invoice, _arguments(schedule, await pattern_of(ctx.db, schedule), args.date))
    ).view
    assert isinstance(draft, InvoiceView)
    problem = None
    for step, done in _STEPS[schedule.mode]:
        try:
            async with tentatively(ctx):
                await run_step(ctx, step, {"invoice_id": draft.invoice_id})
        except Unavailable:
            raise
        except Refusal as refusal:
            why = refusal.prompt.sentence if isinstance(refusal, Question) else refusal.sentence
            problem = f"The {draft.type.noun} of {show_day(args.date)} was made, but not {done}. {why}"
            await report_problem(ctx.db, ctx.workspace, _SUBJECT, problem, f"/invoices/{draft.invoice_id}")
            break
    # A step that was rolled back has expired what the session held.
    schedule = await ctx.load(RecurringInvoice, args.recurring_id, "recurring invoice")
    schedule.last_date, schedule.last_invoice_id = args.date, draft.invoice_id
    schedule.note_billed(args.date)
    schedule.next_date = schedule.first_unbilled(args.date)
    schedule.problem, schedule.failed_on = problem, None
    summary = f"made the {schedule.described} of {args.date} for {draft.contact_name}"
    ctx.record(Effect("recurring_invoice.issued", schedule.id, summary, party_id=schedule.contact_id))
    return Issued(invoice_id=draft.invoice_id)


async def issue_due_invoices(runtime: Runtime) -> None:
    await in_each_workspace(runtime, "workspaces_with_recurring_due", issue_in)


async def issue_in(runtime: Runtime, workspace: Tenant) -> None:
    """Oldest date first, so that after a late run the numbers still follow the dates."""
    today = workspace.today()
    while True:
        async with runtime.database.transaction(workspace.id) as db:
            due = await db.fetchrow(
                """SELECT id, next_date, person_id, problem FROM recurring_invoices
                   WHERE next_date <= $1 AND failed_on IS DISTINCT FROM $1 AND NOT (by_agent AND $2)
                   ORDER BY next_date, id LIMIT 1""",
                today,
                workspace.agents_paused,
            )
        if due is None:
            return
        arguments = {"recurring_id": due["id"], "date": due["next_date"]}
        if refusal := await run_as(runtime, workspace, due["person_id"], issue_recurring_invoice, arguments):
            problem = (
                f"The one of {show_day(due['next_date'])} could not be made, and is tried again each day. "
                f"{refusal.sentence}"
            )
            async with runtime.database.transaction(workspace.id) as db:
                await db.execute(
                    "UPDATE recurring_invoices SET problem = $2, failed_on = $3 WHERE id = $1",
                    due["id"],
                    problem,
                    today,
                )
                if problem != due["problem"]:
                    await report_problem(db, workspace, _SUBJECT, problem, f"/recurring/{due['id']}")


def _arguments(schedule: RecurringInvoice, pattern: dict[str, Any], day: dt.date) -> dict[str, Any]:
    def dated(text: str | None) -> str | None:
        return text and text.replace("{month}", format_date(day, "MMMM y", locale="en"))

    def priced(line: dict[str, Any]) -> dict[str, Any]:
        """The customer's price list is read for each date, so that an offer ends when it should."""
        earlier = read_priced_as(line.get("priced_as"))
        is_looked_up = earlier and earlier.source and schedule.type == InvoiceType.SALES_INVOICE
        return to_look_up(line) if is_looked_up else line

    return pattern | {
        "contact_id": schedule.contact_id,
        "invoice_date": day,
        "reference": dated(pattern["reference"]),
        "notes": dated(pattern["notes"]),
        "lines": [priced(line) | {"description": dated(line["description"])} for line in pattern["lines"]],
    }
