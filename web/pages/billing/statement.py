from fastapi import Response

from web.pages.kit import WorkspacePage, workspace_router
from workspaces.billing.statement_files import show_quantity, statement_csv, statement_pdf
from workspaces.billing.tools.statement import get_credit_statement, search_charges

router = workspace_router()
PATH = "/settings/billing/statement"


@router.get(PATH)
async def statement(page: WorkspacePage) -> Response:
    found = await page.run(get_credit_statement, page.query("month"))
    return page.render("billing/statement.html", statement=found, show_quantity=show_quantity)


@router.get(PATH + ".csv")
async def as_csv(page: WorkspacePage) -> Response:
    found = await page.run(get_credit_statement, page.query("month"))
    return page.download(statement_csv(page.workspace, found), f"credits-{found.month}.csv", "text/csv")


@router.get(PATH + ".pdf")
async def as_pdf(page: WorkspacePage) -> Response:
    found = await page.run(get_credit_statement, page.query("month"))
    return page.download(await statement_pdf(page.workspace, found), f"credits-{found.month}.pdf", "application/pdf")


@router.get(PATH + "/calls")
async def calls(page: WorkspacePage) -> Response:
    found = await page.run(search_charges, page.query("month", "tool", "cursor") | {"limit": 50})
    titles = {line.tool: line.title for line in (await page.run(get_credit_statement, page.query("month"))).lines}
    return page.render("billing/calls.html", found=found, title=titles.get(page.text("tool"), "Charges"))
