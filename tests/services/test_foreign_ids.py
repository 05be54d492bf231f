"""No tool reads or changes another workspace's records, given real ids of the kinds that it takes."""

from uuid import UUID

import pytest

from services.base.ids import new_id
from services.base.refusals import InternalError, Refusal
from services.calls.pipeline import call_tool
from tests.support.books import line
from tests.support.examples.arguments import UUID as AN_ID
from tests.support.examples.arguments import real_example
from tests.support.examples.ids import IDS, maker_of, model
from tests.support.examples.records import RECORDS, draft_bill, mugs
from tests.support.examples.scene import open_scene
from tests.support.registry import CALLABLE, RECORD_TYPES, example_of
from tradehall.features import all_tables

SECRET = "Zebrafish"
# An argument that says the same as an id, and may not be given with it.
_IN_PLACE_OF = {"contact_id": "contact_name", "item_id": "sku", "connection_id": "member", "file_id": "content_base64"}
_ONE, _LINES = [{"quantity": 1}], [line(10, 20)]
# What these lists start as, where an example has none.
_LISTS = {"add_lines": _LINES, "change_lines": [{"line": 1}]}
# These come from looking for the id among a record's own files or lines, and not finding it there.
_NOT_AMONG = ("invalid_input: attachment_ids: Only files that you may read", "invalid_input: lines[0]: None of this is")
# How an example must change to take another of its tool's ids. None leaves an argument out.
CHANGES = {
    "undoCalls.connection_id": {"call_ids": None, "since": "2020-01-01T00:00:00Z"},
    "createInvoice.purchase_order_id": {"type": "purchase_invoice"},
    "updateInvoice.lines.origin_id": {"change_lines": None, "lines": _LINES},
    "updateInvoice.purchase_order_id": {"invoice_id": draft_bill},
    "writeOffInvoice.write_off_id": {"reverse": True, "reason": None},
    "createSalesOrder.quote_id": {"contact_name": None, "lines": None},
    "updateSalesOrder.lines.item_id": {"change_lines": None, "lines": _LINES},
    "addNote.record_id": {"contact_name": None},
    "recordPayment.allocations.invoice_id": {"invoice_id": None, "allocations": [{"amount": 1440}]},
    "recordPayment.contact_id": {"invoice_id": None},
    "receiveStock.lines.item_id": {"sku": None, "quantity": None, "unit_cost": None, "lines": _ONE},
    "reorderStock.lines.contact_id": {"lines": mugs(1)},
    "reserveStock.invoice_id": {"lines": None, "contact_name": None},
    "releaseStock.lines.item_id": {"lines": _ONE},
    "resumeDispatch.skip_id": {"invoice_id": None},
    "setLogo.file_id": {"content_base64": None},
    "returnStock.contact_id": {"reservation_id": None},
}


def id_paths(schema, path=()):
    """Where a tool's arguments take an id. A 0 stands for a list's first entry."""
    is_text = schema.get("type") == "string"
    if schema.get("format") == "uuid" or (is_text and argument_at(path).replace("_ids", "_id") in IDS):
        yield path
    for name, inner in schema.get("properties", {}).items():
        yield from id_paths(inner, (*path, name))
    if "items" in schema:
        yield from id_paths(schema["items"], (*path, 0))


def with_value(holder, path, value):
    if not path:
        return value
    if path[0] == 0:
        return [with_value(holder[0] if holder else None, path[1:], value)]
    holder = {name: kept for name, kept in (holder or {}).items() if name != _IN_PLACE_OF.get(path[0])}
    return holder | {path[0]: with_value(holder.get(path[0], _LISTS.get(path[0])), path[1:], value)}


def argument_at(path):
    return next(part for part in reversed(path) if part)


async def example_for(scene, tool, example, path):
    changes = CHANGES.get(case_of(tool, path), {})
    changed = example | {name: await value(scene) if callable(value) else value for name, value in changes.items()}
    return {name: value for name, value in changed.items() if value is not None}


def case_of(tool, path):
    return ".".join([tool, *filter(None, path)])


async def answer(runtime, caller, tool, arguments):
    """The outcome, and all that the caller is told."""
    try:
        outcome = await call_tool(runtime, caller, tool, arguments)
    except InternalError:
        pytest.fail(f"{tool} failed on {arguments}.")
    except Refusal as refusal:
        return f"{refusal.code}: {AN_ID.sub('', refusal.message)}", f"{refusal.message} {refusal.details}"
    return "ok", outcome.body.decode()


