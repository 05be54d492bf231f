"""A schedule, with all that decides whether it may run. It is read afresh each time."""

from dataclasses import dataclass
from uuid import UUID

from sqlalchemy import ColumnElement
from sqlmodel import col, select

from marketplace.catalogue.manifest import ToolTerms
from marketplace.catalogue.releases import Release, release_by_id
from marketplace.catalogue.schedules import Schedule
from marketplace.runs.models import AppRun, AppSchedule
from services.base.settings import Settings
from services.db.transaction import Transaction
from services.identity.authenticate import tenant_of
from services.identity.caller import Tenant


@dataclass(frozen=True, slots=True)
class Standing:
    schedule: AppSchedule
    workspace: Tenant
    release: Release
    # The installation's own, while it has background access.
    connection_id: UUID | None

    @property
    def declared(self) -> Schedule:
        return self.release.manifest.schedules[self.schedule.key]

    @property
    def terms(self) -> ToolTerms:
        return self.release.manifest.tools[self.declared.tool]

    @property
    def obstacle(self) -> str | None:
        """Why no run can start, whoever asks."""
        if self.release.suspended_reason:
            return "The operator has suspended the app."
        if self.workspace.suspended:
            return "This workspace is suspended."
        if self.workspace.agents_paused:
            return "Agents and apps are paused in this workspace."
        return None if self.connection_id else "The app has no background access."


async def standing_of(db: Transaction, settings: Settings, schedule: AppSchedule) -> Standing:
    [(version_id, connection_id)] = await db.fetch(
        """SELECT version_id, (SELECT id FROM connections WHERE id = background_connection_id AND revoked_at IS NULL)
           FROM installations WHERE id = $1""",
        schedule.installation_id,
    )
    return Standing(schedule, await tenant_of(db, settings), await release_by_id(db, version_id), connection_id)


async def locked_schedule(db: Transaction, installation_id: UUID, key: str | None) -> AppSchedule | None:
    return await db.first(select(AppSchedule).filter_by(installation_id=installation_id, key=key).with_for_update())


async def last_run(db: Transaction, standing: Standing, *conditions: ColumnElement[bool]) -> AppRun | None:
    runs = select(AppRun).filter_by(installation_id=standing.schedule.installation_id, tool=standing.declared.tool)
    return await db.first(runs.where(*conditions).order_by(col(AppRun.id).desc()))
