"""A tool's example, with real records in place of those that it makes up."""

import re
from datetime import timedelta

import pyotp

from services.accounts.people import account_of
from services.accounts.second_factor import new_totp_secret, turn_on
from services.billing.stripe.sync import sync_workspace
from tests.support.accounts import stranger
from tests.support.apps import install_app, publish_app
from tests.support.banking import reconcile
from tests.support.einvoices import BILL, BUYER, IBAN, SELLER
from tests.support.examples import ids, records
from tests.support.oauth import register
from tests.support.registry import example_of
from tests.support.stripe.fixtures import selling, start_checkout

UUID = re.compile(r"[0-9a-f]{8}-[0-9a-f-]{27}")
# The examples are set in this year and the one before. They are moved so that it is always last year.
_YEAR = 2027


async def real_example(scene, tool):
    prepare = next((function for names, function in PREPARED.items() if tool.name in names.split()), None)
    given = (await prepare(scene) if prepare else None) or {}
    if "wait_seconds" in tool.input_schema["properties"]:
        given = given | {"wait_seconds": 0}
    return await _real(scene, {name: value for name, value in example_of(tool).items() if name not in given}) | given


async def _real(scene, value, name=""):
    if isinstance(value, dict):
        return {key: await _real(scene, inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [await _real(scene, inner, name) for inner in value]
    if not isinstance(value, str):
        return value
    if UUID.fullmatch(value):
        return await ids.maker_of(name)(scene)
    if re.fullmatch(r"20\d\d-\d\d(-\d\d)?", value):
        return f"{int(value[:4]) - _YEAR + scene.business.workspace.today().year - 1}{value[4:]}"
    match name:
        case "member":
            return (await ids.member(scene)).email
        case "app" | "slug":
            return await scene.once(ids.app)
        case "url":
            return f"{(await scene.once(ids.sample_server)).origin}/hook"
        case "contact_name":
            await scene.once(records.contact, value)
        case "sku":
            await scene.once(records.stocked_item, value)
        case "to_location":
            await scene.once(ids.location, value)
    return value


def _giving(**makers):
    async def prepare(scene):
        return {name: await make(scene) for name, make in makers.items()}

    return prepare


def _with(**arguments):
    async def prepare(_scene):
        return arguments

    return prepare


def _after(tool, /, **arguments):
    async def prepare(scene):
        await scene.do(tool, **arguments)

    return prepare


async def _contact_with_entries(scene):
    entries = {"people": [{"name": "Ann Lee"}], "addresses": [{"label": "Dock Road unit", "city": "Hull"}]}
    return (await scene.do("createContact", name=scene.name(), **entries))["contact_id"]


async def _locked_period(scene):
    await scene.do("lockPeriod", date=await _yesterday(scene))


async def _yesterday(scene):
    return scene.business.workspace.today() - timedelta(days=1)


async def _skipped(scene):
    await scene.do("skipDispatch", invoice_id=(invoice_id := await ids.invoice_for_goods(scene)))
    return invoice_id


async def _rejected_call(scene):
    await scene.do("setHeldTools", tools=["voidInvoice"])
    held = await scene.business.owner.refused(
        "approval_required", "voidInvoice", invoice_id=await records.invoice(scene)
    )
    approval = {"approval_id": str(held.details["approval_id"])}
    await scene.do("decideApproval", decision="reject", **approval)
    return approval


async def _model(scene):
    await scene.once(ids.model)


async def _attached_file(scene):
    record_id = await records.contact(scene)
    return {"record_id": record_id, "attachment_id": await ids.attachment(scene, record_id)}


async def _sent_quote(scene):
    quote_id = await ids.IDS["quote_id"](scene)
    await scene.do("saveQuote", quote_id=quote_id, status="sent")
    return {"quote_id": quote_id}


async def _shared_quote(scene):
    await scene.do("shareQuote", **(quote := await _sent_quote(scene)))
    return quote


async def _reconciled_line(scene):
    await reconcile(
        scene.owner, line_id := await ids.statement_line(scene), parts=[{"account": "6600", "tax_type": "exempt"}]
    )
    return {"line_ids": [line_id]}


async def _budget(scene):
    await scene.do("setBudget", app=await scene.once(ids.app), period="day", credits=5)


async def _stripe(scene):
    return await scene.stack.enter_async_context(selling(scene.business.runtime, scene.monkeypatch))


async def _free_plan(scene):
    await scene.once(_stripe)
    await scene.business.sql("UPDATE subscriptions SET plan = 'free'")


async def _paid_plan(scene):
    await _free_plan(scene)
    (await scene.once(_stripe)).pay(await start_checkout(scene.business, plan="team"))
    await sync_workspace(scene.business.runtime.database, scene.business.workspace)


async def _client(scene):
    async with stranger(scene.business.runtime.settings.url) as http:
        return (await register(http)).client_id


async def _einvoice(scene):
    await scene.do("updateCompany", **SELLER)
    await scene.do("updateEinvoiceSettings", iban=IBAN, electronic_address="9930:DE136695976")
    buyer = {"contact_id": (await scene.do("createContact", **BUYER | {"name": scene.name()}))["contact_id"]}
    await scene.do("updateEinvoiceBuyer", electronic_address="9957:FR40303265045", buyer_reference="CC-9", **buyer)
    return await records.invoice(scene, **buyer)


async def _own_slug(scene):
    return scene.business.workspace.slug


async def _due_for_deletion(scene):
    await scene.do("deleteWorkspace", slug=scene.business.workspace.slug)


async def _unused_credit(scene):
    contact_id = await records.contact(scene)
    await ids.credit_note(scene, contact_id=contact_id)
    return await records.invoice(scene, contact_id=contact_id)


async def _applied_credit(scene):
    contact_id = await records.contact(scene)
    credit_id = await ids.credit_note(scene, contact_id=contact_id)
    await scene.do("applyCredit", invoice_id=(invoice_id := await records.invoice(scene, contact_id=contact_id)))
    return {"invoice_id": invoice_id, "credit_id": credit_id}


async def _shared_invoice(scene):
    await scene.do("shareInvoice", invoice_id=(invoice_id := await records.invoice(scene)))
    return invoice_id


async def _debtor(scene):
    await records.invoice(scene, contact_id=(contact_id := await records.contact(scene)))
    return contact_id


async def _dispatched(scene):
    await scene.do("dispatchStock", reservation_id=(reservation_id := await records.reservation(scene)))
    return reservation_id


async def _order_to_credit(scene):
    delivery = await scene.do("deliverSalesOrder", order_id=(order_id := await records.sales_order(scene)))
    await scene.do("approveInvoice", invoice_id=(await scene.do("invoiceSalesOrder", order_id=order_id))["invoice_id"])
    await scene.do("returnDelivery", delivery_id=delivery["delivery_id"], deliver_again=False, credit=False)
    return order_id


async def _second_owner(scene):
    await scene.business.member("owner")


async def _two_step(scene):
    runtime, secret = scene.business.runtime, new_totp_secret()
    await turn_on(runtime, await account_of(runtime.database, scene.owner.email), secret, pyotp.TOTP(secret).now())


async def _published_app(scene):
    await publish_app(scene.business.runtime, manifest := await scene.once(ids.manifest))
    return manifest["slug"]


async def _metered_app(scene):
    meters = {"order": {"label": "Orders", "credits": 1}}
    return await install_app(scene.business, await ids.manifest(scene) | {"meters": meters})


async def _later_version(scene):
    await scene.once(ids.app)
    await publish_app(scene.business.runtime, await scene.once(ids.manifest) | {"version": "1.3.0"})


async def _upgraded_app(scene):
    await _later_version(scene)
    await scene.do("upgradeApp", slug=await scene.once(ids.app), version="1.3.0")


# For the tools whose examples need more than any record of the right kind. Each function is given the scene, and may
# return arguments that take the place of the example's.
PREPARED = {
    "reopenPeriod": _locked_period,
    "liftRejection": _rejected_call,
    "askAgent scheduleTask": _model,
    "revokeQuoteLink": _shared_quote,
    "shareQuote": _sent_quote,
    "removeAttachment": _attached_file,
    "unreconcileLines": _reconciled_line,
    "transferMoney": _after("saveAccount", code="1010", name="Savings", type="asset", bank_currency="GBP"),
    "correctForeignAccount": _after("saveAccount", code="1010", name="Dollars", type="asset", bank_currency="USD"),
    "removeBudget": _budget,
    "buyCredits choosePlan setTopUp": _free_plan,
    "changePlan openBillingPortal": _paid_plan,
    "approveConnection": _giving(client_id=_client),
    "getUsage": _giving(date_from=_yesterday),
    "receiveEinvoice": _with(content_base64=ids.encoded(BILL)),
    "makeEinvoice": _giving(invoice_id=_einvoice),
    "deleteWorkspace": _giving(slug=_own_slug),
    "cancelWorkspaceDeletion": _due_for_deletion,
    "updateInvoice deleteInvoice approveInvoice": _giving(invoice_id=records.draft_invoice),
    "applyCredit": _giving(invoice_id=_unused_credit),
    "releaseCredit": _applied_credit,
    "revokeInvoiceLink": _giving(invoice_id=_shared_invoice),
    "removeContactPerson removeContactAddress": _giving(contact_id=_contact_with_entries),
    "sendStatement": _giving(contact_id=_debtor),
    "createItem": _with(sku="MUG-01"),
    "dispatchInvoice skipDispatch": _giving(invoice_id=ids.invoice_for_goods),
    "resumeDispatch": _giving(invoice_id=_skipped),
    "returnStock": _giving(reservation_id=_dispatched),
    "getSalesOrder updateSalesOrder closeSalesOrder getPickList deliverSalesOrder invoiceSalesOrder": _giving(
        order_id=records.sales_order
    ),
    "sendSalesOrder printSalesOrder printPickList examineSalesOrder": _giving(order_id=records.sales_order),
    "printDelivery examineDelivery": _giving(delivery_id=records.delivery),
    "confirmSalesOrder": _giving(order_id=lambda scene: records.sales_order(scene, confirm=False)),
    "creditSalesOrder": _giving(order_id=_order_to_credit),
    "getDelivery reverseDelivery returnDelivery": _giving(delivery_id=records.delivery),
    "compareBill": _giving(invoice_id=records.bill_for_order),
    "setTwoStepRule": _two_step,
    "leaveWorkspace": _second_owner,
    "updateRole deleteRole": _after("createRole", name="credit_control", permissions=["contacts.read"]),
    "installApp": _giving(app=_published_app),
    "getBankTransaction": _giving(entry_id=records.bank_transaction),
    "runAppSchedule pauseAppSchedule listAppSchedules": _giving(app=lambda scene: scene.once(ids.app_with_job)),
    "setUsageCap": _giving(app=_metered_app),
    "upgradeApp": _later_version,
    "rollBackApp": _upgraded_app,
}
