"""Invoices and bills that the old books left unpaid. What is due is taken as stated, never worked out from lines."""

import asyncio
import datetime as dt
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any
from uuid import UUID

from services.base.ids import new_id
from services.base.money import show_money
from services.base.refusals import InvalidInput
from services.db.transaction import Transaction
from services.identity.permissions import Permission
from services.tools.fields import NoArgs
from services.tools.validation import validate
from workspaces.accounting.tools.opening import get_opening_balances
from workspaces.accounting.unpaid import (
    Booked,
    Intake,
    UnpaidInvoice,
    begin_intake,
    bring_in,
    number_of,
    prepare,
)
from workspaces.company.tools.series import continue_old_numbers
from workspaces.contacts.models import Contact
from workspaces.contacts.schemas import ContactView, CreateContact
from workspaces.documents.rates import upside_down
from workspaces.imports.contacts import as_stored
from workspaces.imports.flow import Run, fingerprint_of
from workspaces.imports.rows import open_table
from workspaces.imports.schemas import ImportRecords
from workspaces.imports.tables import Row
from workspaces.imports.unpaid_rows import RATE_DIGITS, Owed, documents_in
from workspaces.invoicing.brought_in import Prepared
from workspaces.ledger.journal import require_open
from workspaces.ledger.terms import Side


@dataclass
class _Parties:
    """The contacts that the file's names stand for. Case and accents do not tell two names apart."""

    folded: dict[str, str] = field(default_factory=dict)
    named: dict[str, list[ContactView]] = field(default_factory=lambda: defaultdict(list))
    new: list[dict[str, Any]] = field(default_factory=list)


async def bring_unpaid(run: Run, data: bytes, args: ImportRecords) -> None:
    ctx = run.ctx
    for permission in (Permission.LEDGER_POST, Permission.INVOICES_APPROVE):
        ctx.require(permission, "import unpaid invoices")
    await open_table(run, data, args)
    documents = await asyncio.to_thread(documents_in, run, args)
    dated = [each.row for each in documents if "invoice_date" in each.row.values]
    latest = max((row.values["invoice_date"] for row in dated), default=ctx.workspace.today())
    opened = args.date or (await get_opening_balances.run(ctx, NoArgs())).date or latest
    intake = await begin_intake(ctx, opened, [_number(each.row) for each in documents])
    parties = await _parties(ctx.db, [each.row.values.get("contact", "") for each in documents])
    fingerprints = await _fingerprints(ctx.db, intake.booked)
    documents = await asyncio.to_thread(_not_booked, run, documents, intake.booked, parties, fingerprints)
    fresh = await asyncio.to_thread(_fresh, run, documents, intake, parties)
    if fresh:
        first, _, earliest = min(fresh, key=lambda each: each[2].item.date)
        with run.trying(first):
            await require_open(ctx.db, earliest.item.date)
    if run.problem_count:
        return
    await ctx.db.insert(Contact, parties.new)
    async for batch in run.batches(fresh):
        with run.apart() as inner:
            await bring_in(inner, intake, [prepared for _, _, prepared in batch])
        for (_, fingerprint, prepared), step in zip(batch, inner.undo, strict=True):
            run.records.append((prepared.item.id, fingerprint, [step]))
    run.warnings += await continue_old_numbers(ctx, [record_id for record_id, _, _ in run.records])


async def _fingerprints(db: Transaction, booked: list[Booked]) -> dict[UUID, str]:
    """Not a join: just after an import the statistics say that both tables are empty, and one would be quadratic."""
    found = await db.fetch(
        "SELECT record_id, fingerprint FROM imported_records WHERE record_id = ANY ($1)", [each.id for each in booked]
    )
    return {row[0]: row[1] for row in found}


async def _parties(db: Transaction, names: list[str]) -> _Parties:
    parties = _Parties({row[0]: row[1] for row in await db.fetch("SELECT n, fold(n) FROM unnest($1::text[]) n", names)})
    found = await db.fetch(
        "SELECT id AS contact_id, * FROM contacts WHERE NOT archived AND folded_name = ANY ($1)",
        list(set(parties.folded.values())),
    )
    for row in found:
        parties.named[row["folded_name"]].append(ContactView(**row))
    return parties


def _number(row: Row) -> str:
    return number_of(row.values.get("number"), row.values.get("invoice_date", dt.date.min))


def _fingerprint(document: Owed, parties: _Parties) -> str:
    """By this a row is known again after its contact has been renamed or archived."""
    row, kind, _ = document
    name = parties.folded[row.values.get("contact", "")]
    return fingerprint_of([kind, name, _number(row), row.values.get("invoice_date")])


