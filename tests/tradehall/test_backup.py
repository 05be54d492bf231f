"""Backups, and what the first schema wrote."""

import asyncio
import json
import secrets
import tarfile
from urllib.parse import urlsplit

import pytest
from typer.testing import CliRunner

from services.base.settings import Settings
from services.upkeep import sealed
from services.upkeep.keys import rewrap_all
from tests.support.installations import empty, furnish, migrate_to, with_keys
from tests.support.processes import environment_for, tradehall
from tests.support.random_work import RandomWork, state_of
from tradehall.backup import read_backup, secret_keys_in, write_backup
from tradehall.commands.backup import commands
from tradehall.features import all_tables
from tradehall.files import private_file
from tradehall.home import kept_secret_keys, open_home
from tradehall.migrate import migrate
from tradehall.problems import SetupProblem
from tradehall.wiring import running

NEW = "a key for after the backup, long enough"
_COLUMNS = """SELECT table_name, string_agg(quote_ident(column_name), ', ') FROM information_schema.columns
              WHERE table_schema = 'public' AND is_generated = 'NEVER' GROUP BY 1"""


async def back_up(settings, path):
    def write():
        with private_file(path) as target:
            write_backup(settings, target)

    await asyncio.to_thread(write)


async def rewrite_at_the_first_revision(settings, db):
    """The same rows, without the tables and columns that came later."""
    rows = {t.name: await db.fetchval(f"SELECT json_agg(t) FROM {t.name} t") for t in all_tables().sorted_tables}
    await empty(db)
    await migrate_to(settings, "0001")
    columns = dict(await db.fetch(_COLUMNS))
    for table in (table for table in rows if rows[table] and table in columns):
        # The totals that triggers keep are among the rows.
        await db.execute(f"ALTER TABLE {table} DISABLE TRIGGER USER")
        source = f"SELECT {columns[table]} FROM json_populate_recordset(NULL::{table}, $1)"
        await db.execute(f"INSERT INTO {table} ({columns[table]}) OVERRIDING SYSTEM VALUE {source}", rows[table])
        await db.execute(f"ALTER TABLE {table} ENABLE TRIGGER USER")


async def test_a_backup_of_the_first_schema_restores_migrates_and_takes_a_new_key(own, db, tmp_path):
    await migrate(own)
    async with running(own.model_copy()) as runtime:
        # The first schema has no tables for these.
        later = ("SalesOrder", "Delivery", "LandedCost", "PriceList", "ItemSupplier", "ContactPerson", "ContactAddress")
        furnished, work = await furnish(runtime), RandomWork(1, without=later)
        await work.begin(furnished.business.owner)
        for _ in range(60):
            await work.step(furnished.business.owner)
        # What the later revisions keep of these must be made from their rows.
        call = furnished.business.owner.call
        deal = {"deal_id": (await call("createDeal", title="Beans", contact_id=work.made["contact_id"][0]))["deal_id"]}
        await call("addNote", text="Away", **deal)
        await call("createFollowUp", title="Ring", **deal)
        await call("moveDeal", stage="won", value=5, **deal)
        before = await furnished.secrets(runtime), await state_of(furnished.business)
    await rewrite_at_the_first_revision(own, db)
    file = tmp_path / "first.tar"
    await back_up(own, file)
    await empty(db)

    # On outside servers there may be no data folder at all.
    rotating = with_keys(own, NEW, own.secret_key).model_copy(update={"home": tmp_path / "none"})
    more = {"TRADEHALL_DATABASE_OWNER_URL": own.database_owner_url, "TRADEHALL_OLD_SECRET_KEYS": own.secret_key}
    restored = await tradehall(environment_for(rotating, **more), "restore", str(file))
    assert (restored.returncode, restored.stderr) == (0, "")
    async with running(rotating) as runtime:
        assert (await rewrap_all(runtime)).settled
    async with running(with_keys(own, NEW)) as runtime:
        business = furnished.under(runtime)
        assert (await furnished.secrets(runtime), await state_of(business)) == before
        assert await business.breaches() == []


