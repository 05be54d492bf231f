"""An app's tool obeys the same rules as any other."""

import asyncio
from contextvars import ContextVar
from types import SimpleNamespace
from uuid import UUID

import mcp_types as types
import pytest
from joserfc import jwt
from joserfc.jwk import KeySet
from mcp.shared.exceptions import MCPError

from marketplace.calling import accounts, circuit_breaker
from marketplace.calling.signing import Signer, rotate_key
from marketplace.catalogue.statistics import statistics_of
from services.calls.backlog import drain_backlog
from services.db.transaction import Transaction
from tests.support.apps import install_app
from tests.support.business import eventually
from tests.support.credits import balance, grant, spend_key
from tests.support.races import interleave


async def verified(http, headers):
    keys = KeySet.import_key_set((await http.get("/.well-known/jwks.json")).json())
    return jwt.decode(headers["tradehall-assertion"], keys, algorithms=["ES256"])


async def trail(business, tool):
    return (await business.owner.call("searchAuditLog", tool=tool))["items"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_apps_and_clients_of_either_era_work_together(business, sample, era, mode):
    slug = await install_app(business, sample.manifest({"total": "read"}, era))
    async with business.owner.mcp(mode=mode) as client:
        [tool] = [tool for tool in (await client.list_tools()).tools if tool.name.startswith(slug)]
        result = await client.call_tool(tool.name, {"lines": [{"hours": 1.5}, {"hours": 2}]})
    assert (tool.name, tool.annotations.read_only_hint) == (f"{slug}_total", True)
    assert result.structured_content == {"hours": 3.5, "note": None}
    [entry] = await trail(business, tool.name)
    assert (entry["call_id"], entry["outcome"]) == (result.meta["tradehall/call_id"], "ok")


async def test_the_app_gets_our_signed_word_and_never_the_callers_token(business, sample, http, server):
    slug = await install_app(business, sample.manifest({"add": "read"}))
    key = (await business.owner.in_person.call("createSpendKey", name="Script", period="day", credits=1))["key"]
    async with business.owner.mcp(headers={"X-Api-Key": key}) as client:
        result = await client.call_tool(f"{slug}_add", {"a": 1, "b": 2}, meta={"private": "note"})
    [call] = sample.calls
    claims = (await verified(http, call["headers"])).claims
    assert (claims["iss"], claims["aud"], claims["tool"]) == (server, slug, "add")
    assert (claims["workspace_id"], claims["call_id"]) == (str(business.workspace.id), result.meta["tradehall/call_id"])
    assert claims["exp"] - claims["iat"] == 60
    assert call["headers"]["authorization"] == f"Bearer {call['headers']['tradehall-assertion']}"
    assert not any(secret in str(call) for secret in (business.owner.token, key, "private"))


async def test_after_a_rotation_both_keys_verify(runtime, http):
    before = await Signer(runtime).sign("app", {}, 60)
    await rotate_key(runtime)
    after = await Signer(runtime).sign("app", {}, 60)
    tokens = [await verified(http, {"tradehall-assertion": assertion}) for assertion in (before, after)]
    assert tokens[0].header["kid"] != tokens[1].header["kid"]
    assert not any("d" in key for key in (await http.get("/.well-known/jwks.json")).json()["keys"])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"a": 1}, "b: This is required."),
        ({"a": 1, "b": 101}, "b: 101 is greater than the maximum of 100."),
        ({"a": "one", "b": 1}, 'a: "one" is not of type "integer".'),
        ({"a": 1, "bb": 1}, "bb: This is not expected here. Unknown argument. Known here: a, b."),
        ({"a": "x" * 1_000_001, "b": 1}, "at most 1 MB"),
    ],
)
async def test_wrong_arguments_never_reach_the_app(business, sample, arguments, said):
    slug = await install_app(business, sample.manifest({"add": "read"}))
    assert said in (await business.owner.refused("invalid_input", f"{slug}_add", **arguments)).message
    assert sample.calls == []


async def test_arguments_are_taken_as_clients_send_them(business, sample):
    slug = await install_app(business, sample.manifest({"total": "read"}))
    result = await business.owner.call(f"{slug}_total", lines='[{"hours": "2"}]', note="12", contact=None)
    assert result == {"hours": 2, "note": "12"}


