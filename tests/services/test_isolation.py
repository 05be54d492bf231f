"""Nothing crosses from one workspace to another."""

import json
import re
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from services.base.refusals import Refusal, Unauthorised
from services.calls.pipeline import call_tool
from services.identity.authenticate import caller_for_token
from services.identity.caller import Channel
from tests.support.books import approved, customer, line
from tests.support.registry import CALLABLE, example_of
from tradehall.migrate import all_tables, owner_engine
from tradehall.problems import SetupProblem
from tradehall.wiring import running

SECRET = "Zebrafish"


@pytest.fixture
async def theirs(new_business):
    """Another business, and the id of one record of each kind in it."""
    other = await new_business(name=f"{SECRET} plc")
    do = other.owner.call
    invoice = await approved(
        other.owner, line(100, 20, description=SECRET), contact_id=await customer(other.owner, SECRET)
    )
    payment = await do("recordPayment", invoice_id=invoice["invoice_id"], amount=500, reference=SECRET)
    item = await do("createItem", sku=SECRET, name=SECRET)
    await do("receiveStock", item_id=item["item_id"], quantity=5, unit_cost=1)
    reservation = await do("reserveStock", lines=[{"item_id": item["item_id"], "quantity": 1}])
    held = await other.owner.refused("approval_required", "updateCompany", bank_details=SECRET)
    [entry] = (await do("searchAuditLog", tool="approveInvoice"))["items"]
    found = (invoice["contact_id"], invoice["invoice_id"], payment["payment_id"], item["item_id"], entry["call_id"])
    other.ids = [*found, reservation["reservation_id"], str(held.details["approval_id"]), entry["connection_id"]]
    return other


async def everything_in(connection, workspace_id):
    """A fingerprint of all of a workspace's rows, but for what the job worker moves along by itself."""
    busy = ("audit_backlog", "audit_seals", "audit_checkpoints", "outbox")
    tables = [
        t.name
        for t in all_tables().sorted_tables
        if "workspace_id" in t.c and t.name not in busy and "usage" not in t.name
    ]
    rows = " UNION ALL ".join(f"SELECT t::text FROM {table} t WHERE workspace_id = $1" for table in tables)
    return await connection.fetchval(f"SELECT md5(string_agg(t, '' ORDER BY t)) FROM ({rows}) rows", workspace_id)


async def test_no_tool_reads_or_changes_another_workspaces_records(business, theirs, runtime, as_owner_role):
    before = await everything_in(as_owner_role, theirs.workspace.id)
    operator = replace(await business.owner.in_person.caller(), channel=Channel.OPERATOR)
    for declared in sorted(CALLABLE, key=lambda each: each.people_only):
        example = json.dumps(example_of(declared))
        for arguments in {re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}", foreign, example) for foreign in theirs.ids}:
            try:
                answer = (await call_tool(runtime, operator, declared.name, json.loads(arguments))).body.decode()
            except Refusal as refusal:
                answer = refusal.code + refusal.message
            assert SECRET not in answer, declared.name
            assert "internal_error" not in answer[:20], declared.name
    assert await everything_in(as_owner_role, theirs.workspace.id) == before


async def test_a_token_and_a_search_stay_in_their_workspace(business, theirs, runtime):
    with pytest.raises(Unauthorised):
        await caller_for_token(runtime.database, runtime.settings, business.workspace.slug, theirs.owner.token)
    for tool in ("searchContacts", "searchInvoices", "searchItems"):
        assert (await business.owner.call(tool, query=SECRET))["items"] == []


async def test_a_query_without_a_filter_sees_only_its_own_rows_and_unbound_sees_none(business, theirs, runtime):
    await customer(business.owner, "Mine")
    assert [row["name"] for row in await business.sql("SELECT name FROM contacts")] == ["Mine"]
    assert [row["email"] for row in await business.sql("SELECT email FROM people")] == [business.owner.email]
    for table in ("contacts", "workspaces", "audit_entries", "tokens"):
        assert await runtime.database.fetch(f"SELECT FROM {table}") == []
    with pytest.raises(Exception, match="row-level security"):
        await business.sql("UPDATE contacts SET workspace_id = $1", theirs.workspace.id)


async def test_every_table_keyed_by_workspace_has_forced_policies(as_owner_role):
    tenants = [t.name for t in all_tables().sorted_tables if t.primary_key.columns.keys()[0] == "workspace_id"]
    forced = await as_owner_role.fetch("SELECT relname FROM pg_class WHERE relrowsecurity AND relforcerowsecurity")
    assert set(tenants) - {row["relname"] for row in forced} == set()


async def test_functions_that_run_as_the_owner_are_pinned_and_private(as_owner_role):
    functions = await as_owner_role.fetch(
        """SELECT proname, has_function_privilege('public', oid, 'EXECUTE') AS public,
                  proconfig @> '{"search_path=public, pg_temp"}' AS pinned FROM pg_proc WHERE prosecdef"""
    )
    assert len(functions) > 5
    assert [row["proname"] for row in functions if row["public"] or not row["pinned"]] == []


async def test_the_server_will_not_run_as_a_role_that_owns_the_tables(runtime):
    as_owner = runtime.settings.model_copy(update={"database_url": runtime.settings.database_owner_url})
    with pytest.raises(SetupProblem, match="cannot keep workspaces apart"):
        async with running(as_owner):
            pass


async def test_the_migrations_give_the_tables_that_the_models_describe(runtime):
    async with owner_engine(runtime.settings).connect() as connection:
        differences = await connection.run_sync(
            lambda sync: compare_metadata(MigrationContext.configure(sync), all_tables())
        )
    assert differences == []
