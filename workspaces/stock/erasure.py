"""What goes when a contact is erased: what was written about them. Quantities and values stay, for the books."""

from uuid import UUID

from services.db.transaction import Transaction
from workspaces.contacts.mentions import mentions_of
from workspaces.contacts.models import Contact

_THEIRS = (
    "UPDATE purchase_orders SET notes = NULL WHERE contact_id = $1",
    "UPDATE reservations SET reference = NULL WHERE contact_id = $1",
    """UPDATE stock_movements SET note = NULL WHERE note IS NOT NULL AND (contact_id = $1
           OR order_id IN (SELECT id FROM purchase_orders WHERE contact_id = $1)
           OR reservation_id IN (SELECT id FROM reservations WHERE contact_id = $1))""",
)
_TEXTS = (("purchase_orders", "notes"), ("reservations", "reference"), ("stock_movements", "note"))
_blanked = r"regexp_replace({}, $1, '\1[erased]\2', 'g')".format


async def erase_stock(db: Transaction, contact_id: UUID) -> None:
    for statement in _THEIRS:
        await db.execute(statement, contact_id)
    # Another record's note keeps all but the words that name them.
    mentions = mentions_of(await db.session.get_one(Contact, (db.workspace_id, contact_id)))
    for table, text in _TEXTS:
        for pattern in (*mentions.marks, mentions.likely):
            # Two mentions in a row share the space between them, so one pass would leave the second.
            await db.execute(f"UPDATE {table} SET {text} = {_blanked(_blanked(text))} WHERE {text} ~ $1", pattern)
