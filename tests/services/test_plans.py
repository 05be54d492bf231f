"""One plan serves every workspace, so it must suit the largest. Rows read are counted here, never time."""

import re

import pytest

from services.base.ids import hash_secret

MANY = 3000


@pytest.fixture
async def large(new_business, as_owner_role):
    """Its owner has had many connections, and the statistics know that."""
    business = await new_business()
    await as_owner_role.execute(
        """INSERT INTO connections (workspace_id, id, person_id, channel, name, read_only, revoked_at)
           SELECT workspace_id, gen_random_uuid(), person_id, 'token', 'Old', false, now()
           FROM memberships, generate_series(1, $2) WHERE workspace_id = $1""",
        business.workspace.id,
        MANY,
    )
    await as_owner_role.execute("ANALYZE connections")
    async with as_owner_role.transaction():
        # Autovacuum would change the statistics between two plans.
        await as_owner_role.execute("LOCK connections IN SHARE UPDATE EXCLUSIVE MODE")
        yield business


async def rows_read(db, statement, *values):
    so_far = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
                WHERE relname LIKE 'connections%' AND relnamespace = 'public'::regnamespace"""
    before = await db.fetchval(so_far)
    await db.fetch(statement, *values)
    return await db.fetchval(so_far) - before


@pytest.mark.parametrize(
    "statement", ["SELECT * FROM connections LIMIT 50", "SELECT name FROM connections ORDER BY id"]
)
async def test_a_plan_is_the_same_whichever_workspace_it_is_made_in(business, large, statement):
    plans = [[row[0] for row in await each.sql(f"EXPLAIN {statement}")] for each in (business, large)]
    assert plans[0] == plans[1]
    assert max(map(int, re.findall(r"rows=(\d+)", " ".join(plans[0])))) >= MANY * 0.9


async def test_a_small_workspace_reads_none_of_a_large_ones_rows(business, large):
    async with business.transaction() as db:
        assert 0 < await rows_read(db, "SELECT * FROM connections WHERE name <> $1", "") < 10


async def test_a_token_is_found_without_reading_its_owners_other_connections(large, runtime):
    async with runtime.database.transaction() as db:
        found = "SELECT * FROM caller_for_token($1, $2)", large.workspace.slug, hash_secret(large.owner.token)
        assert 0 < await rows_read(db, *found) < 10
