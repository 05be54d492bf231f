"""Items' categories, barcodes and suppliers."""

from alembic import op

revision = "0042"
down_revision = "0041"


def upgrade() -> None:
    op.execute("ALTER TABLE items ADD category varchar, ADD barcode varchar")
    op.execute("""CREATE UNIQUE INDEX items_workspace_id_barcode_idx ON items (workspace_id, barcode)
        WHERE barcode IS NOT NULL AND NOT archived""")
    op.execute("""CREATE TABLE item_suppliers (
        workspace_id uuid NOT NULL, item_id uuid NOT NULL, contact_id uuid NOT NULL, code varchar, price numeric,
        currency varchar NOT NULL, pack_size numeric, lead_days integer, preferred boolean NOT NULL,
        PRIMARY KEY (workspace_id, item_id, contact_id),
        FOREIGN KEY (workspace_id, item_id) REFERENCES items (workspace_id, id),
        FOREIGN KEY (workspace_id, contact_id) REFERENCES contacts (workspace_id, id))""")
    op.execute("CREATE INDEX item_suppliers_workspace_id_contact_id_idx ON item_suppliers (workspace_id, contact_id)")
    op.execute("""CREATE UNIQUE INDEX item_suppliers_workspace_id_item_id_idx ON item_suppliers (workspace_id, item_id)
        WHERE preferred""")
    op.execute("CALL isolate('item_suppliers')")
