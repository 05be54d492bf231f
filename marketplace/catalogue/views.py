"""`actions` and `panels`, which an app adds to a record's page, and the views that its tools have."""

import hashlib
from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from marketplace.catalogue.values import Key, Title
from services.tools.fields import Args, View

MAX_ORIGINS = 10
# What a view can ask a browser for, by the extension's names.
BROWSER_PERMISSIONS = {
    "camera": "your camera",
    "microphone": "your microphone",
    "geolocation": "your location",
    "clipboardWrite": "copying to your clipboard",
}


class Placement(Args):
    """A button that runs a tool, or a panel that shows the tool's view."""

    label: Title
    tool: str = Field(max_length=200)
    # The tool's argument that is given the record's id.
    argument: str = Field("record_id", max_length=64)
    # One of the app's own fields. It is then only on the records that have a value there.
    if_field: Key | None = None


# By record type.
Placements = Annotated[dict[Key, Annotated[list[Placement], Field(max_length=5)]], Field(max_length=30)]


class ViewOrigins(View):
    """The extension's `csp`: whom a view may reach, besides its host."""

    model_config = ConfigDict(alias_generator=to_camel, populate_by_name=True, extra="ignore")

    connect_domains: list[str] = Field([], max_length=MAX_ORIGINS)
    resource_domains: list[str] = Field([], max_length=MAX_ORIGINS)
    frame_domains: list[str] = Field([], max_length=MAX_ORIGINS)
    base_uri_domains: list[str] = Field([], max_length=MAX_ORIGINS)

    def every(self) -> list[str]:
        return list(dict.fromkeys(origin for _, origins in self for origin in origins))


class FrozenView(View):
    """A `ui://` resource as the server gave it at publishing. Its HTML is in `app_views`, under `sha256`."""

    sha256: str
    size: int
    csp: ViewOrigins = ViewOrigins()
    permissions: list[str] = Field([])
    prefers_border: bool | None = None

    @property
    def meta(self) -> dict[str, Any]:
        """Its `_meta.ui`."""
        meta: dict[str, Any] = {
            "csp": self.csp.model_dump(by_alias=True, exclude_defaults=True),
            "permissions": {name: {} for name in self.permissions},
            "prefersBorder": self.prefers_border,
        }
        return {key: value for key, value in meta.items() if value not in (None, {})}

    @property
    def key(self) -> str:
        """For addresses. Hosts keep a view by its address, so this changes with anything that they would keep."""
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:32]

    @property
    def wants(self) -> list[str]:
        return [BROWSER_PERMISSIONS[name] for name in self.permissions]

    def describe(self) -> str:
        reach = {
            "Exchanges data with": self.csp.connect_domains,
            "Loads scripts, styles and pictures from": self.csp.resource_domains,
            "Shows pages from": self.csp.frame_domains,
            "Takes its base address from": self.csp.base_uri_domains,
            "Asks for": self.wants,
        }
        lines = [f"{words} {', '.join(names)}" for words, names in reach.items() if names]
        return "\n".join([f"{self.size:,} bytes of HTML, SHA-256 {self.sha256}", *lines])
