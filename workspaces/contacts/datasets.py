from services.records.datasets import LeftOut, dataset_of
from workspaces.contacts.records import CONTACT

# The invoicing feature adds their sales, and declares them.
CONTACTS = dataset_of(
    CONTACT,
    about="A row for each customer, supplier or other contact.",
    columns=("contact_id", "name", "email", "phone", "city", "tags"),
    left_out=LeftOut("archived", "NOT r.archived", "Archived contacts are left out.", from_rows=True),
)
