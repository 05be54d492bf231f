"""A tool's declaration, from which its MCP definition, REST route and reference page all come."""

import inspect
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar, get_type_hints
from uuid import UUID

from pydantic.alias_generators import to_camel

from services.identity.permissions import Permission
from services.records.types import RecordType
from services.tools.context import Context
from services.tools.definition import Kind, Tool, ToolUi
from services.tools.fields import Args, View
from services.tools.schema import Schema, schema_of
from services.tools.selection import FIELDS, FIELDS_SCHEMA

__all__ = ["CoreTool", "Kind", "NoUndo", "Precondition", "Tool", "ToolUi", "tool"]

A = TypeVar("A", bound=Args)
V = TypeVar("V", bound=View)
# Runs in a write's own transaction, before the tool, and refuses unless things still are as its caller saw them.
Precondition = Callable[[Context], Awaitable[None]]
# Gives a create tool's result for a record that exists already, or None if that call could not have made such a record.
Existing = Callable[[Context, Any, UUID], Awaitable[View | None]]

IDEMPOTENCY_KEY = "idempotency_key"
MAX_KEY_LENGTH = 255
IDEMPOTENCY_KEY_SCHEMA = {
    "type": "string",
    "maxLength": MAX_KEY_LENGTH,
    "description": "Unique text. A repeat with it only returns the first result.",
}


@dataclass(frozen=True, slots=True)
class NoUndo:
    reason: str


@dataclass(kw_only=True, eq=False)
class CoreTool(Tool, Generic[A, V]):
    """A tool that runs inside the call's transaction."""

    run: Callable[[Context, A], Awaitable[V]]
    args: type[A]
    view: type[V]
    # For a write: the tool that reverses it, or why none can.
    undo: str | NoUndo | None
    # By argument, at any depth: the record types whose number it takes in place of an id.
    by_number: Mapping[str, Sequence[RecordType]] = field(default_factory=dict)
    # Left out, the record type's get tool gives that result.
    existing: Existing | None = None

    @cached_property
    def input_schema(self) -> Schema:
        schema = schema_of(self.args, "validation")
        _allow_numbers(schema, self.by_number)
        if self.writes:
            schema["properties"][IDEMPOTENCY_KEY] = IDEMPOTENCY_KEY_SCHEMA
        if self.takes_fields:
            schema["properties"][FIELDS] = FIELDS_SCHEMA
        return schema

    @cached_property
    def output_schema(self) -> Schema:
        # Clients check a result against this, and `fields` can leave out any part.
        return schema_of(self.view, "serialization", partial=self.takes_fields)

    @property
    def takes_fields(self) -> bool:
        """Whether the pipeline trims its result. A tool with a `fields` argument of its own gives that its meaning."""
        return not self.writes and FIELDS not in self.args.model_fields

    def provided(self, precondition: Precondition) -> "CoreTool[A, V]":
        """For one call: this tool, with the precondition run first."""

        async def run(ctx: Context, args: A) -> V:
            await precondition(ctx)
            return await self.run(ctx, args)

        return replace(self, run=run)


def tool(
    permission: Permission,
    kind: Kind,
    *,
    undo: str | NoUndo | None = None,
    existing: Existing | None = None,
    people_only: bool = False,
    page: str = "",
    pages_only: bool = False,
    apps_only: bool = False,
    for_every_app: bool = False,
    everyday: int | None = None,
    synonyms: str = "",
    internal: bool = False,
    borrows_permission: bool = False,
    while_suspended: bool = False,
    while_read_only: bool = False,
    reports_progress: bool = False,
    varies_by_role: bool = False,
    ui: ToolUi | None = None,
) -> Callable[[Callable[[Context, A], Awaitable[V]]], CoreTool[A, V]]:
    """Declare a tool. Its name, description and schemas come from the function."""
    if kind is not Kind.READ and undo is None:
        if not people_only:
            raise TypeError("A write names the tool that reverses it, or says with NoUndo why none can.")
        undo = NoUndo("Only a person can do this, and only a person can change it back.")

    def declare(run: Callable[[Context, A], Awaitable[V]]) -> CoreTool[A, V]:
        hints: dict[str, Any] = get_type_hints(run)
        paragraphs = (inspect.getdoc(run) or "").split("\n\n")
        return CoreTool(
            name=to_camel(run.__name__),
            title=_title_of(run.__name__),
            description="\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs),
            permission=permission,
            kind=kind,
            people_only=people_only,
            page=page,
            pages_only=pages_only,
            apps_only=apps_only,
            for_every_app=for_every_app,
            everyday=everyday,
            synonyms=synonyms,
            internal=internal,
            borrows_permission=borrows_permission,
            while_suspended=while_suspended,
            while_read_only=while_read_only,
            reports_progress=reports_progress,
            varies_by_role=varies_by_role,
            ui=ui,
            run=run,
            args=hints["args"],
            view=hints["return"],
            undo=undo,
            existing=existing,
        )

    return declare


def _allow_numbers(schema: Schema, by_number: Mapping[str, Sequence[RecordType]]) -> None:
    for name, argument in schema.get("properties", {}).items():
        value = argument.get("items", argument)
        _allow_numbers(value, by_number)
        if name in by_number and value.pop("format", None):
            known_by = " or ".join(dict.fromkeys(each.known_by for each in by_number[name]))
            argument["description"] = f"{argument.get('description', '')} Id or {known_by}.".lstrip()


def _title_of(name: str) -> str:
    return name.replace("follow_up", "follow-up").replace("einvoice", "e-invoice").replace("_", " ").capitalize()
