"""The columns of a contact list that describe the account: its kind, terms, credit, people and delivery address."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from services.base.refusals import InvalidInput
from workspaces.company.payment_terms import PaymentBasis
from workspaces.contacts.addresses import Entry, default_of, free_label, place_of
from workspaces.contacts.entries import PLACE, AddressUse, PersonRole
from workspaces.contacts.entry_text import read_addresses, read_people
from workspaces.imports.countries import country_code
from workspaces.imports.headings import Claim, key_of

_XERO_PEOPLE = [f"person_{number}" for number in range(1, 6)]
_DELIVERY = "Delivery address"
FIELDS = {
    "kind": "Contact type,Type,Customer or supplier,Customer/Supplier,Relationship",
    "is_customer": "Is a customer",
    "is_supplier": "Is a supplier,Is vendor",
    "price_list_id": "Price list,Price list name,Price level,Price tier",
    "credit_limit": "Limit",
    "on_stop": "Stop,On hold,Account on hold,Credit hold,Credit stop,Stopped",
    "stop_reason": "",
    "website": "Web address,Web site,Web page,Website 1 - Value,WWW",
    "terms": "Payment terms,Credit terms,Trading terms,Trading terms text",
    "bill_days": "DueDateBillDay",
    "bill_basis": "DueDateBillTerm",
    "person": "Contact person,Main contact name,Main contact,Primary contact,POAttentionTo,Attention",
    "person_email": "Contact email,Main contact email",
    "person_phone": "Contact phone,Main contact phone",
    "job_title": "Contact role,Role,Position",
    "accounts_name": "Accounts contact,Accounts contact name,Billing contact",
    "accounts_email": "Accounts contact email,Invoice email,Billing email",
    "buyer_name": "Buyer,Trade contact,Purchasing contact",
    "buyer_email": "Orders email,Order email,Purchasing email",
    **{f"{person}_{part}": "" for person in _XERO_PEOPLE for part in ("first_name", "last_name", "email")},
    **{f"{person}_include_in_email": "" for person in _XERO_PEOPLE},
    "delivery_street": "SAAddressLine1,Delivery address line 1,Delivery address 1,Delivery address,Shipping street,"
    "Shipping address line 1,Shipping address 1,Shipping address,Ship to,Deliver to",
    "delivery_street_2": "SAAddressLine2,Delivery address line 2,Delivery address 2,Shipping address line 2,"
    "Shipping address 2",
    "delivery_street_3": "SAAddressLine3,Delivery address line 3",
    "delivery_street_4": "SAAddressLine4,Delivery address line 4",
    "delivery_city": "SACity,Delivery town,Shipping city",
    "delivery_region": "SARegion,Delivery county,Shipping state,Shipping province",
    "delivery_postal_code": "SAPostalCode,Delivery postcode,Shipping zip,Shipping postal code,Shipping postcode",
    "delivery_country": "SACountry,Shipping country",
    "delivery_attention": "SAAttentionTo,Delivery contact",
    "delivery_instructions": "Delivery notes",
    "people": "",
    "addresses": "",
}
# In Xero's files "Contact name" is the business. Beside another name for the business, it is someone who works there.
_BUSINESS = "Name,Account name,Customer,Customer name,Supplier,Supplier name,Vendor,Vendor name,Company,Company name"
CLAIMS = [Claim("Contact name", "person", _BUSINESS.split(","), beside_headings_only=True)]

_AS_GIVEN = ("price_list_id", "credit_limit", "stop_reason", "website")
_KINDS = {"is_customer": "customer|client|debtor|both", "is_supplier": "supplier|vendor|creditor|both"}
_YES, _NO = ("yes", "y", "true", "1", "x", "stop", "onstop", "hold", "onhold"), ("no", "n", "false", "0", "")
_XERO_BASES = {
    "DAYSAFTERBILLDATE": PaymentBasis.AFTER_DATE,
    "DAYSAFTERBILLMONTH": PaymentBasis.AFTER_MONTH_END,
    "OFFOLLOWINGMONTH": PaymentBasis.DAY_OF_NEXT_MONTH,
}
_AT_ONCE = re.compile("(due)?(up)?onreceipt|cod|cashondelivery|immediate(ly)?")
_DAYS = re.compile(r"(?:net ?)?(\d{1,3})(?: ?days?)?(?: net)?( (?:from |after )?(?:eom|end of (?:the )?month))?")


def kinds_in(text: str) -> dict[str, bool]:
    return {name: True for name, words in _KINDS.items() if re.search(words, text, re.IGNORECASE)}


def _flag(values: Mapping[str, Any], name: str) -> bool:
    if (word := key_of(values.get(name, ""))) not in (*_YES, *_NO):
        raise InvalidInput.at(name, "Write yes or no.")
    return word in _YES


def account_arguments(values: Mapping[str, Any], person: str | None, email: str) -> tuple[Entry, dict[str, Any]]:
    """For the contact's tools, and by label what can only be noted. `person` and `email` are from the other columns."""
    terms, unknown_terms = _terms(values)
    read = {name: values[name] for name in _AS_GIVEN if name in values} | terms
    read |= (kinds := kinds_in(values.get("kind", "")))
    read |= {name: _flag(values, name) for name in (*_KINDS, "on_stop") if name in values}
    if people := with_people(read_people(values.get("people", "")), _people(values, person, email)):
        read["people"] = people
    if addresses := with_delivery(read_addresses(values.get("addresses", "")), _delivery(values)):
        read["addresses"] = addresses
    return read, {"Type": not kinds and values.get("kind"), "Terms": unknown_terms}


