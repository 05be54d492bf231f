"""A tool's declaration, from which its MCP definition, REST route and reference page all come."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar, get_type_hints

from pydantic.alias_generators import to_camel

from services.base.jsonio import dumps
from services.identity.caller import Caller
from services.identity.permissions import WRITE_PERMISSIONS, Permission
from services.tools.fields import Args, View
from services.tools.schema import Schema, schema_of

if TYPE_CHECKING:
    from services.tools.context import Context

A = TypeVar("A", bound=Args)
V = TypeVar("V", bound=View)

IDEMPOTENCY_KEY = "idempotency_key"
MAX_KEY_LENGTH = 255
IDEMPOTENCY_KEY_SCHEMA = {
    "type": "string",
    "maxLength": MAX_KEY_LENGTH,
    "description": "Any unique text. A repeat with the same key returns the first result and does nothing again.",
}


class Kind(Enum):
    READ = auto()
    CREATE = auto()
    UPDATE = auto()
    FINALISE = auto()
    SEND = auto()
    DESTROY = auto()


@dataclass(frozen=True, slots=True)
class NoUndo:
    reason: str


@dataclass(kw_only=True, eq=False)
class Tool:
    name: str
    title: str
    description: str
    permission: str
    kind: Kind
    people_only: bool = False
    # Only an undo or a schedule runs it, so it is never listed and cannot be called.
    internal: bool = False
    # What it needs depends on the tools that it runs or the records that it touches, and is checked as it goes.
    borrows_permission: bool = False
    # It shuts someone out or takes data away, which a suspended workspace may still do.
    while_suspended: bool = False
    reports_progress: bool = False
    # Its result has parts that only some of the roles that may call it get to see.
    varies_by_role: bool = False
    # The app that it belongs to.
    app: str | None = None

    @property
    def writes(self) -> bool:
        return self.kind is not Kind.READ

    @property
    def millicredits(self) -> int:
        """What a successful call costs, where that is known beforehand."""
        return 0

    @property
    def input_schema(self) -> Schema:
        raise NotImplementedError

    @property
    def output_schema(self) -> Schema | None:
        raise NotImplementedError

    def allows(self, caller: Caller) -> bool:
        """The one predicate behind both listing and calling."""
        return (
            caller.may(self.permission)
            and not (self.writes and caller.read_only)
            and (caller.is_person or not self.people_only)
            and (not self.borrows_permission or any(map(caller.may, WRITE_PERMISSIONS)))
        )

    def withheld_from(self, caller: Caller) -> str | None:
        """Why a tool whose `allows` has conditions of its own is not offered, whatever the role."""
        return None

    @cached_property
    def definition(self) -> bytes:
        """As `tools/list` shows it."""
        definition = {
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "inputSchema": self.input_schema,
            "outputSchema": self.output_schema,
            "annotations": {
                "readOnlyHint": not self.writes,
                "destructiveHint": self.kind is Kind.DESTROY,
                "idempotentHint": self.kind in (Kind.READ, Kind.UPDATE),
                "openWorldHint": self.kind is Kind.SEND or self.app is not None,
            },
        }
        return dumps({key: value for key, value in definition.items() if value is not None})


@dataclass(kw_only=True, eq=False)
class CoreTool(Tool, Generic[A, V]):
    """A tool that runs inside the call's transaction."""

    run: Callable[["Context", A], Awaitable[V]]
    args: type[A]
    view: type[V]
    # For a write: the tool that reverses it, or why none can.
    undo: str | NoUndo | None

    @cached_property
    def input_schema(self) -> Schema:
        schema = schema_of(self.args, "validation")
        if self.writes:
            schema["properties"][IDEMPOTENCY_KEY] = IDEMPOTENCY_KEY_SCHEMA
        return schema

    @cached_property
    def output_schema(self) -> Schema:
        return schema_of(self.view, "serialization")


def tool(
    permission: Permission,
    kind: Kind,
    *,
    undo: str | NoUndo | None = None,
    people_only: bool = False,
    internal: bool = False,
    borrows_permission: bool = False,
    while_suspended: bool = False,
    reports_progress: bool = False,
    varies_by_role: bool = False,
) -> Callable[[Callable[["Context", A], Awaitable[V]]], CoreTool[A, V]]:
    """Declare a tool. Its name, description and schemas come from the function."""
    if kind is not Kind.READ and undo is None:
        if not people_only:
            raise TypeError("A write names the tool that reverses it, or says with NoUndo why none can.")
        undo = NoUndo("Only a person can do this, and only a person can change it back.")

    def declare(run: Callable[["Context", A], Awaitable[V]]) -> CoreTool[A, V]:
        hints: dict[str, Any] = get_type_hints(run)
        paragraphs = (inspect.getdoc(run) or "").split("\n\n")
        return CoreTool(
            name=to_camel(run.__name__),
            title=_title_of(run.__name__),
            description="\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs),
            permission=permission,
            kind=kind,
            people_only=people_only,
            internal=internal,
            borrows_permission=borrows_permission,
            while_suspended=while_suspended,
            reports_progress=reports_progress,
            varies_by_role=varies_by_role,
            run=run,
            args=hints["args"],
            view=hints["return"],
            undo=undo,
        )

    return declare


def _title_of(name: str) -> str:
    return name.replace("follow_up", "follow-up").replace("einvoice", "e-invoice").replace("_", " ").capitalize()
