"""What has passed lately between an app and its publisher's own sandbox."""

import time
from dataclasses import dataclass
from datetime import datetime

from marketplace.catalogue.failures import CALL, CALLBACK, EVENT
from marketplace.publishing.publishers import own_app
from marketplace.sandbox.builds import sandbox_owner
from services.apps.models import Publisher
from services.audit.record import OK
from services.base.ids import first_id_at
from services.tools.runtime import Runtime

# A call's id is from when it began, and its entry appears when it ends.
_SECONDS = 180
_MOST = 500


@dataclass(frozen=True, slots=True)
class Happening:
    # A reader that asks again and again skips the keys that it has seen.
    key: str
    at: datetime
    kind: str
    name: str
    outcome: str
    detail: str


async def sandbox_activity(runtime: Runtime, publisher: Publisher, slug: str) -> list[Happening]:
    """Of the last few minutes, oldest first."""
    sandbox = (await sandbox_owner(runtime, publisher)).workspace
    async with runtime.database.transaction(sandbox.id) as db:
        await own_app(db, publisher.id, slug)
        rows = await db.fetch(
            f"""SELECT e.id::text AS key, e.at, CASE e.via_app WHEN $1 THEN '{CALLBACK}' ELSE '{CALL}' END AS kind,
                       e.tool AS name, e.outcome, left(concat_ws(' ',
                           CASE WHEN e.outcome <> '{OK}' THEN d.result::json ->> 'message' END,
                           d.arguments), 500) AS detail
                FROM audit_entries e LEFT JOIN audit_details d USING (workspace_id, id)
                WHERE e.id > $2 AND $1 IN (e.app, e.via_app)
                UNION ALL
                SELECT id || '/' || attempts, last_attempt_at, '{EVENT}', event, last_answer, record_id::text
                FROM deliveries WHERE app = $1 AND last_attempt_at > now() - make_interval(secs => $3)
                ORDER BY at DESC LIMIT {_MOST}""",
            slug,
            first_id_at(time.time() - _SECONDS),
            _SECONDS,
        )
    return [Happening(**row) for row in reversed(rows)]
