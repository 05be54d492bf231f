"""What a call did, read from its rows. Always ask and rejections go by these, so the tool's name does not matter."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from services.audit.effects import Measure
from services.db.changes import Change, Changes
from services.records.tables import Role
from workspaces.agent_controls.entry_amounts import Entry, weigh
from workspaces.agent_controls.tables import Rules, edited_columns, key_of, rule_of, with_lines
from workspaces.invoicing.settling import INVOICE
from workspaces.invoicing.terms import InvoiceType, Status
from workspaces.ledger.terms import Source
from workspaces.payments.recording import PAYMENT
from workspaces.stock.booking import SOURCE as STOCK
from workspaces.stock.landed_costs.models import SOURCE as LANDED_COST
from workspaces.stock.terms import ADJUSTING, MoveKind


@dataclass(frozen=True, slots=True)
class Action:
    name: str
    # What it was done to. A rejection covers any later action that shares one of these.
    marks: tuple[str, ...] = ()
    # A rejection also covers later actions that have one of these as a mark.
    related: tuple[str, ...] = ()


# By tool, the actions that are its work. A tool that is not here has work that no other tool can do.
WORK_OF = {
    "createContact": {"contacts added"},
    "importContacts": {"import of contacts"},
    "updateContact": {"contacts edited"},
    "archiveContact": {"contacts archived"},
    "createItem": {"items added"},
    "updateItem": {"items edited", "items archived"},
    "saveAccount": {"accounts added", "accounts edited", "accounts archived"},
    "saveTaxType": {"tax_types added", "tax_types edited", "tax_types archived"},
    "updateCompany": {"companies edited", "workspaces edited"},
    "createInvoice": {"invoices added", "invoices scheduled"},
    "updateInvoice": {"draft edited"},
    "deleteInvoice": {"invoices deleted"},
    "approveInvoice": {"invoice approved"},
    "creditInvoice": {"credit approved", "invoice voided"},
    "voidInvoice": {"invoice voided", "debt ended by credit"},
    "saveRecurringInvoice": {"recurring_invoices added", "recurring_invoices edited", "recurring_invoices deleted"},
    "sendInvoice": {"invoice mailed", "reminder mailed", "statement mailed"},
    "sendReminder": {"reminder mailed"},
    "sendStatement": {"statement mailed"},
    "recordPayment": {"payment recorded"},
    "refundPayment": {"refund recorded"},
    "reversePayment": {"payment reversed"},
    "applyCredit": {"credit applied"},
    "writeOffInvoice": {"write_offs added"},
    "postJournal": {f"{Source.MANUAL} posted", f"{Source.OPENING} posted", "amount set off"},
    "reverseJournal": {f"{source} reversed" for source in Source if source != Source.AVERAGE_COST},
    "setOpeningBalances": {f"{Source.OPENING} posted", f"{Source.OPENING} reversed"},
    "recordBankTransaction": {f"{Source.BANK} posted"},
    "transferMoney": {f"{Source.TRANSFER} posted"},
    "addStatementLines": {"statement_lines added"},
    "importBankStatement": {"statement_lines added"},
    "reserveStock": {"reservations added"},
    "receiveStock": {f"stock {MoveKind.RECEIPT}", f"stock {MoveKind.OPENING}"},
    "dispatchStock": {f"stock {MoveKind.DISPATCH}"},
    "dispatchInvoice": {f"stock {MoveKind.DISPATCH}"},
    "returnStock": {f"stock {MoveKind.CUSTOMER_RETURN}", f"stock {MoveKind.SUPPLIER_RETURN}"},
    "transferStock": {f"stock {MoveKind.TRANSFER}"},
    "countStock": {f"stock {kind}" for kind in ADJUSTING},
    "createPurchaseOrder": {"purchase_orders added"},
    "createSalesOrder": {"sales_orders added"},
    "deliverSalesOrder": {"order_deliveries added"},
    "createDeal": {"deals added"},
    "moveDeal": {"deals edited"},
    "createFollowUp": {"follow_ups added"},
    "addNote": {"notes added"},
    "attachFile": {"attachments added"},
}
# These have actions of their own below.
_SPECIAL = {"invoices", "payments", "journal_entries", "mails", "stock_movements"}


def actions_in(rules: Rules, changes: Changes, entries: Mapping[str, Entry], traded: set[str]) -> Iterator[Action]:
    for change in changes:
        if change.table not in _SPECIAL and rule_of(rules, change.table).role in (Role.SETTING, Role.RECORD):
            yield from _on_record(rules, change)
    for change in changes.of("invoices"):
        yield from _on_invoice(change)
    for mail in changes.added("mails"):
        yield Action(f"{mail['kind']} mailed", (f"mail {mail['record_id']}",), (f"mail {mail['contact_id']}",))
    yield from (Action(f"import of {row['kind']}") for row in changes.added("imports"))
    yield from _on_lines(rules, changes)
    yield from _on_drafts(rules, changes)
    yield from _on_debts(changes)
    yield from _on_journal(changes, entries)
    yield from _on_stock(changes, traded)


def _on_record(rules: Rules, change: Change) -> Iterator[Action]:
    table, row, edited = change.table, change.row, edited_columns(rules, change)
    if change.before is None:
        # It has no id to be known by next time.
        names = [str(row[name]).casefold() for name in rule_of(rules, table).named_by[:1] if table != "statement_lines"]
        yield Action(f"{table} added", tuple(f"{table} added {name}" for name in names if "number" not in row))
    elif change.after is None:
        yield Action(f"{table} deleted", (f"{table} deleted {key_of(change)}",))
    for column in edited:
        verb = "archived" if column == "archived" else "edited"
        yield Action(f"{table} {verb}", (f"{table} {column} {key_of(change)}",))
    if table == "recurring_invoices" and change.after and row["active"] and (change.before is None or edited):
        yield Action("invoices scheduled", (f"scheduled {row['contact_id']} {_figure(row['total'])}",))


def _on_lines(rules: Rules, changes: Changes) -> Iterator[Action]:
    """Other words on a line are an edit of its document, although they leave the header as it is."""
    for table, (child, column, _) in with_lines(rules).items():
        whole = {change.row["id"] for change in changes.of(table) if not (change.before and change.after)}
        rewritten = {change.row[column] for change in changes.of(child) if not (change.before and change.after)}
        for record_id in () if table in _SPECIAL else rewritten - whole:
            yield Action(f"{table} edited", (f"{table} lines {record_id}",))
            if table == "recurring_invoices":
                yield Action("invoices scheduled")


def _on_invoice(change: Change) -> Iterator[Action]:
    row, was = change.row, change.before and change.before["status"]
    # A draft that is deleted and made again has another id.
    alike = f"{row['type']} {row['contact_id']} {_figure(row['total'])}"
    if change.after is None:
        yield Action("invoices deleted", (f"deleted {row['id']}",))
        return
    if was is None:
        yield Action("invoices added", (f"added {alike}",))
    if row["status"] == Status.VOID != was:
        yield Action("invoice voided", (_given_up(row["id"]),))
    elif row["status"] != Status.DRAFT and was in (None, Status.DRAFT):
        yield Action("invoice approved", (f"approved {row['id']}", f"approved {alike}"))
        if InvoiceType(row["type"]).sign * row["total"] < 0:
            yield Action("credit approved", (_given_up(row["credits_invoice_id"] or row["id"]),))


def _given_up(invoice_id: str) -> str:
    """A void, a credit note and a write-off all end a debt without its being paid."""
    return f"given up {invoice_id}"


def _on_drafts(rules: Rules, changes: Changes) -> Iterator[Action]:
    """Approving a bill rewrites its lines too, so only a draft that is still one at the end counts as edited."""
    last = {change.row["id"]: change.after for change in changes.of("invoices")}
    edited = {change.row["id"] for change in changes.of("invoices") if edited_columns(rules, change)}
    edited |= {change.row["invoice_id"] for change in changes.of("invoice_lines")}
    for invoice_id in edited - {row["id"] for row in changes.added("invoices")}:
        if invoice_id not in last or ((row := last[invoice_id]) and row["status"] == Status.DRAFT):
            yield Action("draft edited", (f"edited {invoice_id}",))


def _on_debts(changes: Changes) -> Iterator[Action]:
    items = {change.row["id"]: change.row for change in changes.of("open_items")}
    new = {row["id"] for row in changes.added("open_items")}
    for payment in changes.added("payments"):
        item = items[payment["id"]]
        whose = f"{payment['direction']} {item['contact_id']}"
        # The same money could also leave on account, or with no contact at all.
        on_account, bare = f"on account {whose}", f"bank {payment['direction']} {_figure(item['base_amount'])}"
        marks = (f"payment {whose} {_figure(item['amount'])}", *([on_account] if item["remaining"] else ()))
        yield Action("refund recorded" if item["amount"] > 0 else "payment recorded", marks, (on_account, bare))
    for allocation in changes.added("allocations"):
        charge, credit = items[allocation["charge_id"]], items[allocation["credit_id"]]
        settled, means = (charge, credit) if charge["source"] == INVOICE else (credit, charge)
        name = "settled" if new & {charge["id"], credit["id"]} else "credit applied"
        yield Action(name, (f"paid {settled['id']}" if means["source"] == PAYMENT else _given_up(settled["id"]),))
        if charge["source"] == credit["source"] == INVOICE and not charge["remaining"]:
            yield Action("debt ended by credit")
    for change in changes.of("allocations"):
        if "released_on" in change.changed_columns:
            yield Action("credit released", (f"released {change.row['id']}",))


def _on_journal(changes: Changes, entries: Mapping[str, Entry]) -> Iterator[Action]:
    accounts = defaultdict(set)
    for line in changes.added("journal_lines"):
        accounts[line["entry_id"]].add((line["account_id"], line["amount"] > 0))
    for row in changes.added("journal_entries"):
        entry = entries[row["id"]]
        banks = [line.amount for line in entry.lines if line.is_bank]
        if row["reverses_id"]:
            is_difference = entry.source == PAYMENT and not banks
            yield Action("" if is_difference else f"{entry.source} reversed", (f"reversed {row['reverses_id']}",))
        elif entry.source in set(Source) - {Source.AVERAGE_COST}:
            bare = (f"bank {'in' if amount > 0 else 'out'} {_figure(amount)}" for amount in banks)
            yield Action(f"{entry.source} posted", (f"posted {sorted(accounts[row['id']])}", *bare))
        if (
            entry.source not in (STOCK, LANDED_COST, Source.TRANSFER)
            and not entry.arose_on
            and Measure.JOURNALLED in weigh(entry)
        ):
            yield Action("amount set off")


def _on_stock(changes: Changes, traded: set[str]) -> Iterator[Action]:
    movements = {row["id"]: row for row in changes.added("stock_movements")}
    for move in changes.added("stock_moves"):
        movement = movements[move["movement_id"]]
        way = f"stock {'in' if move['quantity'] > 0 else 'out'} {move['item_id']}"
        # A count and a dispatch that no invoice accounts for take stock off the books alike.
        trade = (movement["order_id"] or movement["reservation_id"]) if movement["id"] in traded else "unaccounted"
        if move["kind"] == MoveKind.TRANSFER:
            trade = MoveKind.TRANSFER
        yield Action(f"stock {move['kind']}", (f"{way} {trade}", f"{way} {movement['contact_id']} {move['quantity']}"))
    for change in changes.of("stock_movements"):
        if "reversed" in change.changed_columns:
            yield Action("stock reversed", (f"reversed {change.row['id']}",))


def _figure(amount: Decimal | int) -> str:
    return f"{abs(Decimal(amount)).normalize():f}"
