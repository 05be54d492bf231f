from services.tools.module import Module
from workspaces.contacts import records
from workspaces.contacts.tools import (
    archive_contact,
    create_contact,
    get_contact,
    merge_contacts,
    search_contacts,
    update_contact,
)

MODULE = Module(
    title="Contacts",
    tools=[search_contacts, get_contact, create_contact, update_contact, archive_contact, merge_contacts],
    record_types=[records.CONTACT],
    tables=records.TABLES,
)
