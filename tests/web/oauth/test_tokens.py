"""Codes, tokens, rotation and revocation."""

import asyncio
from datetime import timedelta
from unittest.mock import AsyncMock

import pytest

from services.base.ids import hash_secret
from services.db.pool import unreachable
from services.identity.members import remove_membership
from services.oauth.exchange import exchange
from services.upkeep.expiry import expire_rows
from tests.support.business import eventually
from tests.support.oauth import call_with, error_of, granted, register

AGO = "now() - interval '1 minute'"


@pytest.fixture
def works(http, business):
    async def works(tokens):
        status = (await call_with(http, tokens, business.workspace.mcp_url)).status_code
        assert status in (200, 401)
        return status == 200

    return works


async def test_a_code_buys_tokens_that_act_as_the_member(program, business, works):
    member = await business.member("bookkeeper")
    response = await program.redeem(await program.code_from(member), resource=business.workspace.mcp_url)
    tokens = granted(response)
    assert response.headers["cache-control"] == "no-store"
    # A refresh token too, though offline_access was never asked for.
    assert tokens.keys() == {"token_type", "access_token", "expires_in", "refresh_token", "scope"}
    assert await works(tokens)
    [call] = (await business.owner.call("searchAuditLog", tool="searchContacts"))["items"]
    assert (call["person"], call["channel"], call["connection"]) == (member.email, "oauth", "Test Agent")


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_verifier": None}, "invalid_request"),
        ({"code_verifier": "w" * 43}, "invalid_grant"),
        ({"redirect_uri": "https://agent.example/other"}, "invalid_grant"),
        ({"redirect_uri": None}, "invalid_grant"),
        ({"resource": "https://elsewhere.example/api/mcp"}, "invalid_target"),
        ({"client_id": "nobody\0"}, "invalid_client"),
        ({"client_id": None}, "invalid_client"),
        ({"code_verifier": ["a" * 43, "b" * 43]}, "invalid_request"),
    ],
)
async def test_a_faulty_exchange_is_refused_and_spoils_nothing(program, owner, change, error):
    code = await program.code_from(owner)
    assert error_of(await program.redeem(code, **change)) == error
    granted(await program.redeem(code))


async def test_other_grants_and_made_up_codes_are_refused(program, business):
    for grant in ("password", "client_credentials", 'é"\0', None):
        assert error_of(await program.post("/oauth/token", grant_type=grant)) == "unsupported_grant_type"
    for code in ("x", "é\0.é", f"x.{business.workspace.id.hex}"):
        assert error_of(await program.redeem(code)) == "invalid_grant"


async def test_a_code_or_token_is_only_for_its_client(http, program, owner, works):
    other = await register(http)
    code = await program.code_from(owner)
    assert error_of(await other.redeem(code, code_verifier=program.verifier)) == "invalid_grant"
    tokens = granted(await program.redeem(code))
    assert error_of(await other.refresh(tokens)) == "invalid_grant"
    assert error_of(await other.post("/oauth/revoke", token=tokens["refresh_token"])) == "invalid_grant"
    assert await works(tokens)


async def test_a_replayed_code_revokes_what_it_bought(program, owner, works):
    code = await program.code_from(owner)
    tokens = granted(await program.redeem(code))
    assert error_of(await program.redeem(code, code_verifier="w" * 43)) == "invalid_grant"
    assert await works(tokens), "a code without its verifier must not be enough to end a connection"
    assert error_of(await program.redeem(code)) == "invalid_grant"
    assert not await works(tokens)
    assert error_of(await program.refresh(tokens)) == "invalid_grant"


async def test_a_code_sent_many_times_at_once_works_once(program, owner):
    code = await program.code_from(owner)
    answers = await asyncio.gather(*(program.redeem(code) for _ in range(6)))
    assert sorted(answer.status_code for answer in answers) == [200] + [400] * 5


async def test_an_old_code_is_refused(program, business):
    code = await program.code_from(business.owner)
    await business.sql(f"UPDATE connections SET expires_at = {AGO} WHERE channel = 'oauth'")
    assert error_of(await program.redeem(code)) == "invalid_grant"


