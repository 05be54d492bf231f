"""The workspace under test: the real values that its fields take, and what has gone wrong in it."""

from contextlib import suppress
from dataclasses import dataclass, field
from random import Random
from uuid import UUID

from services.base.ids import new_id
from services.base.refusals import Conflict
from services.identity.permissions import Permission
from tests.fuzz import story
from tests.support.accounts import stranger
from tests.support.apps import install_app, publish_app
from tests.support.business import Business, open_business
from tests.support.credits import spend_key
from tests.support.oauth import CALLBACK, register
from tradehall.enrol import enrol
from tradehall.features import all_modules

# Two, no and three decimal places, and both ends of the day. Each has the chart that the examples use.
_PLACES = [
    {"country": "GB"},
    {"country": "JP", "currency": "JPY", "timezone": "Pacific/Kiritimati"},
    {"country": "NL"},
    {"country": "KW", "currency": "KWD", "timezone": "Pacific/Pago_Pago"},
]
_OTHERS = "FROM people JOIN memberships m ON m.person_id = people.id WHERE m.removed_at IS NULL AND role <> 'owner'"
_OPEN_ORDERS = "sales_orders WHERE status IN ('confirmed', 'partly_delivered')"


def _of(tools, field):
    return " ".join(f"{tool}.{field}" for tool in tools.split())


