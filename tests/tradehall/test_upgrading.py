"""Starting and migrating, on a database of these tests' own."""

import asyncio

import pytest

from services.base.settings import Settings
from tests.support.business import eventually, open_business
from tests.support.http_clients import http_client
from tests.support.installations import migrate_to
from tests.support.processes import Launcher, environment_for, tradehall
from tradehall import migrate as migrating
from tradehall.home import open_home
from tradehall.migrate import migrate
from tradehall.problems import SetupProblem
from tradehall.schema import OWN_REVISION
from tradehall.wiring import running
from web.pages.kit.templates import static

TURNS = "hashtext('tradehall migrate')"


async def start(settings):
    async with running(settings) as runtime:
        await open_business(runtime)


async def test_instances_that_start_at_once_on_an_empty_database_all_come_up(own, db, tmp_path):
    launcher, as_owner = Launcher(own), {"TRADEHALL_DATABASE_OWNER_URL": own.database_owner_url}

    async def all_are_waiting():
        assert not starting.done(), starting.result()
        return await db.fetchval("SELECT count(*) = 3 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")

    # Held until each has found the database empty, so that they cannot miss each other.
    await db.execute(f"SELECT pg_advisory_lock({TURNS})")
    starting = asyncio.gather(
        tradehall(environment_for(own, **as_owner), "migrate"),
        *(launcher.serve(TRADEHALL_HOME=str(tmp_path / name), **as_owner) for name in ("first", "second")),
    )
    try:
        try:
            await eventually(all_are_waiting, 200)
        finally:
            await db.execute(f"SELECT pg_advisory_unlock({TURNS})")
        migrated, *served = await starting
        async with http_client() as http:
            keys = [(await http.get(f"{each.url}/.well-known/jwks.json")).json()["keys"] for each in served]
    finally:
        await launcher.stop_all()
    assert (migrated.returncode, migrated.stderr) == (0, "")
    assert (len(keys[0]), keys[0]) == (1, keys[1])
    assert await db.fetchval("SELECT array_agg(version_num) FROM alembic_version") == [OWN_REVISION]


async def test_an_older_schema_is_not_served_until_a_migration_gets_its_tables(own, db, monkeypatch):
    await migrate_to(own, "0001")
    with pytest.raises(SetupProblem, match="older than this release"):
        await start(own)
    monkeypatch.setattr(migrating, "LOCK_WAIT", "50ms")
    async with db.transaction():
        await db.execute("LOCK alembic_version IN SHARE MODE")
        with pytest.raises(SetupProblem, match="Nothing was changed"):
            await migrate(own)
    await migrate(own)
    await start(own)
    await db.execute("UPDATE alembic_version SET version_num = '0001'")
    with pytest.raises(SetupProblem, match="older than this release"):
        await start(own)


async def test_a_newer_schema_is_served_unless_it_says_that_this_release_is_too_old(own, db):
    await migrate(own)
    await db.execute("UPDATE alembic_version SET version_num = '9000'")
    await migrate(own)
    await start(own)
    await db.execute(
        """CREATE OR REPLACE FUNCTION schema_revisions(OUT present text, OUT oldest text) LANGUAGE sql
           AS $$ SELECT '9000', '9000' $$"""
    )
    for step in (migrate, start):
        with pytest.raises(SetupProblem, match="Upgrade Tradehall"):
            await step(own)


async def test_calls_go_on_when_a_migration_adds_a_column_under_them(own, db):
    await migrate(own)
    async with running(own) as runtime:
        owner = (await open_business(runtime)).owner.in_person
        for column in ("first", "second"):
            # Its statement selects every column.
            found = await asyncio.gather(*(owner.call("searchConnections") for _ in range(4)))
            assert [len(each["items"]) for each in found] == [1] * 4
            await db.execute(f"ALTER TABLE connections ADD COLUMN {column} text")


async def test_a_machine_that_made_a_secret_key_of_its_own_does_not_start(runtime, tmp_path):
    outside = {name: getattr(runtime.settings, name) for name in ("database_url", "redis_url")}
    with open_home(Settings(home=tmp_path, **outside)) as home, pytest.raises(SetupProblem, match="another secret key"):
        await start(home.settings)


async def test_a_file_is_not_kept_under_the_address_that_another_release_gave_it(http):
    own = static("search/palette.js")
    answers = [await http.get(address) for address in (own, own.partition("?")[0] + "?v=0123456789")]
    assert ["immutable" in answer.headers["cache-control"] for answer in answers] == [True, False]
