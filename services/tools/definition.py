"""What every tool has, whether it is ours or an app's: its name, its schemas and who may call it."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from services.base.jsonio import dumps, parse
from services.identity.caller import Caller
from services.identity.permissions import WRITE_PERMISSIONS
from services.tools.schema import Schema, without_properties

_SUMMARY_LENGTH = 300
# Of the MCP Apps extension. The SDK's own names for these would bring in its whole server.
VIEWS_EXTENSION = "io.modelcontextprotocol/ui"
VIEW_MEDIA_TYPE = "text/html;profile=mcp-app"
# Only a program that keeps another system in step needs these arguments, and the default list has no room for them.
_FOR_SYNC = ("if_exists", "tax_amount")


class Kind(Enum):
    READ = auto()
    CREATE = auto()
    UPDATE = auto()
    FINALISE = auto()
    SEND = auto()
    DESTROY = auto()


@dataclass(frozen=True, slots=True)
class ToolUi:
    """The view with which a host of MCP Apps shows a tool's result."""

    # Ours begin with ui://tradehall/.
    uri: str
    # Empty for an app's view, which is stored.
    html: str = field(default="", repr=False)
    # The resource's `_meta.ui`, such as `prefersBorder`.
    meta: dict[str, Any] = field(default_factory=dict)


@dataclass(kw_only=True, eq=False)
class Tool:
    name: str
    title: str
    description: str
    permission: str
    kind: Kind
    # No token, agent or app may call it. This is for security alone, never to shorten a list.
    people_only: bool = False
    # Where a person does the work of a tool that is for people only, below the workspace's address.
    page: str = ""
    # It only feeds a page. Agents have another tool for the job, so this one stays out of their lists and searches.
    pages_only: bool = False
    # Part of the app protocol: any app's token may call it, whatever the app was granted, and nobody else may.
    apps_only: bool = False
    # Any app's token may call it too, whatever the app was granted.
    for_every_app: bool = False
    # Its place in the queue for the default list, lowest first. A role's list takes as many as fit.
    everyday: int | None = None
    # Words that a user might say for it, besides those of its name. They serve only to find it.
    synonyms: str = ""
    # It calls whichever tool it is given by name.
    is_executor: bool = False
    # Only an undo or a schedule runs it, so it is never listed and cannot be called.
    internal: bool = False
    # What it needs depends on the tools that it runs or the records that it touches, and is checked as it goes.
    borrows_permission: bool = False
    # It shuts someone out or takes data away, which a suspended workspace may still do.
    while_suspended: bool = False
    # It changes nothing of the business, so a read-only token may call it though it writes.
    while_read_only: bool = False
    reports_progress: bool = False
    # Its result has parts that only some of the roles that may call it get to see.
    varies_by_role: bool = False
    # The app that it belongs to.
    app: str | None = None
    ui: ToolUi | None = None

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
        """Whether they may call it. Whatever is listed or found for them passes this first."""
        return (
            self.is_granted_to(caller)
            and not (self.writes and caller.read_only and not self.while_read_only)
            and (caller.is_person or not self.people_only)
            and (not self.borrows_permission or any(map(caller.may, WRITE_PERMISSIONS)))
        )

    def is_granted_to(self, caller: Caller) -> bool:
        if caller.installation_id is not None and (self.apps_only or self.for_every_app):
            return True
        return not self.apps_only and caller.may(self.permission)

    def withheld_from(self, caller: Caller) -> str | None:
        """Why a tool whose `allows` has conditions of its own is not offered, whatever the role."""
        if self.apps_only and caller.installation_id is None:
            return f"“{self.title}” is for apps only."
        return None

    @cached_property
    def summary(self) -> str:
        """The first sentence of its description."""
        return re.split(r"(?<=[.!?])\s|\n\n", self.description, maxsplit=1)[0][:_SUMMARY_LENGTH]

    @cached_property
    def listed_schema(self) -> Schema:
        """Its arguments as a model is shown them unasked. findTools gives them all."""
        return self.input_schema if self.everyday is None else without_properties(self.input_schema, _FOR_SYNC)

    def definition_for(self, caller: Caller) -> bytes:
        return self._whole_definition if caller.app and self.everyday is not None else self.definition

    @cached_property
    def _whole_definition(self) -> bytes:
        return dumps(parse(self.definition) | {"inputSchema": self.input_schema})

    @cached_property
    def prompt_bytes(self) -> int:
        """The size of what a client sends to its model."""
        return len(dumps({"name": self.name, "description": self.description, "inputSchema": self.listed_schema}))

    @property
    def hints(self) -> dict[str, bool]:
        return {
            "readOnlyHint": not self.writes,
            "destructiveHint": self.kind is Kind.DESTROY,
            "idempotentHint": self.kind in (Kind.READ, Kind.UPDATE),
            "openWorldHint": self.kind is Kind.SEND or self.app is not None,
        }

    @cached_property
    def definition(self) -> bytes:
        """As `tools/list` shows it."""
        definition = {
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "inputSchema": self.listed_schema,
            "outputSchema": self.output_schema,
            "annotations": self.hints,
            # A host would let any app's view call a tool that is not for the model alone.
            "_meta": {"ui": {"visibility": ["model"]} | ({"resourceUri": self.ui.uri} if self.ui else {})},
        }
        return dumps({key: value for key, value in definition.items() if value is not None})
