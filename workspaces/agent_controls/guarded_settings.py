"""The changes that decide where money or data goes, which a limited agent makes only with a person's approval."""

import datetime as dt
from collections.abc import Iterator

from services.db.changes import Changes
from services.records.tables import Role
from services.tools.context import Context
from workspaces.accounting.tools.closing import left_open
from workspaces.agent_controls.price_changes import lists_changed
from workspaces.agent_controls.tables import Rules, edited_columns, is_edit, rule_of
from workspaces.invoicing.terms import Mode
from workspaces.mail.queueing import PLAIN_MESSAGE

_HARMLESS_ON_CONTACT = {"phone", "notes"}
_MAILED_UNATTENDED = """
    SELECT EXISTS (SELECT FROM recurring_invoices
                   WHERE contact_id = ANY ($1::text[]::uuid[]) AND active AND mode <> 'draft')
        OR EXISTS (SELECT FROM reminder_schedules WHERE days <> '{}') AND EXISTS (
               SELECT FROM open_items
               WHERE contact_id = ANY ($1::text[]::uuid[]) AND side = 'sales' AND remaining > 0)"""
_BILLED_UNATTENDED = """
    SELECT EXISTS (SELECT FROM contacts c JOIN recurring_invoices r ON r.contact_id = c.id
                   WHERE c.price_list_id = ANY ($1::text[]::uuid[]) AND r.active AND r.mode <> 'draft')"""


async def settings_changed(ctx: Context, changes: Changes) -> list[str]:
    """A sentence for each. Every write counts, so a plan cannot change a setting, use it and change it back."""
    what = list(dict.fromkeys(_guarded(ctx.runtime.tables, changes)))
    edited = {
        each.row["id"]
        for each in changes.of("contacts")
        if edited_columns(ctx.runtime.tables, each) - _HARMLESS_ON_CONTACT
    }
    if edited and await ctx.db.fetchval(_MAILED_UNATTENDED, edited):
        what.append("Changing a contact who gets invoices or reminders automatically")
    if (lists := lists_changed(changes)) and await ctx.db.fetchval(_BILLED_UNATTENDED, lists):
        what.append("Changing the price list of a customer who gets invoices automatically")
    return [f"{each} needs a person's approval." for each in what] + await _lock_warnings(ctx, changes)


async def _lock_warnings(ctx: Context, changes: Changes) -> list[str]:
    """The agent can answer the lock's own question by itself, so the person who decides has to be told as well."""
    days = [each.row["lock_date"] for each in changes.of("ledger_settings") if "lock_date" in each.changed_columns]
    return await left_open(ctx, None, dt.date.fromisoformat(days[-1])) if days and days[-1] else []


def _guarded(rules: Rules, changes: Changes) -> Iterator[str]:
    for change in changes:
        rule, edited = rule_of(rules, change.table), edited_columns(rules, change)
        if not is_edit(rules, change):
            continue
        if "lock_date" in edited:
            yield "Locking or unlocking a period"
        elif rule.role is Role.SETTING:
            yield f"Changing {'a' if rule.named_by else 'the'} {rule.noun}"
        elif change.table == "mails" and not change.before:
            # Either could carry out whatever the agent has read, and no check reads what a file says.
            if change.row["kind"] == PLAIN_MESSAGE:
                yield "Sending a message that an agent wrote"
            if change.row["files"]:
                yield "Sending files by email"
        elif change.table == "accounts" and change.before and edited != {"name"}:
            yield "Changing an account's code, type or use"
        elif change.table == "contacts" and "merged_into" in edited:
            yield "Merging contacts"
        elif change.table == "recurring_invoices" and change.before and change.before["mode"] != Mode.DRAFT:
            yield "Changing a recurring invoice that is approved or sent automatically"
