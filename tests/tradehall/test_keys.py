"""Changing the secret key and the signing keys, with nothing lost."""

import ast
import asyncio
import json
from pathlib import Path

import httpx2
import pytest
from sqlalchemy import Integer, Uuid
from typer.testing import CliRunner

from services.audit.chain import keys_in, published
from services.audit.keys import audit_keys, rotate_audit_key
from services.audit.verify import Altered, verify_export
from services.base.settings import Settings
from services.base.vault import Vault
from services.upkeep import sealed
from services.upkeep.keys import keys_in_use, rewrap_all, standing
from services.upkeep.presence import running_processes
from tests.support.agent_controls import exported
from tests.support.books import customer
from tests.support.browser import session_of
from tests.support.business import eventually, open_business
from tests.support.installations import add_later_secrets, fernet_tokens, furnish, with_keys
from tests.support.oauth import granted, register
from tests.support.processes import Launcher, environment_for
from tradehall.commands.keys import commands
from tradehall.features import all_tables
from tradehall.home import kept_secret_keys, open_home
from tradehall.migrate import migrate
from tradehall.problems import SetupProblem
from tradehall.wiring import running
from web.app import create_app

OLD, NEW = "the old key " * 3 + "1", "the new key " * 3 + "2"
ROOT = Path(__file__).parents[2]
# The files that seal something. It is stored in that table's `SealedColumn`, or else lasts minutes outside Postgres.
SEALED_IN = {
    "marketplace/calling/questions.py": None,
    "marketplace/calling/signing.py": "app_signing_keys",
    "marketplace/calling/tokens.py": None,
    "marketplace/connected_accounts/client_secrets.py": "app_client_secrets",
    "marketplace/connected_accounts/sealing.py": "connected_accounts",
    "marketplace/connected_accounts/signing_in.py": "account_sign_ins",
    "marketplace/events/tools.py": "webhooks",
    "marketplace/installing/settings.py": "installations",
    "marketplace/catalogue/app_secrets.py": "apps",
    "services/accounts/addresses.py": None,
    "services/accounts/second_factor.py": "logins",
    "services/audit/keys.py": "audit_keys",
    "web/mcp/view_calls.py": None,
    "web/pages/apps/running.py": None,
    "web/pages/apps/view_calls.py": None,
    "web/pages/kit/visit.py": None,
    "web/pages/sessions.py": None,
    "workspaces/assistant/tools/conversations.py": "agent_runs",
    "workspaces/documents/private_links.py": None,
    "workspaces/sales/tools/quote_links.py": "quote_links",
    "workspaces/invoicing/tools/links.py": "invoice_links",
    "workspaces/privacy/mention_search.py": "open_erasures",
}


def client_of(runtime):
    return httpx2.AsyncClient(transport=httpx2.ASGITransport(create_app(runtime)), base_url=runtime.settings.url)


async def announced(runtime):
    async def listed():
        return runtime.vault.ids in [process.key_ids for process in await running_processes(runtime)]

    await eventually(listed)


async def refusal_to_start(settings):
    with pytest.raises(SetupProblem) as raised:
        async with running(settings):
            pass
    return str(raised.value)


def uses_one_key(path):
    source = path.read_text()
    nodes = ast.walk(ast.parse(source)) if "vault" in source else ()
    return any(
        isinstance(node, ast.Attribute)
        and (
            node.attr in ("seal", "seal_derived") or (node.attr == "key" and ast.unparse(node.value).endswith("vault"))
        )
        for node in nodes
    )


