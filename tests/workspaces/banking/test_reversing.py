async def test_reversing_money_that_moved_needs_the_permission_to_record_it(business, owner):
    await owner.in_person.call("createRole", name="journals", permissions=["ledger.read", "ledger.post"])
    clerk = await business.member("journals")
    spent = await owner.call("recordBankTransaction", direction="out", amount=9, parts=[{"account": "3000"}])
    refusal = await clerk.refused("not_permitted", "reverseJournal", entry_id=spent["entry_id"])
    assert "payments.record" in refusal.message
    assert not (await clerk.in_person.call("getJournalEntry", entry_id=spent["entry_id"]))["reversible"]
    lines = [{"account": "6100", "debit": 5}, {"account": "3000", "credit": 5}]
    await clerk.call("reverseJournal", entry_id=(await clerk.call("postJournal", memo="A", lines=lines))["entry_id"])
    await owner.call("reverseJournal", entry_id=spent["entry_id"])
