"""Who supplies an item, and on what terms."""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any
from uuid import UUID

from services.base.refusals import InvalidInput
from services.db.transaction import Transaction
from services.identity.caller import Tenant
from services.tools.context import Context
from workspaces.contacts.queries import choose_contact, require_active
from workspaces.items.models import ItemSupplier
from workspaces.items.schemas import MAX_SUPPLIERS, SupplierTerms, SupplierView


async def choose_suppliers(
    ctx: Context, given: Sequence[SupplierTerms], stored: Sequence[SupplierView] = ()
) -> list[SupplierView]:
    """The suppliers that these arguments describe. Nothing is written."""
    chosen: dict[UUID, SupplierView] = {}
    for index, terms in enumerate(given):
        field = f"suppliers[{index}].contact_id"
        if (contact := await choose_contact(ctx, terms.contact_id, terms.contact_name)) is None:
            raise InvalidInput.at(field, "Choose a supplier.", next_step="Give contact_id or contact_name.")
        if contact.contact_id in chosen:
            raise InvalidInput.at(field, f"{contact.name} is given twice.")
        if all(each.contact_id != contact.contact_id for each in stored):
            require_active(contact)
        chosen[contact.contact_id] = SupplierView(
            contact_id=contact.contact_id,
            contact_name=contact.name,
            supplier_code=terms.supplier_code or None,
            currency=terms.currency or contact.currency or ctx.workspace.currency,
            preferred=bool(terms.preferred),
            **terms.model_dump(include={"price", "pack_size", "lead_days"}),
        )
    if sum(each.preferred for each in chosen.values()) > 1:
        raise InvalidInput.at("suppliers", "Only one supplier can be the preferred one.")
    return _one_preferred(list(chosen.values()))


def with_supplier(suppliers: Sequence[SupplierView], supplier: SupplierView) -> list[SupplierView]:
    """In place of that contact's earlier terms. If it stops being preferred, the next one is."""
    others = [
        each.model_copy(update={"preferred": each.preferred and not supplier.preferred})
        for each in suppliers
        if each.contact_id != supplier.contact_id
    ]
    if len(others) >= MAX_SUPPLIERS:
        raise InvalidInput.at("contact_id", f"An item can have {MAX_SUPPLIERS} suppliers. Remove one first.")
    return _one_preferred([*others, supplier])


def without_supplier(suppliers: Sequence[SupplierView], contact_id: UUID) -> list[SupplierView]:
    return _one_preferred([each for each in suppliers if each.contact_id != contact_id])


def _one_preferred(suppliers: list[SupplierView]) -> list[SupplierView]:
    """In the order in which they are read."""
    if suppliers and not any(each.preferred for each in suppliers):
        suppliers[0] = suppliers[0].model_copy(update={"preferred": True})
    return sorted(suppliers, key=lambda each: (not each.preferred, each.contact_id))


def as_arguments(suppliers: Sequence[SupplierView]) -> list[dict[str, Any]]:
    return [each.model_dump(exclude={"contact_name"}) for each in suppliers]


async def write_suppliers(
    db: Transaction, wanted: Mapping[UUID, Sequence[SupplierView]], *, of_new_items: bool = False
) -> None:
    """Replace the suppliers of these items, which must be locked."""
    if wanted and not of_new_items:
        await db.execute("DELETE FROM item_suppliers WHERE item_id = ANY ($1)", list(wanted))
        await db.execute(
            "SELECT touch_record($1, id, '{suppliers}') FROM unnest($2::uuid[]) id", db.workspace_id, list(wanted)
        )
    rows = [
        {"workspace_id": db.workspace_id, "item_id": item_id, "code": each.pop("supplier_code"), **each}
        for item_id, suppliers in wanted.items()
        for each in as_arguments(suppliers)
    ]
    await db.insert(ItemSupplier, rows)


async def one_supplier_is_preferred(db: Transaction, workspace: Tenant) -> AsyncIterator[str]:
    query = """SELECT (SELECT sku FROM items WHERE id = item_id) FROM item_suppliers
               GROUP BY item_id HAVING NOT bool_or(preferred)"""
    for row in await db.fetch(query):
        yield f"the item {row[0]} has suppliers, and none of them is preferred."
