from services.identity.permissions import Permission
from services.records import fields
from services.records.tables import Role, TableRule, Use
from services.records.types import RecordType

# Who wrote the note `r`, as a reader is told.
AUTHOR = """coalesce(r.app_name || ' (app)',
                     (SELECT coalesce(nullif(name, ''), email) FROM known_people WHERE id = r.author_id))"""

NOTE = RecordType(
    name="note",
    noun="note",
    plural="notes",
    order=45,
    table="notes",
    # A note on any other record is part of that record, and is read only under its permissions.
    where="r.record_id IS NULL",
    label="'a note'",
    contact="r.about_id",
    fields=[
        fields.text("text", "Text"),
        fields.reference("contact_id", "Contact", "contact", "r.about_id"),
        fields.moment("created_at", "Added"),
    ],
    read=Permission.SALES_READ,
    write=Permission.SALES_WRITE,
    id_argument="note_id",
    icon="file-text",
    erase=["DELETE FROM notes WHERE about_id = $1"],
)

TABLES = [TableRule("notes", Role.RECORD, "note", use=Use("a note"))]
