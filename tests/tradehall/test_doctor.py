import json
import os
import socket

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.handlers import Sink

from services.base.settings import Settings
from tests.support.business import open_business
from tests.support.installations import empty, with_keys
from tests.support.processes import tradehall, unused_port
from tradehall.backup import note_backup
from tradehall.doctor import servers
from tradehall.doctor.examine import examine
from tradehall.doctor.settings import check_settings
from tradehall.migrate import migrate
from tradehall.wiring import running

SOUND = {
    "url": "https://books.example.com",
    "mail_from": "Books <books@example.com>",
    "smtp_url": "smtp://mail.example.com",
    "metrics_address": "9464",
    "database_url": "postgresql://web@db.example.com/books",
    "redis_url": "redis://cache.example.com",
    "secret_key": "k" * 32,
}
STRIPE = {"STRIPE_SECRET_KEY": "sk_live_1", "STRIPE_WEBHOOK_SECRET": "whsec_1"}


@pytest.fixture(autouse=True)
def behind_a_proxy(monkeypatch):
    monkeypatch.setenv("FORWARDED_ALLOW_IPS", "10.0.0.1")


def named(findings):
    return {finding.check: finding.level for finding in findings}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, {}),
        (STRIPE, {}),
        ({"URL": ""}, {"url": "problem"}),
        ({"URL": "https://127.0.0.1"}, {"url": "problem"}),
        ({"URL": "http://books.example.com"}, {"url": "problem"}),
        ({"WORKSPACE_URL": "http://{slug}.example.com"}, {"workspace_url": "problem"}),
        ({"DATABASE_URL": "", "REDIS_URL": ""}, {"embedded_postgres": "warning", "embedded_valkey": "warning"}),
        ({"SECRET_KEY": ""}, {"generated_key": "warning"}),
        ({"SMTP_URL": "", "MAIL_FROM": ""}, {"smtp": "problem", "mail_from": "problem"}),
        ({"PRIVATE_APP_ORIGINS": "http://apps.example"}, {"private_app_origins": "warning"}),
        ({"METRICS_ADDRESS": "10.0.0.5:9464"}, {}),
        ({"METRICS_ADDRESS": "[::]:9464"}, {"metrics": "warning"}),
        ({"METRICS_ADDRESS": "100.1.2.3:9464"}, {"metrics": "problem"}),
        (STRIPE | {"STRIPE_WEBHOOK_SECRET": ""}, {"stripe": "problem"}),
        (STRIPE | {"STRIPE_SECRET_KEY": ""}, {"stripe": "problem"}),
        (STRIPE | {"STRIPE_SECRET_KEY": "sk_test_1"}, {"stripe_test_mode": "problem"}),
    ],
)
def test_each_lacking_setting_is_named_alone(monkeypatch, changes, expected):
    for name, value in (SOUND | changes).items():
        monkeypatch.setenv(f"TRADEHALL_{name.upper()}", value)
    assert named(check_settings(Settings())) == expected


@pytest.mark.parametrize("trusted", ["", "*", "10.0.0.1, 0.0.0.0/0"])
def test_a_proxy_must_be_named(monkeypatch, trusted):
    monkeypatch.setenv("FORWARDED_ALLOW_IPS", trusted)
    assert named(check_settings(Settings(**SOUND))) == {"proxy": "warning"}


@pytest.fixture
def production(own, server):
    """It shares Valkey with the job worker of `server`."""
    mail = Controller(Sink(), hostname="127.0.0.1", port=unused_port(), ready_timeout=30)
    mail.start()
    local = {name: getattr(own, name) for name in ("database_url", "database_owner_url", "redis_url", "secret_key")}
    yield Settings(**SOUND | local | {"smtp_url": f"smtp://127.0.0.1:{mail.port}", "home": own.home})
    mail.stop()


async def test_a_sound_installation_passes_and_each_fault_in_it_is_named(production, db, monkeypatch):
    async def found(settings=production, **changes):
        return named(await examine(settings.model_copy(update=changes)))

    await migrate(production)
    assert await found() == {"operator": "warning", "backup": "warning"}
    assert await db.fetch("SELECT FROM secret_keys UNION ALL SELECT FROM audit_keys") == []
    async with running(production) as runtime:
        await open_business(runtime)
    await note_backup(production)
    await db.execute("UPDATE people SET is_operator = true")
    assert await found() == {}

    assert await found(with_keys(production, "n" * 32)) == {"secret_key": "problem"}
    assert await found(with_keys(production, "n" * 32, production.secret_key)) == {"old_keys": "warning"}
    assert await found(database_url=production.database_owner_url) == {"database": "problem"}
    assert await found(database_pool_size=100) == {"connections": "problem"}
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nobody = f"127.0.0.1:{closed.getsockname()[1]}"
        down = {"database_url": f"postgresql://a@{nobody}/a", "redis_url": f"redis://{nobody}"}
        assert set(await found(smtp_url=f"smtp://{nobody}", **down)) == {"postgres", "valkey", "smtp"}

    await db.execute(
        """UPDATE audit_entries SET at = at - interval '1 hour';
           UPDATE backups SET taken_at = taken_at - interval '3 days';
           UPDATE people SET email = 'owner@fellside.example';
           INSERT INTO outbox (workspace_id, id, kind, payload, attempts, run_after, failed_at)
           SELECT id, gen_random_uuid(), 'mail', '{}', 0, now() - interval '1 hour', failed
           FROM workspaces, unnest(ARRAY[now(), NULL]) failed"""
    )
    now = servers.time.time
    monkeypatch.setattr(servers, "time", type("Fast", (), {"time": lambda: now() + 60}))
    monkeypatch.setattr(servers, "_LOOKS_FOR_A_WORKER", 1)
    # No job worker uses this Valkey database.
    changes = {"redis_url": production.redis_url[:-1] + "9"}
    assert set(await found(database_url=production.database_url + "&synchronous_commit=off", **changes)) == {
        *("audit_backlog", "job_backlog", "failed_jobs", "job_worker", "backup", "demo", "operator"),
        *("clock", "synchronous_commit"),
    }
    monkeypatch.undo()
    await empty(db)
    assert (await found())["database"] == "problem"


async def test_the_command_makes_nothing_where_nothing_is_set_up(tmp_path):
    done = await tradehall(os.environ | {"TRADEHALL_HOME": str(tmp_path / "home")}, "doctor", "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"], list(tmp_path.iterdir())) == (1, False, [])
    assert {"url", "smtp", "not_running"} <= {finding["check"] for finding in report["findings"] if finding["fix"]}
