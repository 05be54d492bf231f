"""Contacts, from an accounting package or an address book."""

import asyncio
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from typing import Any, NamedTuple

from services.audit.effects import Effect, Measure
from services.base.ids import new_id
from services.base.jsonio import dumps
from services.db.transaction import Transaction
from services.tools.validation import validate
from workspaces.contacts.addresses import with_billing_in_step
from workspaces.contacts.bank_details import bank_details_effect
from workspaces.contacts.editing import BLANKS, lock_codes, stored_values
from workspaces.contacts.entries import PLACE
from workspaces.contacts.models import Contact
from workspaces.contacts.records import CONTACT
from workspaces.contacts.schemas import CreateContact, is_account_code
from workspaces.imports import contact_accounts
from workspaces.imports.contact_accounts import one_line
from workspaces.imports.contact_matching import Found, match_contacts, spellings_of
from workspaces.imports.contact_price_lists import find_price_lists, load_price_lists, show_price_lists
from workspaces.imports.countries import country_code
from workspaces.imports.extra_columns import ExtraColumns, open_with_extras
from workspaces.imports.flow import Run, fingerprint_of
from workspaces.imports.headings import key_of
from workspaces.imports.rows import take_rows, with_figures
from workspaces.imports.schemas import ImportUpdates
from workspaces.imports.tables import Layout, Row
from workspaces.imports.updates import Match, for_updates, is_empty, shown_text, update_records

LAYOUT = Layout(
    fields={
        "name": "Contact name,Display name,Customer,Customer name,Customer full name,Supplier,Supplier name,Vendor,"
        "Vendor name,Client,Client name,Account name,Full name,Nom,Naam,Nombre,Kunde",
        "company": "Company name,Organization name,Organization 1 - Name,Organization,Organisation,Business name,Firma",
        "first_name": "Given name,Vorname,Prénom",
        "middle_name": "",
        "last_name": "Surname,Family name,Nachname",
        "email": "Email address,E-mail 1 - Value,Main email,Mail",
        "phone": "Phone number,Phone numbers,Telephone,Business phone,Phone 1 - Value,Main phone,Work phone,Telefon",
        "mobile": "Mobile number,Mobile phone,Cell phone",
        "street": "POAddressLine1,Street address,Business street,Address 1 - Street,Address line 1,Billing street,"
        "Main address line 1,Street 1,Address 1,Address,Billing address,Straße",
        "street_2": "POAddressLine2,Address line 2,Business street 2,Main address line 2,Street 2,Address 2",
        "street_3": "POAddressLine3,Address line 3,Business street 3",
        "street_4": "POAddressLine4,Address line 4",
        "city": "POCity,Business city,Address 1 - City,Billing city,Main address town,Town,Ort,Stadt,Ville",
        "region": "PORegion,State,County,Province,Business state,Address 1 - Region,Billing state,Main address county",
        "postal_code": "POPostalCode,Postcode,Zip,Zip code,Post code/Zip,Business postal code,"
        "Address 1 - Postal Code,Billing zip,Main address post code,PLZ,Code postal",
        "country": "POCountry,Country code,Business Country/Region,Address 1 - Country,Billing country,"
        "Main address country,Land,Pays",
        "tax_number": "VAT number,VAT,VAT ID,VAT no,Tax ID,VAT registration number,USt-IdNr",
        "bank_account": "IBAN,Bank account number",
        "currency": "Currency code",
        "payment_days": "DueDateSalesDay,Payment due days,Due days,Credit terms (days)",
        "payment_basis": "DueDateSalesTerm",
        "account_number": "Account code,Account number,Account reference,Account ref,Account no,A/C,Customer number,"
        "Customer code,Customer ref,Supplier number,Supplier code,Vendor number,Reference,Code",
        "company_number": "",
        "notes": "Note,Comments",
        **contact_accounts.FIELDS,
    },
    required=[("name", "company", "first_name", "last_name")],
    max_rows=200_000,
    amounts=["credit_limit"],
    claims=contact_accounts.CLAIMS,
)
_UNSET = {name: Contact.model_fields[name].default for name in CreateContact.model_fields if name != "name"}
# Earlier releases made a row's fingerprint from these, whether they were filled or not.
_FIRST_FIELDS = (
    "email",
    "phone",
    "currency",
    *PLACE,
    "tax_number",
    "bank_account",
    "payment_days",
    "payment_basis",
    "notes",
    "name",
)
# The file's field for an argument, or a part of one, that is named otherwise.
_FIELD_OF = {"account_code": "account_number"}
_STREET = ("street", "street_2", "street_3", "street_4")
_PLACE = ("city", "region", "postal_code", "country")
# By field, the columns that it comes from.
_COLUMNS = {"street": _STREET, "phone": ("phone", "mobile")} | {
    name: (name,) for name in ("email", "tax_number", "bank_account", "currency", "payment_days", "notes", *_PLACE)
}
_COLUMNS |= {name: (name,) for name in ("website", "price_list_id", "credit_limit", "people", "addresses")}
_COLUMNS |= {"account_code": ("account_number",), "payment_days": ("payment_days", "terms", "bill_days")}
_NO_LIMIT = ("none", "nolimit", "unlimited", "na")
_MOST_IN_A_CELL = 20
_LISTED_BANK_DETAILS = 50
_BATCH = 2000
# Gives so many more of the table's rows.
_Take = Callable[[int], list[Row]]