# By the names of the fields that take them: a table for its ids, or a query.
_STORED = {
    "contact_id duplicate_id supplier_id": "contacts",
    "invoice_id copy_invoice_id": "invoices",
    "credit_id": "open_items WHERE amount < 0",
    "record_id source_id": "open_items",
    "line_id line_ids": "statement_lines",
    "entry_id entry_ids": "journal_entries",
    "call_id call_ids parent_call_id": "audit_entries WHERE outcome = 'ok'",
    "connection_id": f"connections WHERE person_id IN (SELECT id {_OTHERS})",
    "approval_id": "held_calls",
    "limit_id": "agent_limits",
    "run_id": "agent_runs",
    "schedule_id": "agent_schedules",
    "upload_id": "import_uploads",
    "recurring_id": "recurring_invoices",
    "stage_id": "deal_stages",
    "order_id": "purchase_orders",
    "movement_id": "stock_movements",
    "location_id": "stock_locations",
    "delivery_id": "deliveries",
    _of("getDelivery examineDelivery printDelivery returnDelivery", "delivery_id"): "order_deliveries",
    "removeBankRule.rule_id": "bank_rules",
    "deleteView.view_id deleteReport.report_id": "saved_views",
    "other_sales_order_ids": "sales_orders",
    _of("getSalesOrder examineSalesOrder printSalesOrder searchOrderDeliveries", "order_id"): "sales_orders",
    **{
        f"{noun}_id": f"{noun}s"
        for noun in (
            *("allocation", "attachment", "deal", "follow_up", "invitation", "item", "note", "payment", "quote"),
            *("reservation", "spend_key", "webhook", "write_off", "landed_cost", "price_list", "app_run"),
        )
    },
    # Few of these records would do for these tools.
    "approveInvoice.invoice_id updateInvoice.invoice_id deleteInvoice.invoice_id": "invoices WHERE status = 'draft'",
    "sendReminder.invoice_id writeOffInvoice.invoice_id": "open_items WHERE side = 'sales' AND remaining > 0",
    "releaseCredit.invoice_id": "(SELECT charge_id AS id FROM allocations ORDER BY created_at DESC LIMIT 1) last",
    "releaseCredit.credit_id": "(SELECT credit_id AS id FROM allocations ORDER BY created_at DESC LIMIT 1) last",
    "creditInvoice.invoice_id voidInvoice.invoice_id": "invoices WHERE status = 'approved'",
    _of("updateSalesOrder closeSalesOrder sendSalesOrder", "order_id"): _OPEN_ORDERS,
    _of("getPickList printPickList deliverSalesOrder invoiceSalesOrder", "order_id"): _OPEN_ORDERS,
    "confirmSalesOrder.order_id": "sales_orders WHERE status = 'draft'",
    "creditSalesOrder.order_id": "sales_orders WHERE id IN "
    "(SELECT order_id FROM order_deliveries d JOIN order_returns r ON r.delivery_id = d.id)",
    "reverseDelivery.delivery_id": "order_deliveries WHERE NOT reversed "
    "AND id NOT IN (SELECT delivery_id FROM order_returns)",
    "addLandedCost.movement_id movement_ids": "stock_movements WHERE kind = 'receipt'",
    _of("removeContactPerson removeContactAddress", "contact_id"): "contacts WHERE name = 'Acme'",
    _of("dispatchStock releaseStock", "reservation_id"): "reservations WHERE open "
    "AND id < (SELECT id FROM sales_orders ORDER BY id LIMIT 1) OR NOT EXISTS (SELECT FROM sales_orders)",
    "removeAttachment.record_id": "(SELECT record_id AS id FROM attachments) holders",
    "reverseJournal.entry_id": "journal_entries WHERE source = 'manual_journal'",
    "unreconcileLines.line_ids": "statement_lines WHERE reconciled",
    "member owner person": f"SELECT email {_OTHERS} ORDER BY id",
    "contact_name query": "SELECT name FROM contacts ORDER BY id",
    "sku": "SELECT sku FROM items ORDER BY id",
    "account code sales_account purchase_account": "SELECT code FROM accounts ORDER BY code",
    "from_account to_account transfer_account": "SELECT code FROM accounts WHERE bank_currency <> '' ORDER BY code",
    "tax_type sales_tax_type purchase_tax_type": "SELECT code FROM tax_types ORDER BY code",
    "location from_location to_location": "SELECT name FROM stock_locations ORDER BY id",
    "stage": "SELECT name FROM deal_stages ORDER BY id",
    "source": "SELECT DISTINCT source FROM journal_entries ORDER BY 1",
}
_QUERIES = {
    name: source if source.startswith("SELECT") else f"SELECT id::text FROM {source} ORDER BY id"
    for names, source in _STORED.items()
    for name in names.split()
}
_FIXED = {
    "currency bank_currency": ["GBP", "USD", "EUR", "JPY", "KWD", "CLF"],
    "country": ["GB", "DE", "US"],
    "timezone": ["Pacific/Kiritimati", "Pacific/Pago_Pago", "Europe/London"],
    "email to": ["someone@acme.example", "another@acme.example"],
    "role roles read_only_roles": ["finance", "viewer", "admin", "spare"],
    "permissions": [str(permission) for permission in Permission],
    "modules": ["contacts", "invoices", "stock"],
    "events": ["invoice.approved", "payment.recorded", "contact.created"],
    "tool tools": ["createInvoice", "voidInvoice", "getContact"],
    "version": ["1.0.0", "2.0.0"],
    "kind": ["sales_invoice", "quote"],
    "redirect_uri": [CALLBACK],
    "webhook_secret": ["whsec_" + "A" * 32],
    "countStock.sku": ["TEA-02", "PIN-03"],
    "createItem.sku": [f"NEW-{number}" for number in range(100)],
    "setOpeningBalances.contact_name": ["Potter", "Newcomer"],
    "exportList.name": [listing.name for module in all_modules() for listing in module.exports],
    "updateRole.name deleteRole.name": ["spare", "credit_control"],
}
# Each would shut the later calls out, so it is taken back.
_ANTIDOTES = {
    "deleteWorkspace": ("cancelWorkspaceDeletion", {}),
    "pauseAgents": ("pauseAgents", {"paused": False}),
    "setHeldTools": ("setHeldTools", {"tools": []}),
    "lockPeriod": ("reopenPeriod", {}),
}
SHUTS_OUT = {
    *_ANTIDOTES,
    "leaveWorkspace",
    "transferOwnership",
    "revokeConnection",
    "revokeSpendKey",
    "changeMemberRole",
    "removeMember",
    "setClientPolicy",
}


