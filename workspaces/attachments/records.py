"""The records that can hold files, and who may see and add those."""

from typing import NamedTuple
from uuid import UUID

from services.db.transaction import Transaction
from services.identity.permissions import Permission as P
from services.tools.context import Context, not_found


class Holder(NamedTuple):
    read: P
    write: P
    # Gives each record's id, label, contact, and whether it is in the books.
    rows: str


# By the name that their events begin with.
HOLDERS = {
    "invoice": Holder(
        P.INVOICES_READ, P.INVOICES_DRAFT, "SELECT id, number, contact_id, status <> 'draft' FROM invoices"
    ),
    "contact": Holder(
        P.CONTACTS_READ, P.CONTACTS_WRITE, "SELECT id, name, coalesce(merged_into, id), false FROM contacts"
    ),
    "payment": Holder(
        P.PAYMENTS_READ,
        P.PAYMENTS_RECORD,
        "SELECT id, 'the ' || label, contact_id, true FROM open_items WHERE source = 'payment'",
    ),
    "deal": Holder(P.SALES_READ, P.SALES_WRITE, "SELECT id, title, contact_id, false FROM deals"),
    "quote": Holder(P.SALES_READ, P.SALES_WRITE, "SELECT id, number, contact_id, false FROM quotes"),
    "item": Holder(P.ITEMS_READ, P.ITEMS_WRITE, "SELECT id, sku, NULL::uuid, false FROM items"),
    "purchase_order": Holder(P.STOCK_READ, P.STOCK_MOVE, "SELECT id, number, contact_id, false FROM purchase_orders"),
    # Direct spending and transfers are journal entries too, and a receipt for one comes from whoever keeps the bank.
    "bank_transaction": Holder(
        P.BANK_READ,
        P.BANK_RECONCILE,
        "SELECT id, memo, NULL::uuid, true FROM journal_entries WHERE source IN ('bank_transaction', 'transfer')",
    ),
    "journal": Holder(
        P.LEDGER_READ,
        P.LEDGER_POST,
        "SELECT id, memo, NULL::uuid, true FROM journal_entries WHERE source NOT IN ('bank_transaction', 'transfer')",
    ),
}
_RECORDS = " UNION ALL ".join(f"SELECT '{kind}', * FROM ({holder.rows}) r" for kind, holder in HOLDERS.items())
RECORDS = f"({_RECORDS}) records (kind, id, label, contact_id, in_books)"


class Found(NamedTuple):
    kind: str
    id: UUID
    label: str
    contact_id: UUID | None
    in_books: bool


async def record_for(ctx: Context, record_id: UUID, *, to_change: bool = False) -> Found:
    """The record with this id, whatever its kind, if the caller may."""
    if (row := await ctx.db.fetchrow(f"SELECT * FROM {RECORDS} WHERE id = $1", record_id)) is None:
        raise not_found("record", record_id)
    record = Found(*row)
    holder = HOLDERS[record.kind]
    ctx.require(holder.read, "see this record's files")
    if to_change:
        ctx.require(holder.write, "change this record's files")
    # A contact that was merged away leads to the one that stayed.
    return record._replace(id=record.contact_id) if record.kind == "contact" and record.contact_id else record


async def erase_contact(db: Transaction, contact_id: UUID) -> None:
    """Files on what is in the books stay, as the law requires."""
    await db.execute(
        f"""DELETE FROM attachments a WHERE id = ANY (ARRAY(
                SELECT id FROM attachments WHERE contact_id = $1 UNION ALL SELECT id FROM attachments
                WHERE record_id = ANY (ARRAY(SELECT id FROM {RECORDS} WHERE contact_id = $1 AND kind <> 'contact'))
            )) AND coalesce(
                (SELECT contact_id = $1 AND NOT in_books FROM {RECORDS} WHERE id = a.record_id), contact_id = $1)""",
        contact_id,
    )
