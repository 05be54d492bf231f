"""The contact for an order's customer. A contact that exists is never changed."""

from typing import Any

from ..link import Call, Refused
from .orders import Order, digest


async def contact_for(call: Call, order: Order, shop_host: str) -> str:
    email = order.billing.email.casefold()
    if order.customer_id:
        external_id = f"customer/{digest(shop_host)}/{order.customer_id}"
    else:
        external_id = f"guest/{digest(email or order.external_id)}"
    found = await _search(call, "external_id", external_id)
    if not found and email:
        found = await _search(call, "email", email)
    if len(found) == 1:
        contact = await call.run("getContact", contact_id=found[0]["contact_id"], fields=["contact_id", "merged_into"])
        return str(contact.get("merged_into") or contact["contact_id"])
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
