"""The chart of accounts, the journal, opening balances and periods."""

import calendar
from uuid import UUID

from fastapi import Response

from services.identity.permissions import Permission
from web.pages.accounting.choices import choices_for
from web.pages.kit import WorkspacePage, workspace_router
from web.pages.lists import open_list
from web.pages.shared import Hit, fields_in_use, record_path, with_warnings
from workspaces.accounting.tools.closing import lock_period, reopen_period, set_financial_year
from workspaces.accounting.tools.journals import get_journal_entry, post_journal, reverse_journal
from workspaces.accounting.tools.opening import Opened, get_opening_balances, set_opening_balances
from workspaces.ledger.chart import DIRECT_COSTS
from workspaces.ledger.records import JOURNAL
from workspaces.ledger.terms import AccountType
from workspaces.ledger.tools.accounts import list_accounts, save_account
from workspaces.ledger.totals import DAY
from workspaces.reports.tools.general_ledger import get_general_ledger

router = workspace_router()
_TYPES = [(kind.value, kind.capitalize()) for kind in AccountType]


@router.get("/ledger")
async def chart(page: WorkspacePage) -> Response:
    found = await page.run(list_accounts, {"include_archived": True})
    return page.render("accounting/chart.html", accounts=found.items, types=_TYPES)


@router.post("/ledger")
async def add_account(page: WorkspacePage) -> Response:
    return await page.submit(
        save_account, {"must_be_new": True}, then="/ledger", flash="Account added.", again=lambda: chart(page)
    )


async def find_accounts(page: WorkspacePage, query: str) -> list[Hit]:
    """By its whole code or by part of its name. The start of a code would crowd out documents' numbers."""
    wanted = query.casefold()
    return [
        Hit(f"{account.code} {account.name}", f"/ledger/accounts/{account.code}")
        for account in (await page.run(list_accounts)).items
        if wanted == account.code.casefold() or (len(wanted) > 2 and wanted in account.name.casefold())
    ][:5]


@router.get("/ledger/accounts/{code}")
async def account(page: WorkspacePage, code: str) -> Response:
    asked = page.query("date_from", "date_to", "tracking", "cursor") | {"account": code, "limit": 50}
    return page.render(
        "accounting/account.html",
        ledger=await page.run(get_general_ledger, asked),
        types=_TYPES,
        direct_costs=DIRECT_COSTS,
    )


@router.post("/ledger/accounts/{code}")
async def change_account(page: WorkspacePage, code: str) -> Response:
    return await page.submit(
        save_account,
        {"code": code},
        then=lambda saved: f"/ledger/accounts/{saved.code}",
        flash="Account saved.",
        again=lambda: account(page, code),
    )


@router.get("/ledger/journal")
async def journal(page: WorkspacePage) -> Response:
    listed = await open_list(page, JOURNAL, page.query("query", "source", "source_id", "date_from", "date_to"))
    return page.render("accounting/journal.html", listed=listed)


@router.get("/ledger/journal/new")
async def new_journal(page: WorkspacePage) -> Response:
    page.require(Permission.LEDGER_POST)
    return page.render(
        "accounting/new_journal.html",
        choices=await choices_for(page, with_foreign_banks=True),
        custom_fields=await fields_in_use(page, JOURNAL),
    )


@router.post("/ledger/journal/new")
async def post(page: WorkspacePage) -> Response:
    return await page.submit(
        post_journal,
        then=lambda posted: f"/ledger/entries/{posted.entry_id}",
        flash="Journal posted.",
        again=lambda: new_journal(page),
    )


@router.get("/ledger/entries/{entry_id:uuid}")
async def entry_page(page: WorkspacePage, entry_id: UUID) -> Response:
    entry = await page.run(get_journal_entry, {"entry_id": entry_id})
    document = record_path(page, f"{entry.source}.posted", entry.source_id)
    # An entry that is its own record has no other page.
    is_other = document is not None and not document.startswith("/ledger/entries/")
    return page.render("accounting/entry.html", entry=entry, document=document if is_other else None)


@router.post("/ledger/entries/{entry_id:uuid}")
async def reverse(page: WorkspacePage, entry_id: UUID) -> Response:
    return await page.submit(
        reverse_journal,
        {"entry_id": entry_id},
        then=f"/ledger/entries/{entry_id}",
        flash="Entry reversed.",
        again=lambda: entry_page(page, entry_id),
    )


@router.get("/ledger/opening")
async def opening(page: WorkspacePage) -> Response:
    opened = await page.run(get_opening_balances)
    given = {line.account: line for line in opened.balances}
    accounts = [
        account
        for account in (await page.run(list_accounts, {"include_archived": True})).items
        if account.code in given or not (account.controlled or account.archived or account.use == "opening_balances")
    ]
    day = opened.date or page.workspace.today().replace(day=1) - DAY
    return page.render("accounting/opening.html", opened=opened, given=given, accounts=accounts, day=day)


@router.post("/ledger/opening")
async def set_opening(page: WorkspacePage) -> Response:
    def saved(opened: Opened) -> str:
        # The last warning is of what is unexplained, which the page itself shows.
        return with_warnings("Saved.", opened.warnings[:-1] if opened.unexplained else opened.warnings)

    return await page.submit(set_opening_balances, then="/ledger/opening", flash=saved, again=lambda: opening(page))


@router.get("/ledger/periods")
async def periods(page: WorkspacePage) -> Response:
    """`?date=` is the day that is offered for locking. By default it is the end of last month."""
    return page.render(
        "accounting/periods.html",
        periods=await page.run(list_accounts),
        months=list(enumerate(calendar.month_name))[1:],
        offered=page.parameters.get("date") or page.workspace.today().replace(day=1) - DAY,
    )


@router.post("/ledger/periods/lock")
async def lock(page: WorkspacePage) -> Response:
    return await page.submit(
        lock_period,
        then="/ledger/periods",
        flash=lambda locked: with_warnings("Locked.", locked.warnings),
        again=lambda: periods(page),
    )


@router.post("/ledger/periods/reopen")
async def reopen(page: WorkspacePage) -> Response:
    return await page.submit(reopen_period, then="/ledger/periods", flash="Reopened.", again=lambda: periods(page))


@router.post("/ledger/periods/year")
async def set_year(page: WorkspacePage) -> Response:
    return await page.submit(set_financial_year, then="/ledger/periods", flash="Saved.", again=lambda: periods(page))
