from services.identity.permissions import Permission
from services.records import fields
from services.records.fields import RecordField
from services.records.tables import Loading, Role, TableRule
from services.records.types import ListRule, QuickSearch, RecordType
from workspaces.company.payment_terms import PaymentBasis
from workspaces.contacts.entry_text import ADDRESSES_SQL, PEOPLE_SQL

CONTACT = RecordType(
    name="contact",
    noun="contact",
    plural="contacts",
    order=10,
    table="contacts",
    label="r.name",
    lookup="r.account_code",
    known_by="account code",
    retired="r.archived",
    merged_into="r.merged_into",
    erased="""r.archived AND EXISTS (
        SELECT FROM audit_links WHERE record_id IN (r.id, r.merged_into) AND event = 'contact.erased')""",
    contact="coalesce(r.merged_into, r.id)",
    fields=[
        fields.text("name", "Name").sorted_as("r.folded_name"),
        fields.text("email", "Email"),
        fields.text("phone", "Phone"),
        fields.text("currency", "Currency"),
        fields.text("street", "Street"),
        fields.text("city", "City"),
        fields.text("region", "Region"),
        fields.text("postal_code", "Postal code"),
        fields.country("country", "Country"),
        fields.text("tax_number", "Tax number"),
        fields.text("bank_account", "Bank account"),
        fields.number("payment_days", "Days to pay"),
        fields.choice("payment_basis", "Days are counted", PaymentBasis),
        fields.text("notes", "Notes"),
        fields.text("website", "Website"),
        fields.text("account_code", "Account code"),
        fields.yes_no("is_customer", "Is a customer"),
        fields.yes_no("is_supplier", "Is a supplier"),
        fields.reference("price_list_id", "Price list", "price_list"),
        fields.price("credit_limit", "Credit limit"),
        fields.yes_no("on_stop", "On stop"),
        fields.text("stop_reason", "Stop reason"),
        fields.text("people", "People", PEOPLE_SQL),
        fields.text("addresses", "Other addresses", ADDRESSES_SQL),
        fields.yes_no("archived", "Archived"),
        fields.reference("merged_into", "Merged into", "contact"),
        fields.moment("created_at", "Added"),
    ],
    read=Permission.CONTACTS_READ,
    write=Permission.CONTACTS_WRITE,
    id_argument="contact_id",
    other_id_arguments=("duplicate_id",),
    search_tool="searchContacts",
    get_tool="getContact",
    print_tool="printCustomerStatement",
    create_tools=("createContact",),
    update_tools=("updateContact",),
    events=(
        "created",
        "updated",
        "archived",
        "restored",
        "merged",
        "bank_details_changed",
        "put_on_stop",
        "taken_off_stop",
        "credit_limit_changed",
    ),
    page="/contacts/{}",
    icon="user",
    quick_search=QuickSearch("name", ("email", "city")),
    listing=ListRule(sorted_by=("name",)),
)


def contact_fields(column: str = "r.contact_id", label: str = "Contact") -> list[RecordField]:
    """For a record that belongs to a contact. Whoever may read the record may read that contact's name."""
    return [
        fields.reference("contact_id", label, "contact", column),
        fields.name_of("contact_name", label, "contacts", column),
    ]


# The rows that follow in an archive are led to a merged contact's survivor, which in a ring would never end.
_UNREACHED = """
    WITH RECURSIVE merged AS MATERIALIZED (SELECT id, merged_into FROM contacts WHERE merged_into IS NOT NULL),
    reached AS (
        SELECT m.id FROM merged m JOIN contacts c ON c.id = m.merged_into AND c.merged_into IS NULL
        UNION ALL SELECT m.id FROM merged m JOIN reached r ON m.merged_into = r.id
    ) SELECT (SELECT count(*) FROM merged) - (SELECT count(*) FROM reached)"""
TABLES = [
    TableRule(
        "contacts",
        Role.RECORD,
        "contact",
        named_by=("name",),
        running=("is_customer", "is_supplier"),
        bound_if_set=(
            *("website", "account_code", "credit_limit", "on_stop", "stop_reason", "people", "addresses"),
            "price_list_id",
        ),
        loading=Loading(faults={"a merged contact leads to no other": _UNREACHED}),
    )
]
