"""Apps and publishers that a release from before `tenancy` stored."""

from marketplace.installing.settings import seal_settings
from services.base.vault import Vault
from services.identity.caller import APP_ROLE, app_person_id
from tests.support.installations import migrate_to
from tests.support.processes import environment_for, tradehall
from tradehall.migrate import migrate

STORED = """
    INSERT INTO people (id, email, name, is_operator)
    SELECT gen_random_uuid(), name || '@acme.example', name, false FROM unnest('{ann, bob}'::text[]) name;
    INSERT INTO publishers (id, person_id, name, website, support_email) SELECT id, id, 'Acme', '', '' FROM people;
    INSERT INTO apps (slug, publisher_id, secret_salt) SELECT 'memory', id, id FROM publishers LIMIT 1;
    INSERT INTO app_versions (id, app, version, manifest, tools, protocol, category, search_text, review, review_note)
    VALUES (gen_random_uuid(), 'memory', '1.0.0', '{}', '[]', '', 'other', '', 'approved', '');
    INSERT INTO workspaces (id, slug, name, country, currency, timezone, tax_registered, tools_version, event_topics,
                            agents_paused, held_tools)
    SELECT id, name, name, 'GB', 'GBP', 'UTC', true, 1, '{}', false, '{}' FROM people;
    INSERT INTO installations (workspace_id, id, app, version_id, pinned, sealed_settings, installed_by)
    SELECT w.id, w.id, v.app, v.id, false, '', w.id FROM workspaces w, app_versions v"""


async def store(own, db):
    await migrate_to(own, "0002")
    await db.execute(STORED)
    for (key,) in await db.fetch("SELECT id FROM installations"):
        sealed = seal_settings(Vault(own.secret_key), key, {})
        await db.execute("UPDATE installations SET sealed_settings = $2 WHERE id = $1", key, sealed)


async def test_publishers_of_one_name_and_shared_installations_survive_and_the_operator_can_list_them(own, db):
    await store(own, db)
    await migrate(own)
    assert await db.fetchval("SELECT array_agg(name) FROM publishers") == ["Acme", "Acme"]
    listed = await tradehall(environment_for(own), "app", "without-tenancy")
    assert listed.stderr == ""
    assert listed.stdout.splitlines() == [f"memory 1.0.0 in {slug}, shared by 2 workspaces" for slug in ("ann", "bob")]


NOTES = """
    INSERT INTO roles (workspace_id, name, description, permissions) SELECT id, 'sales', '', '{}' FROM workspaces;
    INSERT INTO memberships (workspace_id, person_id, role) SELECT id, id, 'sales' FROM workspaces;
    UPDATE app_versions SET manifest = '{"name": "Memory"}';
    INSERT INTO notes (workspace_id, id, text, record_id, author_id) SELECT id, id, slug, id, id FROM workspaces;
    INSERT INTO audit_entries (workspace_id, id, at, person_id, channel, via_app, tool, outcome, replayed, duration_ms,
                               millicredits, digest)
    SELECT id, id, now(), id, 'app', CASE WHEN slug = 'ann' THEN 'memory' END, 'addNote', 'ok', false, 1, 0, ''
    FROM workspaces;
    INSERT INTO audit_links (workspace_id, record_id, call_id, event)
    SELECT id, id, id, 'note.created' FROM workspaces"""


async def test_a_note_that_an_app_wrote_earlier_becomes_the_apps(own, db):
    await store(own, db)
    await migrate_to(own, "0030")
    await db.execute(NOTES)
    await migrate(own)
    assert dict(await db.fetch("SELECT text, app_name FROM notes")) == {"ann": "Memory", "bob": None}


# Ann agreed and is now in sales, with a limit on her agents. Bob agreed and has left.
BACKGROUND = """
    UPDATE app_versions SET manifest = '{"name": "Memory", "permissions": ["contacts.write", "invoices.approve"]}';
    INSERT INTO roles (workspace_id, name, description, permissions)
    SELECT id, unnest('{sales, viewer}'::text[]), '', '{}' FROM workspaces;
    INSERT INTO memberships (workspace_id, person_id, role, removed_at)
    SELECT id, id, 'sales', CASE WHEN slug = 'bob' THEN now() END FROM workspaces;
    INSERT INTO connections (workspace_id, id, person_id, channel, name, read_only, revoked_at)
    SELECT workspace_id, person_id, person_id, 'app', 'Memory', false, removed_at FROM memberships;
    UPDATE installations SET background_connection_id = id;
    INSERT INTO agent_limits (workspace_id, id, person_id, connection_id, measure, period, amount)
    SELECT id, gen_random_uuid(), id, CASE WHEN own THEN id END, measure, 'day', amount FROM workspaces,
    (VALUES (true, 'invoiced', 500), (false, 'invoiced', 200), (true, 'credited', 30)) l (own, measure, amount);
    INSERT INTO agent_tallies (workspace_id, measure, day, person_id, connection_id, amount)
    SELECT id, 'invoiced', current_date, id, id, 70 FROM workspaces;
    INSERT INTO audit_entries (workspace_id, id, at, person_id, channel, via_app, tool, outcome, replayed, duration_ms,
                               millicredits, digest)
    SELECT id, gen_random_uuid(), now(), id, 'app', unnest('{memory, NULL}'::text[]), 'createInvoice', 'ok', false, 1,
           0, '' FROM workspaces;
    INSERT INTO idempotency_keys (workspace_id, person_id, tool, key, fingerprint, call_id)
    SELECT workspace_id, person_id, tool, coalesce(via_app, 'own'), '', id FROM audit_entries"""


async def test_background_access_and_keys_pass_to_the_app_which_gains_nothing(own, db):
    await store(own, db)
    await db.execute(BACKGROUND)
    await migrate(own)
    ann, bob = [row["id"] for row in await db.fetch("SELECT id FROM workspaces ORDER BY slug")]
    app = app_person_id(ann, "memory")
    await db.execute("UPDATE memberships SET removed_at = now() WHERE person_id = $1", ann)
    [caller] = await db.fetch("SELECT * FROM caller_for_connection('ann', $1)", ann)
    assert (caller["person_id"], caller["email"], caller["role"]) == (app, "Memory (app)", APP_ROLE)
    assert caller["permissions"] == ["app.memory.read", "app.memory.write", "contacts.write"]
    assert await db.fetch("SELECT FROM caller_for_connection('bob', $1)", bob) == []
    limits = "SELECT measure, amount FROM agent_limits WHERE (person_id, connection_id) = ($1, $2)"
    amounts = dict(await db.fetch(limits, app, ann))
    assert (amounts["credited"], amounts["invoiced"]) == (30, 200)
    assert await db.fetchval("SELECT amount FROM agent_tallies WHERE person_id = $1", app) == 70
    for workspace_id in (ann, bob):
        keys = "SELECT array_agg(key) FROM idempotency_keys WHERE person_id = $1"
        assert await db.fetchval(keys, app_person_id(workspace_id, "memory")) == ["memory"]
