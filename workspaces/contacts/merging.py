"""Merging a duplicate contact into the one that stays."""

from collections import Counter
from typing import Any, Literal
from uuid import UUID

from pydantic import Field

from services.audit.effects import Effect, Measure
from services.base.refusals import Conflict, InvalidInput
from services.tools.context import Context
from services.tools.fields import Args, View
from services.tools.questions import Choice, Question
from workspaces.contacts.bank_details import bank_details_effect
from workspaces.contacts.editing import prepare_for, view_of
from workspaces.contacts.entries import PLACE
from workspaces.contacts.merged_details import account_taken, account_warnings
from workspaces.contacts.models import Contact
from workspaces.contacts.queries import lock_account
from workspaces.contacts.records import CONTACT
from workspaces.contacts.schemas import ContactView
from workspaces.records.merging import merge_extras

_MAX_NOTES = 5000
_SINGLE = ("email", "phone", "tax_number", "website", "account_code")


class MergeContacts(Args):
    contact_id: UUID = Field(description="The contact that stays.")
    duplicate_id: UUID = Field(description="The contact that goes.")
    bank_account_from: Literal["contact", "duplicate"] | None = Field(
        None, description="Whose bank account is kept. Needed only if the duplicate has a different one."
    )
    confirm: bool = Field(False, description="Leave it out to see what would happen. True does it.")


class Moved(View):
    kind: str
    count: int


class Merge(View):
    confirmed: bool = Field(description="False means that nothing was changed: this is what would happen.")
    contact: ContactView = Field(description="As it is after the merge.")
    duplicate: ContactView
    moved: list[Moved]
    taken: list[str] = Field(description="The details that the contact takes from the duplicate.")
    warnings: list[str]


async def merge(ctx: Context, args: MergeContacts) -> Merge:
    contact, duplicate = await _pair(ctx, args)
    details = _gaps_filled(contact, duplicate) | account_taken(contact, duplicate)
    if _takes_bank_account(ctx, args, contact, duplicate):
        details["bank_account"] = duplicate.bank_account
    moved = await (_move(ctx, duplicate.id, contact.id) if args.confirm else _count(ctx, duplicate.id))
    for rule in ctx.runtime.tables.values():
        if rule.merging_needs and moved[rule.name]:
            ctx.require(*rule.merging_needs)
    taken, warnings = await merge_extras(ctx, CONTACT, contact.id, duplicate.id, confirm=args.confirm)
    merged = ContactView(contact_id=contact.id, **contact.model_dump() | details)
    warnings = account_warnings(view_of(contact), view_of(duplicate), merged) + warnings
    result = Merge(
        confirmed=args.confirm,
        contact=merged,
        duplicate=view_of(duplicate),
        moved=[
            Moved(kind=each.plural, count=moved[each.table])
            for each in ctx.runtime.record_types.values()
            if moved[each.table] and ctx.caller.may(each.read)
        ],
        taken=[*_named(details), *taken],
        warnings=_warnings(contact, duplicate, details) + warnings,
    )
    ctx.previewed = not args.confirm
    if args.confirm:
        # The duplicate gives up its account code before the contact takes it.
        duplicate.sqlmodel_update({"merged_into": contact.id, "archived": True})
        await ctx.db.flush()
        await prepare_for(ctx.db, contact, details)
        contact.sqlmodel_update(details)
        await ctx.db.execute("UPDATE contacts SET merged_into = $1 WHERE merged_into = $2", contact.id, duplicate.id)
        _record(ctx, contact, duplicate, details, moved)
    return result


def _named(details: dict[str, Any]) -> list[str]:
    return [name.removesuffix("_id") for name in details if name not in ("is_customer", "is_supplier")]


async def _pair(ctx: Context, args: MergeContacts) -> tuple[Contact, Contact]:
    if args.contact_id == args.duplicate_id:
        raise InvalidInput.at("duplicate_id", "Choose two different contacts.")
    if args.confirm:
        for contact_id in sorted((args.contact_id, args.duplicate_id)):
            await lock_account(ctx.db, contact_id)
    contact = await ctx.load(Contact, args.contact_id, "contact", lock=args.confirm)
    duplicate = await ctx.load(Contact, args.duplicate_id, "contact", lock=args.confirm)
    for each in (duplicate, contact):
        if each.merged_into:
            raise Conflict(
                f"{each.name} has already been merged into another contact.", next_step=f"It is {each.merged_into}."
            )
    if contact.archived:
        raise Conflict(f"{contact.name} is archived. Restore them first, or merge the other way round.")
    return contact, duplicate


