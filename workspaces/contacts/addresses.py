"""Which of a contact's addresses is used. Its own street and city are always its default billing address."""

from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from services.base.refusals import InvalidInput
from workspaces.contacts.entries import PLACE, AddressUse, ContactAddress
from workspaces.contacts.schemas import ContactView

MAIN = "Main address"
Entry = dict[str, Any]


def delivery_address(
    contact: ContactView, label: str | None = None, *, field: str = "deliver_to"
) -> ContactAddress | None:
    """The address with this label, or with none the default one, or else where their invoices go.

    `field` is the argument that gave the label. A document keeps a copy, so that later edits do not reach it.
    """
    main = ContactAddress(label=MAIN, **contact.model_dump(include=set(PLACE)))
    known = [*contact.addresses, *([main] if _is_a_place(main.model_dump()) else [])]
    if not label:
        default = (each for each in contact.addresses if each.is_default and each.use is AddressUse.DELIVERY)
        return next(default, main if main in known else None)
    wanted = " ".join(label.split()).casefold()
    found = [each for each in known if each.label.casefold() == wanted][:1] or [
        each for each in contact.addresses if wanted in f"{each.label}\n{each.street or ''}".casefold()
    ]
    if len(found) == 1:
        return found[0]
    choices = ", ".join(each.label for each in (found or known)[:10])
    raise InvalidInput.at(
        field,
        f"{contact.name} has {'more than one address' if found else 'no address'} like “{label}”. "
        + (f"Choose from: {choices}." if choices else "Add it to the contact first."),
        next_step="An address is added with saveContactAddress.",
    )


def default_of(addresses: Sequence[Entry] | None, use: AddressUse) -> Entry | None:
    return next((each for each in addresses or () if each["is_default"] and each["use"] == use), None)


def free_label(label: str, addresses: Sequence[Entry]) -> str:
    taken = {each["label"].casefold() for each in addresses}
    labels = (label if number == 1 else f"{label[:290]} {number}" for number in count(1))
    return next(each for each in labels if each.casefold() not in taken)


def place_of(address: Mapping[str, Any]) -> Entry:
    return {name: address.get(name) for name in PLACE}


def with_billing_in_step(stored: Mapping[str, Any], given: Entry) -> Entry:
    """Changes to a contact, with those that keep its own address the same as the default billing one in its list."""
    before, now = stored.get("addresses") or [], {**stored, **given}
    addresses = now.get("addresses") or []
    default, earlier = (default_of(each, AddressUse.BILLING) for each in (addresses, before))
    if default is None or place_of(default) == place_of(now):
        return given
    if earlier and place_of(earlier) == place_of(default):
        # It is the contact's own fields that were edited. Once they are emptied, there is no such address.
        edited = [each | place_of(now) if each is default else each for each in addresses]
        return given | {"addresses": [each for each in edited if _is_a_place(each)] or None}
    if not earlier and _is_a_place(now) and place_of(now) not in map(place_of, addresses):
        former = ContactAddress(label=free_label(MAIN, addresses), use=AddressUse.BILLING, **place_of(now))
        addresses = [*addresses, former.model_dump(mode="json")]
    return given | place_of(default) | {"addresses": addresses}


def _is_a_place(address: Mapping[str, Any]) -> bool:
    return any(address.get(name) for name in ("street", "city", "postal_code"))
