import asyncpg
import pytest

from tests.support.books import approved, draft, line, trial_balance


async def test_a_new_account_takes_lines_and_then_keeps_its_type(business, owner):
    await owner.call("saveAccount", code="6450", name="Software", type="expense")
    await approved(owner, line(10, 20, account="software"), type="purchase_invoice")
    await owner.call("saveAccount", code="6450", new_code="6460")
    assert (await trial_balance(business))["6460"] == 10
    await owner.refused("conflict", "saveAccount", code="6460", type="asset")
    await owner.refused("conflict", "saveAccount", code="6460", new_code="4000")
    await owner.refused("conflict", "saveAccount", code="4000", archived=True)


async def test_a_draft_is_not_approved_into_an_account_that_was_archived_since(owner):
    invoice_id = (await draft(owner, line(1, 20, account="4100")))["invoice_id"]
    await owner.call("saveAccount", code="4100", archived=True)
    assert "Other income" in (await owner.refused("conflict", "approveInvoice", invoice_id=invoice_id)).message
    await owner.call("saveAccount", code="4100", archived=False)
    await owner.call("approveInvoice", invoice_id=invoice_id)


async def test_a_reversal_leaves_no_money_in_an_archived_bank_account(owner):
    await owner.call("saveAccount", code="1010", name="Savings", type="asset", bank_currency="GBP")
    await owner.call("transferMoney", from_account="1000", to_account="1010", amount=50)
    back = await owner.call("transferMoney", from_account="1010", to_account="1000", amount=50)
    await owner.call("saveAccount", code="1010", archived=True)
    assert "Savings" in (await owner.refused("conflict", "reverseJournal", entry_id=back["entry_id"])).message
    await owner.call("saveAccount", code="1010", archived=False)
    await owner.call("reverseJournal", entry_id=back["entry_id"])


@pytest.mark.parametrize("account", ["1100", "1000", "2100", "nothing"])
async def test_a_line_cannot_name_a_control_account(owner, account):
    await owner.refused("invalid_input", "createInvoice", type="sales_invoice", lines=[line(1, 20, account=account)])


async def test_a_rate_that_contradicts_its_type_is_refused(owner):
    await owner.refused("invalid_input", "createInvoice", type="sales_invoice", lines=[line(1, 5, tax_type="exempt")])
    assert (await draft(owner, line(1, tax_type="Zero-rated")))["lines"][0]["tax_type"] == "zero_rated"


@pytest.mark.parametrize("table", ["journal_entries", "journal_lines", "tax_lines", "audit_entries", "audit_details"])
@pytest.mark.parametrize("statement", ["DELETE FROM {}", "UPDATE {} SET workspace_id = workspace_id", "TRUNCATE {}"])
async def test_the_journal_and_the_trail_are_append_only(business, table, statement):
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        await business.sql(statement.format(table))


@pytest.mark.parametrize(
    ("tampering", "breach"),
    [
        ("UPDATE journal_lines SET amount = amount + 1 WHERE position = 2 AND", "out of balance"),
        ("UPDATE tax_lines SET output_tax = 0 WHERE", "tax report"),
        ("UPDATE open_items SET base_remaining = 1 WHERE", "open items come to"),
        ("UPDATE open_items SET remaining = 1 WHERE", "allocations"),
        ("UPDATE invoice_lines SET net = 1 WHERE", "totals or status"),
        ("UPDATE number_series SET last = 2 WHERE", "numbers run"),
        ("UPDATE audit_details SET result = '{}' WHERE", "were altered"),
    ],
)
async def test_the_check_finds_tampering(business, owner, as_owner_role, tampering, breach):
    await approved(owner, line(100, 20))
    await as_owner_role.execute(f"{tampering} workspace_id = $1", business.workspace.id)
    assert breach in " ".join(await business.breaches())
