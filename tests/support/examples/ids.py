"""How to make something real for each argument that takes an id."""

import base64
import secrets

from tests.marketplace.sample import Sample
from tests.support.apps import install_app, serving
from tests.support.banking import on_statement
from tests.support.examples import records
from tests.support.links import uploaded
from tests.support.model import scripted_model
from tests.support.registry import RECORD_TYPES


def encoded(text):
    return base64.b64encode(text.encode()).decode()


async def sample_server(scene):
    """Stands for an app, and for whatever else is given a URL."""
    sample = Sample()
    sample.origin = await scene.stack.enter_async_context(serving(scene.business.runtime, sample))
    return sample


async def manifest(scene):
    settings = {"rate": {"label": "Rate"}}
    sample = await scene.once(sample_server)
    return sample.manifest({"add": "read"}, version="1.2.0", settings=settings, permissions=["contacts.read"])


async def app(scene):
    return await install_app(scene.business, await scene.once(manifest))


async def app_with_job(scene):
    sample = await scene.once(sample_server)
    nightly = {"nightly": {"label": "Count", "tool": "count", "every": "day"}}
    tools = {"count": {"access": "write", "job_minutes": 60}}
    return await install_app(
        scene.business, sample.manifest(tools, schedules=nightly, background="To count."), background=True
    )


async def app_run(scene):
    await scene.business.sql("DELETE FROM app_runs")
    await scene.do(f"{await scene.once(app_with_job)}_count")
    return await scene.newest("app_runs")


async def model(scene):
    made = await scene.stack.enter_async_context(scripted_model(scene.business.runtime.settings, scene.monkeypatch))
    made.script(*["Done."] * 10)


async def member(scene):
    return await scene.business.member("finance")


async def connection(scene):
    return str((await (await member(scene)).caller()).connection_id)


async def call(scene):
    await records.contact(scene)
    return await scene.newest("audit_entries")


async def approval(scene):
    held = await scene.business.owner.refused("approval_required", "updateCompany", bank_details=scene.name())
    return str(held.details["approval_id"])


async def limit(scene):
    await scene.do("setAgentLimit", member=(await member(scene)).email, effect="invoiced", period="day", amount=9000)
    return await scene.newest("agent_limits")


async def run(scene):
    await scene.once(model)
    return (await scene.do("askAgent", request=scene.mark, wait_seconds=0))["run_id"]


async def schedule(scene):
    await scene.once(model)
    await scene.do("scheduleTask", request=scene.name(), repeat="monday")
    return await scene.newest("agent_schedules")


async def attachment(scene, record_id=None):
    file = {"filename": f"{scene.mark}.txt", "content_base64": encoded(scene.mark)}
    await scene.do("attachFile", record_id=record_id or await records.contact(scene), **file)
    return await scene.newest("attachments")


async def statement_line(scene):
    return await on_statement(scene.owner, -12, scene.name())


async def bank_rule(scene):
    parts = [{"account": "6100", "tax_type": "exempt"}]
    await scene.do("saveBankRule", name=scene.name(), words=scene.name(), direction="out", parts=parts)
    return await scene.newest("bank_rules")


async def spend_key(scene):
    await scene.do("createSpendKey", name=scene.name(), period="day", credits=5)
    return await scene.newest("spend_keys")


async def upload(scene):
    file = {"filename": f"{scene.mark}.csv", "content_base64": encoded(f"Name\n{scene.name()}\n")}
    return (await scene.do("uploadImport", kind="contacts", **file))["upload_id"]


async def uploaded_file(scene):
    return await uploaded(scene.owner, f"Name\n{scene.name()}\n", f"{scene.mark}.csv")


async def credit_note(scene, **details):
    return await records.invoice(scene, type="sales_credit_note", **details)


async def allocation(scene):
    await records.payment(scene)
    return await scene.newest("allocations")


async def write_off(scene):
    await scene.do("writeOffInvoice", invoice_id=await records.invoice(scene), reason=scene.mark)
    return await scene.newest("write_offs")


async def failed_mail(scene):
    await scene.do("sendInvoice", invoice_id=await records.invoice(scene))
    await scene.business.sql("UPDATE mails SET failed_at = now()")
    return await scene.newest("mails")


async def stage(scene):
    return await scene.newest("deal_stages")


async def invoice_for_goods(scene):
    await scene.once(records.stocked_item, "MUG-01")
    return await records.invoice(scene, lines=[records.mugs(2)[0] | {"tax_rate": 20}])


async def skipped_dispatch(scene):
    await scene.do("skipDispatch", invoice_id=await invoice_for_goods(scene))
    return str((await scene.business.sql("SELECT skip_id FROM skipped_dispatches"))[-1]["skip_id"])


async def location(scene, name=None):
    await scene.do("saveLocation", name=name or scene.name())
    return await scene.newest("stock_locations")


async def invitation(scene):
    await scene.do("inviteMember", email=f"{scene.mark}{secrets.token_hex(4)}@acme.example", role="viewer")
    return await scene.newest("invitations")


async def webhook(scene):
    url = f"{(await scene.once(sample_server)).origin}/{scene.name()}"
    return (await scene.do("createWebhook", url=url, events=["deal.created"]))["webhook_id"]


async def failed_delivery(scene):
    await scene.once(webhook)
    await records.deal(scene)
    await scene.business.run_jobs()
    await scene.business.sql("UPDATE deliveries SET status = 'failed'")
    return await scene.newest("deliveries")


async def saved_view(scene):
    return (await scene.do("saveView", record_type="contact", page="/contacts", name=scene.name()))["view_id"]


async def saved_report(scene):
    return (await scene.do("saveReport", name=scene.name(), query={"dataset": "items"}))["report_id"]


# By the argument's name. A list, such as `line_ids`, goes by the singular. Each record type's own argument is added.
IDS = {
    each.id_argument: records.RECORDS[each.name] for each in RECORD_TYPES.values() if each.name in records.RECORDS
} | {
    "allocation_id": allocation,
    "app_run_id": app_run,
    "approval_id": approval,
    "attachment_id": attachment,
    "before": records.note,
    "call_id": call,
    "connection_id": connection,
    "copy_invoice_id": records.invoice,
    "credit_id": credit_note,
    "view_id": saved_view,
    "delivery_id": failed_delivery,
    "duplicate_id": records.contact,
    "entry_id": records.journal,
    "file_id": uploaded_file,
    "invitation_id": invitation,
    "limit_id": limit,
    "line_id": statement_line,
    "location_id": location,
    "mail_id": failed_mail,
    "order_id": records.purchase_order,
    "origin_id": records.quote,
    "other_sales_order_id": records.sales_order,
    "parent_call_id": call,
    "purchase_order_id": records.purchase_order,
    "record_id": records.invoice,
    "report_id": saved_report,
    "rule_id": bank_rule,
    "run_id": run,
    "schedule_id": schedule,
    "skip_id": skipped_dispatch,
    "source_id": records.invoice,
    "spend_key_id": spend_key,
    "stage_id": stage,
    "upload_id": upload,
    "webhook_id": webhook,
    "write_off_id": write_off,
}


def maker_of(argument):
    make = IDS.get(argument.removesuffix("s")) or IDS.get(argument)
    assert make, (
        f"No test can make a real {argument}. In tests/support/examples/ids.py, write a function that makes one and "
        f'returns its id, and add "{argument.replace("_ids", "_id")}" to IDS. A record type goes in records.py there.'
    )
    return make
