"""The Compose files as Compose reads them, and the Caddyfile as Caddy does. No container is started."""

import json
import re
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.deployments import check_command, check_variables
from tradehall.example_apps import module_of

FOLDER = Path(__file__).parents[2] / "infra/compose"
ASKED = re.findall(r"^(\w+)=$", (FOLDER / "example.env").read_text(), re.MULTILINE)
FILLED = {name: f"given-{name.lower()}" for name in ASKED}
HOSTS = {"WORKSPACE_DOMAIN": "example.com", "WILDCARD_FOLDER": "/etc/wildcard"}
CONFIG = ("docker-compose", "--env-file", "compose/example.env", "--file", "compose/compose.yaml")


@pytest.fixture(scope="module")
def project(run):
    return json.loads(run(*CONFIG, "--profile", "owner", "config", "--format", "json", **FILLED))


@pytest.mark.parametrize("missing", ASKED)
def test_nothing_that_the_example_asks_for_has_a_default(run, missing):
    assert missing in run(*CONFIG, "config", fails=True, **FILLED | {missing: ""})


def test_tradehall_knows_its_commands_and_variables(project):
    for name in ("web", "worker", "migrate"):
        check_command(project["services"][name]["command"])
        check_variables(project["services"][name]["environment"])
        assert project["services"][name]["read_only"]


def test_backups_are_made_on_request_with_the_keys_and_programs_as_new_as_the_server(project):
    owner, web = project["services"]["owner"], project["services"]["web"]
    check_variables(owner["environment"])
    assert web["environment"].items() <= owner["environment"].items()
    assert (owner["profiles"], list(owner["depends_on"])) == (["owner"], ["postgres"])
    # The image takes them from the embedded server, and pg_dump refuses a server that is newer than itself.
    [client] = re.findall(r"/postgresql-(\d+)", (FOLDER.parents[1] / "tradehall/embedded/linux-64.txt").read_text())
    assert int(client) >= int(project["services"]["postgres"]["image"].removeprefix("postgres:"))


def test_no_worker_is_the_owner_and_only_caddy_is_reached_or_believed(project):
    def services_where(fits):
        return {name for name, service in project["services"].items() if fits(service)}

    owners = services_where(lambda service: FILLED["OWNER_PASSWORD"] in json.dumps(service))
    assert owners == {"migrate", "owner", "postgres"}
    assert services_where(lambda service: "ports" in service) == {"caddy"}
    assert services_where(lambda service: "front" in service["networks"]) == {"caddy", "web"}
    [front] = project["networks"]["front"]["ipam"]["config"]
    assert project["services"]["web"]["environment"]["FORWARDED_ALLOW_IPS"] == front["subnet"]


def test_the_host_form_reaches_both_kinds_of_worker(run):
    arguments = (*CONFIG, "--file", "compose/compose.hosts.yaml", "config", "--format", "json")
    services = json.loads(run(*arguments, **FILLED, **HOSTS))["services"]
    addresses = {services[name]["environment"]["TRADEHALL_WORKSPACE_URL"] for name in ("web", "worker")}
    assert addresses == {"https://{slug}.example.com"}


@pytest.mark.parametrize("hosts", [["books.example.com"], ["books.example.com", "*.example.com"]])
def test_caddy_passes_each_host_to_the_web_workers(run, tmp_path, hosts):
    (tmp_path / "Caddyfile").write_text((FOLDER / "Caddyfile").read_text())
    if len(hosts) > 1:
        (tmp_path / "sites").mkdir()
        (tmp_path / "sites/workspaces.caddy").write_text((FOLDER / "workspaces.caddy").read_text())
    adapted = json.loads(run("caddy", "adapt", "--config", tmp_path / "Caddyfile", TRADEHALL_HOST=hosts[0], **HOSTS))
    [server] = adapted["apps"]["http"]["servers"].values()
    routed = [route["match"][0]["host"][0] for route in server["routes"] if '"web:8000"' in json.dumps(route)]
    assert (server["listen"], routed) == ([":443"], hosts)


def test_the_apps_get_none_of_our_secrets_and_caddy_finds_their_ports(run):
    arguments = (*CONFIG, "--file", "compose/compose.apps.yaml", "config", "--format", "json")
    services = json.loads(run(*arguments, **FILLED, APPS_HOST="apps.example.com", BANK_FEED_SECRET_KEY="k"))["services"]
    routes = run("caddy", "adapt", "--adapter", "caddyfile", "--config", FOLDER / "apps.caddy", APPS_HOST="a.example")
    for slug in ("shop-orders", "bank-feed"):
        app = services[slug]
        assert (app["command"], list(app["networks"])) == ([module_of(slug)], ["apps"])
        assert [name for name, value in FILLED.items() if value in json.dumps(app)] == ["TRADEHALL_HOST"]
        manifest = json.loads(files(module_of(slug)).joinpath("tradehall-app.json").read_text())
        assert f'"{slug}:{urlsplit(manifest["url"]).port}"' in routes
    assert set(services["caddy"]["networks"]) == {"front", "apps"}
