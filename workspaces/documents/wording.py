"""The words of a mail to a contact: its template, and the values of its merge fields."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal

from services.base.money import show_money
from services.db.transaction import Transaction
from workspaces.contacts.schemas import ContactView
from workspaces.documents.layout import show_date
from workspaces.mail.queueing import MailKind

STANDARD_SUBJECT = "{title} from {company}"
STANDARD_MESSAGE = "Hello,\n\n{summary}\n\nThank you,\n{company}\n"


async def template_for(db: Transaction, kind: MailKind) -> tuple[str, str]:
    """Its subject and its message."""
    own = await db.fetchrow("SELECT subject, message FROM mail_templates WHERE type = $1", kind.template_type)
    return (own["subject"], own["message"]) if own else (STANDARD_SUBJECT, STANDARD_MESSAGE)


def party_fields(contact: ContactView, address: str, company: str) -> dict[str, str]:
    """`person` is whoever at the contact has the first address, or else the contact itself."""
    named = (each.name for each in contact.people if (each.email or "").lower() == address.lower())
    return {"name": contact.name, "person": next(named, contact.name), "company": company}


def record_fields(kind: MailKind, record: object, given: Mapping[str, str]) -> dict[str, str]:
    def shown(name: str) -> str:
        value = getattr(record, name)
        if isinstance(value, Decimal):
            return show_money(value, getattr(record, "currency"))  # noqa: B009
        return show_date(value) if isinstance(value, date) else str(value or "")

    return {name: given[name] if name in given else shown(name) for name in kind.fields}
