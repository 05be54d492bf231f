"""What has expired goes, and nothing else."""

import json
import os
import secrets
from datetime import timedelta

from services.accounts.sessions import IDLE_LIMIT
from services.base import clock
from services.base.ids import new_id
from services.upkeep.expiry import MAIL_KEPT, expire_rows, expire_saved_mail
from tradehall.features import all_tables

# The rows of each table that are kept however old, and how long the others are.
KEPT = {
    "idempotency_keys": (8, {}),
    "tokens": (0, {"expires_at": None}),
    "refresh_tokens": (0, {}),
    "oauth_assertions": (0, {}),
    "oauth_clients": (0, {}),
    "mailed_links": (0, {}),
    "browser_sessions": (IDLE_LIMIT.days, {}),
    "invitations": (90, {}),
    "held_calls": (30, {}),
    "deliveries": (30, {"status": "pending"}),
    "app_runs": (90, {"ended_at": None, "deadline": clock.now() + timedelta(days=9)}),
    "agent_runs": (90, {"status": "working", "wake_at": clock.now() + timedelta(days=9)}),
    "stripe_events": (90, {"handled_at": None}),
    "app_failures": (7, {}),
    "app_signing_keys": (1, {}),
    "backups": (400, {}),
    "record_changes": (91, {}),
    "uploaded_files": (0, {}),
    "download_links": (0, {}),
    "account_sign_ins": (0, {}),
    "outbox": (90, {"kind": "stripe.payout"}),
}
# These end by a job of their own, or stay so that the trail and the ledger can name them.
EXPIRE_OTHERWISE = {"connections", "credit_holds", "credit_lots"}
_SAMPLES = {
    "uuid": lambda: str(new_id()),
    "character varying": lambda: secrets.token_hex(8),
    "bytea": lambda: secrets.token_hex(8),
    "timestamp with time zone": lambda: clock.now(),
    "ARRAY": list,
    "jsonb": dict,
    "boolean": bool,
}


async def add_row(connection, table, values):
    """With any value at all in the columns that must have one. Returns how to find it again."""
    columns = await connection.fetch(
        "SELECT column_name, data_type, is_nullable FROM information_schema.columns WHERE table_name = $1", table
    )
    row = {name: _SAMPLES.get(kind, int)() for name, kind, nullable in columns if nullable == "NO"} | values
    return await connection.fetchval(
        f"INSERT INTO {table} AS t SELECT * FROM json_populate_record(NULL::{table}, $1) RETURNING t::text",
        json.dumps(row, default=str),
    )


async def test_each_rule_takes_old_rows_in_batches_and_leaves_the_rest(runtime, business, as_owner_role):
    db, caller = as_owner_role, await business.owner.caller()
    rules = await db.fetch("SELECT * FROM expiry_rules")
    dated = {table.name for table in all_tables().sorted_tables if "expires_at" in table.c}
    assert {rule["target"] for rule in rules} == set(KEPT) >= dated - EXPIRE_OTHERWISE
    ours = {"workspace_id": caller.workspace.id, "connection_id": caller.connection_id, "request": "{}"}
    ours |= {"person_id": caller.person_id, "invited_by": caller.person_id, "handled_at": clock.now()}
    stays = {}
    for table, column in ((rule["target"], rule["dated_by"]) for rule in rules):
        days, exempt = KEPT[table]
        cases = [(days + 0.1, {}, False), (days + 0.2, {}, False), (days + 5, {}, False), (days - 0.1, {}, True)]
        for age, more, kept in cases + [(900, exempt, True)] * bool(exempt):
            row = await add_row(db, table, ours | {column: clock.now() - timedelta(days=age)} | more)
            stays[table, row] = kept
    await expire_rows(runtime, batch=2)
    for (table, row), kept in stays.items():
        assert await db.fetchval(f"SELECT EXISTS (SELECT FROM {table} t WHERE t::text = $1)", row) == kept, row
        await db.execute(f"DELETE FROM {table} t WHERE t::text = $1", row)
    assert [row["request"] for row in await business.sql("SELECT request FROM held_calls")] == [None] * 3


async def test_each_rule_finds_its_rows_through_an_index_that_spans_workspaces(as_owner_role):
    await as_owner_role.execute("SET enable_seqscan = off; SET enable_sort = off")
    for rule in await as_owner_role.fetch("SELECT * FROM expiry_rules WHERE target <> 'app_signing_keys'"):
        query = "SELECT ctid FROM {target} WHERE {dated_by} < now() AND {only_if} ORDER BY {dated_by} LIMIT 1000"
        plan = "\n".join(row[0] for row in await as_owner_role.fetch(f"EXPLAIN {query.format(**rule)}"))
        assert (f"Index Cond: ({rule['dated_by']} <" in plan, "Sort" in plan) == (True, False), plan


async def test_saved_mail_is_kept_for_its_time(runtime):
    folder = runtime.settings.home / "mail"
    folder.mkdir(exist_ok=True)
    paths = [folder / f"{new_id()}.eml" for _ in range(2)]
    for path, days in zip(paths, (1, -1), strict=True):
        path.touch()
        os.utime(path, (0, (clock.now() - MAIL_KEPT - timedelta(days=days)).timestamp()))
    await expire_saved_mail(runtime)
    assert [path.exists() for path in paths] == [False, True]
    paths[1].unlink()
