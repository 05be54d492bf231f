"""The built-in roles. They live in code, so a new release can widen them without a migration."""

from collections.abc import Iterable

from services.base.refusals import InvalidInput
from services.db.transaction import Transaction
from services.identity.permissions import Permission as P

EVERY_MEMBER = frozenset({P.WORKSPACE_READ, P.CONNECTIONS_OWN})
_READER = EVERY_MEMBER | {
    P.CONTACTS_READ,
    P.SALES_READ,
    P.INVOICES_READ,
    P.PAYMENTS_READ,
    P.ITEMS_READ,
    P.STOCK_READ,
    P.BANK_READ,
    P.LEDGER_READ,
    P.REPORTS_READ,
}
_BOOKKEEPER = _READER | {P.CONTACTS_WRITE, P.INVOICES_DRAFT, P.ITEMS_WRITE, P.SALES_PRICES, P.BANK_RECONCILE}
_FINANCE = _BOOKKEEPER | {
    P.CONTACTS_CREDIT,
    P.CONTACTS_MAIL,
    P.INVOICES_APPROVE,
    P.INVOICES_SEND,
    P.INVOICES_VOID,
    P.PAYMENTS_RECORD,
    P.LEDGER_POST,
    P.LEDGER_MANAGE,
}
_SALES = EVERY_MEMBER | {
    P.CONTACTS_READ,
    P.CONTACTS_WRITE,
    P.CONTACTS_MAIL,
    P.SALES_READ,
    P.SALES_WRITE,
    P.INVOICES_READ,
    P.INVOICES_DRAFT,
    P.ITEMS_READ,
    P.STOCK_READ,
}
_WAREHOUSE = EVERY_MEMBER | {P.CONTACTS_READ, P.ITEMS_READ, P.ITEMS_WRITE, P.STOCK_READ, P.STOCK_MOVE, P.STOCK_ADJUST}

OWNER = "owner"
BUILT_IN_ROLES: dict[str, frozenset[str]] = {
    OWNER: frozenset(P),
    "admin": frozenset(P) - {P.WORKSPACE_OWN},
    "finance": _FINANCE,
    "bookkeeper": _BOOKKEEPER,
    "sales": _SALES,
    "warehouse": _WAREHOUSE,
    "billing_admin": EVERY_MEMBER | {P.BILLING_READ, P.BILLING_MANAGE},
    "viewer": _READER,
}


def role_label(role: str) -> str:
    return role.replace("_", " ")


def unknown_role(field: str, role: str, known: Iterable[str]) -> InvalidInput:
    return InvalidInput.at(
        field, f"There is no role {role_label(role)!r}.", next_step=f"Choose from: {', '.join(known)}."
    )


def permissions_of(role: str, stored: Iterable[str]) -> frozenset[str]:
    """A role's row holds all of a custom role's permissions, and what a built-in role was given besides."""
    return BUILT_IN_ROLES.get(role, EVERY_MEMBER).union(stored)


async def emails_of_those_who_may(db: Transaction, permissions: Iterable[str]) -> list[str]:
    """The members whose role holds all of these."""
    needed = set(permissions)
    rows = await db.fetch(
        """SELECT p.email FROM memberships m JOIN people p ON p.id = m.person_id
           WHERE m.removed_at IS NULL AND m.role = ANY ($1) ORDER BY p.email""",
        [name for name, held in (await load_roles(db)).items() if needed <= held],
    )
    return [row["email"] for row in rows]


async def load_roles(db: Transaction) -> dict[str, frozenset[str]]:
    rows = await db.fetch("SELECT name, permissions FROM roles ORDER BY created_at, name")
    return BUILT_IN_ROLES | {row["name"]: permissions_of(row["name"], row["permissions"]) for row in rows}
