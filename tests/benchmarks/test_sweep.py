"""The sweep's cases all work, on data that the product could have made, and no tool or page is without one."""

from benchmarks.cases.catalogue import UNTIMED, Way, all_rows
from benchmarks.cases.values import subject_of
from benchmarks.data.building import fill, multiply
from benchmarks.harness import Shop, open_shop, serving
from benchmarks.load import connect
from benchmarks.sweep import send
from services.agent.settings import agent_settings
from services.calls import pipeline
from services.calls.checks import check_workspace
from services.identity.authenticate import find_workspace
from services.identity.caller import Channel
from tradehall.embedded.ports import free_port


async def test_every_tool_and_page_has_a_case_that_works(runtime, server, monkeypatch, tmp_path):
    """A GET route has a row by itself, which fails here if no sample fits its path. See benchmarks/cases."""
    origin = f"http://127.0.0.1:{free_port(tmp_path / 'port')}"
    monkeypatch.setattr(runtime.settings, "private_app_origins", (*runtime.settings.private_app_origins, origin))
    monkeypatch.setattr(agent_settings(), "model", "openai:none")
    reached, failed, run_call = set(), {}, pipeline.run_call

    async def watched(runtime, call):
        name = call.tool.name
        # Only a success counts, since a form may answer a refusal with a redirect too.
        outcome = await run_call(runtime, call)
        # What a case needs first is made as the operator.
        if call.caller.channel is not Channel.OPERATOR:
            reached.add(name)
        return outcome

    async with serving("app_server", origin), connect(server) as connection:
        shop = await open_shop(runtime, "swept")
        await fill(shop, 200)
        subject = await subject_of(shop)
        monkeypatch.setattr(pipeline, "run_call", watched)
        for row in all_rows(runtime):
            try:
                # A form takes some of its tool's arguments from its address, so each can work without the other.
                for way in row.ways[-2:] if row.ways[-1] is Way.BROWSER else row.ways[-1:]:
                    await send(connection, row, way, subject)
            except Exception as error:
                failed[row.name] = repr(error)
    assert failed == {}
    assert runtime.tools.keys() - reached == UNTIMED.keys() & runtime.tools.keys()
    assert await check_workspace(runtime, shop.workspace) == []


async def test_a_copy_in_the_crowd_is_a_working_workspace(runtime):
    model = await open_shop(runtime, "copied")
    await multiply(model, 2)
    copy = Shop(runtime, await find_workspace(runtime.database, runtime.settings, "crowd-2"), model.token)
    line = {"description": "Work", "unit_price": 100, "tax_rate": 20}
    draft = await copy.do("createInvoice", type="sales_invoice", contact_id=model.contact_id, lines=[line])
    assert (await copy.do("approveInvoice", invoice_id=draft["invoice_id"]))["total"] == 120
    assert await check_workspace(runtime, copy.workspace) == []
    assert (await model.do("searchInvoices"))["items"] == []
