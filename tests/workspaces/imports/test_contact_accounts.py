"""The columns of a customer list beyond the name and address."""

import io

from tests.support.agent_controls import held
from tests.support.business import open_business
from tests.support.imports import file_of, undo
from workspaces.exports.tools.lists import write_list

LIST = """Account Reference,Account Name,Contact Name,Type,Email,Accounts email,Buyer,Buyer email,Terms,Credit Limit,\
On Hold,Delivery address,Delivery postcode,Website
caf01,Corner Cafe,Mo Ali,Customer,hi@cafe.example,ap@cafe.example,Bo,bo@cafe.example,Net 14,"£1,500.00",Y,\
4 Dock Road,HU1 2AB,cafe.example
MIL01,Mill & Co,,Both,,,,,2% 10 Net 30,0.00,N,,,
"""
XERO = """*ContactName,AccountNumber,EmailAddress,FirstName,LastName,SAAddressLine1,SACity,SACountry,DueDateSalesDay,\
DueDateSalesTerm,Person1FirstName,Person1LastName,Person1Email,Person1IncludeInEmail
Ridge Ltd,R1,jo@ridge.example,Jo,Day,Unit 2,Leeds,United Kingdom,20,OFFOLLOWINGMONTH,Al,Fox,al@ridge.example,True
"""
ACCOUNT = ("account_code", "is_customer", "is_supplier", "credit_limit", "on_stop", "website", "people", "addresses")


async def test_other_packages_lists_fill_the_account(owner):
    imported = await owner.call("importContacts", **file_of(LIST), confirm=True)
    assert imported["warnings"] == ["A credit limit of 0 is read as no limit: row 3."]
    cafe, mill = [await owner.call("examineContact", contact_id=code) for code in ("CAF01", "MIL01")]
    assert (cafe["name"], cafe["payment_days"], float(cafe["credit_limit"])) == ("Corner Cafe", 14, 1500)
    assert (cafe["on_stop"], cafe["is_customer"], cafe["is_supplier"], mill["is_supplier"]) == (True, True, False, True)
    assert [each["name"] for each in cafe["people"]] == ["Mo Ali", "Accounts", "Bo"]
    assert [cafe["emailed_to"][kind] for kind in ("invoice", "quote")] == [["ap@cafe.example"], ["bo@cafe.example"]]
    assert [(each["postal_code"], each["is_default"]) for each in cafe["addresses"]] == [("HU1 2AB", True)]
    assert (mill["credit_limit"], mill["payment_days"], mill["notes"]) == (None, None, "Terms: 2% 10 Net 30")
    await undo(owner, imported)
    assert (await owner.call("importContacts", **file_of(LIST), confirm=True))["added"] == 2

    assert (await owner.call("importContacts", **file_of(XERO), confirm=True))["warnings"] == []
    ridge = await owner.call("examineContact", contact_id="R1")
    assert ridge["emailed_to"]["invoice"] == ["jo@ridge.example", "al@ridge.example"]
    assert (ridge["payment_basis"], ridge["addresses"][0]["country"]) == ("day_of_next_month", "GB")

    bad = "Name,Code,On stop,Credit limit,Currency\nA,r1,,,\nB,B1,maybe,,\nC,C1,,lots,\nD,D1,,5,EUR\nE,E1,,,\nF,e1,,,\n"
    assert [each["row"] for each in (await owner.call("importContacts", **file_of(bad)))["problems"]] == [2, 3, 4, 5, 7]


async def test_a_file_updates_by_code_and_cannot_ease_credit_unseen(owner):
    await owner.call("importContacts", **file_of(LIST), confirm=True)
    assert (await owner.call("importContacts", **file_of(LIST), update_known=True))["differences"] == []
    update = {"update_known": True, "confirm": True}
    await owner.call("importContacts", **file_of("Code,Buyer,Buyer email\ncaf01,Bo,new@cafe.example\n"), **update)
    cafe = await owner.call("examineContact", contact_id="CAF01")
    assert (len(cafe["people"]), cafe["emailed_to"]["quote"]) == (3, ["new@cafe.example"])
    await held(owner, "importContacts", **file_of("Code,On stop\nCAF01,no\n"), **update)
    await owner.refused("invalid_input", "importContacts", **file_of("Code,Name\nCAF01,Someone else\n"), **update)


async def test_an_export_comes_back_whole(business, owner):
    people = [{"name": "A | B", "roles": ["goods_in", "buyer"]}, {"name": "=C", "email": "c@a.example"}]
    addresses = [{"label": "HQ", "use": "billing", "is_default": True, "city": "York"}, {"label": "Y", "street": "Z"}]
    given = {"account_code": "A1", "credit_limit": 0, "on_stop": True, "is_supplier": True, "website": "a.example"}
    made = await owner.call("createContact", name="Acme", people=people, addresses=addresses, **given)
    await write_list(business.runtime, await owner.caller(), "contacts", "csv", {}, sheet := io.BytesIO())
    assert (await owner.call("importContacts", **file_of(sheet.getvalue()), update_known=True))["differences"] == []
    other = (await open_business(business.runtime)).owner
    await other.call("importContacts", **file_of(sheet.getvalue()), confirm=True)
    copy = await other.call("getContact", contact_id="A1")
    assert [copy[name] for name in ACCOUNT] == [made[name] for name in ACCOUNT]


async def test_a_column_names_each_customers_price_list(business, owner):
    cafes, trade = [(await owner.call("savePriceList", name=name))["price_list_id"] for name in ("Cafes", "Trade")]
    file = file_of("Code,Name,Price level\nA,Acme,CAFES\nB,Bolt,Gold\nC,Cork,\n")
    imported = await owner.call("importContacts", **file, confirm=True)
    assert (imported["sample"][0]["price_list"], imported["warnings"][0][-6:]) == ("Cafes", "row 3.")
    assert [(await owner.call("getContact", contact_id=code))["price_list_id"] for code in "ABC"] == [cafes, None, None]
    await write_list(business.runtime, await owner.caller(), "contacts", "csv", {}, sheet := io.BytesIO())
    again = await owner.call("importContacts", **file_of(sheet.getvalue()), update_known=True)
    assert (again["differences"], "price list" in str(again["warnings"])) == ([], False)

    update = file_of("Code,Price list\nA,Trade\n") | {"update_known": True}
    [shown] = (await owner.call("importContacts", **update))["differences"]
    assert shown["fields"] == [{"field": "price_list", "was": "Cafes", "now": "Trade"}]
    moved = await owner.call("importContacts", **update, confirm=True)
    assert (await owner.call("getContact", contact_id="A"))["price_list_id"] == trade
    await undo(owner, moved)
    assert (await owner.call("getContact", contact_id="A"))["price_list_id"] == cafes