def _gaps_filled(contact: Contact, duplicate: Contact) -> dict[str, Any]:
    # An address is taken whole or not at all, so that two are never mixed.
    has_address = any(getattr(contact, name) for name in PLACE if name != "country")
    fits = not has_address and (contact.country is None or duplicate.country in (None, contact.country))
    names = (*_SINGLE, *(PLACE if fits else ()))
    details = {name: getattr(duplicate, name) for name in names if getattr(contact, name) is None}
    if duplicate.notes and duplicate.notes not in (contact.notes or ""):
        notes = "\n\n".join(filter(None, (contact.notes, duplicate.notes)))
        if len(notes) > _MAX_NOTES:
            raise Conflict(f"Their notes together are over {_MAX_NOTES:,} characters. Shorten them first.")
        details["notes"] = notes
    return {name: value for name, value in details.items() if value is not None}


def _takes_bank_account(ctx: Context, args: MergeContacts, contact: Contact, duplicate: Contact) -> bool:
    if duplicate.bank_account in (None, contact.bank_account):
        return False
    if args.bank_account_from or not args.confirm:
        return args.bank_account_from == "duplicate"
    choices = [
        Choice(whose, f"{each.bank_account or 'None'}, from {each.name}", {"bank_account_from": whose})
        for whose, each in (("contact", contact), ("duplicate", duplicate))
    ]
    return ctx.decide(Question("bank_account", "Which bank account is to be kept?", choices)) == "duplicate"


def _warnings(contact: Contact, duplicate: Contact, details: dict[str, Any]) -> list[str]:
    kept = contact.model_dump() | details
    return [
        f"The duplicate's {name.replace('_', ' ')}, {theirs}, is not kept."
        for name in (*_SINGLE, "street", "currency", "payment_days", "bank_account")
        if (theirs := getattr(duplicate, name)) not in (None, kept[name])
    ]


async def _references(ctx: Context) -> list[tuple[str, str]]:
    return [(table, column) for table, column in await ctx.db.fetch("SELECT * FROM contact_references()")]


async def _count(ctx: Context, duplicate_id: UUID) -> Counter[str]:
    found = Counter[str]()
    for table, column in await _references(ctx):
        found[table] += await ctx.db.fetchval(f"SELECT count(*) FROM {table} WHERE {column} = $1", duplicate_id)
    return found


async def _move(ctx: Context, duplicate_id: UUID, contact_id: UUID) -> Counter[str]:
    # This waits for every call that is adding a row for the duplicate, and makes later ones wait and follow the merge.
    await ctx.db.execute("SELECT FROM contacts WHERE id = $1 FOR UPDATE", duplicate_id)
    moved = Counter[str]()
    for table, column in await _references(ctx):
        done = await ctx.db.execute(f"UPDATE {table} SET {column} = $1 WHERE {column} = $2", contact_id, duplicate_id)
        moved[table] += int(done.split()[-1])
    return moved


def _record(ctx: Context, contact: Contact, duplicate: Contact, details: dict[str, Any], moved: Counter[str]) -> None:
    summary = f"merged {duplicate.name} into {contact.name}"
    ctx.record(Effect("contact.merged", duplicate.id, summary, party_id=duplicate.id))
    taken = ", ".join(_named(details)).replace("_", " ") or "records"
    summary = f"gave {contact.name} the {taken} of {duplicate.name}"
    ctx.record(Effect("contact.absorbed_duplicate", contact.id, summary, party_id=contact.id))
    if "bank_account" in details:
        ctx.record(bank_details_effect(contact))
    elif contact.bank_account not in (None, duplicate.bank_account) and moved.total():
        # The survivor's account is unchanged, but the duplicate's bills and refunds would now be paid into it.
        ctx.record(
            Effect(
                "contact.bank_details_changed",
                duplicate.id,
                f"made whatever is owed to {duplicate.name} payable to the account {contact.bank_account}",
                Measure.BANK_DETAILS_CHANGED,
                party_id=duplicate.id,
                terms=contact.bank_account,
            )
        )
