"""What goes when a contact is erased: all that was written about them. Amounts and dates stay, for the reports."""

from uuid import UUID

from services.db.transaction import Transaction
from workspaces.sales.reading import ABOUT_CONTACT

_ABOUT = ABOUT_CONTACT.format("$1")
_STATEMENTS = (
    # A deal is locked before what belongs to it, as when it is moved.
    "UPDATE deals SET title = 'Erased deal', loss_reason = NULL WHERE contact_id = $1",
    f"DELETE FROM notes WHERE {_ABOUT}",
    f"DELETE FROM follow_ups WHERE {_ABOUT}",
    "UPDATE deal_steps SET loss_reason = NULL WHERE deal_id IN (SELECT id FROM deals WHERE contact_id = $1)",
    """UPDATE quotes SET reference = NULL, notes = NULL, decline_reason = NULL, lines = (
           SELECT coalesce(jsonb_agg(line || '{"description": "Erased"}' ORDER BY place), '[]')
           FROM jsonb_array_elements(lines) WITH ORDINALITY AS kept (line, place)
       ) WHERE contact_id = $1""",
)


async def erase_sales(db: Transaction, contact_id: UUID) -> None:
    for statement in _STATEMENTS:
        await db.execute(statement, contact_id)
