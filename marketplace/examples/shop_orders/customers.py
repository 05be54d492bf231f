"""The contact for an order's customer. A contact that exists is never changed."""

import datetime as dt
from typing import Any

from ..connector.store import Table
from ..link import Call, Refused
from .orders import Order, digest
from .records import Customer

_ERASED_NAME = "Erased contact"
_ANONYMOUS = {"name": "Erased shop customers", "external_id": "erased", "if_exists": "keep"}


async def contact_for(call: Call, known: Table[Customer], order: Order, shop_host: str) -> str:
    email = order.billing.email.casefold()
    if order.customer_id:
        external_id = f"customer/{digest(shop_host)}/{order.customer_id}"
    else:
        external_id = f"guest/{digest(email or order.external_id)}"
    keys = [digest(f"{call.installation_id} {name}") for name in (external_id, email) if name]
    contact_id = await _find(call, external_id, email)
    if contact_id is None:
        for earlier in {customer.contact_id for key in keys if (customer := known.get(key))}:
            if await _erased_since(call, earlier, order):
                return str((await call.run("createContact", **_ANONYMOUS))["contact_id"])
        contact_id = await _create(call, order, external_id)
    known.put_all(dict.fromkeys(keys, Customer(contact_id=contact_id)))
    return contact_id


async def _erased_since(call: Call, contact_id: str, order: Order) -> bool:
    """It asks the books, since the event can come hours late. Whoever orders again is a customer again."""
    try:
        contact = await call.run("getContact", contact_id=contact_id)
    except Refused as refusal:
        if refusal.code != "not_found":
            raise
        return False
    if not contact["archived"] or contact["name"] != _ERASED_NAME:
        return False
    return order.date_created_gmt is None or order.date_created_gmt <= dt.datetime.fromisoformat(contact["updated_at"])


async def _find(call: Call, external_id: str, email: str) -> str | None:
    found = await _search(call, "external_id", external_id)
    if not found and email:
        found = await _search(call, "email", email)
    if len(found) != 1:
        return None
    contact = await call.run("getContact", contact_id=found[0]["contact_id"], fields=["contact_id", "merged_into"])
    return str(contact.get("merged_into") or contact["contact_id"])


async def _create(call: Call, order: Order, external_id: str) -> str:
    details = contact_details(order)
    try:
        contact = await call.run("createContact", **details, external_id=external_id, if_exists="keep")
    except Refused as refusal:
        # A shopper's mistyped email address is no reason to keep a sale out of the books.
        faulty = {each["field"] for each in refusal.problem.get("fields", ())} & {"email", "country"}
        if not faulty:
            raise
        details = {name: value for name, value in details.items() if name not in faulty}
        contact = await call.run("createContact", **details, external_id=external_id, if_exists="keep")
    return str(contact["contact_id"])


def contact_details(order: Order) -> dict[str, str]:
    billing = order.billing
    person = f"{billing.first_name} {billing.last_name}".strip()
    details = {
        "name": billing.company or person or billing.email or f"Shop customer, order {order.number}",
        "email": billing.email,
        "phone": billing.phone,
        "street": ", ".join(filter(None, (billing.address_1, billing.address_2))),
        "city": billing.city,
        "region": billing.state,
        "postal_code": billing.postcode,
        "country": billing.country,
    }
    return {name: value[:300] for name, value in details.items() if value}


async def _search(call: Call, field: str, value: str) -> list[dict[str, Any]]:
    page = await call.run("searchContacts", filters=[{"field": field, "op": "eq", "value": value}], limit=2)
    return list(page["items"])