def _not_booked(
    run: Run, documents: list[Owed], booked: list[Booked], parties: _Parties, fingerprints: dict[UUID, str]
) -> list[Owed]:
    """Each invoice in the books accounts for one row: one of its amount, or else one that was part paid in between."""
    unclaimed = {each.id for each in booked}
    index: dict[object, list[Booked]] = defaultdict(list)
    for each in booked:
        party = each.type, each.number, each.contact_id
        for key in (fingerprints.get(each.id), (*party, each.invoice_date)):
            index[key].append(each)
            index[key, each.total].append(each)
        index[party, each.total].append(each)

    def find(key: object) -> Booked | None:
        while index[key] and index[key][-1].id not in unclaimed:
            index[key].pop()
        return index[key][-1] if index[key] else None

    def parties_of(document: Owed) -> list[tuple[object, ...]]:
        named = parties.named[parties.folded[document.row.values.get("contact", "")]]
        return [(document.kind, _number(document.row), contact.contact_id) for contact in named]

    def claim(document: Owed, *, exactly: bool) -> bool:
        day = document.row.values.get("invoice_date")
        keys = [_fingerprint(document, parties), *((*party, day) for party in parties_of(document))]
        if found := next(filter(None, (find((key, document.due) if exactly else key) for key in keys)), None):
            unclaimed.remove(found.id)
        return found is not None

    insisted = set(run.args.keep_rows) - run.overruled
    rest = [each for each in documents if each.row.number in insisted or not claim(each, exactly=True)]
    loose = (each for each in rest if "number" in each.row.values and each.row.number not in insisted)
    matched = {each.row.number for each in loose if claim(each, exactly=False)}
    rest = [each for each in rest if each.row.number not in matched]
    for bill in (each for each in rest if each.kind.side is Side.PURCHASE):
        if twin := next(filter(None, (find((party, bill.due)) for party in parties_of(bill))), None):
            message = f"A bill with this reference and amount is in the books, dated {twin.invoice_date}."
            run.doubt(bill.row, "number", f"{message} Keep this row if it is another bill, or else skip it.")
    known = sorted({each.row.number for each in documents} - {each.row.number for each in rest})
    run.known = len(known)
    run.left_out(known, "already in the books", can_keep=True)
    return rest


def _fresh(run: Run, documents: list[Owed], intake: Intake, parties: _Parties) -> list[tuple[Row, str, Prepared]]:
    base, fresh = run.ctx.workspace.currency, []
    totals: dict[tuple[str, str], Decimal] = defaultdict(Decimal)
    rates_shown, rates_doubted = {base}, set()
    for document in documents:
        row, kind, due = document
        values = row.values
        with run.trying(
            row, name="contact", exchange_rate="inverse_rate" if "inverse_rate" in values else "exchange_rate"
        ):
            given = {name: values.get(name) for name in ("number", "reference", "invoice_date", "due_date")}
            given |= {"type": kind, "amount_due": due, "currency": values.get("currency", base)}
            given["exchange_rate"] = _rate(values)
            unpaid = validate(UnpaidInvoice, given)
            contact = _contact(run, parties, parties.folded[values.get("contact", "")], values)
            fresh.append((row, _fingerprint(document, parties), prepared := prepare(intake, unpaid, contact, "row")))
            run.add({"contact": values["contact"]} | given | {"type": kind.noun})
            currency = prepared.item.currency
            totals["Owed to you" if kind.side == "sales" else "You owe", currency] += kind.sign * due
            # One row for each currency is enough, since a file gives all its rates the same way round.
            if currency not in rates_doubted and (
                doubts := upside_down(run.ctx.workspace, currency, unpaid.exchange_rate, due)
            ):
                rates_doubted.add(currency)
                advice = "Change the column between exchange rate and inverse rate, or keep this row if it is right."
                run.doubt(
                    row, "inverse_rate" if "inverse_rate" in values else "exchange_rate", f"{doubts[0].text} {advice}"
                )
            if currency not in rates_shown:
                rates_shown.add(currency)
                run.warnings.append(
                    f"Row {row.number}: {show_money(due, currency)} is booked as "
                    f"{show_money(abs(prepared.item.base_amount), base)}. If the file gives its rates the other way "
                    "round, change their column between exchange rate and inverse rate."
                )
    if parties.new:
        run.warnings.append(f"A contact is added for each name that is not one yet: {len(parties.new):,} in all.")
    for (label, currency), amount in totals.items():
        run.total(label, currency, amount)
    return fresh


def _rate(values: dict[str, Any]) -> Decimal | None:
    if inverse := values.get("inverse_rate"):
        return Decimal(round(1 / inverse, RATE_DIGITS))
    return values.get("exchange_rate")


def _contact(run: Run, parties: _Parties, name: str, values: dict[str, Any]) -> ContactView:
    found, email = parties.named[name], values.get("email", "").casefold()
    if len(likeliest := [each for each in found if (each.email or "").casefold() == email] or found) > 1:
        raise InvalidInput.at("contact", "Several contacts have this name. Merge or rename them first.")
    if likeliest:
        return likeliest[0]
    run.ctx.require(Permission.CONTACTS_WRITE, "add the contacts that these invoices name")
    stored = as_stored(
        validate(CreateContact, {"name": values.get("contact"), "email": values.get("email")}),
        run.ctx.workspace.currency,
    )
    stored |= {"workspace_id": run.ctx.workspace.id, "id": new_id(), "archived": False, "merged_into": None}
    parties.new.append(stored)
    found.append(ContactView(contact_id=stored["id"], **stored))
    return found[0]