class _Checked(NamedTuple):
    row: int
    stored: dict[str, Any]
    fingerprint: str


async def bring_contacts(run: Run, data: bytes, args: ImportUpdates) -> None:
    if args.update_known:
        run.layout = for_updates(run.layout, "Contact ID", "email", "account_number")
    extras = await open_with_extras(run, data, args, CONTACT)
    take = partial(_take, run, args, await load_price_lists(run))
    new_rows = await _update_known(run, args, extras, take) if args.update_known else None
    db, count = run.ctx.db, len(run.table.lines if new_rows is None else new_rows)
    if "account_number" in run.table.places:
        await lock_codes(db)
    batches = _batches(run, take, new_rows)
    checked = await asyncio.to_thread(_checked, run, batches)
    known = await _load_known(db, checked if count <= _BATCH else None)
    banked: list[dict[str, Any]] = []
    for start in range(0, count, _BATCH):
        await run.progress(start, count)
        fresh = _fresh(run, known, checked, extras)
        banked += [contact for contact in fresh if contact["bank_account"]]
        # Postgres stores one batch while the next is checked.
        checking = asyncio.create_task(asyncio.to_thread(_checked, run, batches))
        if args.confirm and not run.problem_count:
            await db.insert(Contact, fresh)
        checked = await checking
    if args.confirm and not run.problem_count:
        await extras.store(run)
    await run.progress(count, count)
    await show_price_lists(run)
    run.left_out(known.rows, "already known")
    run.effects += _bank_effects(run, banked)


async def _update_known(run: Run, args: ImportUpdates, extras: ExtraColumns, take: _Take) -> list[Row]:
    """Returns the rows that match no contact."""
    rows = await asyncio.to_thread(take, len(run.table.lines))
    read = await asyncio.to_thread(_read, run, rows)
    rows = [row for row in rows if row.number in read]
    found = await match_contacts(run, rows, read, extras)
    matches = [_match(run, args, row, read[row.number], each) for row in rows if (each := found.get(row.number))]
    await update_records(run, args, extras, matches, BLANKS)
    return [row for row in rows if row.number not in found]


def _match(run: Run, args: ImportUpdates, row: Row, read: dict[str, Any], found: Found) -> Match:
    stored = dict(found.contact)
    given = {name: value for name, value in read.items() if value not in (None, "") and (name != "name" or found.by_id)}
    # Only an export's own columns hold all of a contact's people and addresses.
    if "people" in given and "people" not in row.values:
        given["people"] = contact_accounts.with_people(stored["people"] or (), given["people"])
    if "addresses" in given and "addresses" not in row.values:
        given["addresses"] = contact_accounts.with_delivery(stored["addresses"] or (), given["addresses"][0])
    empty = [name for name, columns in _COLUMNS.items() if is_empty(run, row, *columns)]
    # A file's street is read as one line, which is no reason to rewrite the same street.
    if given.get("street") == one_line([stored["street"] or ""]):
        given["street"] = stored["street"]
    # A later line of the address adds to the street that is here, unless the file gives the first line too.
    elif "street" in given and "street" not in row.values and (street := stored["street"]):
        given["street"] = street if given["street"] in street else f"{street}, {given['street']}"
    # A mobile number stands in for a missing phone number, but does not push one out.
    keeps_phone = stored["phone"] and not (args.clear_empty and is_empty(run, row, "phone"))
    if keeps_phone and "phone" not in row.values and given.get("phone", stored["phone"]) != stored["phone"]:
        given["notes"] = "\n".join(filter(None, [given.get("notes"), f"Other phone: {given.pop('phone')}"]))
    # What has no field of its own joins the notes that are here, and does not take their place.
    if "notes" in given and "notes" not in row.values and not (args.clear_empty and "notes" in empty):
        notes = stored["notes"] or ""
        added = [line for line in given["notes"].splitlines() if line not in notes.splitlines()]
        given["notes"] = "\n".join(filter(None, [notes, *added]))
    return Match(row, stored["id"], stored["name"], stored, given, [name for name in empty if name not in given])