async def test_a_backup_in_the_middle_of_a_rotation_has_both_keys_and_suits_another_owner(own, db, tmp_path):
    await migrate(own)
    async with running(own.model_copy()) as runtime:
        furnished = await furnish(runtime)
        kept = await furnished.secrets(runtime)
        cursor = (await furnished.business.owner.call("listChanges"))["cursor"]
    rotating, file = with_keys(own, NEW, own.secret_key, "a key that was never used, long enough"), tmp_path / "a.tar"
    async with running(rotating) as runtime:
        await sealed.rewrap(runtime, sealed.sealed_columns(runtime)[0])
    for lacking in (with_keys(own, NEW), own):
        with pytest.raises(SetupProblem, match="could not be restored"):
            await back_up(lacking, file)
    assert list(tmp_path.iterdir()) == []
    await back_up(rotating, file)
    assert (secret_keys_in(file), file.stat().st_mode & 0o777) == ([NEW, own.secret_key], 0o600)

    await empty(db)
    name, password = f"owner_{secrets.token_hex(4)}", secrets.token_hex(8)
    await db.execute(
        f"""CREATE ROLE {name} LOGIN PASSWORD '{password}'; GRANT {name} TO CURRENT_USER;
            GRANT CREATE ON DATABASE tradehall TO {name}; ALTER SCHEMA public OWNER TO {name}"""
    )
    url = urlsplit(own.database_owner_url)
    as_other = url._replace(netloc=f"{name}:{password}@{url.hostname}:{url.port}").geturl()
    await asyncio.to_thread(read_backup, own.model_copy(update={"database_owner_url": as_other}), file)
    async with running(with_keys(own, *secret_keys_in(file))) as runtime:
        assert await furnished.secrets(runtime) == kept
        assert await furnished.under(runtime).breaches() == []
        refusal = await furnished.under(runtime).owner.refused("conflict", "listChanges", cursor=cursor)
        assert refusal.details == {"start_again": True}


async def test_a_damaged_backup_restores_nothing_and_a_failed_one_replaces_nothing(own, db, tmp_path):
    await migrate(own)
    await back_up(own, file := tmp_path / "nightly.tar")
    whole = file.read_bytes()
    await db.execute("CREATE TABLE locked (); REVOKE ALL ON locked FROM CURRENT_USER")
    with pytest.raises(SetupProblem, match=r"pg_dump failed.*locked"):
        await back_up(own, file)
    assert (list(tmp_path.iterdir()), file.read_bytes() == whole) == ([file], True)

    with tarfile.open(file) as archive:
        dump = archive.getmember("database.dump")
        assert json.load(archive.extractfile("manifest.json"))["format"] == "tradehall-backup/1"
    end = dump.offset_data + dump.size
    file.write_bytes(whole[: end - 100])
    with pytest.raises(SetupProblem, match="not a whole"):
        secret_keys_in(file)
    await empty(db)
    file.write_bytes(whole[: end - 600] + b"\xff" * 600 + whole[end:])
    with pytest.raises(SetupProblem, match="pg_restore failed"):
        await asyncio.to_thread(read_backup, own, file)
    assert await db.fetch("SELECT FROM pg_tables WHERE schemaname = 'public'") == []

    file.write_bytes(whole)
    await db.execute("CREATE TABLE accounts ()")
    with pytest.raises(SetupProblem, match=r"psql failed.*accounts"):
        await asyncio.to_thread(read_backup, own, file)
    assert await db.fetchval("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == 1


async def test_a_rehearsal_does_not_replace_the_key_of_the_home_that_serves(own, db, tmp_path):
    await migrate(own)
    await back_up(own, file := tmp_path / "earlier.tar")
    await empty(db)
    outside = Settings(home=tmp_path / "home", database_url=own.database_url, redis_url=own.redis_url)
    with open_home(outside, serving_port=8000) as home:
        environment = environment_for(outside, TRADEHALL_DATABASE_OWNER_URL=own.database_owner_url)
        refused = await asyncio.to_thread(CliRunner(env=environment).invoke, commands, ["restore", str(file)])
    assert kept_secret_keys(outside.home) == [home.settings.secret_key]
    assert "another TRADEHALL_HOME" in str(refused.exception)
