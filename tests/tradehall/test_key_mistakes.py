"""Slips around a change of key lose no stored secret."""

import asyncpg
import pytest

from services.base.refusals import Conflict
from services.base.settings import Settings
from services.tools.runtime import open_runtime
from services.upkeep.keys import rewrap_all, standing
from services.upkeep.presence import present, running_processes
from tests.support.business import eventually
from tests.support.installations import with_keys
from tradehall.home import keep_secret_keys, settings_as_found
from tradehall.migrate import migrate
from tradehall.wiring import running

OLD, NEW = "an earlier key " * 3 + "1", "a later key " * 3 + "2"


@pytest.mark.parametrize("given", [f"{OLD}\n", f"{OLD}, and more"])
def test_any_key_can_later_be_an_old_one(given, tmp_path):
    keys = [NEW, Settings(secret_key=given).secret_key]
    assert Settings(secret_key=NEW, old_secret_keys=given.replace(",", r"\,")).secret_keys == keys
    keep_secret_keys(tmp_path, keys)
    assert settings_as_found(Settings(home=tmp_path)).secret_keys == keys


async def test_nothing_is_sealed_again_with_a_key_that_a_running_process_lacks(own, db):
    await migrate(own)
    async with running(with_keys(own, OLD)):
        pass
    # The new key was let in while the other process could not be seen, as when Valkey is down.
    async with running(with_keys(own, NEW, OLD)) as ahead, open_runtime(with_keys(own, OLD), []) as behind:

        async def is_seen():
            return behind.vault.ids in [process.key_ids for process in await running_processes(ahead)]

        async with present(behind):
            await eventually(is_seen)
            with pytest.raises(Conflict, match="could not read"):
                await rewrap_all(ahead)
        assert (await standing(ahead)).remaining == 1
        assert (await rewrap_all(ahead)).settled


async def test_the_owner_looks_for_workspaces_only_in_its_own_tables(runtime):
    # A view can call a function of its maker's, which would then run as the owner.
    with pytest.raises(asyncpg.UndefinedTableError):  # noqa: PT012
        async with runtime.database.transaction() as db:
            await db.execute("CREATE TEMPORARY VIEW theirs AS SELECT gen_random_uuid() AS workspace_id WHERE false")
            await db.execute("SELECT workspaces_with_rows('theirs')")
