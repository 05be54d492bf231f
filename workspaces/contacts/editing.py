"""Changing a contact's row, whichever tool asks for it."""

from collections.abc import Mapping
from typing import Any
from uuid import UUID

from services.audit.effects import Effect
from services.base.money import exact_money, show_money
from services.base.refusals import Conflict
from services.db.transaction import Transaction
from services.tools.context import Context
from services.tools.fields import Args
from workspaces.contacts.addresses import with_billing_in_step
from workspaces.contacts.bank_details import bank_details_effect
from workspaces.contacts.credit import check_easing
from workspaces.contacts.models import Contact
from workspaces.contacts.price_list import check_price_list
from workspaces.contacts.schemas import ContactView

# By field, the argument that empties it, where that is not "".
BLANKS: Mapping[str, object] = {"payment_days": -1, "credit_limit": -1, "people": [], "addresses": []}
_LABELS = {"is_customer": "kind", "is_supplier": "kind", "on_stop": "stop", "price_list_id": "price list"}


def stored_values(given: Mapping[str, Any], currency: str) -> dict[str, Any]:
    """Validated arguments, as the row holds them."""
    stored = {name: _stored(value) for name, value in given.items()}
    if stored.get("credit_limit") is not None:
        stored["credit_limit"] = exact_money(stored["credit_limit"], currency, "credit_limit")
    return stored


def _stored(value: Any) -> Any:
    if isinstance(value, list):
        return [_entry(each) for each in value] or None
    return None if value in ("", -1) else value


def _entry(entry: Args) -> dict[str, Any]:
    return {name: None if value == "" else value for name, value in entry.model_dump(mode="json").items()}


def view_of(contact: Contact) -> ContactView:
    return ContactView(contact_id=contact.id, **contact.model_dump())


async def contact_to_edit(ctx: Context, contact_id: UUID) -> Contact:
    contact = await ctx.load(Contact, contact_id, "contact", lock=True)
    # A change that was meant for the duplicate, or its undo, must not overwrite the survivor's details.
    if contact.merged_into:
        raise Conflict(
            f"{contact.name} was merged into another contact. Use that one.", next_step=f"It is {contact.merged_into}."
        )
    return contact


async def change_contact(ctx: Context, contact: Contact, given: Mapping[str, Any]) -> None:
    """The contact must be locked, and `given` validated as updateContact's arguments."""
    wanted = with_billing_in_step(contact.model_dump(), stored_values(given, ctx.workspace.currency))
    if contact.on_stop and wanted.get("on_stop") is False:
        wanted["stop_reason"] = None
    if not (changes := {name: new for name, new in wanted.items() if getattr(contact, name) != new}):
        return
    check_easing(ctx, contact, changes)
    await check_price_list(ctx, changes.get("price_list_id"))
    await prepare_for(ctx.db, contact, changes)
    before = {name: BLANKS.get(name, "") if (old := getattr(contact, name)) is None else old for name in changes}
    ctx.undo_with("updateContact", contact_id=contact.id, **before)
    contact.sqlmodel_update(changes)
    changed = ", ".join(sorted({_LABELS.get(name, name) for name in changes})).replace("_", " ")
    ctx.record(Effect("contact.updated", contact.id, f"changed the {changed} of {contact.name}", party_id=contact.id))
    if "bank_account" in changes:
        ctx.record(bank_details_effect(contact))
    if "on_stop" in changes:
        event, done = ("put_on_stop", "put {} on stop") if contact.on_stop else ("taken_off_stop", "took {} off stop")
        ctx.record(Effect(f"contact.{event}", contact.id, done.format(contact.name), party_id=contact.id))
    if "credit_limit" in changes:
        limit = "none" if contact.credit_limit is None else show_money(contact.credit_limit, ctx.workspace.currency)
        summary = f"set the credit limit of {contact.name} to {limit}"
        ctx.record(Effect("contact.credit_limit_changed", contact.id, summary, party_id=contact.id))


async def prepare_for(db: Transaction, contact: Contact, changes: Mapping[str, Any]) -> None:
    """Take the locks that these changes need, before they are made."""
    if changes.keys() & {"credit_limit", "on_stop"}:
        # This waits for work that has read the old terms, so that the next check counts that work too.
        await db.execute("SELECT FROM contacts WHERE id = $1 FOR UPDATE", contact.id)
    if changes.get("account_code") and not contact.archived:
        await claim_code(db, changes["account_code"])


async def lock_codes(db: Transaction) -> None:
    await db.lock("account codes")


async def claim_code(db: Transaction, code: str) -> None:
    """An archived contact's code is free to be given again."""
    await lock_codes(db)
    if holder := await db.fetchval("SELECT name FROM contacts WHERE account_code = $1 AND NOT archived", code):
        raise Conflict.at("account_code", f"{holder} has the account code {code}. Give one of them another.")
