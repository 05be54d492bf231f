"""The API as plain HTTP: REST, the MCP endpoint's edges, and bad input."""

import json

import jsonschema_rs
import pytest

from tests.support.books import line
from tests.support.processes import unused_port

ID = "0199c3a2-7b1e-7c55-9d0a-3f6b2e8c4a10"
MCP_HEADERS = {"content-type": "application/json", "accept": "application/json, text/event-stream"}


def invoice_with(**details):
    return json.dumps({"type": "sales_invoice", "lines": [line(1, 20) | details]})


BAD_INPUT = [
    ("createContact", '{"name": 7}', "name"),
    ("createContact", '{"name": "a\\u0000b"}', "NUL"),
    ("createContact", '{"name": "A", "\\u0000": 1}', "NUL"),
    ("createContact", '{"name": "  "}', "empty"),
    ("createContact", '{"name": "A", "emial": "a@b.example"}', "Did you mean email"),
    ("createContact", '{"name": "A", "email": "nobody"}', "email"),
    ("createContact", '{"name": "A", "currency": "XXX"}', "not a currency"),
    ("createContact", '{"name": "A", "idempotency_key": {}}', "idempotency_key"),
    ("createContact", '{"name": "A", "notes": ' + "[" * 40 + "]" * 40 + "}", "nested"),
    ("createContact", json.dumps({"name": "A" * 301}), "300"),
    ("getDeal", '{"deal_id": "Acme"}', "not an id"),
    ("searchContacts", '{"cursor": "%%%é"}', "next_cursor"),
    ("searchContacts", '{"limit": 1' + "0" * 40 + "}", "too large"),
    ("createInvoice", invoice_with(unit_price=float("nan")), "finite"),
    ("createInvoice", invoice_with(unit_price="Infinity"), "finite"),
    ("createInvoice", invoice_with(unit_price=1e300), "digits"),
    ("createInvoice", invoice_with(unit_price="1e-999999999"), "decimal places"),
    ("createInvoice", invoice_with(unit_price="1e999999999"), "digits"),
    ("createInvoice", invoice_with(unit_price=1e12, quantity=1e10), "digits"),
    ("createInvoice", invoice_with(unit_price="1.204,50"), "plain number"),
    ("createInvoice", invoice_with(unit_price=True), "number"),
    ("createInvoice", invoice_with(tax_rate=101), "100"),
    ("createInvoice", invoice_with(price=1), "Unknown argument. Known here: item_id, sku, description, unit_price"),
    ("createInvoice", '{"type": "sales_invoice", "invoice_date": "2027-02-30"}', "real date"),
    ("createInvoice", '{"type": "sales_invoice", "invoice_date": 0}', "real date"),
    (
        "createInvoice",
        json.dumps({"type": "sales_invoice", "lines": json.dumps([line(1, description="a\0")])}),
        "NUL",
    ),
    ("createInvoice", '{"type": "invoice"}', "sales_invoice"),
]


@pytest.fixture
def rest(http, owner):
    async def post(tool, body="{}", **headers):
        return await http.post(
            f"{owner.workspace.address}/api/tools/{tool}", content=body, headers=owner.headers | headers
        )

    return post


@pytest.fixture
def mcp(http, owner):
    async def post(body, **headers):
        return await http.post(owner.workspace.mcp_url, content=body, headers=owner.headers | MCP_HEADERS | headers)

    return post


def call_of(tool, arguments):
    params = f'{{"name": "{tool}", "arguments": {arguments}}}'
    return f'{{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {params}}}'


async def test_bad_arguments_get_a_sentence_and_change_nothing_by_either_way_in(rest, mcp, business, owner):
    for tool, arguments, hint in BAD_INPUT:
        problem = await rest(tool, arguments)
        assert (problem.status_code, problem.headers["content-type"]) == (422, "application/problem+json"), arguments
        assert hint in problem.json()["detail"]
        result = (await mcp(call_of(tool, arguments))).json()["result"]
        assert (result["isError"], result["content"][0]["text"]) == (True, problem.json()["detail"])
    assert await business.sql("SELECT FROM contacts UNION ALL SELECT FROM invoices") == []
    assert len((await owner.call("searchAuditLog", outcome="invalid_input", limit=100))["items"]) == 2 * len(BAD_INPUT)


