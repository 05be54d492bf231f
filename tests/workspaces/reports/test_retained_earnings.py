import pytest


async def post(owner, date, debit, credit, amount):
    lines = [{"account": debit, "debit": amount}, {"account": credit, "credit": amount}]
    await owner.call("postJournal", memo="Entry", date=date, lines=lines)


@pytest.mark.parametrize("limit", [1, 2, 50])
async def test_its_ledger_shows_each_years_profit_and_agrees_with_the_balance_sheet(business, owner, limit):
    [(code,)] = await business.sql("SELECT code FROM accounts WHERE use = 'retained_earnings'")
    await business.sql("UPDATE ledger_settings SET year_start_month = 4, year_start_day = 6")
    await post(owner, "2022-04-05", "3000", "4000", 1000)
    await post(owner, "2022-04-06", "3000", "4000", 500)
    await post(owner, "2023-04-06", code, "3000", 30)
    await post(owner, "2024-04-05", "6100", "3000", 200)
    await post(owner, "2024-05-01", "3000", "4000", 7)

    async def on_balance_sheet(date):
        equity = (await owner.call("getBalanceSheet", date=date))["equity"]["lines"]
        return -next(line["amount"] for line in equity if line["account"] == code)

    period, lines, cursor = {"date_from": "2023-04-06", "date_to": "2024-12-31"}, [], None
    while cursor or not lines:
        page = await owner.call("getGeneralLedger", account=code, limit=limit, cursor=cursor, **period)
        lines, cursor = lines + page["items"], page["next_cursor"]
    assert [(line["date"], line["source"], line["amount"], line["balance"]) for line in lines] == [
        ("2023-04-06", "year_end", -500, -1500),
        ("2023-04-06", "manual_journal", 30, -1470),
        ("2024-04-06", "year_end", 200, -1270),
    ]
    assert page["opening_balance"] == await on_balance_sheet("2023-04-05") == -1000
    assert page["closing_balance"] == await on_balance_sheet("2024-12-31")
