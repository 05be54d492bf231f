import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from services.base.refusals import InvalidInput
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.tool import Kind, tool
from workspaces.imports import (
    account_rows,
    accounts,
    contacts,
    items,
    order_rows,
    orders,
    prices,
    supplier_prices,
    unpaid,
    unpaid_rows,
)
from workspaces.imports.bank import columns, statements
from workspaces.imports.files import decode
from workspaces.imports.flow import UNDO, Run, carry_out
from workspaces.imports.schemas import (
    FileKind,
    Imported,
    ImportFile,
    ImportPrices,
    ImportRecords,
    ImportStatement,
    ImportSupplierPrices,
    ImportUpdates,
)
from workspaces.imports.tables import Layout

A = TypeVar("A", bound=ImportFile)
_RECORDS = {
    FileKind.ITEMS: (items.LAYOUT, items.bring_items),
    FileKind.ACCOUNTS: (account_rows.LAYOUT, accounts.bring_accounts),
    FileKind.UNPAID: (unpaid_rows.LAYOUT, unpaid.bring_unpaid),
    FileKind.ORDERS: (order_rows.LAYOUT, orders.bring_orders),
}


@tool(
    Permission.CONTACTS_WRITE,
    Kind.CREATE,
    undo=UNDO,
    reports_progress=True,
    synonyms="upload bulk load customers clients suppliers vendors spreadsheet Excel CSV",
)
async def import_contacts(ctx: Context, args: ImportUpdates) -> Imported:
    """Add contacts from a CSV or xlsx file, such as an export of Xero, QuickBooks, Google or Outlook. Without confirm
    it only previews: show the user the columns, problems and warnings first. All rows are imported or none. Known
    contacts are skipped, unless update_known is set: then show the differences. For a single one use createContact.

    Example: importContacts({"filename": "contacts.csv", "content_base64": "TmFtZQpBY21lIEx0ZAo="})
    """
    return await _import(ctx, FileKind.CONTACTS, contacts.LAYOUT, contacts.bring_contacts, args)


@tool(
    Permission.BANK_RECONCILE,
    Kind.CREATE,
    undo=UNDO,
    reports_progress=True,
    synonyms="upload load bank transactions spreadsheet Excel CSV OFX",
)
async def import_bank_statement(ctx: Context, args: ImportStatement) -> Imported:
    """Enter a bank statement from a CSV, xlsx, camt, MT940 or OFX file, or a ZIP of the last three. Without confirm it
    only previews. Lines that the account has already are skipped, so statements may overlap: show the user left_out,
    which keep_rows overrules. This posts nothing: go on with examineBankAccount. Without a file, use addStatementLines.

    Example: importBankStatement({"filename": "january.csv", "content_base64": "MjAyNy0wMS0xNSxSZW50LC05MDAK"})
    """
    return await _import(ctx, FileKind.STATEMENT, columns.LAYOUT, statements.bring_statement, args)


@tool(
    Permission.WORKSPACE_READ,
    Kind.FINALISE,
    undo=UNDO,
    borrows_permission=True,
    reports_progress=True,
    varies_by_role=True,
    synonyms="upload bulk load migrate products items catalogue chart of accounts invoices spreadsheet Excel CSV",
)
async def import_records(ctx: Context, args: ImportRecords) -> Imported:
    """Move in from other books with a CSV or xlsx file: items with their opening stock, accounts with the trial
    balance, unpaid invoices and bills, or open sales orders. Without confirm it only previews: show the user that
    first. All rows are imported or none, and known ones are skipped. With update_known it changes known items, such as
    their prices. It needs the permissions of the same work done singly. For balances, date MUST be set.

    Example: importRecords({"type": "items", "filename": "items.csv", "content_base64": "U0tVLE5hbWUKTS0xLE11Zwo="})
    """
    kind = FileKind(args.kind)
    if args.update_known and kind is not FileKind.ITEMS:
        raise InvalidInput.at("update_known", "Only contacts and items can be updated from a file.")
    return await _import(ctx, kind, *_RECORDS[kind], args)


@tool(
    Permission.ITEMS_WRITE,
    Kind.UPDATE,
    undo=UNDO,
    reports_progress=True,
    synonyms="upload load new price list pricelist sent vendor costs increase catalogue spreadsheet Excel CSV",
)
async def import_supplier_prices(ctx: Context, args: ImportSupplierPrices) -> Imported:
    """Load a supplier's price list from a CSV or xlsx file. Rows are matched by our SKU, their code or a barcode, and
    change that supplier's price, code, pack size and lead time. No item is added. Without confirm it only previews:
    show the user the differences and left_out, then confirm with the differences_digest.

    Example: importSupplierPrices({"contact_name": "Potter", "currency": "EUR", "filename": "prices.csv",
    "content_base64": "U0tVLFByaWNlCk1VRy0wMSw0LjIwCg=="})
    """
    kind, bring = FileKind.SUPPLIER_PRICES, supplier_prices.bring_supplier_prices
    return await _import(ctx, kind, supplier_prices.LAYOUT, bring, args)


@tool(
    Permission.SALES_PRICES,
    Kind.UPDATE,
    undo=UNDO,
    reports_progress=True,
    synonyms="upload bulk load customer price list pricelist discounts breaks spreadsheet Excel CSV",
)
async def import_prices(ctx: Context, args: ImportPrices) -> Imported:
    """Fill customers' price lists from a CSV or xlsx file. Each row adds or replaces one price or discount, and others
    stay. Without confirm it only previews: show the user the differences. For what a supplier charges, use
    importSupplierPrices.

    Example: importPrices({"name": "Cafes", "filename": "cafes.csv", "content_base64": "RGlzY291bnQKMTAK"})
    """
    return await _import(ctx, FileKind.PRICES, prices.LAYOUT, prices.bring_prices, args)


async def _import(
    ctx: Context, kind: FileKind, layout: Layout, bring: Callable[[Run, bytes, A], Awaitable[None]], args: A
) -> Imported:
    data, run = await asyncio.to_thread(decode, args.content_base64), Run(ctx, kind, layout, args)
    return await carry_out(run, lambda: bring(run, data, args))
