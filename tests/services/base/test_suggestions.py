"""A suggestion is near-certain, or there is none."""

import pytest

from services.base.refusals import UnknownTool
from services.base.suggestions import near_match

KNOWN = [
    "name",
    "notes",
    "email",
    "country",
    "contact_id",
    "date",
    "date_from",
    "stage",
    "size_a",
    "line1",
    "description",
    "lines",
    "unit_price",
]


def test_only_a_slip_of_the_hand_gets_a_suggestion():
    slips = {"emial": "email", "contactID": "contact_id", "from_date": "date_from", "note": "notes", "nam": "name"}
    slips |= {"descriptoin": "description", "descreption": "description", "unitprice": "unit_price", "E-mail": "email"}
    assert {typed: near_match(typed, KNOWN) for typed in slips} == slips
    others = [
        "tags",
        "rate",
        "state",
        "county",
        "contract_id",
        "due_date",
        "date_to",
        "size_b",
        "line2",
        "price",
        "id",
        "mobile",
        "contact_name",
        "名前",
    ]
    assert [typed for typed in [*others, "", "a" * 10**6] if near_match(typed, KNOWN)] == []
    assert near_match("lins", ["lines", "links"]) is None


async def test_arguments_values_and_tools_are_suggested_alike(owner):
    unknown = await owner.refused("invalid_input", "updateCompany", tags=["x"])
    assert "Unknown argument. Known here: name," in unknown.message
    for given, hinted in (("Sales Invoice", True), ("sales_order", False)):
        said = (await owner.refused("invalid_input", "createInvoice", type=given)).message
        assert ("Did you mean sales_invoice?" in said, "Did you" in said, "'purchase_invoice'" in said) == (
            hinted,
            hinted,
            True,
        )
    for name, meant in (("create_contact", "createContact"), ("getContacts", "searchContacts"), ("createContract", "")):
        with pytest.raises(UnknownTool) as raised:
            await owner.call(name)
        assert (
            raised.value.next_step
            == f"{meant and f'Did you mean {meant}? '}To find one, describe the task to findTools."
        )
    for executor, arguments in (
        ("runTool", {"name": "listContacts"}),
        ("runPlan", {"steps": [{"tool": "listContacts"}]}),
    ):
        assert "Did you mean searchContacts?" in (await owner.refused("not_found", executor, **arguments)).message
