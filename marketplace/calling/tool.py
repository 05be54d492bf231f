"""An app's tool, as the pipeline runs it: hold, commit, call, settle."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from uuid import UUID

import pydantic_core
from opentelemetry.trace import SpanKind

from marketplace.calling.account_token import AccountToken, account_token
from marketplace.calling.accounts import Account
from marketplace.calling.checking import ArgumentCheck, ToolFailed, check_result
from marketplace.calling.circuit_breaker import AppClients, NotSent
from marketplace.calling.cost import COST, USAGE_COST, allowing, allowing_cost
from marketplace.calling.installed import Installed
from marketplace.calling.mcp_client import SHOWS_VIEWS, BadReply, Json, Peer, Rejected, request
from marketplace.calling.questions import Conversation, modes_of
from marketplace.calling.schema_errors import SchemaCheck
from marketplace.calling.shown import require_terms_shown
from marketplace.calling.signing import Signer, signed_headers
from marketplace.calling.tokens import callback_token
from marketplace.catalogue.manifest import ToolTerms, app_permission, workspace_name
from marketplace.catalogue.releases import FrozenTool, Release
from marketplace.catalogue.schemas import ARGUMENT_NAME
from marketplace.runs.results import RUN, RUN_SCHEMA, told_of_run
from marketplace.runs.tracking import Tracker, is_run
from services.base.jsonio import dumps
from services.base.messages import Message, joined
from services.base.refusals import AppFailed, Conflict, NotPermitted
from services.base.tracing import onward
from services.billing.amounts import show_credits, to_credits, to_millicredits
from services.calls.access import may_call
from services.calls.idempotency import fingerprint_of, key_owner, split_key
from services.identity.authenticate import find_workspace
from services.tools.call import Call, Outcome
from services.tools.definition import ToolUi
from services.tools.outside import OutsideTool
from services.tools.runtime import Runtime
from services.tools.schema import Schema
from services.tools.tool import IDEMPOTENCY_KEY, IDEMPOTENCY_KEY_SCHEMA, Kind

# How many apps may stand in one chain of calls.
MAX_DEPTH = 3
_CLOCK_SKEW_SECONDS = 30


@dataclass(kw_only=True, eq=False)
class AppTool(OutsideTool):
    frozen: FrozenTool
    terms: ToolTerms
    accepts: ArgumentCheck
    returns: SchemaCheck | None
    header_arguments: Mapping[tuple[str, ...], str]
    # Set on each workspace's copy.
    installed: Installed = field(init=False, repr=False)

    @property
    def input_schema(self) -> Schema:
        schema = _with_usable_names(self.frozen.input_schema)
        if not (self.writes or self.terms.credits):
            return schema
        properties = schema["properties"]
        return schema | {"properties": properties | {IDEMPOTENCY_KEY: IDEMPOTENCY_KEY_SCHEMA} | properties}

    @property
    def output_schema(self) -> Schema | None:
        schema = self.frozen.output_schema
        if schema and self.terms.job_minutes:
            return allowing(schema, RUN, RUN_SCHEMA)
        return allowing_cost(schema) if schema and self.terms.credits else schema

    @property
    def millicredits(self) -> int:
        return 0 if self.installed.costs_nothing else to_millicredits(self.terms.credits)

    async def invoke(self, runtime: Runtime, call: Call) -> Outcome:
        if call.caller.depth >= MAX_DEPTH:
            raise NotPermitted(
                f"Apps may call each other at most {MAX_DEPTH} deep.", next_step=f"Call {self.name} directly."
            )
        await require_terms_shown(runtime, call, self.installed.release, self.millicredits)
        arguments, key = await self.read_arguments(call.arguments)
        call_id, answers = _stable_id(call, key, arguments), dict(call.dialogue.answers)
        conversation = Conversation(runtime.vault, call, self.installed, arguments, call_id, answers)
        if call.dialogue.request_state is not None:
            conversation.resume(call.dialogue.request_state)
            # An answer that is sent twice acts once.
            key = key or f"answer/{conversation.call_id}"
        account = Account(runtime, call, self.installed, arguments, key, self.millicredits)
        if (earlier := await account.open(self.terms.timeout_seconds)) and earlier.result:
            return self._outcome(call, pydantic_core.from_json(earlier.result), 0, earlier.call_id)
        try:
            asking = partial(self._ask, runtime, conversation, account)
            if is_run(call, self.terms):
                tracker = Tracker(runtime, call, self.installed.id, self.installed.release, self.frozen)
                asking = partial(tracker.around, asking)
            result = await asking()
        except Exception as error:
            await account.abandon(error)
            raise
        if conversation.declined and result["content"]:
            result["content"].append({"type": "text", "text": conversation.declined})
        charged = await account.settle(result)
        return self._outcome(call, result, charged, usage=account.usage)

    async def read_arguments(self, given: Any) -> tuple[Json, str | None]:
        """As the app will get them, and the idempotency key."""
        rest, key = split_key(given)
        apps_own = IDEMPOTENCY_KEY in self.frozen.accepts.get("properties", ())
        return await self.accepts.check(given if apps_own else rest), key

    async def _ask(self, runtime: Runtime, conversation: Conversation, account: Account) -> Json:
        breaker = runtime.part(AppClients).breaker(self.installed.release.slug, self.installed.id)
        token = await account_token(runtime, conversation.call.caller.workspace, self.installed, self.terms)
        send = partial(self._send, runtime, conversation, token)
        try:
            async with breaker.turn(self.terms.timeout_seconds) as waited:
                if waited:
                    await self._require_unchanged(runtime, conversation.call)
                    if token:
                        await token.renew()
                account.sent = True
                with runtime.tracing.span(f"app {self.app}", SpanKind.CLIENT):
                    result = await (token.send(send) if token else send())
            if result.get("resultType") == "input_required":
                conversation.relay(result)
            content, structured = await check_result(result, self.returns)
        except BadReply as error:
            # The calls that were not sent would bury the failures that stopped them.
            account.failure = "" if isinstance(error, NotSent) else f"The app {error.cause}."
            raise self._failure(error, conversation.declined) from None
        return {"content": content, "structuredContent": structured}

    @property
    def _listed_name(self) -> str:
        return workspace_name(self.installed.release.slug, self.frozen.name)

    async def _require_unchanged(self, runtime: Runtime, call: Call) -> None:
        """A call that was queued must not reach an app that was removed or paused meanwhile."""
        workspace = await find_workspace(runtime.database, runtime.settings, call.caller.workspace.id)
        now = await runtime.find_tool(workspace, self._listed_name)
        same = isinstance(now, AppTool) and now.installed.id == self.installed.id
        if not (same and may_call(replace(call.caller, workspace=workspace), self)):
            raise Conflict(f"“{self.title}” was removed or paused while this call waited. Nothing was sent to the app.")

    async def _send(self, runtime: Runtime, conversation: Conversation, token: AccountToken | None) -> Json:
        call, installed, clients = conversation.call, self.installed, runtime.part(AppClients)
        release = installed.release
        trace = onward()
        headers = await self._headers(runtime, conversation) | trace | (token.headers if token else {})
        peer = Peer(clients.client(release.slug), release.manifest.url, release.protocol, headers)
        meta: Json = {"tradehall/settings": installed.settings} if installed.settings else {}
        if call.dialogue.progress:
            meta["progressToken"] = call.id.hex
        params = {"name": self.frozen.name, "arguments": conversation.arguments, "_meta": meta | trace}
        return await self._exchange(clients, peer, params, conversation, token)

    async def _exchange(
        self, clients: AppClients, peer: Peer, params: Json, conversation: Conversation, token: AccountToken | None
    ) -> Json:
        call = conversation.call
        listen = token.hiding(conversation.listen) if token else conversation.listen
        if peer.modern:
            modes: Json = {mode: {} for mode in modes_of(call.dialogue.capabilities)}
            params |= conversation.modern_params()
            offered = (modes and {"elicitation": modes}) | (SHOWS_VIEWS if self.ui or self.pages_only else {})
            return await request(peer, "tools/call", params, listen, offered)
        return await clients.sessions.call(self._session_owner(call, token), peer, params, listen)

    def _session_owner(self, call: Call, token: AccountToken | None) -> bytes:
        installed, account_id = self.installed, token and token.account.id
        return fingerprint_of(
            [installed.id, installed.release.id, installed.headers, call.caller.person_id, account_id]
        )

    async def _headers(self, runtime: Runtime, conversation: Conversation) -> dict[str, str]:
        from mcp.shared.inbound import mcp_param_headers

        call, installed, seconds = conversation.call, self.installed, self.terms.timeout_seconds
        workspace = call.caller.workspace
        claims = {
            "purpose": "call",
            "sub": call.caller.person_id,
            "jti": call.id,
            "call_id": conversation.call_id,
            "tool": self.frozen.name,
            "version": installed.release.version,
            "installation_id": installed.id,
            "workspace_id": workspace.id,
            "address": workspace.address,
        }
        assertion = await runtime.part(Signer).sign(installed.release.slug, claims, seconds + _CLOCK_SKEW_SECONDS)
        headers = signed_headers(assertion) | installed.headers
        headers["tradehall-callback-token"] = callback_token(runtime.vault, call, installed, self.terms)
        return headers | mcp_param_headers(self.header_arguments, conversation.arguments)

    def _failure(self, error: BadReply, declined_questions: str) -> AppFailed:
        details: Json = {"app": self.app}
        metered = self.installed.charges_for_usage
        free = "Nothing was charged" + " beyond any usage that it reported" * metered
        advice = f"{free}."
        # Short of the app's own word that it failed, a write may have been done, whatever became of the reply.
        declined = isinstance(error, ToolFailed) or (isinstance(error, Rejected) and error.status < 500)
        if isinstance(error, NotSent):
            details["retry_after"] = error.retry_after
            advice = f"This call was not sent. Try again in {error.retry_after} second{'s' * (error.retry_after != 1)}."
        elif self.writes and not declined:
            details["outcome"] = "unknown"
            advice = Message(
                f"{free}, but it may have done the work. Check before you run it again.",
                "Retry only with the same idempotency_key.",
            )
        elif not isinstance(error, ToolFailed):
            advice += " If it goes on, tell the app's publisher."
        name = self.installed.release.manifest.name
        failed = f"The app {name} {str(error).rstrip('.')}."
        return AppFailed(joined([failed, advice, declined_questions]), details=details)

    def _outcome(
        self, call: Call, result: Json, charged: int, replay_of: UUID | None = None, usage: int = 0
    ) -> Outcome:
        structured, content = result["structuredContent"], result["content"]
        body = None if structured is None else pydantic_core.to_json(structured, inf_nan_mode="null")
        if body and not content:
            content = [{"type": "text", "text": body.decode()}]
        meta: Json = {"tradehall/app": self.app, COST: to_credits(charged)}
        if replay_of:
            meta["tradehall/replay_of"] = replay_of
        costs = [f"This call cost {show_credits(charged)}."] if charged else []
        if usage:
            meta[USAGE_COST] = to_credits(usage)
            costs.append(f"The app charged {show_credits(usage)} for usage.")
        if costs:
            content = [*content, {"type": "text", "text": " ".join(costs)}]
        outcome = Outcome(call.id, body, content=content, meta=meta)
        return told_of_run(outcome, result[RUN]) if RUN in result else outcome


def _with_usable_names(schema: Schema) -> Schema:
    """A version from before names were checked may have one for which a model rejects every request. Such an
    argument is described in words instead, and is still accepted."""
    properties = schema["properties"]
    if not (odd := {name: inner for name, inner in properties.items() if not ARGUMENT_NAME.fullmatch(name)}):
        return schema
    required = schema.get("required", [])
    described = dumps({"properties": odd, "required": [name for name in required if name in odd]}).decode()
    return {
        "type": "object",
        "description": f"Besides those listed, it takes these arguments: {described}",
        "properties": {name: inner for name, inner in properties.items() if name not in odd},
        "required": [name for name in required if name not in odd],
    }


def _stable_id(call: Call, key: str | None, arguments: Json) -> UUID:
    """Derived from the key, so a retry has the same id however the first attempt ended, with nothing stored."""
    if key is None:
        return call.id
    caller = call.caller
    return UUID(
        bytes=fingerprint_of([caller.workspace.id, key_owner(caller), call.tool.name, key, arguments])[:16], version=4
    )


def tools_of(release: Release) -> list[AppTool]:
    return [_tool(release, frozen) for frozen in release.tools]


def _tool(release: Release, frozen: FrozenTool) -> AppTool:
    from mcp.shared.inbound import x_mcp_header_map

    manifest = release.manifest
    terms = manifest.tools[frozen.name]
    price = f" Each successful call costs {show_credits(to_millicredits(terms.credits))}." if terms.credits else ""
    price += " The app may charge for usage, within its monthly cap." if manifest.meters else ""
    job = " It starts a job, which goes on after the call has answered." if terms.job_minutes else ""
    tool = AppTool(
        name=workspace_name(manifest.slug, frozen.name),
        title=f"{manifest.name}: {frozen.title}",
        description=f"{frozen.description}\n\nFrom the app {manifest.name}.{price}{job}",
        permission=app_permission(manifest.slug, terms.access),
        kind=Kind.READ if terms.access == "read" else Kind.DESTROY if frozen.destructive else Kind.CREATE,
        reports_progress=True,
        app=manifest.slug,
        pages_only="model" not in frozen.visibility,
        # Our own views are under ui://tradehall/, and the slug keeps each app's apart.
        ui=ToolUi(f"ui://apps/{manifest.slug}/{frozen.view.key}", meta=frozen.view.meta) if frozen.view else None,
        frozen=frozen,
        terms=terms,
        accepts=ArgumentCheck(frozen.accepts),
        returns=SchemaCheck(frozen.returns, "structuredContent") if frozen.returns is not None else None,
        header_arguments=x_mcp_header_map(frozen.accepts),
    )
    _ = tool.definition  # Made now, so that the copies share it.
    return tool
