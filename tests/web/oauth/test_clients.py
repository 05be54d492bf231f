"""Registration, metadata documents and signed assertions."""

import secrets
import time

import httpx2
import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, OctKey, RSAKey
from starlette.responses import JSONResponse, RedirectResponse

from services.oauth import redirects
from tests.support.http_clients import ToLoopback
from tests.support.oauth import CALLBACK, Program, error_of, granted, second_installation


@pytest.mark.parametrize(
    "uri",
    [
        "http://agent.example/callback",
        "http://localhost.agent.example/callback",
        "http://localhost@agent.example/",
        "https://good.example\\@agent.example/",
        "https://agent.example/callback#part",
        "https://agent.example/callback\n",
        "https://*.example/callback",
        "javascript:alert(1)",
        "cursor://anysphere.cursor-mcp/other",
    ],
)
async def test_an_unsafe_redirect_cannot_be_registered(http, uri):
    assert error_of(await http.post("/oauth/register", json={"redirect_uris": [uri]})) == "invalid_redirect_uri"


@pytest.mark.parametrize(
    ("registered", "asked", "matches"),
    [
        ("http://localhost/callback", "http://localhost:53682/callback", True),
        ("http://127.0.0.1:33418/", "http://127.0.0.1:9/", True),
        ("http://[::1]/callback", "http://[::1]:4000/callback", True),
        ("http://localhost/callback", "http://localhost:53682/other", False),
        ("http://localhost/callback", "http://localhost:1@agent.example/callback", False),
        ("https://agent.example/callback", "https://agent.example:8443/callback", False),
        ("https://agent.example/callback", "https://agent.example/callback/../x", False),
    ],
)
def test_only_a_loopback_port_may_differ(registered, asked, matches):
    assert redirects.matches(registered, asked) is matches


@pytest.mark.parametrize(
    "body",
    [
        b"not json",
        b"[]",
        b"{}",
        b'{"redirect_uris": "https://agent.example"}',
        b'{"redirect_uris": ["https://agent.example"], "grant_types": ["client_credentials"]}',
        b'{"redirect_uris": ["https://agent.example"], "token_endpoint_auth_method": "tls_client_auth"}',
        b'{"redirect_uris": ["https://agent.example"], "token_endpoint_auth_method": "private_key_jwt"}',
        b'{"redirect_uris": ["https://agent.example"], "jwks": {"keys": [{"kty": "oct", "k": "c2VjcmV0"}]}}',
        b'{"redirect_uris": ["https://agent.example"], "jwks": {"keys": [{"kty": "RSA", "n": 1}]}}',
    ],
)
async def test_faulty_metadata_is_refused(http, body):
    assert error_of(await http.post("/oauth/register", content=body)) == "invalid_client_metadata"


async def test_registration_keeps_what_we_support_and_says_so(http):
    asked = {
        "client_name": "A\0gent\u202e" + "x" * 200,
        "redirect_uris": ["vscode://callback", redirects.CURSOR],
        "grant_types": ["authorization_code", "urn:ietf:params:oauth:grant-type:device_code"],
        "scope": "openid",
    }
    answer = (await http.post("/oauth/register", json=asked)).json()
    assert answer["client_name"] == "Agent" + "x" * 75
    assert answer["redirect_uris"] == [redirects.CURSOR]
    assert answer["grant_types"] == ["authorization_code", "refresh_token"]
    assert (answer["token_endpoint_auth_method"], "client_secret" in answer) == ("none", False)
    assert (await http.post("/oauth/register", json=asked | {"client_uri": "x" * 40_000})).status_code == 413


async def test_a_client_that_asked_for_a_secret_must_show_it(http, owner):
    asked = {"redirect_uris": [CALLBACK], "token_endpoint_auth_method": "client_secret_post"}
    answer = (await http.post("/oauth/register", json=asked)).json()
    program, secret = Program(http, answer["client_id"]), answer["client_secret"]
    code = await program.code_from(owner)
    for wrong in (None, "wrong"):
        assert error_of(await program.redeem(code, client_secret=wrong)) == "invalid_client"
    assert error_of(await program.redeem(code, client_secret=secret, code_verifier=None)) == "invalid_request"
    tokens = granted(await program.redeem(code, client_secret=secret))
    http.auth = (program.client_id, secret)
    granted(await program.refresh(tokens, client_id=None))


