"""Logs, metrics and traces, as an operator gets them from a real `tradehall serve`."""

import asyncio
import json
import os
import sys
from types import SimpleNamespace

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families
from starlette.requests import Request
from starlette.responses import Response

from tests.marketplace.sample import Sample
from tests.support.apps import install_app, serving
from tests.support.business import eventually
from tests.support.processes import Launcher, unused_port

TRACE, CALLERS_SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
TRACEPARENT = f"00-{TRACE}-{CALLERS_SPAN}-01"


@pytest.fixture(scope="module")
async def sample(runtime):
    sample = Sample()
    async with serving(runtime, sample) as sample.origin:
        yield sample


@pytest.fixture(scope="module")
async def watched(runtime, sample, tmp_path_factory):
    spans, log, metrics_port = [], tmp_path_factory.mktemp("log") / "log", unused_port()

    async def collect(scope, receive, send):
        batch = ExportTraceServiceRequest.FromString(await Request(scope, receive).body())
        spans.extend(span for origin in batch.resource_spans for part in origin.scope_spans for span in part.spans)
        await Response()(scope, receive, send)

    launcher = Launcher(runtime.settings)
    async with serving(runtime, collect, lifespan="off") as collector:
        with log.open("w") as stderr:
            served = await launcher.serve(
                workers=2,
                stderr=stderr,
                TRADEHALL_LOG_REQUESTS="true",
                TRADEHALL_METRICS_ADDRESS=str(metrics_port),
                TRADEHALL_PRIVATE_APP_ORIGINS=sample.origin,
                OTEL_EXPORTER_OTLP_ENDPOINT=collector,
                OTEL_BSP_SCHEDULE_DELAY="100",
            )
        yield SimpleNamespace(url=served.url, spans=spans, log=log, metrics=f"http://127.0.0.1:{metrics_port}/metrics")
        await launcher.stop_all()


async def test_each_request_has_an_id_in_its_answer_and_its_log_line_and_no_secret(watched, business, http):
    address = f"{watched.url}/w/{business.workspace.slug}"
    headers = business.owner.headers | {"x-request-id": "from-the-proxy-1"}
    call = await http.post(f"{address}/api/tools/searchContacts", headers=headers)
    page = await http.get(f"{watched.url}/verify/a-secret-link?code=a-secret-code", headers={"x-request-id": "a b"})
    lines = {line["request_id"]: line for line in map(json.loads, watched.log.read_text().splitlines())}

    line = lines[call.headers["x-request-id"]]
    assert (line["request_id"], line["workspace"]) == ("from-the-proxy-1", business.workspace.slug)
    assert (line["route"], line["status"]) == ("/w/{slug}/api/tools/{name}", 200)
    assert len(page.headers["x-request-id"]) == 32
    assert lines[page.headers["x-request-id"]]["route"] == "/verify/{token}"
    assert not [secret for secret in (business.owner.token, "a-secret") if secret in watched.log.read_text()]


async def test_a_secret_that_an_error_quotes_is_hidden_whoever_logs_it(owner):
    program = """if True:
        import logging, sys, structlog
        from services.base.logs import configure_logs
        configure_logs()
        for log in (structlog.get_logger(), logging.getLogger("library")):
            try:
                raise ValueError(sys.argv[1])
            except ValueError:
                log.exception("It failed")"""
    quoted = f"{owner.token} postgresql://web:hunter2@db/books sk_test_12345678"
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", program, quoted),
        env=os.environ | {"TRADEHALL_STRIPE_SECRET_KEY": "sk_test_12345678"},
        stderr=asyncio.subprocess.PIPE,
    )
    errors = [json.loads(line)["exception"].splitlines()[-1] for line in (await process.communicate())[1].splitlines()]
    assert errors == ["ValueError: [secret] postgresql://web:[secret]@db/books [secret]"] * 2


async def test_metrics_add_up_over_the_workers_and_are_not_on_the_public_port(watched, business, http):
    tools = f"{watched.url}/w/{business.workspace.slug}/api/tools"
    calls = [("createContact", {"name": "Acme"})] * 12 + [("createContact", {}), ("madeUpName", {})]
    await asyncio.gather(*(http.post(f"{tools}/{name}", headers=business.owner.headers, json=a) for name, a in calls))

    async def read():
        text = (await http.get(watched.metrics)).text
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        found = {(sample.name, *sorted(sample.labels.values())): sample.value for sample in samples}
        return found.get(("tradehall_worker_starts_total", "web")) == 2 and (text, found)

    text, found = await eventually(read)
    assert found["tradehall_calls_total", "createContact", "ok", "token"] == 12
    assert found["tradehall_calls_total", "createContact", "invalid_input", "token"] == 1
    assert found["tradehall_call_seconds_count", "createContact"] == 13
    assert found["tradehall_worker_memory_bytes", "web"] > 50e6
    assert "madeUpName" not in text
    assert business.workspace.slug not in text
    assert (await http.get(f"{watched.url}/metrics")).status_code == 404


@pytest.mark.parametrize("era", ["modern", "legacy"])
async def test_a_callers_trace_runs_through_the_call_and_into_the_app(watched, business, sample, era):
    slug = await install_app(business, sample.manifest({"add": "read"}, era))
    async with business.owner.mcp(f"{watched.url}/w/{business.workspace.slug}/api/mcp") as client:
        meta = {"traceparent": TRACEPARENT, "baggage": "customer=acme"}
        result = await client.call_tool(f"{slug}_add", {"a": 1, "b": 2}, meta=meta)

    async def exported():
        spans = {span.name: span for span in watched.spans if span.trace_id.hex() == TRACE and slug in span.name}
        return len(spans) == 2 and (spans[f"tools/call {slug}_add"], spans[f"app {slug}"])

    call, to_app = await eventually(exported)
    assert (call.parent_span_id.hex(), to_app.parent_span_id) == (CALLERS_SPAN, call.span_id)
    assert result.meta["tradehall/call_id"] in [attribute.value.string_value for attribute in call.attributes]
    received = sample.calls[-1]
    assert received["meta"]["traceparent"] == f"00-{TRACE}-{to_app.span_id.hex()}-01"
    assert received["headers"]["traceparent"] == received["meta"]["traceparent"]
    assert "acme" not in str(received)
    assert business.owner.token not in str(watched.spans)


@pytest.mark.parametrize(("sent", "passed_on"), [(TRACEPARENT, TRACEPARENT), ("junk", None)])
async def test_a_trace_reaches_the_app_though_nothing_is_exported(business, sample, http, sent, passed_on):
    slug = await install_app(business, sample.manifest({"add": "read"}))
    headers = business.owner.headers | {"traceparent": sent}
    await http.post(f"{business.workspace.address}/api/tools/{slug}_add", headers=headers, json={"a": 1, "b": 2})
    assert sample.calls[-1]["meta"].get("traceparent") == passed_on
