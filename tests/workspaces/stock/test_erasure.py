import pytest

from tests.support.books import customer
from tests.support.stock import receive


@pytest.mark.parametrize(
    ("name", "doubtful", "note", "left"),
    [
        ("May", False, "Counted on 3 May", "Counted on 3 May"),
        ("May", True, "May May says we may keep them", "[erased] [erased] says we may keep them"),
        ("田中太郎", False, "田中太郎さんが検品", "[erased]さんが検品"),
        ("Jo Bloggs", False, "Ring 0113-496 0000 (jo  bloggs)", "Ring [erased] ([erased])"),
    ],
)
async def test_another_records_note_loses_only_the_words_that_name_them(business, owner, name, doubtful, note, left):
    contact_id = await customer(owner, name, phone="0113 496 0000")
    await receive(owner, 1, 4, note=note)
    await owner.in_person.call("eraseContact", contact_id=contact_id, include_doubtful=doubtful)
    assert (await business.sql("SELECT note FROM stock_movements"))[0]["note"] == left
