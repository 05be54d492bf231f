import pytest

from tests.support.books import customer, draft


async def names(member, **arguments):
    return [item["name"] for item in (await member.call("searchContacts", **arguments))["items"]]


async def test_an_update_changes_only_what_it_names(owner):
    made = await owner.call("createContact", name="Acme", email="Pay@ACME.example", city="Leeds", country="uk")
    await owner.call("updateContact", contact_id=made["contact_id"], city="", phone="0113 496 0000", email=None)
    contact = await owner.call("getContact", contact_id=made["contact_id"])
    assert (contact["email"], contact["country"]) == ("Pay@acme.example", "GB")
    assert (contact["city"], contact["phone"]) == (None, "0113 496 0000")


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("MÜLLER", "Müller & Söhne"),
        ("muller", "Müller & Söhne"),
        ("lodz", "Łódź Textiles"),
        ("Northwnd", "Northwind Traders"),
        ("nortwind tarders", "Northwind Traders"),
        ("見本", "見本商事"),
        ("buyer@", "Northwind Traders"),
        ("100%", "100% Wool"),
    ],
)
async def test_search_forgives_case_accents_and_typos(owner, query, first):
    for name in ("Müller & Söhne", "Łódź Textiles", "見本商事", "100% Wool", "1000 Islands"):
        await owner.call("createContact", name=name)
    await owner.call("createContact", name="Northwind Traders", email="buyer@nw.example")
    assert await names(owner, query=query) == [first]


@pytest.mark.parametrize("query", [None, "firm"])
async def test_pages_hold_every_contact_once(owner, query):
    for number in range(7):
        await owner.call("createContact", name=f"Firm {number % 3}")
    seen, cursor = [], None
    for _ in range(3):
        page = await owner.call("searchContacts", limit=3, cursor=cursor, query=query)
        seen += [item["contact_id"] for item in page["items"]]
        cursor = page["next_cursor"]
    assert (len(seen), len(set(seen)), cursor) == (7, 7, None)


async def test_an_archived_contact_is_hidden_until_restored(owner):
    contact_id = (await owner.call("createContact", name="Acme"))["contact_id"]
    await owner.call("archiveContact", contact_id=contact_id)
    assert (await names(owner), await names(owner, query="acme", archived=True)) == ([], ["Acme"])
    await owner.call("archiveContact", contact_id=contact_id, restore=True)
    assert await names(owner) == ["Acme"]


async def test_a_second_contact_of_one_name_is_made_with_a_warning(owner):
    first = await owner.call("createContact", name="Acme")
    assert first["contact_id"] in (await owner.call("createContact", name="ACME"))["warnings"][0]


async def test_documents_are_found_by_the_name_of_an_archived_or_merged_contact(owner):
    gone, near, old = [await customer(owner, name) for name in ("Harper Mills", "Harper Hills", "Zenith Old Name")]
    theirs, others = [(await draft(owner, contact_id=contact_id))["invoice_id"] for contact_id in (gone, near)]
    await owner.call("archiveContact", contact_id=gone)
    await owner.call("mergeContacts", contact_id=near, duplicate_id=old, confirm=True)
    for query, expected in (("Harper Mills", theirs), ("zenith", others)):
        assert [item["invoice_id"] for item in (await owner.call("searchInvoices", query=query))["items"]] == [expected]


async def test_a_misspelt_name_is_found_among_hundreds_like_it(business, owner):
    await business.sql(
        """INSERT INTO contacts (workspace_id, id, created_at, name, archived)
           SELECT current_workspace(), gen_random_uuid(), now(), 'Harbour Trading ' || n, false
           FROM generate_series(1, 700) n"""
    )
    await customer(owner, "Harbour Trading Zenith")
    assert await names(owner, query="harbour tradng zenth", limit=1) == ["Harbour Trading Zenith"]


async def test_a_role_that_may_not_read_contacts_learns_no_details_from_being_asked_which(business, owner):
    for name in ("Acme North", "Acme South"):
        await customer(owner, name)
    await owner.in_person.call("createRole", name="typist", permissions=["invoices.read", "invoices.draft"])
    for member, label in (
        (owner, "Acme North, accounts@acme.example, Leeds"),
        (await business.member("typist"), "Acme North"),
    ):
        asked = await member.refused("conflict", "createInvoice", type="sales_invoice", contact_name="Acme")
        assert asked.details["choices"][0]["label"] == label
