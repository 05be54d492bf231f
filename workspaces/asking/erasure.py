"""Conversations and schedules that name a contact go when the contact is erased."""

from uuid import UUID

from services.db.transaction import Transaction
from workspaces.contacts.mentions import mentions_of
from workspaces.contacts.models import Contact


async def erase_mentions(db: Transaction, contact_id: UUID) -> None:
    mentions = mentions_of(await db.session.get_one(Contact, (db.workspace_id, contact_id)))
    pattern = f"{mentions.certain}|{mentions.likely}"
    # People chat without capitals. Elsewhere they count, or erasing "Bill" would end every task about bills.
    erased = await db.fetch(
        """DELETE FROM agent_runs WHERE conversation_id IN (
               SELECT conversation_id FROM agent_runs r
               WHERE request ~* $1 OR concat_ws(' ', message, draft) ~ $1 OR EXISTS (
                   SELECT FROM agent_steps s
                   WHERE s.run_id = r.id AND concat_ws(' ', s.text, s.content, s.arguments, s.effects) ~ $1)
           ) RETURNING id::text""",
        pattern,
    )
    await db.execute("DELETE FROM agent_schedules WHERE request ~ $1", pattern)
    # The trail holds these requests too, and the other messages of the same runs.
    await db.execute(
        """SELECT erase_audit_details(array(
               SELECT e.id FROM audit_entries e JOIN audit_details d ON d.id = e.id
               WHERE e.tool IN ('askAgent', 'getAgentRun', 'scheduleTask', 'removeScheduledTask') AND e.millicredits = 0
                 AND (d.arguments || d.result ~ $1 OR substring(d.result FROM '"run_id":"([^"]+)"') = ANY ($2))))""",
        pattern,
        [row["id"] for row in erased],
    )