@pytest.mark.parametrize("body", [b"{", b"\xff\xfe", b'{"name": "\\ud800"}', b"[" * 100_000, b"[]", b"7"])
async def test_a_malformed_body_is_refused(rest, mcp, body):
    assert (await rest("createContact", body)).status_code == 422
    answer = await mcp(body)
    assert (answer.status_code, "error" in answer.json()) == (400, True)


async def test_a_body_past_the_limit_is_refused(rest, mcp):
    async def endless():
        for _ in range(17):
            yield b" " * 2**20

    assert [(await rest("createContact", endless())).status_code, (await mcp(endless())).status_code] == [413, 413]


async def test_arguments_are_taken_as_clients_really_send_them(rest):
    lines = json.dumps([{"description": "[1]", "unit_price": "12.50", "quantity": None, "tax_rate": "20"}])
    made = (
        await rest("createInvoice", json.dumps({"type": "sales_invoice", "lines": lines, "reference": None}))
    ).json()
    assert (made["total"], made["lines"][0]["description"]) == (15, "[1]")


async def test_rest_gives_what_its_openapi_describes(http, rest, business, owner):
    first, again = [await rest("createContact", '{"name": "Acme"}', **{"Idempotency-Key": "k"}) for _ in range(2)]
    assert first.json() == again.json()
    url = f"{business.workspace.address}/api/openapi.json"
    described = (await http.get(url)).json()
    responses = described["paths"]["/api/tools/createContact"]["post"]["responses"]
    jsonschema_rs.validate(responses["200"]["content"]["application/json"]["schema"], first.json())
    missing = await rest("getContact", json.dumps({"contact_id": ID}))
    jsonschema_rs.validate(described["components"]["schemas"]["Problem"], missing.json())
    assert (missing.status_code, (await rest("nothing")).status_code) == (404, 404)
    limited = (await http.get(url, headers=(await business.member("warehouse")).headers)).json()
    assert "/api/tools/approveInvoice" in described["paths"].keys() - limited["paths"].keys()


async def test_a_missing_or_foreign_token_gets_the_challenge(mcp, new_business):
    for authorization in ("", f"Bearer {(await new_business()).owner.token}"):
        answer = await mcp(call_of("searchContacts", "{}"), Authorization=authorization)
        assert (answer.status_code, answer.json()["error"]["code"]) == (401, 4001)
        assert "resource_metadata=" in answer.headers["www-authenticate"]


@pytest.mark.parametrize("version", ["2025-03-26", "2025-06-18", "2025-11-25"])
async def test_the_old_revisions_are_served_without_a_session(http, mcp, owner, version):
    params = {"protocolVersion": version, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    answer = await mcp(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}))
    assert (f'"protocolVersion":"{version}"' in answer.text, "mcp-session-id" in answer.headers) == (True, False)
    listed = await mcp('{"jsonrpc": "2.0", "id": 2, "method": "tools/list"}', **{"mcp-protocol-version": version})
    assert "createInvoice" in [tool["name"] for tool in listed.json()["result"]["tools"]]
    for method in ("GET", "DELETE"):
        assert (await http.request(method, owner.workspace.mcp_url + "/", headers=owner.headers)).status_code == 405


async def test_a_page_of_another_origin_is_refused(server, mcp):
    statuses = [
        (await mcp(call_of("searchContacts", "{}"), origin=origin)).status_code
        for origin in (server, "https://evil.example")
    ]
    assert statuses == [200, 403]


async def test_the_host_form_serves_each_workspace_at_its_own_host(launch, http, owner, new_business):
    port = unused_port()
    served = await launch(port=port, TRADEHALL_WORKSPACE_URL=f"http://{{slug}}.localhost:{port}")
    for workspace, status in ((owner.workspace, 200), ((await new_business()).workspace, 401)):
        headers = owner.headers | MCP_HEADERS | {"host": f"{workspace.slug}.localhost:{port}"}
        answer = await http.post(f"{served.url}/api/mcp", content=call_of("searchContacts", "{}"), headers=headers)
        assert answer.status_code == status
    assert (
        f'"http://{workspace.slug}.localhost:{port}/.well-known/oauth-protected-resource/api/mcp"'
        in answer.headers["www-authenticate"]
    )
