"""What the contact that stays takes of a duplicate's people, addresses and credit terms."""

from typing import Any

from services.base.refusals import Conflict
from workspaces.contacts.addresses import Entry, default_of, free_label, place_of
from workspaces.contacts.entries import MOST_ENTRIES, AddressUse, PersonRole
from workspaces.contacts.models import Contact
from workspaces.contacts.recipients import ROLES, people_for, recipients_of
from workspaces.contacts.schemas import ContactView


def account_taken(contact: Contact, duplicate: Contact) -> dict[str, Any]:
    """The stricter stop and limit hold, so that a merge is no way past either."""
    limits = [each.credit_limit for each in (contact, duplicate) if each.credit_limit is not None]
    details: dict[str, Any] = {
        "people": _people(contact.people or [], duplicate.people or []) or None,
        "addresses": _addresses(contact.addresses or [], duplicate.addresses or []) or None,
        "credit_limit": min(limits, default=None),
        "price_list_id": contact.price_list_id or duplicate.price_list_id,
    }
    for name in ("people", "addresses"):
        if len(details[name] or ()) > MOST_ENTRIES:
            raise Conflict(f"Together they have more than {MOST_ENTRIES} {name}. Remove some first.")
    details |= {name: True for name in ("is_customer", "is_supplier", "on_stop") if getattr(duplicate, name)}
    if duplicate.on_stop and not contact.on_stop:
        details["stop_reason"] = duplicate.stop_reason
    return {name: value for name, value in details.items() if value != getattr(contact, name)}


def _people(own: list[Entry], theirs: list[Entry]) -> list[Entry]:
    """A role that someone here already has stays theirs alone."""
    held = {role for person in own if person["email"] for role in person["roles"]}
    people = {person["name"].casefold(): person for person in own}
    for person in theirs:
        known = people.get(key := person["name"].casefold(), {"roles": []})
        roles = [
            role for role in PersonRole if role in known["roles"] or (role in person["roles"] and role not in held)
        ]
        people[key] = person | {name: value for name, value in known.items() if value} | {"roles": roles}
    return list(people.values())


def _addresses(own: list[Entry], theirs: list[Entry]) -> list[Entry]:
    addresses = list(own)
    for address in theirs:
        if not any(place_of(each) == place_of(address) and each["use"] == address["use"] for each in own):
            may_lead = address["use"] == AddressUse.DELIVERY and not default_of(own, AddressUse.DELIVERY)
            label = free_label(address["label"], addresses)
            addresses.append(address | {"label": label, "is_default": address["is_default"] and may_lead})
    return addresses


def account_warnings(before: ContactView, duplicate: ContactView, after: ContactView) -> list[str]:
    kept = {person.email for person in after.people}
    warnings = [
        f"The duplicate's email for {person.name}, {person.email}, is not kept."
        for person in duplicate.people
        if person.email and person.email not in kept
    ]
    moved: dict[str, list[str]] = {}
    for kind in ROLES:
        if people_for(after, kind) and (now := recipients_of(after, kind)) != recipients_of(before, kind):
            moved.setdefault(", ".join(now), []).append(kind.replace("_", " "))
    warnings += [f"These emails will go to {to}: {', '.join(kinds)}." for to, kinds in moved.items()]
    if duplicate.price_list_id not in (None, after.price_list_id):
        warnings.append("The duplicate's price list is not kept.")
    if after.on_stop and not before.on_stop:
        warnings.append(f"The duplicate is on stop, so {after.name} will be too.")
    if after.credit_limit != before.credit_limit:
        warnings.append(f"{after.name} takes the duplicate's credit limit, which is the stricter.")
    return warnings