async def test_a_token_is_bound_to_its_workspace(http, program, owner, new_business):
    other = (await new_business()).workspace
    tokens = await program.connect(owner)
    assert (await call_with(http, tokens, other.mcp_url)).status_code == 401
    assert error_of(await program.refresh(tokens, resource=other.mcp_url)) == "invalid_target"
    moved = {"refresh_token": tokens["refresh_token"].replace(owner.workspace.id.hex, other.id.hex)}
    assert error_of(await program.refresh(moved)) == "invalid_grant"


async def test_a_refresh_may_omit_or_respell_the_resource(program, server, owner):
    tokens = await program.connect(owner)
    for resource in (None, server, owner.workspace.mcp_url + "/"):
        tokens = granted(await program.refresh(tokens, resource=resource))


async def test_the_two_kinds_of_token_do_not_stand_in_for_each_other(program, owner, works):
    tokens = await program.connect(owner)
    assert not await works({"access_token": tokens["refresh_token"]})
    assert error_of(await program.refresh({"refresh_token": tokens["access_token"]})) == "invalid_grant"


async def test_an_expired_access_token_is_refused_until_it_is_refreshed(http, program, business, works):
    tokens = await program.connect(business.owner)
    await business.sql(f"UPDATE tokens SET expires_at = {AGO} WHERE expires_at IS NOT NULL")
    refused = await call_with(http, tokens, business.workspace.mcp_url)
    assert refused.status_code == 401
    assert 'error="invalid_token"' in refused.headers["www-authenticate"]
    tokens = granted(await program.refresh(tokens))
    assert await works(tokens)
    await business.sql(f"UPDATE refresh_tokens SET expires_at = {AGO}")
    assert error_of(await program.refresh(tokens)) == "invalid_grant"


async def test_processes_that_refresh_together_end_up_on_one_chain(program, owner, works):
    first = await program.connect(owner)
    answers = [granted(answer) for answer in await asyncio.gather(*(program.refresh(first) for _ in range(6)))]
    [successor] = {answer["refresh_token"] for answer in answers}
    assert successor != first["refresh_token"]
    assert all([await works(answer) for answer in answers])
    granted(await program.refresh(answers[0]))


def let_the_window_pass(business):
    """For the spent tokens, and whether there are any. Spending follows the answer."""
    return business.sql(f"UPDATE refresh_tokens SET used_at = {AGO} WHERE used_at IS NOT NULL RETURNING true")


@pytest.mark.parametrize("fault", ["postgres is lost at the commit", "the client has left"])
async def test_a_refresh_that_was_never_answered_can_be_repeated_late(program, business, works, monkeypatch, fault):
    first = await program.connect(business.owner)

    async def commit_and_fail(*arguments, **options):
        await exchange(*arguments, **options)
        raise unreachable()

    with monkeypatch.context() as patch:
        if fault == "the client has left":
            patch.setattr("fastapi.Request.is_disconnected", AsyncMock(return_value=True))
        else:
            patch.setattr("web.oauth.endpoints.exchange", commit_and_fail)
        assert "_token" not in (await program.refresh(first)).text
    await let_the_window_pass(business)
    assert await works(granted(await program.refresh(first)))
    await eventually(lambda: let_the_window_pass(business))
    assert error_of(await program.refresh(first)) == "invalid_grant"


async def test_a_token_whose_spending_was_not_noted_is_spent_by_its_successor(program, business, monkeypatch):
    monkeypatch.setattr("services.oauth.exchange.spend_refresh_token", AsyncMock())
    first = await program.connect(business.owner)
    third = granted(await program.refresh(granted(await program.refresh(first))))
    assert len(await let_the_window_pass(business)) == 1
    assert error_of(await program.refresh(first)) == "invalid_grant"
    assert error_of(await program.refresh(third)) == "invalid_grant"


async def test_a_slow_process_does_not_spend_the_newest_token(program, business, monkeypatch):
    monkeypatch.setattr("services.oauth.exchange.REUSE_WINDOW", timedelta(days=1))
    first = await program.connect(business.owner)
    third = granted(await program.refresh(granted(await program.refresh(first))))
    granted(await program.refresh(first))
    [newest] = await business.sql("SELECT * FROM refresh_tokens WHERE hash = $1", hash_secret(third["refresh_token"]))
    assert newest["used_at"] is None