async def everything_in(connection, scene):
    """A fingerprint of all of a workspace's rows, but for what the job worker moves along by itself."""
    busy = ("audit_backlog", "audit_seals", "audit_checkpoints", "outbox", "usage_days")
    tables = [t.name for t in all_tables().sorted_tables if "workspace_id" in t.c and t.name not in busy]
    each = "SELECT '{0}', md5(string_agg(t::text, '' ORDER BY t::text)) FROM {0} t WHERE workspace_id = $1".format
    return dict(await connection.fetch(" UNION ALL ".join(map(each, tables)), scene.business.workspace.id))


@pytest.fixture(scope="module")
async def theirs(runtime, server):
    """Another workspace, with a record of every type in `records`, and something for every id argument in `ids`."""
    async with open_scene(runtime, SECRET) as scene:
        scene.records = {name: await make(scene) for name, make in RECORDS.items()}
        scene.ids = {make: await make(scene) for make in dict.fromkeys(IDS.values())}
        yield scene


@pytest.fixture
async def mine(runtime, theirs, as_owner_role):
    before = await everything_in(as_owner_role, theirs)
    async with open_scene(runtime) as scene:
        # Their model serves both, since starting another would end their runs.
        scene.made[model, ()] = None
        yield scene
    assert await everything_in(as_owner_role, theirs) == before


async def require_unknown(runtime, caller, tool, arguments, path, foreign):
    """Their id is answered exactly as an id that does not exist."""
    unknown, _ = await answer(runtime, caller, tool, with_value(arguments, path, str(new_id())))
    outcome, told = await answer(runtime, caller, tool, with_value(arguments, path, foreign))
    assert (outcome, SECRET.lower() in told.lower()) == (unknown, False), f"{tool} with their {path}: {told}"
    assert outcome.startswith(_NOT_AMONG) or not outcome.startswith("invalid_input"), (
        f"{tool} is refused before it looks for the id, so this case proves nothing: {outcome}\n"
        f'Add "{case_of(tool, path)}" to CHANGES in tests/services/test_foreign_ids.py.'
    )


@pytest.mark.parametrize("name", RECORD_TYPES)
async def test_a_record_of_each_type_is_seen_only_in_its_own_workspace(runtime, theirs, mine, name):
    assert name in RECORDS, (
        f"No test can make a real {name}. In tests/support/examples/records.py, write `async def {name}(scene)`, which "
        "makes one with `scene.mark` in its text and returns its id, and add it to RECORDS."
    )
    declared, record_id, caller = RECORD_TYPES[name], theirs.records[name], await mine.operator()
    row = f"SELECT r.id FROM {declared.rows} AND r.id = $1"
    assert await theirs.business.sql(row, UUID(record_id)), f"{name}() in records.py gave the id of something else."
    assert await mine.business.sql(row, UUID(record_id)) == []
    await require_unknown(runtime, caller, declared.get_tool, {}, [declared.id_argument], record_id)
    if declared.search_tool:
        outcome, told = await answer(runtime, caller, declared.search_tool, {})
        assert (outcome, record_id in told) == ("ok", False)
    for tool in CALLABLE:
        if "record_id" in tool.input_schema["properties"]:
            arguments = await example_for(mine, tool.name, example_of(tool), ["record_id"])
            await require_unknown(runtime, caller, tool.name, arguments, ["record_id"], record_id)


async def test_every_id_argument_of_every_tool_takes_their_id_for_an_unknown_one(runtime, theirs, mine):
    caller, tried = await mine.operator(), 0
    for tool in CALLABLE:
        if paths := list(id_paths(tool.input_schema)):
            # It works as it stands, as test_examples.py shows, so only the one id can be why it is refused.
            example = await real_example(mine, tool)
            for path in paths:
                make = maker_of(name := argument_at(path))
                # One name may serve two kinds of record, as `order_id` does.
                alike = [k for k, each in RECORD_TYPES.items() if each.id_argument == name and RECORDS[k] is not make]
                arguments = await example_for(mine, tool.name, example, path)
                for foreign in (theirs.ids[make], *(theirs.records[kind] for kind in alike)):
                    await require_unknown(runtime, caller, tool.name, arguments, path, foreign)
                tried += 1
    assert tried > 150


async def test_no_example_shows_anything_of_theirs(runtime, theirs, mine):
    caller, their_ids = await mine.operator(), {*theirs.records.values(), *theirs.ids.values()}
    for tool in (tool for tool in CALLABLE if not tool.writes):
        for arguments in ({}, example_of(tool)):
            _, told = await answer(runtime, caller, tool.name, arguments)
            assert (SECRET.lower() in told.lower(), their_ids & set(AN_ID.findall(told))) == (False, set()), tool.name
