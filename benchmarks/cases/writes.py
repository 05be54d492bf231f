"""Every write. Beside its arguments a case may have:

- `_after` and `_then`: what to run, untimed, before it and afterwards;
- `_form`: where a browser posts it, which is the only way in to a tool for people;
- `_fields`: what that form sends besides, or in another shape;
- `_as`: who posts it, if not the owner.
"""

from typing import Any

_LINES = [
    {"description": "Design work", "quantity": 12, "unit_price": 85, "tax_rate": 20},
    {"description": "Printed proofs", "quantity": 3, "unit_price": 19.99, "tax_rate": 20},
    {"description": "Postage {n}", "unit_price": "4.{n}", "tax_rate": 20},
]
# A new contact each time, so that no payment or bill is asked about as a duplicate of the last.
_CONTACT = {"contact_id": "{createContact.contact_id}"}
_PRICED = {**_CONTACT, "lines": _LINES}
_DRAFT = {"invoice_id": "{createInvoice.invoice_id}"}
_INVOICE = {"invoice_id": "{approveInvoice.invoice_id}"}
_ON_INVOICE = "/invoices/{approveInvoice.invoice_id}"
_GOODS = [{"sku": "SKU-1", "quantity": 1}]
_SOLD = {"invoice_id": "{approveInvoice of goods.invoice_id}"}
_ON_GOODS = "/invoices/{approveInvoice of goods.invoice_id}/goods"
_RESERVED = {"reservation_id": "{reserveStock.reservation_id}"}
_ORDER = {"order_id": "{createPurchaseOrder.order_id}"}
_SALES_ORDER = {"order_id": "{createSalesOrder.order_id}"}
_DELIVERY = {"delivery_id": "{deliverSalesOrder.delivery_id}"}
_ORDERED = {**_CONTACT, "lines": [{**_GOODS[0], "unit_price": 9, "tax_rate": 20}]}
_FOLLOW_UP = {"follow_up_id": "{createFollowUp.follow_up_id}"}
_BANK_LINE = "{addStatementLines.line_ids.0}"
_JOURNAL = [{"account": "6800", "debit": 250}, {"account": "0100", "credit": 250}]
_ROLE = {"name": "role_{n}", "permissions": ["contacts.read", "invoices.read"]}
_LIMIT = {"member": "{seller}", "effect": "paid_out", "period": "day", "amount": 5000, "_form": "/settings/limits"}
_BUDGET = {"period": "day", "credits": 500}
_WEBHOOK = "/settings/webhooks/{createWebhook.webhook_id}"
_SPARE = {"slug": "spare", "_after": ["installApp"]}

# Run only for the cases that name them.
PREREQUISITES: dict[str, dict[str, Any]] = {
    "createContact duplicate": {"name": "Duplicate {n}"},
    "createContact with a code": {"name": "Coded {n}", "account_code": "C{n}"},
    "updateItem without suppliers": {"item_id": "{item_id}", "suppliers": []},
    "createSalesOrder draft": _ORDERED,
    "approveInvoice of an order": {"invoice_id": "{invoiceSalesOrder.invoice_id}"},
    "returnDelivery uncredited": {**_DELIVERY, "deliver_again": False, "credit": False},
    "createInvoice of goods": {"type": "sales_invoice", **_CONTACT, "lines": [{**_GOODS[0], "unit_price": 9}]},
    "approveInvoice of goods": {"invoice_id": "{createInvoice of goods.invoice_id}"},
    "decideApproval against": {"approval_id": "{held_call}", "decision": "reject"},
    "recordPayment on account": {**_CONTACT, "side": "sales", "amount": 50},
    "updateEinvoiceBuyer of the sample": {
        "contact_id": "{debtor}",
        "buyer_reference": "CC-9",
        "electronic_address": "9957:FR40303265045",
    },
    "saveQuote sent": {**_PRICED, "status": "sent"},
}

