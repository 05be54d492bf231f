"""Reading a resource that an app's result linked to, and that only the app's server can give."""

from dataclasses import dataclass, fields

from marketplace.calling.account_token import AccountToken
from marketplace.calling.checking import ArgumentCheck
from marketplace.calling.circuit_breaker import AppClients
from marketplace.calling.mcp_client import BadReply, Json, Peer, request
from marketplace.calling.questions import Conversation
from marketplace.calling.tool import AppTool
from marketplace.catalogue.manifest import ToolTerms, workspace_name
from services.base.refusals import Refusal
from services.calls.pipeline import attempt, limit_rate
from services.identity.caller import Caller
from services.tools.call import Call
from services.tools.runtime import Runtime
from services.tools.tool import Kind

_METHOD = "resources/read"
_TAKES = ArgumentCheck({"type": "object", "properties": {"uri": {"type": "string"}}})


@dataclass(kw_only=True, eq=False)
class _Reader(AppTool):
    """A free read that is signed, limited and audited as a call of a tool is."""

    async def _exchange(
        self, clients: AppClients, peer: Peer, params: Json, conversation: Conversation, token: AccountToken | None
    ) -> Json:
        params = {"uri": conversation.arguments["uri"], "_meta": params["_meta"]}
        if peer.modern:
            result = await request(peer, _METHOD, params)
        else:
            owner = self._session_owner(conversation.call, token)
            result = await clients.sessions.call(owner, peer, params, conversation.listen, _METHOD)
        match result.get("contents"):
            case [first, *_]:
                return {"content": [{"type": "resource", "resource": first}]}
        raise BadReply("answered without the file")


async def read_linked(runtime: Runtime, caller: Caller, tool: AppTool, uri: str) -> Json:
    """As an embedded resource. `tool` gave the link, so its permission is the one that is needed."""
    changes: Json = {
        # No tool's name in a workspace has a hyphen.
        "name": workspace_name(tool.installed.release.slug, "open") + "-file",
        "kind": Kind.READ,
        "terms": ToolTerms(access="read"),
        "accepts": _TAKES,
        "returns": None,
        "header_arguments": {},
    }
    reader = _Reader(**{each.name: getattr(tool, each.name) for each in fields(tool) if each.init} | changes)
    reader.installed = tool.installed
    await limit_rate(runtime, caller)
    outcome = await attempt(runtime, Call(caller, reader, {"uri": uri}))
    if isinstance(outcome, Refusal):
        raise outcome
    assert outcome.content
    return outcome.content[0]
