"""Schemathesis holds the REST API to its own OpenAPI document."""

import asyncio

import hypothesis
import schemathesis
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
    status_code_conformance,
)

_CHECKS = [
    not_a_server_error,
    status_code_conformance,
    content_type_conformance,
    response_headers_conformance,
    response_schema_conformance,
]


def cases_of(operation, mode, seed, count):
    cases = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=count,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(operation.as_strategy(mode))
    def collect(case):
        cases.append(case)

    collect()
    return cases


async def with_real_records(world, body):
    """A generated id is only ever not found."""
    if isinstance(body, list):
        return [await with_real_records(world, each) for each in body]
    if not isinstance(body, dict):
        return body
    body = {name: await with_real_records(world, value) for name, value in body.items()}
    for name, value in body.items():
        if isinstance(value, str) and (name == "webhook_url" or world.dice.random() < 0.8):
            body[name] = world.dice.choice(await world.real(name) or [value])
    return body


async def test_the_api_answers_as_its_document_says(world, http, seed, effort):
    address = world.business.workspace.address
    document = (await http.get(f"{address}/api/openapi.json", headers=world.headers)).json()
    schema = schemathesis.openapi.from_dict(document)
    schema.validate()
    # A fault of the app's own is rightly a 502.
    schema.config.checks.not_a_server_error.expected_statuses = ["2xx", "4xx", "502"]
    paths = list(document["paths"])
    statuses = []
    for path in paths if effort > 1 else world.dice.sample(paths, 6):
        for mode in GenerationMode:
            for case in cases_of(schema[path]["POST"], mode, seed, 3 if effort == 1 else effort):
                case.body = await with_real_records(world, case.body)
                # It sends from this thread, and the server runs on this one's loop.
                response = await asyncio.to_thread(case.call, address, headers=world.headers, proxies={"http": ""})
                statuses.append(response.status_code)
                try:
                    case.validate_response(response, _CHECKS)
                except FailureGroup as failures:
                    world.fault((path, case.body, [f"{each.title}: {each.message}" for each in failures.exceptions]))
        await world.recover()
    print(f"REACHED a success in {statuses.count(200)} of {len(statuses)} requests.")
    await world.verdict()
    assert {200, 422} <= set(statuses)