WRITES: dict[str, dict[str, Any]] = {
    "createContact": {"name": "Customer {n}", "email": "accounts@customer{n}.example", "_form": "/contacts/new"},
    "updateContact": {**_CONTACT, "phone": "0113 496 0001", "_form": "/contacts/{createContact.contact_id}/edit"},
    "archiveContact": _CONTACT,
    "saveContactPerson": {**_CONTACT, "name": "Ann Lee", "email": "ann@customer{n}.example", "roles": ["accounts"]},
    "removeContactPerson": {"contact_id": "{saveContactPerson.contact_id}", "name": "Ann Lee"},
    "saveContactAddress": {**_CONTACT, "label": "Dock Road unit", "street": "4 Dock Road"},
    "removeContactAddress": {"contact_id": "{saveContactAddress.contact_id}", "label": "Dock Road unit"},
    "setRecordFields": {"record_id": "{createContact.contact_id}", "add_tags": ["wholesale"]},
    "saveCustomField": {"record_type": "contact", "key": "tier", "label": "Tier {n}", "type": "text"},
    "saveView": {
        "record_type": "contact",
        "page": "/contacts",
        "name": "All",
        "_form": "/views",
        "_fields": {"_page": "/contacts"},
    },
    "deleteView": {"view_id": "{saveView.view_id}", "_form": "/views/{saveView.view_id}/delete"},
    "saveReport": {
        "name": "Items",
        "query": {"dataset": "items"},
        "_form": "/reports/builder",
        "_fields": {"_page": "/reports/builder?dataset=items"},
    },
    "deleteReport": {"report_id": "{saveReport.report_id}", "_form": "/reports/builder/{saveReport.report_id}/delete"},
    "mergeContacts": {**_CONTACT, "duplicate_id": "{createContact duplicate.contact_id}", "confirm": True},
    "eraseContact": {**_CONTACT, "_form": "/contacts/{createContact.contact_id}/erase", "_then": ["no_search"]},
    "createInvoice": {"type": "sales_invoice", **_PRICED, "_form": "/invoices/new"},
    "updateInvoice": {**_DRAFT, "change_lines": [{"line": 1, "quantity": 300}]},
    "deleteInvoice": _DRAFT,
    "approveInvoice": {
        **_DRAFT,
        "_form": "/invoices/{createInvoice.invoice_id}/approve",
        "_fields": {"_seen": "{seen_draft}"},
    },
    "sendInvoice": {**_INVOICE, "_form": f"{_ON_INVOICE}/send"},
    "creditInvoice": {**_INVOICE, "lines": [{"line": 1, "quantity": 1}], "reason": "Returned"},
    "voidInvoice": {**_INVOICE, "reason": "Raised twice"},
    "applyCredit": {**_INVOICE, "credit_id": "{recordPayment on account.payment_id}"},
    "releaseCredit": {**_INVOICE, "credit_id": "{recordPayment on account.payment_id}", "_after": ["applyCredit"]},
    "writeOffInvoice": {**_INVOICE, "reason": "In liquidation"},
    "shareInvoice": {**_INVOICE, "_form": f"{_ON_INVOICE}/link"},
    "revokeInvoiceLink": {
        **_INVOICE,
        "_after": ["shareInvoice"],
        "_form": f"{_ON_INVOICE}/link",
        "_fields": {"_revoke": "1"},
    },
    "sendReminder": _INVOICE,
    "holdReminders": {**_INVOICE, "_form": f"{_ON_INVOICE}/hold-reminders"},
    "setReminderSchedule": {"_form": "/settings/reminders", "_fields": {"days": ""}},
    "sendStatement": {"contact_id": "{contact_id}"},
    "sendMessage": {
        **_CONTACT,
        "subject": "Closed on Friday",
        "message": "We are closed this Friday.",
        "_form": "/contacts/{createContact.contact_id}/emails",
    },
    "saveMailTemplate": {"type": "quote", "subject": "Our offer {n}", "_form": "/settings/email-templates"},
    "dismissMailFailure": {"mail_id": "{failed_mail}", "_form": "/undelivered-mail"},
    "saveRecurringInvoice": {**_PRICED, "start_date": "{next_month}"},
    "recordPayment": {**_INVOICE, "amount": 100, "_form": f"{_ON_INVOICE}/pay"},
    "refundPayment": {"credit_id": "{recordPayment on account.payment_id}", "amount": 20},
    "reversePayment": {"payment_id": "{recordPayment.payment_id}", "reason": "Entered twice"},
    "createUploadLink": {"filename": "receipt.pdf"},
    "attachFile": {"record_id": "{createInvoice.invoice_id}", "filename": "note.txt", "content_base64": "UGFpZA=="},
    "removeAttachment": {"attachment_id": "{attachFile.attachment_id}", "_form": "/files/{createInvoice.invoice_id}"},
    "receiveEinvoice": {"filename": "bill.xml", "content_base64": "{einvoice_file}", "contact_id": "{acme}"},
    "updateEinvoiceSettings": {"contact_name": "Accounts {n}", "_form": "/settings/e-invoices"},
    "updateEinvoiceBuyer": {**_CONTACT, "buyer_reference": "CC-9", "_form": "/invoices/{invoice_id}/e-invoice"},
    # The bank and the ledger.
    "addStatementLines": {"account": "1000", "lines": [{"date": "{today}", "amount": -12, "description": "FEE {n}"}]},
    "removeStatementLines": {"line_ids": [_BANK_LINE], "_form": f"/bank/1000/lines/{_BANK_LINE}/remove"},
    "reconcileLines": {"lines": [{"line_id": _BANK_LINE, "parts": [{"account": "6600", "tax_type": "exempt"}]}]},
    "unreconcileLines": {"line_ids": [_BANK_LINE], "_after": ["reconcileLines"]},
    "recordBankTransaction": {
        "account": "1000",
        "direction": "out",
        "amount": 1200,
        "memo": "Rent {n}",
        "parts": [{"account": "6100", "tax_type": "standard"}],
    },
    "saveBankRule": {
        "name": "Rent",
        "words": "Mill Estates",
        "direction": "out",
        "parts": [{"account": "6100", "tax_type": "standard"}],
        "_after": ["no_bank_rule"],
    },
    "removeBankRule": {"rule_id": "{saveBankRule.rule_id}", "_form": "/bank/-/rules/{saveBankRule.rule_id}/remove"},
    "setMainBankAccount": {"account": "1000", "_form": "/bank/1000/main"},
    "transferMoney": {"from_account": "1000", "to_account": "1010", "amount": 500},
    "postJournal": {"memo": "Depreciation", "lines": _JOURNAL, "_form": "/ledger/journal/new"},
    "reverseJournal": {"entry_id": "{postJournal.entry_id}"},
    "setOpeningBalances": {"date": "{beginning}", "balances": [{"account": "0100", "debit": "{n}"}]},
    "lockPeriod": {"date": "2001-12-31", "_then": ["reopenPeriod"]},
    "reopenPeriod": {"date": "2000-12-31", "_after": ["lockPeriod"], "_form": "/ledger/periods/reopen"},
    "setFinancialYear": {"year_start_month": 1, "_form": "/ledger/periods/year"},
    "saveAccount": {"code": "6450", "name": "Software {n}", "type": "expense"},
    "saveTrackingCategory": {"name": "Department", "add": ["Shop {n}"]},
    "saveTaxType": {"tax_type": "hospitality", "name": "Hospitality {n}", "rate": 12.5},
    "importContacts": {"filename": "contacts.csv", "content_base64": "{contacts_file}", "confirm": True},
    "importBankStatement": {
        "filename": "a.csv",
        "content_base64": "{statement_file}",
        "account": "1000",
        "confirm": True,
    },
    "importRecords": {"kind": "items", "filename": "items.csv", "content_base64": "{items_file}", "confirm": True},
    "importSupplierPrices": {
        **_CONTACT,
        "filename": "prices.csv",
        "content_base64": "{prices_file}",
        "confirm": True,
        "_then": ["updateItem without suppliers"],
    },
    "importPrices": {
        "name": "Loaded {n}",
        "filename": "prices.csv",
        "content_base64": "{prices_file}",
        "confirm": True,
    },
    "uploadImport": {
        "kind": "contacts",
        "filename": "a.csv",
        "content_base64": "{contacts_file}",
        "_form": "/settings/import",
    },
    "runImport": {"confirm": True, "_form": "/settings/import/{read_upload}"},
    # Sales.
    "createDeal": {"title": "Office coffee", **_CONTACT, "value": 4800, "_form": "/deals/new"},
    "moveDeal": {"deal_id": "{createDeal.deal_id}", "stage": "won", "_form": "/deals/move"},
    "updateDeal": {"deal_id": "{createDeal.deal_id}", "value": 5200, "_form": "/deals/{createDeal.deal_id}/edit"},
    "deleteDeal": {"deal_id": "{createDeal.deal_id}", "_form": "/deals/{createDeal.deal_id}/delete"},
    "saveDealStages": {"_form": "/deals/stages", "stages": "{deal_stages}"},
    "createFollowUp": {"title": "Ask about the samples", **_CONTACT, "due_date": "{next_month}"},
    "snoozeFollowUp": {**_FOLLOW_UP, "days": 7},
    "completeFollowUp": _FOLLOW_UP,
    "deleteFollowUp": {**_FOLLOW_UP, "_form": "/follow-ups/delete"},
    "addNote": {**_CONTACT, "text": "They open a second site in May."},
    "getNotes": {"record_id": "{addNote.contact_id}"},
    "deleteNote": {"note_id": "{addNote.note_id}", "_form": "/notes/delete"},
    "saveQuote": {**_PRICED, "_form": "/quotes/new"},
    "sendQuote": {"quote_id": "{saveQuote.quote_id}", "_form": "/quotes/{saveQuote.quote_id}/send"},
    "shareQuote": {"quote_id": "{saveQuote sent.quote_id}", "_form": "/quotes/{saveQuote sent.quote_id}/link"},
    "revokeQuoteLink": {"quote_id": "{shareQuote.quote_id}"},
    "convertQuote": {"quote_id": "{saveQuote sent.quote_id}"},
    # Stock, on the item with half of all moves.
    "createItem": {"sku": "NEW-{n}", "name": "Enamel mug", "sales_price": 9.5, "_form": "/items/new"},
    "updateItem": {"item_id": "{createItem.item_id}", "reorder_level": 20},
    "saveItemSupplier": {"item_id": "{createItem.item_id}", **_CONTACT, "price": 3.8, "pack_size": 12},
    "savePriceList": {"name": "Cafes {n}", "prices": [{"discount_percent": 10}, {"sku": "SKU-1", "price": 9}]},
    "receiveStock": {"sku": "SKU-1", "quantity": 10, "unit_cost": 1},
    "reserveStock": {"lines": _GOODS, **_CONTACT},
    "releaseStock": _RESERVED,
    "dispatchStock": _RESERVED,
    "returnStock": {**_RESERVED, "lines": _GOODS, "_after": ["dispatchStock"]},
    "dispatchInvoice": {**_SOLD, "confirm": True},
    "skipDispatch": {**_SOLD, "_form": f"{_ON_GOODS}/skip"},
    "resumeDispatch": {**_SOLD, "_after": ["skipDispatch"], "_form": f"{_ON_GOODS}/resume"},
    "transferStock": {"lines": _GOODS, "to_location": "Shop"},
    "countStock": {"lines": [{"sku": "SKU-1", "write_off": 1}]},
    "reverseStockMovement": {"movement_id": "{receiveStock.movement_id}", "_form": "/stock/moves"},
    "addLandedCost": {"movement_id": "{receiveStock.movement_id}", "amount": 5},
    "updateLandedCost": {"landed_cost_id": "{addLandedCost.landed_cost_id}", "amount": 6},
    "reverseLandedCost": {"landed_cost_id": "{addLandedCost.landed_cost_id}"},
    "reorderStock": {"lines": [{**_GOODS[0], **_CONTACT, "unit_price": 1}], "confirm": True},
    "createSalesOrder": {**_ORDERED, "confirm": True, "_after": ["receiveStock"]},
    "updateSalesOrder": {**_SALES_ORDER, "change_lines": [{"line": 1, "quantity": 2}]},
    "confirmSalesOrder": {"order_id": "{createSalesOrder draft.order_id}"},
    "closeSalesOrder": _SALES_ORDER,
    "deliverSalesOrder": _SALES_ORDER,
    "reverseDelivery": _DELIVERY,
    "returnDelivery": {**_DELIVERY, "deliver_again": False, "_after": ["approveInvoice of an order"]},
    "invoiceSalesOrder": {**_SALES_ORDER, "_after": ["deliverSalesOrder"]},
    "creditSalesOrder": {**_SALES_ORDER, "_after": ["approveInvoice of an order", "returnDelivery uncredited"]},
    "createPurchaseOrder": {**_CONTACT, "lines": _GOODS},
    "updatePurchaseOrder": {**_ORDER, "closed": True},
    "sendSalesOrder": {
        "order_id": "{createSalesOrder.order_id}",
        "_form": "/sales-orders/{createSalesOrder.order_id}/send",
    },
    "sendPurchaseOrder": {
        "order_id": "{createPurchaseOrder.order_id}",
        "_form": "/purchase-orders/{createPurchaseOrder.order_id}/send",
    },
    "billPurchaseOrder": {**_ORDER, "reference": "P-{n}", "received_only": False},
    "saveLocation": {
        "location_id": "{location_id}",
        "name": "Shop",
        "address": "{n} Mill Yard",
        "_form": "/stock/locations/{location_id}",
    },
    # Keeping agents in check.
    "runPlan": {"steps": [{"tool": "createInvoice", "arguments": {"type": "sales_invoice", **_PRICED}}] * 2},
    "undoCalls": {"call_ids": ["{call_to_undo}"], "confirm": True},
    "decideApproval": {"decision": "approve", "_form": "/approvals/{held_call}"},
    "liftRejection": {"_after": ["decideApproval against"], "_form": "/approvals/{held_call}/lift"},
    "setAgentLimit": _LIMIT,
    "changeAgentLimit": {**_LIMIT, "amount": 6000, "_fields": {"_replaces": "{setAgentLimit.limit_id}"}},
    "removeAgentLimit": {"limit_id": "{setAgentLimit.limit_id}", "_form": "/settings/limits/remove"},
    "setHeldTools": {"tools": [], "_form": "/settings/limits/tools"},
    "pauseAgents": {"paused": False, "_form": "/settings/limits/pause"},
    "setTrailRetention": {"days": 3650, "_form": "/settings/trail/retention"},
    # The workspace and its people.
    "updateCompany": {"region": "Yorkshire {n}", "_form": "/settings/company"},
    "setLogo": {"image_base64": "{picture}", "_form": "/settings/company/logo"},
    "removeLogo": {"_then": ["setLogo"], "_form": "/settings/company/logo/remove"},
    "updateNumberSeries": {"kind": "quote", "prefix": "Q{n}-", "_form": "/settings/numbering"},
    "inviteMember": {
        "email": "new{n}@bench.example",
        "role": "viewer",
        "_after": ["no_invitation"],
        "_form": "/settings/team/invite",
    },
    "revokeInvitation": {"invitation_id": "{inviteMember.invitation_id}", "_form": "/settings/team/withdraw"},
    "setTwoStepRule": {"required": False, "_form": "/settings/team/two-step"},
    "changeMemberRole": {"member": "{new_viewer.email}", "role": "sales", "_form": "/settings/team/role"},
    "removeMember": {"member": "{new_viewer.email}", "_form": "/settings/team/remove"},
    "leaveWorkspace": {"_as": "new_viewer", "_form": "/settings/team/leave"},
    "transferOwnership": {"member": "{new_viewer.email}", "_as": "new_owner", "_form": "/settings/team/transfer"},
    "createRole": {**_ROLE, "_form": "/settings/roles/new", "_then": ["deleteRole"]},
    "updateRole": {**_ROLE, "_after": ["createRole"], "_form": "/settings/roles/role_{n}", "_then": ["deleteRole"]},
    "deleteRole": {"name": "role_{n}", "_after": ["createRole"], "_form": "/settings/roles/role_{n}/delete"},
    "deleteWorkspace": {"slug": "{slug}", "_form": "/settings/export/delete", "_then": ["cancelWorkspaceDeletion"]},
    "cancelWorkspaceDeletion": {"_after": ["deleteWorkspace"], "_form": "/settings/export/keep"},
    # Connections, credits and apps.
    "approveConnection": {"_form": "/connect?{authorisation}", "_fields": {"_decision": "allow"}},
    "createPersonalToken": {"name": "Nightly export", "_form": "/settings/connections"},
    "revokeConnection": {"_form": "/settings/connections/{createPersonalToken.connection_id}/revoke"},
    "setClientPolicy": {"personal_tokens": True, "_form": "/settings/connections/clients"},
    "setBudget": {"member": "{seller}", **_BUDGET, "_form": "/settings/billing/budgets"},
    "removeBudget": {
        "member": "{seller}",
        "period": "day",
        "_after": ["setBudget"],
        "_form": "/settings/billing/budgets/remove",
    },
    "setUsageCap": {"app": "bench", "usage_cap": 900, "_form": "/settings/billing/apps"},
    "setLowBalanceAlert": {"credits": 200, "_form": "/settings/billing/budgets/alert"},
    "createSpendKey": {"name": "Nightly import", **_BUDGET, "_form": "/settings/connections/spend-keys"},
    "revokeSpendKey": {"_form": "/settings/connections/spend-keys/{createSpendKey.spend_key_id}/revoke"},
    "setSpendKeyBudget": {
        "spend_key_id": "{createSpendKey.spend_key_id}",
        **_BUDGET,
        "_form": "/settings/billing/budgets/key",
    },
    "setConnectionBudget": {**_BUDGET, "_form": "/settings/connections/{oauth_connection}/budget"},
    "installApp": {"slug": "spare", "version": "1.0.0", "_after": ["no_spare_app"], "_form": "/apps/spare/install"},
    "configureApp": {**_SPARE, "_form": "/apps/spare/configure", "_fields": {"_role.sales": "read"}},
    "setBackgroundAccess": {**_SPARE, "allowed": False, "_form": "/apps/spare/background"},
    "upgradeApp": {**_SPARE, "version": "1.1.0", "_form": "/apps/spare/upgrade"},
    "rollBackApp": {"_after": ["upgradeApp"], "_form": "/apps/spare/roll-back"},
    "disconnectAppAccount": {"_after": ["installApp"], "_form": "/apps/spare/account/disconnect"},
    "runAppSchedule": {"app": "{timed_app}", "schedule": "nightly", "_form": "/apps/timed/schedules/nightly/run"},
    "pauseAppSchedule": {"app": "{timed_app}", "schedule": "nightly", "_form": "/apps/timed/schedules/nightly/pause"},
    "cancelAppRun": {"app_run_id": "{app_run_id}", "_form": "/apps/timed/runs/{app_run_id}/cancel"},
    "uninstallApp": {**_SPARE, "_form": "/apps/spare/uninstall"},
    "createWebhook": {
        "url": "{app_origin}/events",
        "events": ["item.archived"],
        "_after": ["no_spare_webhook"],
        "_form": "/settings/webhooks",
    },
    "updateWebhook": {"enabled": False, "_form": _WEBHOOK},
    "replaceWebhookSecret": {"_form": f"{_WEBHOOK}/secret"},
    "deleteWebhook": {"_form": f"{_WEBHOOK}/delete"},
    "redeliverEvent": {"delivery_id": "{delivery_id}", "_form": "/deliveries/{delivery_id}/repeat"},
    "scheduleTask": {
        "request": "Chase overdue invoices.",
        "repeat": "monday",
        "hour": 9,
        "_after": ["no_task"],
        "_form": "/ask/schedules",
    },
    "removeScheduledTask": {"schedule_id": "{scheduleTask.schedule_id}", "_form": "/ask/schedules/remove"},
    # An app's tool with a price, against the balance and six budgets.
    "bench_priced": {"_form": "/apps/bench/tools/bench_priced", "_fields": {"in.f0": "GB123456789"}},
}
