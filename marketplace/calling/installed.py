"""An installation as a worker keeps it in memory."""

from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

from marketplace.catalogue.releases import Release
from services.base import clock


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
    # It may be past.
    trial_ends_at: datetime | None = field(default=None, kw_only=True)

    @property
    def costs_nothing(self) -> bool:
        return self.free or (self.trial_ends_at is not None and self.trial_ends_at > clock.now())

    @property
    def charges_for_usage(self) -> bool:
        return bool(self.release.manifest.meters) and not self.costs_nothing