def test_rotation_knows_every_sealed_column_and_every_file_that_seals(runtime):
    known = {(column.table, column.column) for column in sealed.sealed_columns(runtime)}
    named = {
        (table.name, column.name)
        for table in all_tables().sorted_tables
        for column in table.columns
        if ("sealed" in column.name or "secret" in column.name)
        and not (column.name.endswith("_hash") or isinstance(column.type, Uuid | Integer))
    }
    assert named == known
    packages = ("services", "workspaces", "marketplace", "web", "tradehall")
    files = {
        str(path.relative_to(ROOT)) for name in packages for path in ROOT.glob(f"{name}/**/*.py") if uses_one_key(path)
    }
    assert files - {"services/base/vault.py", "services/upkeep/sealed.py"} == set(SEALED_IN)
    assert set(SEALED_IN.values()) - {None} == {table for table, _ in known}


async def test_two_machines_change_key_in_turn_and_nothing_is_lost(own, db):
    await migrate(own)
    async with running(with_keys(own, OLD)) as first:
        furnished = await furnish(first)
        await add_later_secrets(furnished)
        kept, sealed_before = await furnished.secrets(first), await fernet_tokens(db)
        name, cookie, csrf = await session_of(furnished.business.owner)
    assert Vault(OLD).ids[0] in await refusal_to_start(with_keys(own, NEW))

    async with running(with_keys(own, NEW, OLD)) as ahead, client_of(ahead) as at_ahead:
        async with running(with_keys(own, OLD, NEW)) as behind, client_of(behind) as at_behind:
            await announced(behind)
            assert await furnished.secrets(ahead) == await furnished.secrets(behind) == kept

            # A form from before the change still posts, and the browser is given a cookie under the new key.
            at_ahead.cookies.set(name, cookie)
            posted = await at_ahead.post("/account/name", data={"name": "Renamed", "_csrf": csrf})
            renewed = posted.cookies[name]
            assert (posted.headers["location"], renewed != cookie) == ("/account", True)

            program = await register(at_behind)
            tokens = await program.connect(furnished.under(behind).owner)
            once = granted(await program.refresh(tokens))
            program.http = at_ahead
            assert granted(await program.refresh(tokens))["refresh_token"] == once["refresh_token"]

            waiting = await rewrap_all(ahead)
            assert (waiting.remaining, len(waiting.behind), waiting.settled) == (0, 1, False)
            assert await furnished.secrets(behind) == kept
        assert (await rewrap_all(ahead)).settled
        assert await keys_in_use(ahead) == Vault(NEW).ids

    sealed_after = await fernet_tokens(db)
    assert set(sealed_after) == set(sealed_before) == set(SEALED_IN.values()) - {None}
    assert not any(sealed_after[table] & sealed_before[table] for table in sealed_after)
    assert "does not open" in await refusal_to_start(with_keys(own, OLD))
    async with running(with_keys(own, NEW)) as last, client_of(last) as browser:
        assert await furnished.secrets(last) == kept
        assert await furnished.under(last).breaches() == []
        program.http = browser
        granted(await program.refresh(once))
        pages = [await browser.get("/account", headers={"cookie": f"{name}={each}"}) for each in (renewed, cookie)]
        assert [page.status_code for page in pages] == [200, 303]


async def test_a_new_key_is_refused_while_a_server_runs_that_could_not_read_it(own, db):
    await migrate(own)
    launcher = Launcher(with_keys(own, OLD))
    try:
        await launcher.serve()
        assert "could not read what the other writes" in await refusal_to_start(with_keys(own, NEW, OLD))
    finally:
        await launcher.stop_all()
    async with running(with_keys(own, NEW, OLD)) as runtime:
        assert (await rewrap_all(runtime)).settled


