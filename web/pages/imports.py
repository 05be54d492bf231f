"""Importing a file: choose it, check the preview, confirm."""

from contextlib import suppress
from uuid import UUID

from fastapi import Response

from services.base.refusals import Refusal
from web.pages.kit import Link, Section, WorkspacePage, workspace_router
from workspaces.contacts.tools import get_contact
from workspaces.imports.bank.signs import WAYS
from workspaces.imports.files import MAX_BYTES
from workspaces.imports.flow import ROWS_LISTED, counted, outcome_of
from workspaces.imports.headings import IGNORE
from workspaces.imports.schemas import FileKind
from workspaces.imports.tools.uploads import PERMISSIONS, get_import, list_imports, run_import, upload_import
from workspaces.ledger.terms import SystemAccount
from workspaces.ledger.tools.accounts import list_accounts

router = workspace_router()
HERE = "/settings/import"
LINKS = [Link(Section.WORKSPACE, 90, "Import", HERE, "upload", tuple(PERMISSIONS.values()))]
# In the order in which a business moves in.
_KINDS = {
    FileKind.CONTACTS: ("Contacts", "From Xero, QuickBooks, Google, Outlook or a list of your own"),
    FileKind.ITEMS: ("Items", "With prices and opening stock"),
    FileKind.SUPPLIER_PRICES: ("A supplier's prices", "Their new price list, for items that are here already"),
    FileKind.PRICES: ("Customers' price lists", "Fixed prices, discounts and quantity breaks"),
    FileKind.UNPAID: ("Unpaid invoices and bills", "They keep their numbers and what is still due"),
    FileKind.ORDERS: ("Open sales orders", "A row for each line. Import their customers and items first"),
    FileKind.ACCOUNTS: ("Accounts", "A chart of accounts, or the old books' trial balance"),
    FileKind.STATEMENT: ("Bank statement", "Also as camt, MT940 or OFX, or a ZIP of those"),
}
_ENCODINGS = [
    ("utf-8", "Unicode (UTF-8)"),
    ("utf-16-le", "Unicode (UTF-16)"),
    ("windows-1252", "Western European (Windows-1252)"),
    ("iso-8859-15", "Western European (ISO 8859-15)"),
    ("cp850", "Western European (DOS 850)"),
    ("mac-roman", "Western European (Mac)"),
    ("windows-1250", "Central European (Windows-1250)"),
    ("iso-8859-2", "Central European (ISO 8859-2)"),
    ("cp852", "Central European (DOS 852)"),
    ("windows-1257", "Baltic (Windows-1257)"),
    ("windows-1251", "Cyrillic (Windows-1251)"),
    ("cp866", "Cyrillic (DOS 866)"),
    ("windows-1253", "Greek (Windows-1253)"),
    ("windows-1254", "Turkish (Windows-1254)"),
    ("windows-1255", "Hebrew (Windows-1255)"),
    ("windows-1256", "Arabic (Windows-1256)"),
    ("windows-1258", "Vietnamese (Windows-1258)"),
    ("cp874", "Thai (Windows-874)"),
    ("gb18030", "Chinese, simplified (GB 18030)"),
    ("big5", "Chinese, traditional (Big5)"),
    ("cp932", "Japanese (Shift JIS)"),
    ("cp949", "Korean (EUC-KR)"),
]


@router.get(HERE)
async def start(page: WorkspacePage) -> Response:
    kinds = [(kind.value, *words) for kind, words in _KINDS.items() if page.may(PERMISSIONS[kind])]
    past = await page.run(list_imports)
    return page.render(
        "imports/start.html", kinds=kinds, past=past.items, outcome_of=outcome_of, most=MAX_BYTES // 10**6
    )


@router.post(HERE)
async def upload(page: WorkspacePage) -> Response:
    return await page.submit(upload_import, then=lambda made: f"{HERE}/{made.upload_id}", again=lambda: start(page))


@router.get(HERE + "/{upload_id:uuid}")
async def show(page: WorkspacePage, upload_id: UUID) -> Response:
    found = await page.run(get_import, {"upload_id": upload_id})
    if not found.result and not found.refusal:
        return page.render("imports/progress.html" if page.is_htmx else "imports/waiting.html", found=found)
    if page.is_htmx:
        return page.redirect(f"{HERE}/{upload_id}")
    if found.result and found.result.confirmed:
        return page.render("imports/done.html", found=found, result=found.result)
    banks, main_bank = [], ""
    if found.kind is FileKind.STATEMENT and page.can(list_accounts.name):
        accounts = (await page.run(list_accounts)).items
        banks = [(each.code, f"{each.name} ({each.bank_currency})") for each in accounts if each.bank_currency]
        main_bank = next(each.name for each in accounts if each.use == SystemAccount.BANK)
    fields = [(name, name.replace("_", " ").capitalize()) for name in (found.result.fields if found.result else ())]
    return page.render(
        "imports/preview.html",
        found=found,
        result=found.result,
        banks=banks,
        supplier=await _supplier(page, found.options.get("contact_id")),
        main_bank=main_bank,
        fields=fields,
        ignore=IGNORE,
        encodings=_ENCODINGS,
        signs=list(WAYS.items()),
        rows_listed=ROWS_LISTED,
        editing=int(row) if (row := page.text("correct")[:7]).isdecimal() else None,
        answers=[(choice["value"], choice["label"]) for choice in (found.refusal or {}).get("choices", ())],
        counted=counted,
    )


@router.post(HERE + "/{upload_id:uuid}")
async def run(page: WorkspacePage, upload_id: UUID) -> Response:
    listed = (await page.arguments(run_import)).get("corrections", [])
    corrections = [*listed, *_changed_cells(page)] if isinstance(listed, list) else listed
    extra = {"upload_id": upload_id, "corrections": corrections}
    return await page.submit(run_import, extra, then=f"{HERE}/{upload_id}", again=lambda: show(page, upload_id))


async def _supplier(page: WorkspacePage, contact_id: str | None) -> str | None:
    """The name of the one who has been chosen. If there is no such contact, the preview has said so."""
    if contact_id and page.can(get_contact.name):
        with suppress(Refusal):
            return (await page.run(get_contact, {"contact_id": contact_id})).name
    return None


def _changed_cells(page: WorkspacePage) -> list[dict[str, str]]:
    """The page shows a row's values in fields named _fix.ROW.FIELD, and keeps what they were in _was.ROW.FIELD."""
    posted, changed = dict(page.forms.texts()), []
    for name, value in posted.items():
        cell = name.removeprefix("_fix.")
        # A browser drops the line breaks from a field of one line.
        if cell != name and value != "".join(posted.get(f"_was.{cell}", "").splitlines()):
            row, _, field = cell.partition(".")
            changed.append({"row": row, "field": field, "value": value})
    return changed
