"""`tradehall-app.json`."""

import re
from decimal import Decimal
from itertools import chain
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from marketplace.catalogue.fields import AppFields
from marketplace.catalogue.meters import Meter
from marketplace.catalogue.oauth import OAuth
from marketplace.catalogue.schedules import Schedule
from marketplace.catalogue.values import Credits, Key, Slug, Title, Url, UrlOrBlank, Version, shaped
from marketplace.catalogue.views import Placements
from services.base.formats import SLUG
from services.base.refusals import InvalidInput
from services.base.suggestions import suggest_or_list
from services.identity.permissions import Permission
from services.tools.fields import Args, EmailOrBlank
from services.tools.validation import screen, validate

MAX_TOOL_NAME = 48
MAX_TIMEOUT_SECONDS = 120
MAX_JOB_MINUTES = 60
AFTER_BUILDS = 1_000_000
Category = Literal["accounting", "banking", "compliance", "documents", "people", "reporting", "sales", "stock", "other"]
# How an app keeps workspaces apart: it stores nothing, it goes by our signed assertion, or each has its own key.
Tenancy = Literal["stateless", "assertion", "credential"]

# What only people do, or what would let an app widen its own access.
_NEVER_GRANTED = {
    Permission.WORKSPACE_OWN,
    Permission.MEMBERS_MANAGE,
    Permission.CONNECTIONS_OWN,
    Permission.CONNECTIONS_MANAGE,
    Permission.AGENTS_MANAGE,
    Permission.APPS_MANAGE,
    Permission.BILLING_MANAGE,
    Permission.CONTACTS_ERASE,
}
GRANTABLE = [permission.value for permission in Permission if permission not in _NEVER_GRANTED]
_APP_PERMISSION = re.compile(rf"app\.({SLUG})\.(read|write)")
_OUR_HEADERS = re.compile(
    r"(tradehall|mcp|webhook|content|accept|proxy|x-forwarded)(-.*)?|host|connection|keep-alive|transfer-encoding|te"
    r"|trailer|upgrade|expect|forwarded|user-agent",
    re.IGNORECASE,
)


def app_permission(slug: str, access: str) -> str:
    return f"app.{slug}.{access}"


def workspace_name(slug: str, tool: str) -> str:
    """What an app's tool is called in a workspace."""
    return re.sub(r"[^A-Za-z0-9]", "_", f"{slug}_{tool}")


def version_order(version: str) -> tuple[int, ...]:
    return (*map(int, version.split(".")), AFTER_BUILDS)[:4]


def describe_permission(permission: str) -> str:
    if other := _APP_PERMISSION.fullmatch(permission):
        return f"Use the tools of the app {other[1]} that {other[2]}"
    return Permission(permission).label


def _grantable(permission: str) -> str:
    if permission in GRANTABLE or _APP_PERMISSION.fullmatch(permission):
        return permission
    if permission in _NEVER_GRANTED:
        raise ValueError(f"No app may have {permission}. Remove it.")
    known = suggest_or_list(permission, sorted(GRANTABLE), "An app may ask for")
    raise ValueError(f"{permission[:60]!r} is not a permission. {known}")


def _free_header(name: str) -> str:
    if _OUR_HEADERS.fullmatch(name):
        raise ValueError(f"Tradehall sets the header {name} itself. Use another, such as X-Api-Key or Authorization.")
    return name


HeaderName = Annotated[str, shaped(r"[A-Za-z0-9-]{1,60}", "Give a header's name."), AfterValidator(_free_header)]
_Icon = Annotated[
    str,
    Field(max_length=50_000),
    shaped(r"(data:image/png;base64,iVBORw0KGgo[A-Za-z0-9+/]+=*)?", "Give a PNG as a data:image/png;base64, URL."),
]


class ToolTerms(Args):
    access: Literal["read", "write"]
    credits: Credits = Decimal(0)
    timeout_seconds: int = Field(30, ge=1, le=MAX_TIMEOUT_SECONDS)
    # How long the work may go on after the tool has answered. 0 if it ends with the answer.
    job_minutes: int = Field(0, ge=0, le=MAX_JOB_MINUTES)

    @model_validator(mode="after")
    def _job_is_free(self) -> Self:
        if self.job_minutes and self.credits:
            raise ValueError('A job can fail after it has answered, so its tool has no price. Charge through "meters".')
        return self