async def test_a_rewrap_that_is_cut_short_goes_on_and_overwrites_no_change(own, db, monkeypatch):
    await migrate(own)
    async with running(with_keys(own, OLD)) as first:
        for business in (await open_business(first), await open_business(first)):
            for number in range(3):
                await business.owner.in_person.call(
                    "createWebhook", url=f"https://hooks.example/{number}", events=["deal.won"]
                )
    async with running(with_keys(own, NEW, OLD)) as runtime:
        store, calls = sealed._store, []
        [hooks] = [column for column in sealed.sealed_columns(runtime) if column.table == "webhooks"]
        changed = runtime.vault.seal(hooks.purpose, b"changed meanwhile")

        async def then_fail(runtime, column, workspace_id, plain):
            if calls:
                raise ConnectionError
            calls.append(plain[0][0].row["id"])
            await db.execute("UPDATE webhooks SET sealed_secret = $2 WHERE id = $1", calls[0], changed)
            await store(runtime, column, workspace_id, plain)

        monkeypatch.setattr(sealed, "BATCH", 2)
        with monkeypatch.context() as patch, pytest.raises(ConnectionError):  # noqa: PT012
            patch.setattr(sealed, "_store", then_fail)
            await sealed.rewrap(runtime, hooks)
        [tally] = [each for each in (await standing(runtime)).columns if each.column.startswith("webhooks")]
        assert (tally.current, tally.old) == (2, 4)
        assert "does not open" in await refusal_to_start(with_keys(own, NEW))
        assert (await rewrap_all(runtime)).settled
        assert await sealed.count_by_key(runtime, hooks) == {runtime.vault.ids[0]: 6}
        assert await db.fetchval("SELECT sealed_secret FROM webhooks WHERE id = $1", calls[0]) == changed

    # A key that was tried and sealed nothing is not needed to start.
    async with running(with_keys(own, OLD, NEW)):
        pass
    async with running(with_keys(own, NEW)) as runtime:
        assert await keys_in_use(runtime) == runtime.vault.ids


async def test_what_a_retired_key_signed_for_the_trail_still_verifies(own, db):
    await migrate(own)
    async with running(own) as runtime:
        earlier = await exported(business := await open_business(runtime))
        checkpoint = (await business.owner.in_person.call("getTrailCheckpoint"))["checkpoint"]
        async with runtime.database.transaction() as keys_db:
            [retired] = await audit_keys(keys_db, runtime.vault)
            current = await rotate_audit_key(keys_db, runtime.vault)
            both = await audit_keys(keys_db, runtime.vault)
        assert [key.is_private for key in both] == [True, False]
        assert await business.breaches() == []
        await customer(business.owner)
        later, public = await exported(business), keys_in(json.loads(json.dumps(published(both))))
        signers = [verify_export(lines, public, [checkpoint]).key_id for lines in (earlier, later)]
        assert signers == [retired.thumbprint(), current.thumbprint()]
        with pytest.raises(Altered, match="not signed with this key"):
            verify_export(later, [retired])


async def test_a_key_that_was_generated_into_the_home_is_changed_with_three_commands(own, db, tmp_path):
    outside = Settings(home=tmp_path, database_url=own.database_url, redis_url=own.redis_url)
    await migrate(own)
    with open_home(outside) as home:
        async with running(home.settings):
            [first] = kept_secret_keys(tmp_path)

    async def keys(*arguments):
        invoke = CliRunner(env=environment_for(outside)).invoke
        return await asyncio.to_thread(invoke, commands, ["keys", *arguments])

    assert (await keys("generate")).exit_code == 0
    assert "still needed" in str((await keys("forget")).exception)
    assert "Keep the old keys" in (await keys("status")).stdout
    rewrapped = json.loads((await keys("rewrap", "--json")).stdout)
    assert (rewrapped["old_keys"], rewrapped["old_keys_needed"]) == (Vault(first).ids, False)
    assert [(await keys(*each)).exit_code for each in (["forget"], ["rotate", "apps"], ["rotate", "audit"])] == [0] * 3
    [second] = kept_secret_keys(tmp_path)
    assert (second != first, (tmp_path / "secrets.json").stat().st_mode & 0o777) == (True, 0o600)
    async with running(with_keys(own, second)) as runtime:
        assert await keys_in_use(runtime) == [rewrapped["key"]]
    assert await db.fetchval("SELECT count(*) FROM audit_keys") == 2
