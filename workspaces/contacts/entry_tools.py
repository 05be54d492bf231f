"""Adding, changing and removing one of a contact's people or addresses."""

from typing import Any
from uuid import UUID

from pydantic import Field

from services.base.refusals import InvalidInput, NotFound
from services.identity.permissions import Permission
from services.tools.context import Context
from services.tools.spelling import Unlisted
from services.tools.tool import Kind, tool
from services.tools.validation import validate
from workspaces.contacts.addresses import Entry, default_of
from workspaces.contacts.editing import change_contact, contact_to_edit, view_of
from workspaces.contacts.entries import AddressDetails, AddressUse, EntryName, PersonDetails, WholeAddress
from workspaces.contacts.models import Contact
from workspaces.contacts.schemas import ContactDetails, ContactId, ContactView

_NOT_STORED = ("contact_id", "replaces", "only_if_new")


class SaveEntry(ContactId):
    # For a page's form that adds one, which must not overwrite a namesake.
    only_if_new: Unlisted[bool] = False


class SavePerson(PersonDetails, SaveEntry):
    replaces: EntryName | None = Field(None, description="To rename someone: their present name.")


class RemovePerson(ContactId):
    name: EntryName


class SaveAddress(AddressDetails, SaveEntry):
    replaces: EntryName | None = Field(None, description="To rename an address: its present label.")


class RemoveAddress(ContactId):
    label: EntryName


@tool(
    Permission.CONTACTS_WRITE,
    Kind.UPDATE,
    undo="updateContact",
    synonyms="add edit people staff accounts clerk buyer recipient who gets invoices role",
)
async def save_contact_person(ctx: Context, args: SavePerson) -> ContactView:
    """Add someone who works at a customer or supplier, or change the person who has this name. Their roles decide
    which documents are emailed to them. Fields left out stay as they are, and "" clears one.

    Example: saveContactPerson({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "name": "Ann Lee",
    "email": "ann@acme.example", "roles": ["accounts"]})
    """
    contact = await contact_to_edit(ctx, args.contact_id)
    people = [dict(each) for each in contact.people or ()]
    _entry_for(people, "name", args.name, args).update(args.given(*_NOT_STORED))
    return await _save(ctx, contact, "people", people)


@tool(Permission.CONTACTS_WRITE, Kind.UPDATE, undo="updateContact", synonyms="delete people staff left clerk buyer")
async def remove_contact_person(ctx: Context, args: RemovePerson) -> ContactView:
    """Remove one of a contact's people. If nobody else has their role, its mail goes to the contact's own address.

    Example: removeContactPerson({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "name": "Ann Lee"})
    """
    return await _remove(ctx, args.contact_id, "people", "name", args.name)


@tool(
    Permission.CONTACTS_WRITE,
    Kind.UPDATE,
    undo="updateContact",
    synonyms="add edit delivery shipping billing ship to deliver site branch unit",
)
async def save_contact_address(ctx: Context, args: SaveAddress) -> ContactView:
    """Add a delivery or billing address to a contact, or change the one that has this label. Their first delivery
    address becomes the default for orders. The default billing address is printed on invoices. Fields left out stay as
    they are, and "" clears one.

    Example: saveContactAddress({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "label": "Dock Road unit",
    "street": "4 Dock Road", "city": "Hull"})
    """
    contact = await contact_to_edit(ctx, args.contact_id)
    addresses = [dict(each) for each in contact.addresses or ()]
    given = args.given(*_NOT_STORED)
    if not (entry := _entry_for(addresses, "label", args.label, args)):
        is_first = not default_of(contact.addresses, AddressUse.DELIVERY)
        entry["is_default"] = is_first and args.use is AddressUse.DELIVERY
    elif given.get("use", entry["use"]) != entry["use"]:
        entry["is_default"] = False
    entry.update(validate(WholeAddress, entry | given).model_dump())
    for other in addresses:
        if entry["is_default"] and other is not entry and other["use"] == entry["use"]:
            other["is_default"] = False
    return await _save(ctx, contact, "addresses", addresses)


@tool(Permission.CONTACTS_WRITE, Kind.UPDATE, undo="updateContact", synonyms="delete delivery shipping billing site")
async def remove_contact_address(ctx: Context, args: RemoveAddress) -> ContactView:
    """Remove one of a contact's addresses. Orders that were made for it keep it. To change the address that invoices
    print, use updateContact.

    Example: removeContactAddress({"contact_id": "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10", "label": "Dock Road unit"})
    """
    return await _remove(ctx, args.contact_id, "addresses", "label", args.label)


def _named(entries: list[Entry], key: str, name: str) -> Entry | None:
    return next((each for each in entries if each[key].casefold() == name.casefold()), None)


def _existing(entries: list[Entry], key: str, name: str, field: str) -> Entry:
    if (found := _named(entries, key, name)) is None:
        choices = ", ".join(each[key] for each in entries[:10]) or "none"
        raise NotFound.at(field, f"This contact has nothing under “{name}”. It has: {choices}.")
    return found


def _entry_for(entries: list[Entry], key: str, name: str, args: SavePerson | SaveAddress) -> Entry:
    """The one to change. A new one is empty, and is added to the list."""
    if args.replaces:
        return _existing(entries, key, args.replaces, "replaces")
    if (found := _named(entries, key, name)) is None:
        entries.append(found := {})
    elif args.only_if_new:
        raise InvalidInput.at(key, f"This contact already has {found[key]}. Choose another name.")
    return found


async def _remove(ctx: Context, contact_id: UUID, column: str, key: str, name: str) -> ContactView:
    contact = await contact_to_edit(ctx, contact_id)
    entries = list(getattr(contact, column) or ())
    entries.remove(_existing(entries, key, name, key))
    return await _save(ctx, contact, column, entries)


async def _save(ctx: Context, contact: Contact, column: str, entries: list[Any]) -> ContactView:
    try:
        given = validate(ContactDetails, {column: entries}).given()
    except InvalidInput as refusal:
        # The caller gave one entry, and knows nothing of the list's argument.
        raise InvalidInput(refusal.sentence) from None
    await change_contact(ctx, contact, given)
    return view_of(contact)
