"""Spoiled requests to what programs call: MCP in both eras, OAuth, the apps' routes and the agent's."""

import json
from urllib.parse import urlencode

from marketplace.publishing.publishers import create_publisher_token, ensure_publisher
from tests.fuzz import edges
from tests.fuzz.calling import ERAS, envelope
from tests.support.accounts import stranger
from tests.support.apps import manifest_for
from tests.support.oauth import CALLBACK, register

_INTERNAL_ERROR = '"code":-32603'
_BODIES = [b"", b"null", b"[]", b"{", b"\xff\xfe", b"[" * 5000, b'{"a":' * 300 + b"1" + b"}" * 300, b"9" * 5000]
_HEADERS = ["authorization", "content-type", "accept", "origin", "x-api-key", "idempotency-key", "last-event-id"]
_ANSWERS = {"inputResponses": {"sure": {"action": "accept", "content": {"agreed": True}}}, "requestState": "a.b"}


async def spoil_and_post(world, http, url, body, headers, *, form=False):
    dice, today = world.dice, world.today
    if (chance := dice.random()) < 0.2:
        name = dice.choice([*headers, *_HEADERS])
        value = dice.choice([b"", b"Bearer ", b"Bearer tha_", b"Basic "]) + edges.header(dice, today)
        headers = headers | {name: value.strip()}
    else:
        body = edges.damaged(dice, today, body)
    if form and isinstance(body, dict):
        content = urlencode({name: edges.in_bytes(str(value)) for name, value in body.items()})
    else:
        content = dice.choice(_BODIES) if chance > 0.95 else json.dumps(body)
    response = await http.post(url, content=content, headers=headers)
    if response.status_code in (500, 503) or _INTERNAL_ERROR in response.text or "internal_error" in response.text:
        world.fault((url, content, headers.keys(), response.text))
    return response.status_code


async def spoil_mcp(world, http, times):
    [app], [invoice, *_] = world.fixed["app"], await world.real("invoice_id")
    requests = [
        ("initialize", {"protocolVersion": ERAS[1], "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}),
        ("server/discover", {}),
        ("notifications/cancelled", {"requestId": 1}),
        ("tools/list", {"cursor": "a"}),
        ("tools/call", {"name": "getInvoice", "arguments": {"invoice_id": invoice}}),
        ("tools/call", {"name": "updateCompany", "arguments": {"city": "Hull"}, "inputResponses": {"approval_1": {}}}),
        (
            "tools/call",
            {"name": "runPlan", "arguments": {"steps": [{"tool": "getCompany"}]}, "_meta": {"progressToken": 1}},
        ),
        ("tools/call", {"name": f"{app}_confirm", "arguments": {"what": "it"}} | _ANSWERS),
        ("resources/list", {}),
        ("resources/read", {"uri": f"tradehall://invoices/{invoice}"}),
    ]
    statuses = set()
    for _ in range(times):
        junk = edges.header(world.dice, world.today).decode("ascii", "ignore")
        uris = [f"tradehall://{path}{junk}" for path in ("ledger/accounts/", "reports/aged?cursor=", "reports/tax?")]
        for method, params in [*requests, ("resources/read", {"uri": world.dice.choice(uris)})]:
            message, headers = envelope(world.dice.choice(ERAS), method, params)
            if world.dice.random() < 0.6:
                message["params"] = edges.damaged(world.dice, world.today, message["params"])
            statuses.add(
                await spoil_and_post(world, http, world.business.workspace.mcp_url, message, headers | world.headers)
            )
    assert {200, 400} <= statuses


async def spoil_oauth(world, server, times):
    metadata = {"client_name": "Agent", "redirect_uris": [CALLBACK], "grant_types": ["authorization_code"]}
    metadata |= {"token_endpoint_auth_method": "client_secret_basic", "scope": "read", "response_types": ["code"]}
    metadata |= {"application_type": "web", "jwks": {"keys": [{"kty": "EC", "crv": "P-256", "x": "a", "y": "b"}]}}
    form = {"content-type": "application/x-www-form-urlencoded"}
    for _ in range(times):
        async with stranger(server) as http:
            program, owner = await register(http), world.business.owner
            client = {"client_id": program.client_id, "resource": owner.workspace.mcp_url}
            refresh = (await program.connect(owner))["refresh_token"]
            redeem = {
                "code": await program.code_from(owner),
                "redirect_uri": CALLBACK,
                "code_verifier": program.verifier,
            }
            signed = {"client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"}
            claims = edges.damaged(
                world.dice, world.today, {"iss": program.client_id, "sub": program.client_id, "exp": 1}
            )
            signed["client_assertion"] = ".".join(
                map(edges.packed, ({"alg": "ES256", "kid": "a"}, claims, "a"))
            ).replace("=", "")
            for path, fields in 2 * [
                ("token", {"grant_type": "authorization_code"} | redeem),
                ("token", {"grant_type": "refresh_token", "refresh_token": refresh, "scope": "read"}),
                ("token", {"grant_type": "refresh_token", "refresh_token": refresh} | signed),
                ("revoke", {"token": refresh, "token_type_hint": "refresh_token"}),
            ]:
                await spoil_and_post(world, http, f"/oauth/{path}", client | fields, form, form=True)
            for _ in range(4):
                await spoil_and_post(world, http, "/oauth/register", metadata, {"content-type": "application/json"})


async def spoil_apps_and_agent(world, http, times):
    workspace, [app] = world.business.workspace, world.fixed["app"]
    async with world.business.runtime.database.transaction() as db:
        publisher = await ensure_publisher(db, world.business.owner.email)
        publishing = {"authorization": f"Bearer {await create_publisher_token(db, publisher.id, 'Fuzz')}"}
    listing = {"description": "# Hours", "settings": {"rate": {"label": "Rate"}}, "permissions": ["contacts.read"]}
    for _ in range(times):
        manifest = manifest_for(world.fixed["app_url"][0], {"add": {"access": "read", "credits": 1}}, **listing)
        submission = {"manifest": edges.damaged(world.dice, world.today, manifest), "headers": {"x-key": "a"}}
        for url, body, headers in [
            ("/api/apps/versions", submission, publishing),
            ("/api/apps/versions", {"manifest": manifest}, publishing),
            ("/api/apps/token", {"app": app, "workspace_id": str(workspace.id)}, publishing),
            (f"{workspace.address}/api/agent", {"request": "Hello.", "max_credits": 5}, world.headers),
            (f"{workspace.address}/api/tools/createContact", {"name": "Alder"}, world.headers),
        ]:
            await spoil_and_post(world, http, url, body, headers)


async def test_no_request_makes_an_endpoint_fail(world, server, http, effort):
    await spoil_mcp(world, http, 8 * effort)
    await spoil_oauth(world, server, 4 * effort)
    await spoil_apps_and_agent(world, http, 4 * effort)
    await world.verdict()