class Setting(Args):
    label: Title
    description: str = Field("", max_length=300)
    required: bool = False
    secret: bool = False
    type: Literal["text", "date"] = "text"
    # Sent in this header, after the prefix, and not in `_meta`.
    header: HeaderName | None = None
    prefix: Literal["Bearer", "Basic", "Token"] | None = None


class Manifest(Args):
    slug: Slug
    name: Title
    version: Version
    summary: str = Field(min_length=1, max_length=200)
    url: Url
    tenancy: Tenancy | None = None
    permissions: list[Annotated[str, AfterValidator(_grantable)]] = Field([], max_length=60)
    tools: dict[str, ToolTerms] = Field({}, max_length=200)
    description: str = Field("", max_length=20_000)
    category: Category = "other"
    icon: _Icon = ""
    website: UrlOrBlank = ""
    privacy_url: UrlOrBlank = ""
    support_email: EmailOrBlank = ""
    data_use: str = Field("", max_length=1000)
    release_notes: str = Field("", max_length=2000)
    monthly_credits: Credits = Decimal(0)
    settings: dict[Key, Setting] = Field({}, max_length=20)
    events: list[str] = Field([], max_length=100)
    events_url: UrlOrBlank = ""
    # Why the app wants to act when no person has called it. Empty if it does not.
    background: str = Field("", max_length=300)
    fields: AppFields = Field({})
    actions: Placements = Field({})
    panels: Placements = Field({})
    oauth: OAuth | None = None
    schedules: dict[Key, Schedule] = Field({}, max_length=10)
    meters: dict[Key, Meter] = Field({}, max_length=10)
    trial_days: int = Field(0, ge=0, le=90)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.tools and not self.events:
            raise ValueError('Name at least one of the server\'s tools under "tools", or subscribe to "events".')
        if bool(self.events) != bool(self.events_url):
            raise ValueError('Give "events" and "events_url" together.')
        headers = [setting.header.lower() for setting in self.settings.values() if setting.header]
        if len(set(headers)) < len(headers):
            raise ValueError("Two settings are sent in the same header. Give each its own.")
        if "authorization" in headers and self.oauth and not self.oauth.is_declared:
            raise ValueError("The connected account's token is sent in Authorization. Give the setting another header.")
        keys = [each for each in self.settings.values() if each.required and (each.secret or each.header)]
        if self.tenancy == "credential" and not (keys or self.oauth):
            raise ValueError(
                '"tenancy": "credential" needs a setting for the credential. Add one that is "required" and "secret", '
                'or connect an account with "oauth".'
            )
        return self

    @model_validator(mode="after")
    def _names_its_tools(self) -> Self:
        actions, panels = (list(chain(*placed.values())) for placed in (self.actions, self.panels))
        for label, tool in [(each.label, each.tool) for each in actions + panels] + [
            (each.label, each.tool) for each in self.schedules.values()
        ]:
            if tool not in self.tools:
                raise ValueError(f'“{label}” runs the tool {tool[:60]!r}, which is not under "tools".')
        for panel in panels:
            terms = self.tools[panel.tool]
            if terms.access != "read" or terms.credits or terms.job_minutes:
                raise ValueError(
                    f"The panel “{panel.label}” runs whenever a record is opened, so its tool must be a free read "
                    "that is not a job."
                )
        if self.schedules and not self.background:
            raise ValueError('A schedule runs when nobody has called the app, so give the reason in "background".')
        return self

    @model_validator(mode="after")
    def _names_its_fields(self) -> Self:
        for record_type, placements in chain(self.actions.items(), self.panels.items()):
            for each in placements:
                if each.if_field and each.if_field not in self.fields.get(record_type, {}):
                    raise ValueError(
                        f'“{each.label}” depends on the field {each.if_field}, which "fields" does not give that type.'
                    )
        return self

    @property
    def order(self) -> tuple[int, ...]:
        return version_order(self.version)

    @property
    def is_build(self) -> bool:
        return self.order[3] < AFTER_BUILDS


def read_manifest(given: Any) -> Manifest:
    screen(given)
    if (manifest := validate(Manifest, given)).is_build:
        raise InvalidInput.at("version", "Give three numbers, such as 1.2.0.")
    return manifest