def _take(run: Run, args: ImportUpdates, price_lists: dict[str, str], count: int) -> list[Row]:
    """The table's next rows, with their price lists as ids and their credit limits as numbers."""
    rows = take_rows(run, count)
    find_price_lists(run, rows, price_lists)
    for row in rows:
        if "credit_limit" in row.values and key_of(row.values["credit_limit"]) in _NO_LIMIT:
            del row.values["credit_limit"]
    if not any("credit_limit" in row.values for row in rows):
        return rows
    ours, rows = run.ctx.workspace.currency, with_figures(run, rows, args, run.ctx.workspace.currency)
    if {"people", "addresses"} <= run.table.places.keys():
        return rows
    # Unlike our own export, other packages write 0 for no limit, and keep a limit in the customer's currency.
    zeros = [row for row in rows if row.values.get("credit_limit") == 0]
    run.note([row.number for row in zeros], "A credit limit of 0 is read as no limit")
    for row in zeros:
        del row.values["credit_limit"]
    for row in rows:
        if "credit_limit" in row.values and row.values.get("currency", ours).upper() != ours:
            run.doubt(row, "credit_limit", f"A credit limit is in {ours}. Convert this one, or keep the row if it is.")
    return rows


def _read(run: Run, rows: list[Row]) -> dict[int, dict[str, Any]]:
    read = {}
    for row in rows:
        with run.trying(row):
            read[row.number] = _arguments(row.values)
    return read


def _batches(run: Run, take: _Take, rows: list[Row] | None) -> Iterator[list[Row]]:
    """Of these rows, or else of the table's, which are read only as they are wanted."""
    if rows is None:
        return (take(_BATCH) for _ in range(0, len(run.table.lines), _BATCH))
    return (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))


class _Known:
    """A row is known if just that row was imported before, or a contact has its name and no other email address."""

    def __init__(self, earlier: list[Any], present: list[Any], coded: list[Any]) -> None:
        # By account code, the name of whoever has it.
        self.codes: dict[str, str] = dict(map(tuple, coded))
        self.rows: list[int] = []
        self.fingerprints = {row["fingerprint"] for row in earlier}
        self.emails: dict[str, set[str]] = defaultdict(set)
        for name, email in present:
            self.emails[name.casefold()].add((email or "").casefold())

    def has(self, new: _Checked) -> bool:
        emails, email = self.emails.get(new.stored["name"].casefold()), (new.stored["email"] or "").casefold()
        if self.codes.get(new.stored["account_code"], "").casefold() == new.stored["name"].casefold():
            return True
        return new.fingerprint in self.fingerprints or bool(emails and (not email or emails & {email, ""}))


async def _load_known(db: Transaction, only: list[_Checked] | None) -> _Known:
    """For a short file, only what its rows could match. For a long one, reading everything is the quicker."""
    earlier = "SELECT fingerprint FROM imported_records WHERE fingerprint IS NOT NULL"
    present = "SELECT name, email FROM contacts WHERE NOT archived"
    coded = "SELECT account_code, name FROM contacts WHERE NOT archived AND account_code IS NOT NULL"
    if only is None:
        return await asyncio.to_thread(_Known, await db.fetch(earlier), await db.fetch(present), await db.fetch(coded))
    names = spellings_of([each.stored["name"] for each in only])
    codes = [code for each in only if (code := each.stored["account_code"])]
    return _Known(
        await db.fetch(f"{earlier} AND fingerprint = ANY ($1)", [each.fingerprint for each in only]),
        await db.fetch(f"{present} AND folded_name = ANY (ARRAY(SELECT fold(unnest($1::text[]))))", names),
        await db.fetch(f"{coded} AND account_code = ANY ($1)", codes) if codes else [],
    )


def as_stored(contact: CreateContact, currency: str) -> dict[str, Any]:
    return _UNSET | with_billing_in_step({}, stored_values(contact.given(), currency))


def _checked(run: Run, batches: Iterator[list[Row]]) -> list[_Checked]:
    checked = []
    for row in next(batches, []):
        with run.trying(row, **_FIELD_OF):
            stored = as_stored(validate(CreateContact, _arguments(row.values)), run.ctx.workspace.currency)
            checked.append(_Checked(row.number, stored, fingerprint_of(_contents(stored))))
    return checked


def _contents(stored: dict[str, Any]) -> dict[str, Any]:
    first = {name: stored[name] for name in _FIRST_FIELDS}
    return first | {name: value for name, value in stored.items() if value is not None and value is not False}


