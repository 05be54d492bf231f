from tests.support.browser import check_page

STATEMENT = b"Date,Wofuer,Amount\n03/02/2027,<b>Rent</b>,-900.00\n04/02/2027,Acme Ltd,1440.00\n"


async def test_a_file_is_asked_about_corrected_previewed_and_imported(browse, business, owner):
    tab = await browse(owner, "/settings/import")
    await check_page(tab, "import")
    await tab.get_by_label("Bank statement").check()
    await tab.locator("input[type=file]").set_input_files(
        {"name": "a.csv", "mimeType": "text/csv", "buffer": STATEMENT}
    )
    await tab.get_by_role("button", name="Preview").click()
    await tab.get_by_label("3 February 2027").check()
    await check_page(tab, "import-question")
    await tab.get_by_role("button", name="Go on").click()
    await tab.get_by_label("Column B goes to").select_option("description")
    await tab.get_by_role("button", name="Preview again").click()
    await tab.get_by_role("group", name="The first rows").get_by_text("<b>Rent</b>").wait_for()
    await check_page(tab, "import-preview")
    await tab.get_by_role("button", name="Import 2 statement lines").click()
    await tab.get_by_text("The file is imported.").wait_for()
    await check_page(tab, "import-done")
    lines = await business.sql("SELECT date::text, description FROM statement_lines ORDER BY id")
    assert [tuple(line) for line in lines] == [("2027-02-03", "<b>Rent</b>"), ("2027-02-04", "Acme Ltd")]
    assert not await business.sql("SELECT FROM import_uploads WHERE content_base64 IS NOT NULL")
    await tab.goto(owner.workspace.address + "/settings/import")
    await tab.get_by_role("link", name="Undo").click()
    await tab.get_by_text("imported 2 statement lines from a.csv").wait_for()


async def test_rows_are_skipped_corrected_and_added_against_the_previews_judgement(browse, business, owner):
    known = [{"date": "2027-02-01", "amount": -6, "description": "CAR PARK LEEDS"}]
    await owner.call("addStatementLines", lines=known)
    text = (
        "Date,Description,Amount\nPosted\n2027-02-01,Car park,-6.00\n2027-02-02,Łódź,tbc\n2027-02-03,Private,-1.00\n"
        "2027-02-04,Ink,-8.00\n"
    )
    tab = await browse(owner, "/settings/import?kind=bank_statement")
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": text.encode("cp1250")}
    await tab.locator("input[type=file]").set_input_files(file)
    await tab.get_by_role("button", name="Preview").click()
    await tab.get_by_label("Amount of row 4").fill("12.50")
    await tab.get_by_label("Skip row 5").check()
    await tab.get_by_label("Encoding").select_option("windows-1250")
    await check_page(tab, "import-problems")
    await tab.get_by_role("button", name="Apply changes").click()
    await tab.get_by_role("link", name="Correct row 6").click()
    await tab.get_by_label("Description", exact=True).fill("Toner")
    await tab.get_by_role("group", name="Already here").get_by_text("CAR PARK LEEDS").wait_for()
    await tab.get_by_label("Add row 3").check()
    await check_page(tab, "import-rows")
    await tab.get_by_role("button", name="Save the correction").click()
    await tab.get_by_role("button", name="Import 3 statement lines").click()
    await tab.get_by_text("The file is imported.").wait_for()
    lines = await business.sql("SELECT description, amount::text FROM statement_lines ORDER BY id OFFSET 1")
    assert [tuple(line) for line in lines] == [("Car park", "-6.00"), ("Łódź", "12.50"), ("Toner", "-8.00")]


async def test_a_line_in_the_opening_balance_has_no_button_that_books_it(browse, owner):
    await owner.call("setOpeningBalances", date="2026-11-10", balances=[{"account": "1000", "debit": 100}])
    lines = [{"date": f"2026-11-{day}", "amount": -6, "description": "Car park"} for day in (10, 11)]
    await owner.call("addStatementLines", lines=lines)
    tab = await browse(owner, "/bank/1000")
    await tab.locator("#line-2").get_by_text("Already in the opening balance").wait_for()
    assert [await tab.locator(f"#line-{n}").get_by_role("button").count() for n in (1, 2)] == [1, 0]
    await check_page(tab, "bank-opening-balance")


async def test_answers_about_a_statement_are_kept_until_it_is_imported(browse, business, owner):
    known = {"date": "2026-11-02", "amount": -6, "description": "Car park", "bank_id": "first"}
    await owner.call("addStatementLines", lines=[known])
    text = "Account,Date,Text,Amount,Transaction ID\nA,2026-11-02,Car park,6,second\nB,2026-11-02,ATM,8,third\n"
    tab = await browse(owner, "/settings/import?kind=bank_statement")
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": text.encode()}
    await tab.locator("input[type=file]").set_input_files(file)
    await tab.get_by_role("button", name="Preview").click()
    for answer in ("All the rows belong to this account", "Every row is money out", "Separate: add as new"):
        await tab.get_by_label(answer).check()
        await check_page(tab, "import-" + answer.split()[0].strip(":").lower())
        await tab.get_by_role("button", name="Go on").click()
    await tab.get_by_role("button", name="Import 2 statement lines").click()
    await tab.get_by_text("The file is imported.").wait_for()
    assert [line["amount"] for line in await business.sql("SELECT * FROM statement_lines ORDER BY id")] == [-6, -6, -8]


async def test_a_price_list_shows_its_differences_and_updates_only_what_was_shown(browse, business, owner):
    await owner.call("createItem", sku="MUG", name="<b>Mug</b>", sales_price=9, unit="box")
    tab = await browse(owner, "/settings/import?kind=items")
    file = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"SKU,Name,Price,Unit\nMUG,Big mug,9.50,\nCUP,Cup,2,\n"}
    await tab.locator("input[type=file]").set_input_files(file)
    await tab.get_by_label("Update contacts and items").check()
    await tab.get_by_role("button", name="Preview").click()
    await tab.get_by_role("group", name="What will change").get_by_text("<b>Mug</b>").wait_for()
    await check_page(tab, "import-differences")
    await owner.call("updateItem", item_id="MUG", sales_price=8)
    await tab.get_by_role("button", name="Import 1 item and update 1").click()
    await tab.get_by_text("changed since the preview").wait_for()
    await tab.get_by_role("button", name="Preview again").click()
    await tab.get_by_role("button", name="Import 1 item and update 1").click()
    await tab.get_by_text("The file is imported.").wait_for()
    items = await business.sql("SELECT name, sales_price::float, unit FROM items ORDER BY sku")
    assert [*map(tuple, items)] == [("Cup", 2, None), ("Big mug", 9.5, "box")]
