"""The notes that apps have written so far are shown as theirs, as far as the trail still says who wrote them."""

from alembic import op

revision = "0039"
down_revision = "0038"


def upgrade() -> None:
    op.execute("""UPDATE notes n SET app_name = coalesce((
            SELECT v.manifest::json ->> 'name' FROM app_versions v
            LEFT JOIN installations i ON i.workspace_id = n.workspace_id AND i.version_id = v.id
            WHERE v.app = e.via_app AND (i.id IS NOT NULL OR v.review = 'approved')
            ORDER BY i.id IS NULL, v.created_at DESC LIMIT 1
        ), e.via_app)
        FROM audit_links l JOIN audit_entries e ON (e.workspace_id, e.id) = (l.workspace_id, l.call_id)
        WHERE (l.workspace_id, l.record_id, l.event) = (n.workspace_id, n.id, 'note.created')
          AND e.via_app IS NOT NULL""")