def _fresh(run: Run, known: _Known, checked: list[_Checked], extras: ExtraColumns) -> list[dict[str, Any]]:
    # A list that is headed Customer or Supplier says what they all are.
    fresh, kinds = [], contact_accounts.kinds_in(run.table.heading_of("name"))
    for read in checked:
        # Two rows that are alike but for their external ids are two contacts.
        external_id = extras.of_row[read.row].external_id if read.row in extras.of_row else None
        new = read._replace(fingerprint=fingerprint_of([_contents(read.stored), external_id])) if external_id else read
        if known.has(new) or new.row in extras.taken:
            run.known += 1
            known.rows.append(new.row)
            continue
        if (code := new.stored["account_code"]) in known.codes:
            row = Row(new.row, {"account_number": code})
            run.problem(row, "account_number", f"{known.codes[code]} has this account code too.")
            continue
        if code:
            known.codes[code] = new.stored["name"]
        known.fingerprints.add(new.fingerprint)
        run.records.append((contact_id := new_id(), new.fingerprint, None))
        run.add({"name": new.stored["name"]} | _for_sample(run, new.stored) | extras.keep(new.row, contact_id))
        implied = kinds if len(kinds) == 1 and not (new.stored["is_customer"] or new.stored["is_supplier"]) else {}
        fresh.append(new.stored | implied | {"workspace_id": run.ctx.workspace.id, "id": contact_id, "archived": False})
    return fresh


def _for_sample(run: Run, stored: dict[str, Any]) -> dict[str, str]:
    return {name: shown_text(value) for name, value in stored.items() if value is not False} if run.wants_sample else {}


def _arguments(values: dict[str, str]) -> dict[str, Any]:
    """What has no field of its own goes into the notes."""
    person = " ".join(values[part] for part in ("first_name", "middle_name", "last_name") if part in values)
    name = values.get("name") or person or values.get("company")
    emails = [each for each in re.split(r"\s*(?::::|[;,])\s*", values.get("email", "")[:2000]) if each]
    phones = [each for part in ("phone", "mobile") for each in _several(values.get(part, "")) if each]
    place, *other_places = _addresses(values)
    email = emails[0] if emails else values.get("person_email", "")
    other = person if person != name else None
    has_account = other or "payment_basis" in values or not contact_accounts.FIELDS.keys().isdisjoint(values)
    account, noted = contact_accounts.account_arguments(values, other, email) if has_account else ({}, {})
    code = values.get("account_number")
    also = {
        "Person": "person" in values and other != values["person"] and other,
        "Company": values.get("company") != name and values.get("company"),
        "Other email": ", ".join(emails[1:]),
        "Other phone": ", ".join(phones[1:]),
        "Other address": "; ".join(", ".join(filter(None, each.values())) for each in other_places),
        "Account number": not is_account_code(code or "") and code,
        "Company number": values.get("company_number"),
    } | noted
    notes = [*values.get("notes", "").splitlines(), *(f"{label}: {text}" for label, text in also.items() if text)]
    return {
        **{
            part: values.get(part)
            for part in ("tax_number", "bank_account", "currency", "payment_days", "payment_basis")
        },
        **place,
        "name": name,
        **account,
        "account_code": code if code and is_account_code(code) else None,
        "email": email,
        "phone": phones[0] if phones else values.get("person_phone"),
        "notes": "\n".join(notes),
    }


def _several(cell: str) -> list[str]:
    """Google puts several values in one cell, with ::: between them. Any of them may be empty."""
    return [each.strip() for each in cell.split(":::", _MOST_IN_A_CELL)]


def _addresses(values: dict[str, str]) -> list[dict[str, str]]:
    """At least one, which may be empty."""
    names = [name for name in (*_STREET, *_PLACE) if name in values]
    addresses = []
    for cells in zip_longest(*(_several(values[name]) for name in names), fillvalue=""):
        parts = dict(zip(names, cells, strict=True))
        street = one_line(parts.get(name, "") for name in _STREET)
        address = {"street": street} | {name: parts[name] for name in _PLACE if parts.get(name)}
        if country := address.get("country"):
            address["country"] = country_code(country) or country
        if any(address.values()):
            addresses.append(address)
    return addresses or [{"street": ""}]


def _bank_effects(run: Run, banked: list[dict[str, Any]]) -> list[Effect]:
    # They belong to the import, since a held call makes its contacts anew, with other ids, once it is approved.
    effects = [
        replace(bank_details_effect(Contact(**each)), event="import.banked", record_id=run.ctx.call.id, party_id=None)
        for each in banked[:_LISTED_BANK_DETAILS]
    ]
    if rest := [contact["bank_account"] for contact in banked[_LISTED_BANK_DETAILS:]]:
        summary, terms = (
            f"set the bank accounts of {len(rest):,} more contacts",
            hashlib.sha256(dumps(rest)).hexdigest(),
        )
        effects.append(Effect("import.banked", run.ctx.call.id, summary, Measure.BANK_DETAILS_CHANGED, terms=terms))
    return effects
