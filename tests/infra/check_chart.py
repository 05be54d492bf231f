"""The Helm chart, linted, and put to a real Kubernetes API server on loopback. It has no nodes, so no pod runs."""

import re
import secrets
import ssl
import subprocess
from contextlib import ExitStack, suppress

import httpx2
import pytest
from joserfc.jwk import RSAKey

from tests.support.business import eventually
from tests.support.deployments import check_command, check_variables
from tests.support.processes import unused_port

EXAMPLE = ("helm", "--values", "helm/example-values.yaml")
EVERYTHING = (
    *("--set", "workspaceDomain=example.com,metrics.enabled=true,ingress.className=public,serviceAccountName=books"),
    *("--set", "web.autoscaling.enabled=false,worker.autoscaling.enabled=true,image.pullSecrets={registry}"),
    *("--set", "volumes[0].name=ca,volumes[0].secret.secretName=ca,volumeMounts[0].name=ca"),
    *("--set", "volumeMounts[0].mountPath=/ca,settings.TRADEHALL_SIGN_UP=closed,nodeSelector.pool=books"),
)


@pytest.fixture(scope="module")
async def cluster(programs, tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("cluster"), secrets.token_hex()
    port, store, peer = unused_port(), *(f"http://127.0.0.1:{unused_port()}" for _ in range(2))
    (folder / "tokens").write_text(f"{token},checker,1,system:masters\n")
    (folder / "key").write_bytes(RSAKey.generate_key(2048).as_pem(private=True))
    commands = {
        "etcd": f"--listen-client-urls={store} --advertise-client-urls={store} --listen-peer-urls={peer} "
        f"--initial-advertise-peer-urls={peer} --initial-cluster=default={peer}",
        "kube-apiserver": f"--etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port} --cert-dir=. "
        "--advertise-address=127.0.0.1 --endpoint-reconciler-type=none --token-auth-file=tokens "
        "--service-account-key-file=key --service-account-signing-key-file=key --service-account-issuer=checks",
    }
    options = {"base_url": f"https://127.0.0.1:{port}", "headers": {"Authorization": f"Bearer {token}"}, "timeout": 60}

    async def ready():
        assert all(server.poll() is None for server in servers), (folder / "log").read_text()[-3000:]
        with suppress(OSError, httpx2.TransportError):
            trust = ssl.create_default_context(cafile=folder / "apiserver.crt")
            http = stack.enter_context(httpx2.Client(verify=trust, trust_env=False, **options))
            return http.get("/readyz").is_success and http

    with ExitStack() as stack:
        log, servers = stack.enter_context((folder / "log").open("w")), []
        for name, flags in commands.items():
            command = [programs / name, *flags.split()]
            servers.append(stack.enter_context(subprocess.Popen(command, cwd=folder, env={}, stderr=log)))  # noqa: ASYNC220
            stack.callback(servers[-1].kill)
        http = await eventually(ready, 120)
        strictest = {"name": "books", "labels": {"pod-security.kubernetes.io/warn": "restricted"}}
        http.post("/api/v1/namespaces", json={"metadata": strictest}).raise_for_status()
        yield http


@pytest.fixture
def render(run, cluster):
    def render(*options, release="books"):
        """Each object as the server would store it, by kind and component. A warning fails too."""
        accepted = {}
        for document in run("helm", "template", release, *EXAMPLE, *options).split("---\n")[1:]:
            version, kind = re.search(r"^apiVersion: (\S+)\nkind: (\S+)", document, re.MULTILINE).groups()
            plural = kind.lower() + ("es" if kind.endswith("s") else "s")
            answer = cluster.post(
                f"/{'apis' if '/' in version else 'api'}/{version}/namespaces/books/{plural}",
                params={"dryRun": "All", "fieldValidation": "Strict"},
                headers={"Content-Type": "application/yaml"},
                content=document,
            )
            assert (answer.status_code, answer.headers.get("warning")) == (201, None), answer.text
            accepted[kind, answer.json()["metadata"]["labels"]["app.kubernetes.io/component"]] = answer.json()
        return accepted

    return render


def container_of(workload):
    [container] = workload["spec"]["template"]["spec"]["containers"]
    return container


def variables_of(workload):
    return {each["name"]: each.get("valueFrom") or each.get("value") for each in container_of(workload)["env"]}


@pytest.mark.parametrize("options", [(), EVERYTHING], ids=["example", "everything"])
def test_helm_kubernetes_and_tradehall_accept_it(run, render, options):
    run("helm", "lint", "--strict", *EXAMPLE, *options)
    objects = render(*options, release="a" * 53)
    workloads = {component: each for (kind, component), each in objects.items() if kind in ("Deployment", "Job")}
    for component, workload in workloads.items():
        check_command(container_of(workload)["args"])
        check_variables(variables := variables_of(workload))
        assert bool(variables["TRADEHALL_DATABASE_OWNER_URL"]) == (component == "migrate")
        assert container_of(workload)["securityContext"]["readOnlyRootFilesystem"]
    labels = {component: each["spec"]["template"]["metadata"]["labels"] for component, each in workloads.items()}
    selector = objects["Service", "web"]["spec"]["selector"]
    assert [component for component in labels if selector.items() <= labels[component].items()] == ["web"]
    scaled = "worker" if options else "web"
    target = objects["HorizontalPodAutoscaler", scaled]["spec"]["scaleTargetRef"]
    assert target["name"] == workloads[scaled]["metadata"]["name"]


def test_the_host_form_is_routed_and_metrics_are_not(render):
    objects = render(*EVERYTHING)
    ingress = objects["Ingress", "web"]["spec"]
    hosts = ["books.example.com", "*.example.com"]
    assert ([rule["host"] for rule in ingress["rules"]], ingress["tls"][0]["hosts"]) == (hosts, hosts)
    assert variables_of(objects["Deployment", "worker"])["TRADEHALL_WORKSPACE_URL"] == "https://{slug}.example.com"
    assert [port["name"] for port in objects["Service", "web"]["spec"]["ports"]] == ["http"]


@pytest.mark.parametrize(
    ("value", "named"),
    [
        ("existingSecret=", "existingSecret"),
        ("host=https://books.example.com", "host"),
        ("trustedProxies={*}", "trustedProxies"),
        ("web.replica=3", "replica"),
        ("settings.TRADEHALL_SECRET_KEY=plain", "from a Secret"),
    ],
)
def test_a_missing_or_wrong_value_is_refused(run, value, named):
    assert named in run("helm", "template", *EXAMPLE, "--set", value, fails=True)