@dataclass
class World:
    business: Business
    dice: Random
    fixed: dict
    headers: dict = field(default_factory=dict)
    faults: list = field(default_factory=list)
    _recovered: UUID = field(default_factory=new_id)

    @property
    def today(self):
        return self.business.workspace.today()

    async def real(self, name, tool=""):
        """What a field of this name can truly be given. None if it takes free text."""
        if fixed := self.fixed.get(f"{tool}.{name}") or self.fixed.get(name):
            return fixed
        query = _QUERIES.get(f"{tool}.{name}") or _QUERIES.get(name)
        return query and [row[0] for row in await self.business.sql(query)]

    def fault(self, what):
        # Printed at once, so that it follows the server's traceback in the captured output.
        print(said := f"FAULT {ascii(what)[:1500]}")
        self.faults.append(said)

    async def recover(self):
        """Let the owner back in, if anything that was done since the last time has shut them out."""
        business, owner = self.business, self.business.owner
        done = "SELECT DISTINCT tool FROM audit_entries WHERE id > $1 AND outcome = 'ok' AND tool = ANY($2) ORDER BY 1"
        if tools := [row[0] for row in await business.sql(done, self._recovered, list(SHUTS_OUT))]:
            await business.sql("UPDATE client_policies SET sites = NULL, personal_tokens = true")
            await self.admit_owner()
            for tool, arguments in filter(None, map(_ANTIDOTES.get, tools)):
                with suppress(Conflict):  # It has been taken back already.
                    await owner.in_person.call(tool, **arguments)
        self._recovered = new_id()

    async def admit_owner(self):
        business, owner = self.business, self.business.owner
        owner.token = await enrol(business.runtime, business.workspace, owner.email, "owner")
        self.headers = owner.headers | await spend_key(owner)

    async def verdict(self):
        """No fault was seen, none was hidden from the caller, every job ran, and the invariants hold."""
        business = self.business
        await business.run_jobs()
        hidden = await business.sql("SELECT DISTINCT tool FROM audit_entries WHERE outcome = 'internal_error'")
        failed = await business.sql("SELECT kind, last_error FROM outbox WHERE last_error IS NOT NULL")
        for found in (*map(tuple, hidden), *map(tuple, failed), *await business.breaches()):
            self.fault(found)
        assert not self.faults, "\n".join(self.faults)


def fixed_values():
    return {name: values for names, values in _FIXED.items() for name in names.split()}


async def open_world(runtime, dice, seed, sample, hook):
    business = await open_business(runtime, **_PLACES[seed % len(_PLACES)])
    await story.tell(business, dice, hook)
    tools = {"add": "read", "total": {"access": "write", "credits": 1}, "count": "read", "confirm": "write"}
    manifest = sample.manifest(tools, settings={"rate": {"label": "Rate"}}, permissions=["contacts.read"])
    app, spare = await install_app(business, manifest), sample.manifest({"add": "read"})
    await publish_app(runtime, manifest | {"version": "2.0.0"})
    await publish_app(runtime, spare, business.owner.email)
    async with stranger(runtime.settings.url) as http:
        client_id = (await register(http)).client_id
    fixed = fixed_values() | {
        "url": [hook],
        "webhook_url": [hook],
        "client_id": [client_id],
        "month": [f"{business.workspace.today():%Y-%m}"],
    }
    fixed |= {
        "app_url": [manifest["url"]],
        "app": [app],
        "slug": [app, spare["slug"]],
        "uninstallApp.slug": [spare["slug"]],
    }
    fixed |= {"deleteWorkspace.slug": [business.workspace.slug], "runTool.name": [f"{app}_add", "getBriefing"]}
    world = World(business, dice, fixed)
    await world.admit_owner()
    return world