async def test_only_success_is_charged_and_the_result_tells_the_cost(business, sample):
    priced = {"access": "write", "credits": 2.5}
    slug = await install_app(business, sample.manifest({"add": priced, "fail": priced}))
    await business.owner.in_person.refused("insufficient_credits", f"{slug}_add", a=1, b=2)
    await grant(business, 10)
    await business.owner.refused("budget_exceeded", f"{slug}_add", a=1, b=2)
    assert sample.calls == []
    async with business.owner.mcp(headers=await spend_key(business.owner)) as client:
        done = await client.call_tool(f"{slug}_add", {"a": 1, "b": 2})
        failed = await client.call_tool(f"{slug}_fail", {})
    assert (done.structured_content, done.meta["tradehall/credits"]) == ({"result": 3, "tradehall/credits": 2.5}, 2.5)
    assert done.content[-1].text == "This call cost 2.5 credits."
    assert failed.meta["tradehall/refusal"]["code"] == "app_failed"
    assert "The timesheet is locked." in failed.content[0].text
    assert (await balance(business), await business.breaches()) == ((7.5, 0, 0), [])


async def test_a_wrong_spend_key_is_a_401(business, sample, http):
    slug = await install_app(business, sample.manifest({"add": {"access": "read", "credits": 1}}))
    params = {"name": f"{slug}_add", "arguments": {"a": 1, "b": 2}}
    response = await http.post(
        business.workspace.mcp_url,
        json={"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params},
        headers=business.owner.headers | {"X-Api-Key": "wrong"},
    )
    assert (response.status_code, response.json()["error"]["code"]) == (401, 4001)


async def test_a_repeat_with_its_key_is_answered_without_the_app_and_for_nothing(business, sample):
    slug = await install_app(business, sample.manifest({"add": {"access": "write", "credits": 1}}))
    await grant(business, 10)
    person, name = business.owner.in_person, f"{slug}_add"
    assert [await person.call(name, a=1, b=2, idempotency_key="k") for _ in range(2)] == [{"result": 3}] * 2
    await person.refused("conflict", name, a=5, b=2, idempotency_key="k")
    assert (len(sample.calls), await balance(business)) == (1, (9, 0, 0))
    assert [entry["replayed"] for entry in await trail(business, name)] == [False, True, False]


async def test_after_a_time_out_the_app_gets_the_same_call_id(business, sample, http, monkeypatch):
    deadlines = []

    def timeout(seconds):
        deadlines.append(asyncio.timeout(seconds))
        return deadlines[-1]

    monkeypatch.setattr(circuit_breaker, "asyncio", SimpleNamespace(**vars(asyncio) | {"timeout": timeout}))
    slug = await install_app(business, sample.manifest({"wait": {"access": "write", "credits": 1}}))
    await grant(business, 10)
    person, name = business.owner.in_person, f"{slug}_wait"
    first = asyncio.create_task(person.refused("app_failed", name, idempotency_key="k"))
    await eventually(lambda: asyncio.sleep(0, sample.calls))
    assert "under way" in (await person.refused("conflict", name, idempotency_key="k")).message
    deadlines[0].reschedule(0)
    assert (await first).details["outcome"] == "unknown"
    assert await balance(business) == (10, 0, 0)
    sample.go_on.set()
    await person.call(name, idempotency_key="k")
    await person.call(name, idempotency_key="other")
    ids = [(await verified(http, call["headers"])).claims["call_id"] for call in sample.calls]
    assert ids[0] == ids[1] != ids[2]


@pytest.mark.parametrize("statements", [1, 2])
async def test_a_call_may_end_between_two_statements_of_its_repeat(business, sample, monkeypatch, statements):
    slug = await install_app(business, sample.manifest({"wait": "write"}))
    name, fetchval, seen = f"{slug}_wait", Transaction.fetchval, []
    first = asyncio.create_task(business.owner.call(name, idempotency_key="k"))
    await eventually(lambda: asyncio.sleep(0, sample.calls))

    async def end_the_first_meanwhile(db, sql, *values):
        value = await fetchval(db, sql, *values)
        if repeating.get(False):
            seen.append(sql)
            if len(seen) == statements:
                sample.go_on.set()
                await first
        return value

    monkeypatch.setattr(Transaction, "fetchval", end_the_first_meanwhile)
    repeating = ContextVar("repeating")
    repeating.set(True)
    [repeat] = await asyncio.gather(business.owner.call(name, idempotency_key="k"), return_exceptions=True)
    assert repeat == {"result": "done"} or "still under way" in str(repeat)
    assert (first.result(), len(sample.calls)) == ({"result": "done"}, 1)


async def test_a_slow_call_that_ends_meanwhile_is_not_taken_for_dead(business, sample, monkeypatch):
    await grant(business, 10)
    slug = await install_app(business, sample.manifest({"wait": {"access": "write", "credits": 2}}))
    person = business.owner.in_person
    first = asyncio.create_task(person.call(f"{slug}_wait", idempotency_key="k"))
    await eventually(lambda: asyncio.sleep(0, sample.calls))
    # As when an upgrade has shortened the tool's time-out: only its hold says that the call is alive.
    monkeypatch.setattr(accounts, "first_id_at", lambda _: UUID(int=2**128 - 1))

    async def end_the_first():
        sample.go_on.set()
        await first

    await interleave(person.call(f"{slug}_wait", idempotency_key="k"), end_the_first(), after="call_has_ended")
    assert (len(sample.calls), await balance(business)) == (1, (8, 0, 0))


async def test_a_key_whose_worker_died_can_be_used_again(business, sample):
    slug = await install_app(business, sample.manifest({"add": "write"}))
    await business.owner.call(f"{slug}_add", a=1, b=2, idempotency_key="k")
    await business.sql("UPDATE idempotency_keys SET call_id = '00000000-0001-7000-8000-000000000000'")
    assert await business.owner.call(f"{slug}_add", a=1, b=2, idempotency_key="k") == {"result": 3}
    assert len(sample.calls) == 2


async def test_an_older_app_keeps_its_session_and_gets_a_new_one_when_it_forgets(business, sample):
    slug = await install_app(business, sample.manifest({"add": "read"}, "legacy"))
    for sample.forget_session in (False, False, True):
        await business.owner.call(f"{slug}_add", a=1, b=2)
    await (await business.member("admin")).call(f"{slug}_add", a=1, b=2)
    sessions = [call["headers"]["mcp-session-id"] for call in sample.calls]
    assert (sessions[0] == sessions[1], len(set(sessions))) == (True, 3)


async def test_progress_is_relayed_as_the_apps(business, sample, era):
    slug = await install_app(business, sample.manifest({"count": "read"}, era))
    seen = []

    async def note(*progress):
        seen.append(progress)

    async with business.owner.mcp() as client:
        await client.call_tool(f"{slug}_count", {}, progress_callback=note)
    assert seen == [(1, 2, "Sample: step 1"), (2, 2, "Sample: step 2")]


async def test_a_question_is_relayed_as_the_apps_and_the_call_is_charged_once(business, sample, era, http):
    slug = await install_app(business, sample.manifest({"confirm": {"access": "write", "credits": 1}}, era))
    await grant(business, 10)
    asked = []

    async def answer(_, params):
        asked.append(params.message)
        return types.ElicitResult(action="accept", content={"agreed": True})

    async with business.owner.mcp(headers=await spend_key(business.owner), elicitation_callback=answer) as client:
        result = await client.call_tool(f"{slug}_confirm", {"what": "March"})
    assert (asked, result.content[0].text) == (["The app Sample asks: Go ahead with March?"], "accept True")
    assert len({(await verified(http, call["headers"])).claims["call_id"] for call in sample.calls}) == 1
    assert await balance(business) == (9, 0, 0)


async def test_a_caller_that_cannot_be_asked_is_told_the_question(business, sample):
    slug = await install_app(business, sample.manifest({"confirm": "write"}, "legacy"))
    refusal = await business.owner.refused("conflict", f"{slug}_confirm", what="March")
    assert refusal.message.startswith("The app Sample asks: Go ahead with March?")


async def test_an_answer_counts_once_and_only_for_its_own_caller_and_arguments(business, sample):
    name = f"{await install_app(business, sample.manifest({'confirm': 'write'}))}_confirm"
    answers = {"sure": types.ElicitResult(action="accept", content={"agreed": True})}

    async def send(member, what, state=None):
        async with member.mcp(elicitation_callback=lambda *_: None) as client:
            return await client.session.call_tool(
                name, {"what": what}, input_responses=state and answers, request_state=state, allow_input_required=True
            )

    state = (await send(business.owner, "March")).request_state
    for wrong in (
        (await business.member("admin"), "March", state),
        (business.owner, "May", state),
        (business.owner, "March", state[:-8]),
    ):
        with pytest.RaisesGroup(
            pytest.RaisesExc(MCPError, match="requestState"), flatten_subgroups=True, allow_unwrapped=True
        ):
            await send(*wrong)
    assert [(await send(business.owner, "March", state)).content[0].text for _ in range(2)] == ["accept True"] * 2
    assert len(sample.calls) == 2


async def test_the_developer_sees_counts_from_every_workspace(runtime, business, new_business, sample):
    slug = await install_app(business, sample.manifest({"add": "read", "fail": "read"}))
    other = await new_business()
    await other.owner.in_person.call("installApp", slug=slug)
    for each in (business, other):
        await each.owner.call(f"{slug}_add", a=1, b=2)
    await other.owner.refused("app_failed", f"{slug}_fail")
    await other.owner.refused("invalid_input", f"{slug}_add")
    for each in (business, other):
        await drain_backlog(runtime, each.workspace.id)
    async with runtime.database.transaction() as db:
        statistics = await statistics_of(db, slug)
    calls = statistics.calls
    assert (calls.count, calls.errors, calls.refused, len(statistics.calls_by_day)) == (4, 1, 1, 30)
    assert statistics.calls_by_tool[f"{slug}_add"].errors == 0
    assert 0 < calls.median_ms <= calls.p95_ms
