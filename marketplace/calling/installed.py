"""An installation as a worker keeps it in memory."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from marketplace.catalogue.releases import Release


@dataclass(frozen=True, slots=True)
class Installed:
    id: UUID
    release: Release
    headers: dict[str, str] = field(repr=False)
    settings: dict[str, str] = field(repr=False)
    background_connection_id: UUID | None
    # In its own publisher's sandbox.
    free: bool
    background_since: datetime | None = None