async def test_registration_is_rate_limited(runtime, monkeypatch):
    monkeypatch.setenv("TRADEHALL_OAUTH_REGISTRATIONS_PER_HOUR", "2")
    async with (
        second_installation(runtime) as other,
        httpx2.AsyncClient(base_url=other.settings.url, transport=ToLoopback(), timeout=60) as http,
    ):
        answers = [await http.post("/oauth/register", json={"redirect_uris": [CALLBACK]}) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [201, 201, 429]
    assert int(answers[-1].headers["retry-after"]) > 0


@pytest.fixture
def publish(site, at_host):
    def publish(path=None, headers=None, **members):
        path = path or f"/{secrets.token_hex(4)}/client.json"
        document = {"client_id": site.origin + path, "client_name": "Published Agent", "redirect_uris": [CALLBACK]}
        site.pages[path] = JSONResponse(document | members, headers=headers)
        return Program(at_host, site.origin + path)

    return publish


async def is_let_in(program, business):
    answer = await program.http.get("/oauth/authorize", params=program.request(business.workspace, resource=None))
    assert answer.status_code in (303, 400)
    return answer.status_code == 303


async def test_a_document_makes_a_client_whatever_other_grants_it_lists(publish, site, business):
    grants = ["authorization_code", "refresh_token", "urn:ietf:params:oauth:grant-type:jwt-bearer"]
    program = publish(grant_types=grants, token_endpoint_auth_method="none")
    assert await is_let_in(program, business)
    assert await is_let_in(program, business)
    granted(await program.refresh(await program.connect(business.owner)))
    assert [str(url) for url in site.visits].count(program.client_id) == 1


async def test_a_document_that_may_not_be_cached_is_read_again(publish, business):
    program = publish("/changing.json", {"cache-control": "no-store"})
    assert await is_let_in(program, business)
    publish("/changing.json", redirect_uris=["https://agent.example/moved"])
    assert not await is_let_in(program, business)


@pytest.mark.parametrize(
    "members",
    [
        {"client_id": "https://another.example/client.json"},
        {"client_name": None},
        {"token_endpoint_auth_method": "client_secret_post"},
        {"padding": "x" * 40_000},
    ],
    ids=lambda members: next(iter(members)),
)
async def test_a_faulty_document_is_refused(publish, business, members):
    assert not await is_let_in(publish(**members), business)


async def test_a_document_is_fetched_through_the_guard(publish, site, http, business):
    program = publish()
    site.pages["/moved.json"] = RedirectResponse(program.client_id)
    assert not await is_let_in(Program(program.http, f"{site.origin}/moved.json"), business)
    # This installation has not listed the site's origin.
    assert not await is_let_in(Program(http, program.client_id), business)
    assert program.client_id not in map(str, site.visits)


def signed(program, key, algorithm="ES256", **changes):
    claims = {"iss": program.client_id, "sub": program.client_id, "jti": secrets.token_hex(8)}
    claims |= {"aud": str(program.http.base_url.join("/oauth/token")), "exp": int(time.time()) + 60}
    return {
        "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        "client_assertion": jwt.encode({"alg": algorithm, "kid": key.kid}, claims | changes, key),
    }


def new_key(name):
    return ECKey.generate_key("P-256", {"kid": name})


async def test_a_client_with_a_key_must_sign(publish, business):
    key = new_key("one")
    program = publish(token_endpoint_auth_method="private_key_jwt", jwks={"keys": [key.as_dict(private=False)]})
    assert await is_let_in(program, business)
    code = await program.code_from(business.owner)
    faulty = [
        {},
        signed(program, new_key("one")),
        signed(program, new_key('un"known')),
        signed(program, OctKey.import_key("k" * 32, {"kid": "one"}), "HS256"),
        signed(program, key, aud="https://another.example/oauth/token"),
        signed(program, key, exp=int(time.time()) - 600),
        signed(program, key, exp=int(time.time()) + 86400),
        signed(program, key, iss="another"),
        signed(program, key) | {"client_assertion": "a.b.c"},
        signed(program, key) | {"client_assertion": "WyJhbGciXQ.eyJzdWIiOiJ4In0.AAAA"},  # Its header is a list.
    ]
    assert {error_of(await program.redeem(code, **proof)) for proof in faulty} == {"invalid_client"}
    proof = signed(program, key)
    tokens = granted(await program.redeem(code, client_id=None, **proof))
    assert error_of(await program.refresh(tokens, **proof)) == "invalid_client"
    granted(await program.refresh(tokens, **signed(program, key, aud=str(program.http.base_url).rstrip("/"))))


async def test_published_keys_may_rotate_and_a_client_may_offer_both_methods(publish, site, business):
    old, new = RSAKey.generate_key(2048, {"kid": "old"}), new_key("new")
    site.pages["/jwks.json"] = JSONResponse({"keys": [old.as_dict(private=False)]})
    program = publish(
        token_endpoint_auth_method="private_key_jwt",
        token_endpoint_auth_methods_supported=["none", "private_key_jwt"],
        jwks_uri=f"{site.origin}/jwks.json",
    )
    assert await is_let_in(program, business)
    tokens = granted(await program.refresh(await program.connect(business.owner), **signed(program, old, "RS256")))
    site.pages["/jwks.json"] = JSONResponse({"keys": [new.as_dict(private=False)]})
    assert error_of(await program.refresh(tokens, **signed(program, new))) == "invalid_client", "asked too soon"
    await business.sql(
        "UPDATE oauth_clients SET keys_fetched_at = now() - interval '2 minutes' WHERE id = $1", program.client_id
    )
    tokens = granted(await program.refresh(tokens, **signed(program, new)))
    assert error_of(await program.refresh(tokens, **signed(program, old, "RS256"))) == "invalid_client"
    del site.pages["/jwks.json"]
    await business.sql("UPDATE oauth_clients SET keys_fetched_at = NULL WHERE id = $1", program.client_id)
    assert (await program.refresh(tokens, **signed(program, new))).status_code == 503