def _terms(values: Mapping[str, Any]) -> tuple[Entry, str | None]:
    """The terms, or their words if those are not certain."""
    days, basis = values.get("payment_days"), values.get("payment_basis")
    if days is None and "bill_days" in values:
        days, basis = values["bill_days"], values.get("bill_basis")
    if basis and basis.upper() == "OFCURRENTMONTH":
        return {"payment_days": None, "payment_basis": None}, f"Day {days} of the same month"
    if days is not None or "terms" not in values:
        return {"payment_days": days, "payment_basis": basis and _XERO_BASES.get(basis.upper(), basis)}, None
    if _AT_ONCE.fullmatch(key_of(words := values["terms"])):
        return {"payment_days": "0"}, None
    if found := _DAYS.fullmatch(words.casefold()):
        return {"payment_days": found[1], "payment_basis": found[2] and PaymentBasis.AFTER_MONTH_END}, None
    return {}, words


def _people(values: Mapping[str, Any], person: str | None, email: str) -> list[Entry]:
    others, accounts = [], [PersonRole.ACCOUNTS]
    for each in _XERO_PEOPLE:
        name = " ".join(values[part] for part in (f"{each}_first_name", f"{each}_last_name") if part in values)
        if name := name or values.get(f"{each}_email", ""):
            roles = accounts * _flag(values, f"{each}_include_in_email")
            others.append({"name": name, "email": values.get(f"{each}_email"), "roles": roles})
    main = {"name": values.get("person") or person, "job_title": values.get("job_title")}
    main |= {"email": values.get("person_email"), "phone": values.get("person_phone")}
    # Xero mails those people as well as the contact's own address, and a role would take that one's place.
    if email and any(each["roles"] for each in others):
        main |= {"name": main["name"] or email, "email": main["email"] or email, "roles": accounts}
    for role in (PersonRole.ACCOUNTS, PersonRole.BUYER):
        address = values.get(f"{role}_email")
        if name := values.get(f"{role}_name") or (role.capitalize() if address else ""):
            others.append({"name": name, "email": address, "roles": [role]})
    return [main, *others] if main["name"] else others


def _delivery(values: Mapping[str, Any]) -> Entry | None:
    streets = (values.get(f"delivery_street{ending}", "") for ending in ("", "_2", "_3", "_4"))
    address = {name: values.get(f"delivery_{name}") for name in (*PLACE, "attention", "instructions")}
    address["street"] = one_line(streets) or None
    if country := address["country"]:
        address["country"] = country_code(country) or country
    return address if address["street"] or address["city"] or address["postal_code"] else None


def one_line(texts: Iterable[str]) -> str:
    return ", ".join(filter(None, (line.strip() for text in texts for line in text.splitlines())))


def with_people(known: Iterable[Entry], given: Iterable[Entry]) -> list[Entry]:
    """A file's columns add to a contact's people, and to the roles that they have."""
    people = list(known)
    for person in given:
        name = " ".join(person.get("name", "").split()).casefold()
        place = next((at for at, each in enumerate(people) if each.get("name", "").casefold() == name), len(people))
        was = people[place] if place < len(people) else {}
        roles = [*was.get("roles", ()), *person.get("roles", ())]
        people[place : place + 1] = [was | _filled(person) | {"roles": roles}]
    return people


def with_delivery(known: Iterable[Entry], given: Entry | None) -> list[Entry]:
    """A file's one delivery address becomes the default. One that an earlier file gave is replaced, and others stay."""
    addresses = [dict(each) for each in known]
    if given is None:
        return addresses
    deliveries = [each for each in addresses if each["use"] == AddressUse.DELIVERY]
    same = (each for each in deliveries if place_of(each) == place_of(given))
    entry = next(same, None) or next((each for each in deliveries if each.get("label") == _DELIVERY), None)
    if default := default_of(addresses, AddressUse.DELIVERY):
        default["is_default"] = False
    if entry is None:
        labelled = [each for each in addresses if "label" in each]
        addresses.append(entry := {"label": free_label(_DELIVERY, labelled), "use": AddressUse.DELIVERY})
    entry |= _filled({name: given.get(name) for name in ("attention", "instructions")})
    entry |= place_of(given) | {"is_default": True}
    return addresses


def _filled(entry: Entry) -> Entry:
    return {name: value for name, value in entry.items() if value}
