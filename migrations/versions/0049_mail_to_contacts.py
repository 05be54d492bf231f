"""Copies and files on a mail, and a workspace's own wording of its mail."""

from alembic import op

revision = "0049"
down_revision = "0048"


def upgrade() -> None:
    op.execute("ALTER TABLE mail_recipients ADD is_copy boolean NOT NULL DEFAULT false")
    op.execute("ALTER TABLE mails ADD files jsonb")
    op.execute("CREATE INDEX mails_workspace_id_contact_id_id_idx ON mails (workspace_id, contact_id, id)")
    op.execute("""CREATE TABLE mail_files (
        workspace_id uuid, mail_id uuid, position integer, PRIMARY KEY (workspace_id, mail_id, position),
        media_type varchar NOT NULL, content bytea NOT NULL,
        CONSTRAINT mail_files_workspace_id_mail_id_fkey FOREIGN KEY (workspace_id, mail_id)
            REFERENCES mails (workspace_id, id) ON DELETE CASCADE)""")
    op.execute("CALL isolate('mail_files')")
    op.execute("""CREATE TABLE mail_templates (
        workspace_id uuid, type varchar, PRIMARY KEY (workspace_id, type),
        subject varchar NOT NULL, message varchar NOT NULL)""")
    op.execute("CALL isolate('mail_templates')")
