"""Background access and idempotency keys pass from the member who agreed to the app itself."""

import json
from typing import Any
from uuid import UUID, uuid5

from alembic import op
from sqlalchemy import text

from services.identity.roles import permissions_of

revision = "0033"
down_revision = "0032"

# Access that ended with its member, or was revoked, stays ended.
_IN_FORCE = """
    SELECT i.workspace_id, i.id, i.app, v.manifest, c.id AS connection_id, c.person_id, m.role, r.permissions
    FROM installations i JOIN app_versions v ON v.id = i.version_id
    JOIN connections c ON (c.workspace_id, c.id) = (i.workspace_id, i.background_connection_id) AND c.revoked_at IS NULL
    JOIN memberships m ON (m.workspace_id, m.person_id) = (c.workspace_id, c.person_id) AND m.removed_at IS NULL
    JOIN roles r ON (r.workspace_id, r.name) = (m.workspace_id, m.role)"""
_ITS_ROWS = "workspace_id = :workspace AND connection_id = :connection"
_HAND_OVER = [
    "INSERT INTO people (id, email, name, is_operator) VALUES (:app, :address, '', false)",
    """INSERT INTO memberships (workspace_id, person_id, role, removed_at, last_email, last_name, app_permissions)
       VALUES (:workspace, :app, 'viewer', now(), :label, :label, :permissions)""",
    "UPDATE connections SET person_id = :app WHERE workspace_id = :workspace AND id = :connection",
    "UPDATE installations SET background_given_by = :member WHERE workspace_id = :workspace AND id = :installation",
    f"UPDATE agent_tallies SET person_id = :app WHERE {_ITS_ROWS}",
    f"UPDATE held_calls SET person_id = :app WHERE {_ITS_ROWS}",
    # The limits on the member's agents bound the app too, so its connection takes them over.
    f"""WITH own AS (DELETE FROM agent_limits WHERE {_ITS_ROWS} RETURNING measure, period, amount)
        INSERT INTO agent_limits (workspace_id, id, person_id, connection_id, measure, period, amount)
        SELECT :workspace, gen_random_uuid(), :app, :connection, measure, period, min(amount) FROM (
            SELECT * FROM own UNION ALL SELECT measure, period, amount FROM agent_limits
            WHERE workspace_id = :workspace AND person_id = :member AND connection_id IS NULL
        ) bound GROUP BY measure, period""",
]
_KEYS = "idempotency_keys k JOIN audit_entries e ON (e.workspace_id, e.id) = (k.workspace_id, k.call_id)"
# Where two members had one key, the app keeps the first.
_COPY_KEYS = f"""
    INSERT INTO idempotency_keys (workspace_id, person_id, tool, key, fingerprint, call_id, created_at)
    SELECT k.workspace_id, :app, k.tool, k.key, k.fingerprint, k.call_id, k.created_at FROM {_KEYS}
    WHERE k.workspace_id = :workspace AND e.via_app = :slug ORDER BY k.created_at ON CONFLICT DO NOTHING"""


def upgrade() -> None:
    op.execute("ALTER TABLE memberships ADD COLUMN app_permissions text[]")
    op.execute("ALTER TABLE installations ADD COLUMN background_given_by uuid, ADD COLUMN background_since timestamptz")
    db = op.get_bind()
    for row in db.execute(text(_IN_FORCE)).all():
        for statement in _HAND_OVER:
            db.execute(text(statement), _values(row))
    used = f"SELECT DISTINCT k.workspace_id, e.via_app FROM {_KEYS} WHERE e.via_app IS NOT NULL"
    for workspace_id, slug in db.execute(text(used)).all():
        db.execute(text(_COPY_KEYS), {"workspace": workspace_id, "slug": slug, "app": _person_id(workspace_id, slug)})


def _values(row: Any) -> dict[str, Any]:
    manifest, person_id = json.loads(row.manifest), _person_id(row.workspace_id, row.app)
    # No more than it could do a moment ago: its member may have been demoted since they agreed.
    held = permissions_of(row.role, row.permissions).intersection(manifest.get("permissions", ()))
    return {
        "workspace": row.workspace_id,
        "installation": row.id,
        "connection": row.connection_id,
        "member": row.person_id,
        "app": person_id,
        "address": f"App {person_id}",
        "label": f"{manifest['name']} (app)",
        "permissions": sorted({*map(str, held), f"app.{row.app}.read", f"app.{row.app}.write"}),
    }


def _person_id(workspace_id: UUID, slug: str) -> UUID:
    return uuid5(UUID(str(workspace_id)), f"app {slug}")
