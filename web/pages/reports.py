"""The financial reports."""

from fastapi import Response

from services.identity.permissions import Permission
from web.pages.kit import Link, Section, WorkspacePage, workspace_router
from web.pages.report_builder.addresses import address_of
from web.pages.shared import InnerPage
from workspaces.ledger.tools.tracking import list_tracking_categories
from workspaces.records.queries.periods import named_periods
from workspaces.records.queries.saved_reports import list_saved_reports
from workspaces.reports.tools.ageing import get_aged_balances
from workspaces.reports.tools.profit_and_loss import by_account, get_profit_and_loss
from workspaces.reports.tools.statements import get_balance_sheet, get_trial_balance
from workspaces.reports.tools.tax import get_tax_report, search_tax_lines

router = workspace_router()
LINKS = [Link(Section.MONEY, 40, "Reports", "/reports", "chart-column", Permission.REPORTS_READ)]
PAGES = [
    InnerPage(
        "Profit and loss", "/reports/profit-and-loss", "trending-up", "getProfitAndLoss", "report p&l income statement"
    ),
    InnerPage(
        "Balance sheet", "/reports/balance-sheet", "scale", "getBalanceSheet", "report assets liabilities equity"
    ),
    InnerPage("Trial balance", "/reports/trial-balance", "list", "getTrialBalance", "report"),
    InnerPage(
        "Aged receivables",
        "/reports/aged?side=sales",
        "hand-coins",
        "getAgedBalances",
        "report debtors ageing aging balances",
    ),
    InnerPage(
        "Aged payables",
        "/reports/aged?side=purchase",
        "receipt",
        "getAgedBalances",
        "report creditors ageing aging balances",
    ),
    InnerPage("Tax report", "/reports/tax", "percent", "getTaxReport", "vat gst return"),
]


@router.get("/reports")
async def index(page: WorkspacePage) -> Response:
    page.require(Permission.REPORTS_READ)
    saved = (await page.run(list_saved_reports, {})).items
    return page.render("reports/index.html", saved=[(each, address_of(page, each)) for each in saved])


@router.get("/reports/profit-and-loss")
async def profit_and_loss(page: WorkspacePage) -> Response:
    categories = (await page.run(list_tracking_categories, {"include_archived": True})).items
    chosen = {each.name: option for each in categories if (option := page.text(f"tracking.{each.category_id}"))}
    report = await page.run(get_profit_and_loss, page.query("date_from", "date_to", "split_by") | {"tracking": chosen})
    return page.render(
        "reports/profit_and_loss.html",
        report=report,
        periods=named_periods(page.workspace.today()),
        categories=categories,
        by_account=by_account,
    )


@router.get("/reports/balance-sheet")
async def balance_sheet(page: WorkspacePage) -> Response:
    return page.render("reports/balance_sheet.html", report=await page.run(get_balance_sheet, page.query("date")))


@router.get("/reports/trial-balance")
async def trial_balance(page: WorkspacePage) -> Response:
    return page.render("reports/trial_balance.html", report=await page.run(get_trial_balance, page.query("date")))


@router.get("/reports/aged")
async def aged(page: WorkspacePage) -> Response:
    report = await page.run(get_aged_balances, page.query("side", "date", "contact_id", "cursor") | {"limit": 50})
    return page.render("reports/aged.html", report=report)


@router.get("/reports/tax")
async def tax(page: WorkspacePage) -> Response:
    periods = named_periods(page.workspace.today())
    report = await page.run(get_tax_report, page.query("date_from", "date_to") or periods["Last quarter"])
    return page.render("reports/tax.html", report=report, periods=periods)


@router.get("/reports/tax/lines")
async def tax_lines(page: WorkspacePage) -> Response:
    asked = page.query("side", "tax_type", "date_from", "date_to", "cursor") | {"limit": 50}
    return page.render("reports/tax_lines.html", found=await page.run(search_tax_lines, asked))
