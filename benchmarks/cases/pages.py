"""Pages. A GET route that is not named here is asked for as it is, with samples in its path.

`~` is the workspace's address. A case may have `_after`, `_as` and `_fields`, as a write may.
"""

from typing import Any

_LINES = {"lines": [{"description": "Design work", "quantity": 12, "unit_price": 85, "tax_rate": 20}]}
_PAST = "date={long_ago}"
_EXPORT_FILTERS = {
    "invoices": "contact_id={contact_id}",
    "payments": "contact_id={contact_id}",
    "deals": "contact_id={contact_id}",
    "customer-statement": "contact_id={contact_id}",
    "stock-moves": "item_id={item_id}",
    "activity": "record_id={invoice_id}",
    "profit-and-loss": "",
    "balance-sheet": "",
    "trial-balance": "",
    "tax-report": "",
    "pipeline": "",
    "accounts": "",
}
_STRANGER, _STAFF = {"_as": "stranger"}, {"_as": "staff"}

# Asked for in place of the bare route.
PAGES: dict[str, dict[str, Any]] = {
    "/sign-in": _STRANGER,
    "/sign-up": _STRANGER,
    "/reset": _STRANGER,
    "/verify/{mailed_token}": _STRANGER,
    "/invitations/{inviteMember.invitation_id}": {"_as": "invitee"},
    "/.well-known/oauth-protected-resource/w/{slug}/api/mcp": {},
    "/oauth/authorize?{authorisation}": {"_redirects": True},
    "~/connect?{authorisation}": {},
    "/": {"_redirects": True},
    "/start": {"_redirects": True},
    "/hand-over/{slug}": {"_redirects": True},
    "/apps/{app}/install": {"_redirects": True},
    "~/": {},
    "~/?as-warehouse": {"_as": "new_storekeeper"},
    "~/api/agent/{run_id}": {"_as": "script"},
    "~/apps/spare/upgrade?version=1.1.0": {"_after": ["installApp"]},
    "~/apps/spare/roll-back": {"_after": ["upgradeApp"]},
    "~/apps/bench/tools/bench_check": {},
    "~/app-panels/{invoice_id}": {"_after": ["installApp"]},
    "~/apps/spare/views/{spare_view}": {},
    "~/apps/spare/view-calls": {
        "_after": ["installApp"],
        "_fields": {"name": "check", "arguments": '{"number": "GB1"}'},
    },
    "~/activity/{call_with_file}/files/0": {},
    "~/apps/{timed_app}/runs": {},
    "/developers/runs/{timed_app}": {},
    "~/approvals/{held_call}": {},
    "~/bank/-/rules/{saveBankRule.rule_id}": {},
    "~/activity/undo?call_id={call_to_undo}": {},
    "~/invoices/{draft_id}/edit": {},
    "~/invoices/items?side=sales&query=enamel": {},
    "~/invoices/{invoice_id}/e-invoice/factur-x": {},
    "~/invoices/{invoice_id}/e-invoice/peppol": {"_after": ["updateEinvoiceBuyer of the sample"]},
    "~/offer/{offer_token}": _STRANGER,
    "~/offer/{offer_token}/pdf": _STRANGER,
    "~/view/{shared_token}": _STRANGER,
    "~/view/{shared_token}/pdf": _STRANGER,
    "~/upload/{upload_token}": _STRANGER,
    "~/download/{download_token}": _STRANGER,
    **{f"~/sales-orders/{{createSalesOrder.order_id}}{rest}": {} for rest in ("", "/edit", "/pdf")},
    **{f"~/picking/{{createSalesOrder.order_id}}{rest}": {} for rest in ("", "/pdf")},
    **{f"~/deliveries/{{deliverSalesOrder.delivery_id}}{rest}": {} for rest in ("", "/pdf")},
    "~/lists/contacts": {},
    "~/lists/contacts/change": {"_redirects": True},
    "~/contacts/pick?query=harbour": {},
    "~/items/pick?query=enamel": {},
    "~/landed-costs/{addLandedCost.landed_cost_id}": {},
    "~/search?query=harbour": {},
    "~/search?query={invoice_number}": {},
    "~/settings/roles/finance": {},
    "~/settings/import/{read_upload}": {},
    "~/settings/billing/statement/calls?month={last_month}&tool=bench_priced": {},
    **{
        f"~/export/{name}.{ending}?{filters}".rstrip("?"): {}
        for name, filters in _EXPORT_FILTERS.items()
        for ending in (("csv", "xlsx") if name in ("invoices", "profit-and-loss") else ("csv",))
    },
    # Totals that an editor asks for as someone types.
    "~/invoices/totals": {"_fields": _LINES},
    "~/sales-orders/totals": {"_fields": {"currency": "GBP", **_LINES}},
    "~/quotes/totals": {"_fields": _LINES},
    "~/purchase-orders/totals": {"_fields": {"currency": "GBP", **_LINES}},
}

# Asked for in place of a route that takes a record's number.
BY_NUMBER = {
    "~/invoices/{number}": "~/invoices/{invoice_number}",
    "~/contacts/{number}": "~/contacts/{createContact with a code.account_code}",
    "~/price-lists/{number}": "~/price-lists/Trade",
    "~/items/{number}": "~/items/SKU-2",
    "~/ledger/entries/{number}": "~/ledger/entries/MJ-0001",
    "~/purchase-orders/{number}": "~/purchase-orders/{order_number}",
    "~/sales-orders/{number}": "~/sales-orders/{createSalesOrder.number}",
    "~/deliveries/{number}": "~/deliveries/{deliverSalesOrder.number}",
    "~/quotes/{number}": "~/quotes/{quote_number}",
}

# Asked for besides the bare route.
MORE_PAGES = [
    "~/contacts?query=harbour",
    "~/contacts?filter=tags:contains:wine",
    "~/payments?totals=all",
    "~/invoices?filter=total:gte:500&order_by=contact_name",
    "~/contacts/{busiest_contact}",
    "~/contacts/{erased_contact}",
    "~/invoices?status=overdue",
    "~/invoices?query=harbour",
    "~/invoices?contact_id={busiest_contact}",
    "~/payments/new?contact_id={contact_id}",
    "~/bank/{code}/lines/{line_id}?query=harbour",
    f"~/bank/{{code}}/balance?{_PAST}",
    f"~/reports/aged?{_PAST}",
    "~/reports/tax?date_from={beginning}",
    "~/reports/pipeline?as_at={quarter_ago}",
    "~/deals?query=renewal",
    "~/items/{busiest_item}",
    "~/activity?writes_only=true",
    "~/approvals?decided=true",
    "~/settings/connections?ended=true",
    "~/settings/billing?by=tool&show=calls",
    "~/settings/billing/statement?month={last_month}",
    "~/apps/{app}?view=events",
]