async def test_late_reuse_of_a_refresh_token_revokes_the_family(program, business, works):
    first = await program.connect(business.owner)
    second = granted(await program.refresh(first))
    await eventually(lambda: let_the_window_pass(business))
    assert error_of(await program.refresh(first)) == "invalid_grant"
    assert not await works(second)
    assert error_of(await program.refresh(second)) == "invalid_grant"
    [entry] = (await business.owner.in_person.call("searchAuditLog", tool="revokeConnection"))["items"]
    assert "may have been copied" in entry["effects"][0]["summary"]


async def test_a_read_only_grant_is_asked_for_more_scope_and_cannot_refresh_into_it(http, program, owner):
    tokens = granted(await program.refresh(await program.connect(owner, read_only=True), scope="read write"))
    assert "write" not in tokens["scope"]
    refused = await call_with(http, tokens, owner.workspace.mcp_url, "createContact", name="Acme")
    assert refused.status_code == 403
    assert 'error="insufficient_scope"' in refused.headers["www-authenticate"]


async def test_a_grant_of_some_modules_reaches_no_other(http, program, owner):
    tokens = await program.connect(owner, modules=["stock"])
    result = (await call_with(http, tokens, owner.workspace.mcp_url)).json()["result"]
    assert result["_meta"]["tradehall/refusal"]["code"] == "not_permitted"


@pytest.mark.parametrize("kind", ["access_token", "refresh_token"])
async def test_a_client_can_revoke_itself(program, owner, works, kind):
    tokens = await program.connect(owner)
    for token in ("unknown", tokens[kind], tokens[kind]):
        granted(await program.post("/oauth/revoke", token=token))
    assert not await works(tokens)
    assert error_of(await program.refresh(tokens)) == "invalid_grant"


async def test_revoking_or_removing_stops_the_very_next_call_on_another_worker(http, program, business, launch):
    url = f"{(await launch()).url}/w/{business.workspace.slug}/api/mcp"
    member = await business.member("finance")
    revoked, removed = await program.connect(business.owner), await program.connect(member)
    for tokens in (revoked, removed):
        assert (await call_with(http, tokens, url)).status_code == 200

    listed = (await business.owner.in_person.call("searchConnections"))["items"]
    [own] = [item for item in listed if (item["channel"], item["person"]) == ("oauth", business.owner.email)]
    await business.owner.in_person.call("revokeConnection", connection_id=own["connection_id"])
    assert (await call_with(http, revoked, url)).status_code == 401
    assert (await call_with(http, removed, url)).status_code == 200

    person_id = (await member.caller()).person_id
    async with business.transaction() as db:
        await remove_membership(db, person_id)
    assert (await call_with(http, removed, url)).status_code == 401
    for tokens in (revoked, removed):
        assert error_of(await program.refresh(tokens)) == "invalid_grant"


async def test_no_secret_is_stored_or_audited(program, business):
    code = await program.code_from(business.owner)
    tokens = granted(await program.redeem(code))
    tables = ("audit_details", "oauth_grants", "refresh_tokens", "tokens")
    stored = str([await business.sql(f"SELECT * FROM {table}") for table in tables])
    assert "connected Test Agent" in stored
    assert not [secret for secret in (code, tokens["access_token"], tokens["refresh_token"]) if secret[:30] in stored]


async def test_the_sweep_takes_unused_clients_and_expired_tokens_only(http, runtime, business, as_owner_role, works):
    used, unused = await register(http), await register(http)
    first = await used.connect(business.owner)
    await business.sql(f"UPDATE tokens SET expires_at = {AGO} WHERE expires_at IS NOT NULL")
    second = granted(await used.refresh(first))
    ids = [used.client_id, unused.client_id]
    await as_owner_role.execute(
        "UPDATE oauth_clients SET expires_at = expires_at - interval '8 days' WHERE id = ANY($1)", ids
    )
    await expire_rows(runtime)
    assert [row["id"] for row in await business.sql("SELECT id FROM oauth_clients WHERE id = ANY($1)", ids)] == ids[:1]
    assert len(await business.sql("SELECT 1 FROM tokens WHERE expires_at IS NOT NULL")) == 1
    assert await works(second)
