from uuid import UUID

from services.tools.context import Context
from services.tools.module import Module, Schedule
from workspaces.invoicing import checks, credit_control, datasets, records, rollups, sales_history
from workspaces.invoicing.deposits.checks import deposits_equal_their_account
from workspaces.invoicing.recurring.tools import issuing
from workspaces.invoicing.recurring.tools import schedules as recurring_tools
from workspaces.invoicing.tools import editor, links, reminders, statements
from workspaces.invoicing.tools.approval import approve_invoice, void_invoice
from workspaces.invoicing.tools.credits import apply_credit, credit_invoice, release_credit
from workspaces.invoicing.tools.drafts import (
    create_invoice,
    delete_invoice,
    restore_invoice,
    revert_invoice,
    update_invoice,
)
from workspaces.invoicing.tools.search import get_invoice, search_invoices
from workspaces.invoicing.tools.sending import (
    CREDIT_NOTE_MAIL,
    INVOICE_MAIL,
    REMINDER_MAIL,
    SEND_JOB,
    mail_invoice,
    send_invoice,
)
from workspaces.invoicing.tools.write_offs import write_off_invoice


async def erase_contact(ctx: Context, contact_id: UUID) -> None:
    """Their invoices stay, as the law requires, but no link leads to them and no more are made."""
    # A draft was never issued, so nothing requires its words to be kept.
    await ctx.db.execute(
        """WITH drafts AS (
               UPDATE invoices SET reference = NULL, notes = NULL
               WHERE contact_id = $1 AND status = 'draft' RETURNING id
           ) UPDATE invoice_lines SET description = 'Erased' WHERE invoice_id IN (SELECT id FROM drafts)""",
        contact_id,
    )
    await ctx.db.execute(
        "UPDATE write_offs SET reason = NULL WHERE id IN (SELECT id FROM open_items WHERE contact_id = $1)", contact_id
    )
    await ctx.db.execute("DELETE FROM recurring_invoices WHERE contact_id = $1", contact_id)
    await ctx.db.execute(
        "DELETE FROM invoice_links WHERE invoice_id IN (SELECT id FROM invoices WHERE contact_id = $1)", contact_id
    )


MODULE = Module(
    title="Invoicing",
    tools=[
        search_invoices,
        get_invoice,
        create_invoice,
        update_invoice,
        delete_invoice,
        restore_invoice,
        revert_invoice,
        editor.prepare_editor,
        editor.preview_invoice,
        approve_invoice,
        send_invoice,
        credit_invoice,
        void_invoice,
        apply_credit,
        release_credit,
        write_off_invoice,
        links.get_invoice_link,
        links.share_invoice,
        links.revoke_invoice_link,
        reminders.send_reminder,
        reminders.hold_reminders,
        reminders.get_reminder_schedule,
        reminders.set_reminder_schedule,
        statements.get_customer_statement,
        statements.print_customer_statement,
        statements.send_statement,
        recurring_tools.search_recurring_invoices,
        recurring_tools.get_recurring_invoice,
        recurring_tools.save_recurring_invoice,
        recurring_tools.restore_recurring_invoice,
        recurring_tools.discard_recurring_invoice,
        issuing.issue_recurring_invoice,
    ],
    checks=[
        deposits_equal_their_account,
        checks.open_items_equal_control_accounts,
        checks.open_items_follow_from_allocations,
        checks.unbilled_goods_follow_from_matches,
        checks.invoices_add_up,
        checks.write_offs_are_used_up,
        checks.numbers_have_no_gaps,
    ],
    jobs={SEND_JOB: mail_invoice, statements.STATEMENT_JOB: statements.mail_statement},
    schedules=[Schedule(issuing.issue_due_invoices, 60), Schedule(reminders.send_due_reminders, 900)],
    sealed=[links.LINK_TOKENS],
    hooks=[INVOICE_MAIL, CREDIT_NOTE_MAIL, REMINDER_MAIL, statements.STATEMENT_MAIL, credit_control.OPEN_ITEMS],
    erase_contact=erase_contact,
    record_types=[records.INVOICE, records.RECURRING_INVOICE],
    datasets=[datasets.INVOICES, datasets.PURCHASE_LINES, sales_history.CONTACTS, sales_history.ITEMS],
    tables=records.TABLES,
    rollups=rollups.ROLLUPS,
    exports=records.EXPORTS,
)
