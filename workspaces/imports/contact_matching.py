"""Which contact a row of a file is about."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from services.db.transaction import Row as Stored
from workspaces.imports.extra_columns import ExtraColumns
from workspaces.imports.flow import Run
from workspaces.imports.tables import Row
from workspaces.imports.updates import id_in, ids_named
from workspaces.records.extra_fields import source_of

_CANDIDATES = """
    SELECT c.*, e.external_id FROM contacts c LEFT JOIN external_ids e ON e.record_id = c.id AND e.source = $4
    WHERE c.id = ANY ($1::text[]::uuid[]) AND c.merged_into IS NULL
       OR NOT c.archived AND (c.folded_name = ANY (ARRAY(SELECT fold(unnest($2::text[])))) OR lower(c.email) = ANY ($3)
                              OR c.account_code = ANY ($5))
    ORDER BY c.id"""


class Found(NamedTuple):
    contact: Stored
    # Only a row that is found by an id may rename its contact.
    by_id: bool


def spellings_of(names: Sequence[str]) -> list[str]:
    """Postgres and Python do not agree on the lower case of every letter."""
    return list({spell(name) for name in names for spell in (str, str.upper, str.lower, str.casefold)})


async def match_contacts(
    run: Run, rows: Sequence[Row], read: Mapping[int, Mapping[str, Any]], extras: ExtraColumns
) -> dict[int, Found | None]:
    """By row. None is for a row that could be several contacts, which is a problem. A new one is left out."""
    names = spellings_of([each["name"] for each in read.values() if each["name"]])
    emails = [each["email"].lower() for each in read.values() if each["email"] and not each["name"]]
    codes = [each["account_code"].upper() for each in read.values() if each["account_code"]]
    source = source_of(run.ctx.caller)
    stored = await run.ctx.db.fetch(_CANDIDATES, ids_named(rows, extras), names, emails, source, codes)
    by_code = {each["account_code"]: each for each in stored if each["account_code"] and not each["archived"]}
    by_id: dict[UUID, Stored] = {each["id"]: each for each in stored}
    by_name, by_email = defaultdict[str, list[Stored]](list), defaultdict[str, list[Stored]](list)
    for each in (each for each in stored if not each["archived"]):
        by_name[each["name"].casefold()].append(each)
        by_email[_email(each)].append(each)
    found: dict[int, Found | None] = {}
    other_address: dict[int, Stored] = {}
    for row in rows:
        given, own = read[row.number], extras.of_row.get(row.number)
        if (record_id := id_in(row, extras, by_id)) in by_id and record_id:
            found[row.number] = Found(by_id[record_id], by_id=True)
            continue
        if holder := by_code.get((given["account_code"] or "").upper()):
            # Some packages number their customers and their suppliers apart, so the code alone is not certain.
            is_renamed = bool(given["name"]) and given["name"].casefold() != holder["name"].casefold()
            if is_renamed:
                run.doubt(
                    row, "account_number", f"{holder['name']} has this account code. To rename them, keep the row."
                )
            found[row.number] = Found(holder, by_id=is_renamed)
            continue
        email = _email(given)
        alike = by_name[given["name"].casefold()] if given["name"] else by_email[email] if email else []
        # A contact that another system knows by another id is someone else.
        alike = [each for each in alike if not (own and own.external_id and each["external_id"])]
        # So is one that has another account code.
        alike = [each for each in alike if not (given["account_code"] and each["account_code"])]
        alike = [each for each in alike if email and _email(each) == email] or alike
        is_other = bool(email) and all(_email(each) not in ("", email) for each in alike)
        if not alike or (is_other and row.number in run.args.keep_rows):
            continue
        if len(alike) > 1:
            keep = " To add another, keep the row." * is_other
            run.problem(
                row,
                None,
                f"This could be {len(alike)} contacts. Give its email or external ID.{keep}",
                can_keep=is_other,
            )
            found[row.number] = None
        elif is_other:
            other_address[row.number] = alike[0]
        else:
            found[row.number] = Found(alike[0], by_id=False)
    # If another row is surely about that contact, this one is a namesake.
    certain = {each.contact["id"] for each in found.values() if each}
    guessed = {number: Found(each, by_id=False) for number, each in other_address.items() if each["id"] not in certain}
    run.namesakes |= guessed.keys()
    run.note(list(guessed), "Matched by name alone, so check that a new email address is not a different person's")
    return found | guessed


def _email(contact: Any) -> str:
    email: str = contact["email"] or ""
    return email.lower()
