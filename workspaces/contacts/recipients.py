"""Whom at a contact each kind of mail goes to, unless its sender says otherwise."""

from collections.abc import Mapping, Sequence

from services.identity.permissions import Permission
from services.tools.context import Context
from workspaces.contacts.entries import ContactPerson, PersonRole
from workspaces.contacts.schemas import ContactView

# By the kind of mail. The first of these roles that someone with an email address has gets it.
ROLES: Mapping[str, Sequence[PersonRole]] = {
    "invoice": (PersonRole.ACCOUNTS,),
    "reminder": (PersonRole.PAYMENTS, PersonRole.ACCOUNTS),
    "statement": (PersonRole.PAYMENTS, PersonRole.ACCOUNTS),
    "quote": (PersonRole.BUYER,),
    "sales_order": (PersonRole.BUYER,),
    "delivery": (PersonRole.GOODS_IN, PersonRole.BUYER),
    "purchase_order": (PersonRole.SALES,),
}


def people_for(contact: ContactView, kind: str) -> list[ContactPerson]:
    for role in ROLES.get(kind, ()):
        if people := [person for person in contact.people if person.email and role in person.roles]:
            return people
    return []


def recipients_of(contact: ContactView, kind: str) -> list[str]:
    """Where nobody has the role, the contact's own address."""
    emails = [person.email for person in people_for(contact, kind)] or [contact.email]
    return list({email.lower(): email for email in emails if email}.values())


def default_recipients(ctx: Context, contact: ContactView | None, kind: str) -> list[str]:
    """For a page to offer. Whoever may not see contacts is not told them."""
    return recipients_of(contact, kind) if contact and ctx.caller.may(Permission.CONTACTS_READ) else []


def has_recipient(kind: str, contact: str) -> str:
    """As SQL, on the row of `contacts` that is named `contact`."""
    roles = " || ".join(f'@.roles[*] == "{role}"' for role in ROLES[kind])
    return f"""({contact}.email IS NOT NULL OR {contact}.people @? '$[*] ? (@.email != null && ({roles}))')"""
