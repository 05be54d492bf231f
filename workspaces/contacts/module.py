from services.tools.module import Module
from workspaces.contacts import checks, entry_tools, records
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
    tools=[
        search_contacts,
        get_contact,
        create_contact,
        update_contact,
        archive_contact,
        merge_contacts,
        entry_tools.save_contact_person,
        entry_tools.remove_contact_person,
        entry_tools.save_contact_address,
        entry_tools.remove_contact_address,
    ],
    checks=[checks.accounts_are_well_formed],
    record_types=[records.CONTACT],
    tables=records.TABLES,
)
