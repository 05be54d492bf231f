"""Every permission of the core product. An installed app adds `app.{slug}.read` and `app.{slug}.write`."""

from collections.abc import Iterable
from enum import StrEnum


class Permission(StrEnum):
    label: str

    def __new__(cls, value: str, label: str = "") -> "Permission":
        member = str.__new__(cls, value)
        member._value_ = value
        member.label = label
        return member

    WORKSPACE_READ = "workspace.read", "See the workspace's details and one's own activity"
    WORKSPACE_MANAGE = "workspace.manage", "Change company details, number series and payment terms"
    WORKSPACE_OWN = "workspace.own", "Transfer ownership, and require two-step sign-in"
    MEMBERS_MANAGE = "members.manage", "Invite and remove people, and change roles"
    CONNECTIONS_OWN = "connections.own", "Connect one's own agents and scripts"
    CONNECTIONS_MANAGE = "connections.manage", "See and revoke everyone's connections"
    AGENTS_MANAGE = "agents.manage", "Set limits on agents, and pause them"
    AUDIT_READ = "audit.read", "See everyone's activity"
    APPS_MANAGE = "apps.manage", "Install and remove apps and webhooks"
    BILLING_READ = "billing.read", "See credits, usage and receipts"
    BILLING_MANAGE = "billing.manage", "Set budgets, buy credits and change the plan"
    CONTACTS_READ = "contacts.read", "See contacts"
    CONTACTS_WRITE = "contacts.write", "Add, change and archive contacts"
    CONTACTS_CREDIT = "contacts.credit", "Raise, lift or go past a customer's credit limit or stop"
    CONTACTS_MAIL = "contacts.mail", "Write an email to a contact"
    CONTACTS_ERASE = "contacts.erase", "Erase a contact's personal data"
    SALES_READ = "sales.read", "See deals, quotes and follow-ups"
    SALES_WRITE = "sales.write", "Work on deals, quotes and follow-ups"
    SALES_PRICES = "sales.prices", "Add and change customers' price lists"
    INVOICES_READ = "invoices.read", "See invoices, bills and credit notes"
    INVOICES_DRAFT = "invoices.draft", "Draft invoices, bills and credit notes"
    INVOICES_APPROVE = "invoices.approve", "Approve invoices, bills and credit notes"
    INVOICES_SEND = "invoices.send", "Email invoices, reminders and statements"
    INVOICES_VOID = "invoices.void", "Void and write off invoices"
    PAYMENTS_READ = "payments.read", "See payments"
    PAYMENTS_RECORD = "payments.record", "Record, refund and reverse payments"
    ITEMS_READ = "items.read", "See items and their prices"
    ITEMS_WRITE = "items.write", "Add and change items"
    STOCK_READ = "stock.read", "See stock and purchase orders"
    STOCK_MOVE = "stock.move", "Order, receive, reserve, dispatch and transfer stock"
    STOCK_ADJUST = "stock.adjust", "Count stock and book the difference"
    BANK_READ = "bank.read", "See bank accounts and statements"
    BANK_RECONCILE = "bank.reconcile", "Enter statement lines and reconcile them"
    LEDGER_READ = "ledger.read", "See the chart of accounts and the journal"
    LEDGER_POST = "ledger.post", "Post manual journals and opening balances"
    LEDGER_MANAGE = "ledger.manage", "Change accounts and tax types, and lock periods"
    REPORTS_READ = "reports.read", "See financial reports"


# Those that let an agent change the business's records.
WRITE_PERMISSIONS = frozenset(
    permission
    for permission in Permission
    if not permission.endswith((".read", ".own", ".erase"))
    and not permission.startswith(("members.", "connections.", "agents.", "apps.", "billing."))
)


def permission_labels(permissions: Iterable[str]) -> str:
    """For a sentence, each in quotation marks."""
    return ", ".join(dict.fromkeys(f"“{_label(permission)}”" for permission in permissions))


def _label(permission: str) -> str:
    if module_of(permission) == "app":
        return f"Use the app's tools that {'read' if permission.endswith('.read') else 'make changes'}"
    return next((each.label for each in Permission if each == permission), permission)


def module_of(permission: str) -> str:
    """The part of the product that a connection can be limited to: `invoices`, or `app` for all apps."""
    return permission.partition(".")[0]
