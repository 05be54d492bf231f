"""Calling a tool by each way in, and noting what must never come back."""

import json

import jsonschema_rs
from mcp_types import CLIENT_CAPABILITIES_META_KEY, CLIENT_INFO_META_KEY, PROTOCOL_VERSION_META_KEY

from services.base.refusals import Refusal
from services.calls.pipeline import call_tool
from tests.support.business import _result_validator

ERAS = MODERN, LEGACY = "2026-07-28", "2025-11-25"
OURS = ("internal_error", "unavailable")


def envelope(era, method, params):
    """The message and its headers."""
    headers = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
    headers["mcp-protocol-version"] = era
    if era == MODERN:
        meta = {
            PROTOCOL_VERSION_META_KEY: era,
            CLIENT_INFO_META_KEY: {"name": "fuzz", "version": "1"},
            CLIENT_CAPABILITIES_META_KEY: {"elicitation": {"form": {}, "url": {}}},
        }
        params = params | {"_meta": meta | params.get("_meta", {})}
        headers["mcp-method"] = method
        if name := params.get("name") or params.get("uri"):
            headers["mcp-name"] = name
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers


async def call(world, http, tool, arguments):
    """The result, or the refusal's code and message as a pair."""
    if tool.people_only or world.dice.random() < 0.75:
        answer = await _in_person(world, tool, arguments)
    else:
        answer = await _over_mcp(world, http, tool, arguments)
    if isinstance(answer, tuple):
        if answer[0] in OURS:
            world.fault((tool.name, arguments, answer))
    elif tool.output_schema:
        try:
            _result_validator(tool).validate(answer)
        except jsonschema_rs.ValidationError as error:
            world.fault((tool.name, arguments, error.message, error.instance_path))
    return answer


async def _in_person(world, tool, arguments):
    owner = world.business.owner.in_person
    try:
        outcome = await call_tool(owner.runtime, await owner.caller(), tool.name, arguments)
    except Refusal as refusal:
        return (refusal.code, refusal.message) if refusal.call_id else ("internal_error", f"Not audited: {refusal}")
    return json.loads(outcome.body or "{}")


async def _over_mcp(world, http, tool, arguments):
    message, headers = envelope(world.dice.choice(ERAS), "tools/call", {"name": tool.name, "arguments": arguments})
    url = world.business.workspace.mcp_url
    response = await http.post(url, content=json.dumps(message), headers=headers | world.headers)
    if response.status_code != 200:
        return "internal_error" if response.is_server_error else "malformed", response.text
    # The tool of an app that an earlier call has uninstalled.
    if tool.app and (error := response.json().get("error")):
        return error["data"]["code"], error["message"]
    result = response.json()["result"]
    if result.get("isError"):
        return result["_meta"]["tradehall/refusal"]["code"], result["content"][0]["text"]
    return ("question", "") if "inputRequests" in result else result.get("structuredContent", {})
