"""Calling a tool that is not in the caller's list, from a client that lets its model call only listed ones."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pydantic import Field

from marketplace.calling.shown import ShownTerms, shown_meta
from services.base.refusals import InvalidInput, NotFound
from services.calls.access import attach_schema, people_only, require_read
from services.calls.idempotency import split_key
from services.calls.pipeline import run_call, unknown_tool
from services.identity.permissions import Permission
from services.tools.call import Call, Outcome
from services.tools.fields import Args, Line
from services.tools.outside import OutsideTool
from services.tools.runtime import Runtime
from services.tools.schema import Schema, schema_of
from services.tools.tool import IDEMPOTENCY_KEY, IDEMPOTENCY_KEY_SCHEMA, Kind
from services.tools.validation import validate


class NamedTool(Args):
    name: Line
    arguments: dict[str, Any] = Field(default_factory=dict)


class NamedToolOnTerms(ShownTerms, NamedTool):
    pass


@dataclass(kw_only=True, eq=False)
class Executor(OutsideTool):
    """It becomes the tool that it names, within the same call, so the trail has one entry, in that tool's name."""

    only_reads: bool
    is_executor: bool = True

    @cached_property
    def input_schema(self) -> Schema:
        if self.only_reads:
            return schema_of(NamedTool, "validation")
        schema = schema_of(NamedToolOnTerms, "validation")
        schema["properties"][IDEMPOTENCY_KEY] = IDEMPOTENCY_KEY_SCHEMA
        return schema

    @property
    def output_schema(self) -> None:
        return None

    @property
    def hints(self) -> dict[str, bool]:
        # A read-only connection may use either. A client must still treat each as the worst that it can do.
        reads = self.only_reads
        return {"readOnlyHint": reads, "destructiveHint": not reads, "idempotentHint": reads, "openWorldHint": True}

    async def invoke(self, runtime: Runtime, call: Call) -> Outcome:
        given, key = split_key(call.arguments)
        args = _read_arguments(given)
        named = await runtime.find_tool(call.caller.workspace, args.name)
        if named is None:
            # Not an UnknownTool, which is an error of the protocol: this tool exists, and its model should read why.
            raise NotFound((await unknown_tool(runtime, call.caller, args.name)).message)
        if named.is_executor:
            raise InvalidInput.at(
                "name", "This tool cannot run itself.", next_step=f"Name the tool to run, not {named.name}."
            )
        call.tool, call.arguments = named, ({IDEMPOTENCY_KEY: key} if key else {}) | args.arguments
        if shown := shown_meta(args.app_version, args.credits):
            call.dialogue = replace(call.dialogue, meta={**(call.dialogue.meta or {}), **shown})
        if named.people_only:
            raise people_only(call.caller, named)
        if self.only_reads:
            require_read(named)
        try:
            return await run_call(runtime, call)
        except InvalidInput as refusal:
            attach_schema(refusal, named)
            raise


def _read_arguments(given: Any) -> NamedToolOnTerms:
    try:
        return validate(NamedToolOnTerms, given)
    except InvalidInput as refusal:
        if any(each.field not in NamedToolOnTerms.model_fields for each in refusal.fields):
            advice = "Put the named tool's own arguments, fields among them, inside arguments."
            raise InvalidInput(refusal.message, next_step=advice, fields=refusal.fields) from None
        raise


read_tool = Executor(
    name="readTool",
    title="Read with a tool",
    description=(
        "Call a tool from findTools that only reads (writes is false), and get its result.\n\n"
        'Example: readTool({"name": "getBalanceSheet", "arguments": {}})'
    ),
    permission=Permission.WORKSPACE_READ,
    kind=Kind.READ,
    only_reads=True,
    reports_progress=True,
    everyday=2,
)
run_tool = Executor(
    name="runTool",
    title="Run tool",
    description=(
        "Call a tool from findTools that writes, under the same permissions, limits and prices.\n\n"
        'Example: runTool({"name": "createDeal", "arguments": {"title": "Shop refit"}})'
    ),
    permission=Permission.WORKSPACE_READ,
    kind=Kind.READ,
    only_reads=False,
    reports_progress=True,
    everyday=3,
)
