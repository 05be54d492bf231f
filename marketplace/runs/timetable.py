"""Keeping an installation's due times in step with its manifest and its workspace's time zone."""

from datetime import datetime
from uuid import UUID

from sqlmodel import col, select

from marketplace.catalogue.manifest import Manifest
from marketplace.catalogue.schedules import Schedule
from marketplace.runs.lifecycle import database_time
from marketplace.runs.models import AppSchedule
from services.db.transaction import Transaction


def timing_of(declared: Schedule, timezone: str) -> str:
    return f"{declared.every} {declared.at} {timezone}"


def move_on(schedule: AppSchedule, declared: Schedule, timezone: str, now: datetime) -> None:
    """From now, so that times missed while the service was down are not made up one by one."""
    schedule.timing, schedule.next_at = timing_of(declared, timezone), declared.next_after(now, timezone)


async def follow_schedules(db: Transaction, installation_id: UUID, manifest: Manifest, timezone: str) -> None:
    """A schedule that is unchanged keeps its due time, and one that is paused stays so."""
    kept = select(AppSchedule).where(AppSchedule.installation_id == installation_id).order_by(col(AppSchedule.id))
    schedules = {each.key: each for each in await db.all(kept.with_for_update())}
    for key in schedules.keys() - manifest.schedules.keys():
        await db.session.delete(schedules[key])
    for key, declared in manifest.schedules.items():
        schedule = schedules.get(key) or AppSchedule(
            workspace_id=db.workspace_id, app=manifest.slug, installation_id=installation_id, key=key, timing=""
        )
        if schedule.timing != timing_of(declared, timezone):
            move_on(schedule, declared, timezone, await database_time(db))
            await db.add(schedule)
