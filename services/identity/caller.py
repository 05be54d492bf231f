"""Who is calling, resolved afresh for every request."""

from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from uuid import NAMESPACE_OID, UUID, uuid5

from services.base import clock
from services.identity.permissions import Permission, module_of

# The role of an app that works in the background, as the view `member_callers` gives it. No real role has this name.
APP_ROLE = "(app)"


def app_person_id(workspace_id: UUID, app: str) -> UUID:
    """An app's own id among a workspace's people. It is the same when the app is installed again."""
    return uuid5(workspace_id, f"app {app}")


class Channel(StrEnum):
    TOKEN = "token"
    OAUTH = "oauth"
    APP = "app"
    # The workspace's own agent, acting for whoever asked it.
    AGENT = "agent"
    # An app's view on one of our pages. Its script may act without the person who has the page open.
    VIEW = "view"
    SCHEDULE = "schedule"
    # A customer on a private link, whose answer is recorded in the name of a member.
    LINK = "link"
    BROWSER = "browser"
    OPERATOR = "operator"


class ViewUse(StrEnum):
    """Whether a connection's client can show views of the MCP Apps extension, or has been given one of an app's."""

    SUPPORTED = "supported"
    SHOWN = "shown"


@dataclass(slots=True)
class Tenant:
    """A workspace as it was when the request arrived."""

    id: UUID
    slug: str
    name: str
    country: str
    currency: str
    timezone: str
    tax_registered: bool
    tools_version: int
    event_topics: list[str]
    agents_paused: bool
    held_tools: list[str]
    suspended: bool
    address: str
    # Set while an approved call runs, to the day on which it was held.
    fixed_day: date | None = None

    @property
    def mcp_url(self) -> str:
        return f"{self.address}/api/mcp"

    def today(self) -> date:
        return self.fixed_day or clock.today_in(self.timezone)


@dataclass(slots=True)
class Caller:
    workspace: Tenant
    person_id: UUID
    email: str
    role: str
    role_permissions: frozenset[str]
    channel: Channel
    connection_id: UUID | None = None
    read_only: bool = False
    modules: frozenset[str] | None = None
    # When an app calls back: its slug and installation, what it was granted, and the call that it is serving.
    app: str | None = None
    installation_id: UUID | None = None
    grant: frozenset[str] | None = None
    # All that its installed version asks for. `grant` lacks whatever the app's own caller lacked.
    app_permissions: frozenset[str] = frozenset()
    parent_call_id: UUID | None = None
    depth: int = 0
    # That call, or one that led to it, is a free read that a view made without asking anyone.
    unprompted: bool = False
    # The hash of the X-Api-Key header, looked up only by a call that costs credits.
    spend_key: bytes | None = None
    # A limit applies to the connection, or a rejection is in force in its workspace.
    restricted: bool = False
    # A `ViewUse`.
    views: str | None = None

    @classmethod
    def on_record(
        cls, workspace: Tenant, person_id: UUID, channel: Channel, connection_id: UUID | None = None
    ) -> "Caller":
        """In whose name to audit something that is not a call. It has no permissions."""
        return cls(workspace, person_id, "", "", frozenset(), channel, connection_id)

    @property
    def is_person(self) -> bool:
        return self.channel in (Channel.BROWSER, Channel.OPERATOR)

    @property
    def is_agent(self) -> bool:
        """An agent, a script or an app: whatever an owner's limits and pause apply to."""
        return self.connection_id is not None or self.app is not None or self.channel in (Channel.AGENT, Channel.VIEW)

    @property
    def in_background(self) -> bool:
        """It acts for an app, and for no member. `email` is then that app's name."""
        return self.role == APP_ROLE

    @property
    def is_own_background(self) -> bool:
        """It is that app itself, and not one that the app has called."""
        return self.in_background and self.person_id == app_person_id(self.workspace.id, self.app or "")

    @property
    def author_id(self) -> UUID | None:
        """By which an app or a script knows its own changes. An app's is the same whoever it acts for."""
        return uuid5(NAMESPACE_OID, self.app) if self.app else self.connection_id

    def may(self, permission: str) -> bool:
        """True only if the role, the connection and the app's grant all allow it."""
        if permission == Permission.WORKSPACE_READ and self.grant is None:
            return True
        return (
            permission in self.role_permissions
            and (self.modules is None or module_of(permission) in self.modules)
            and (self.grant is None or permission in self.grant)
        )
