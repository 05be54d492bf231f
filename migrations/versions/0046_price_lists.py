"""Price lists, the one that a contact has, and where each line's price came from."""

from alembic import op

revision = "0046"
down_revision = "0045"


def upgrade() -> None:
    op.execute("""CREATE TABLE price_lists (
        workspace_id uuid NOT NULL, id uuid NOT NULL, created_at timestamptz NOT NULL DEFAULT now(),
        name varchar NOT NULL, currency varchar NOT NULL, valid_from date, valid_until date, archived boolean NOT NULL,
        PRIMARY KEY (workspace_id, id))""")
    op.execute("""CREATE TABLE list_prices (
        workspace_id uuid NOT NULL, id uuid NOT NULL, created_at timestamptz NOT NULL DEFAULT now(),
        price_list_id uuid NOT NULL, item_id uuid, category varchar, min_quantity numeric NOT NULL,
        price numeric, discount_percent numeric, date_from date, date_to date,
        PRIMARY KEY (workspace_id, id),
        FOREIGN KEY (workspace_id, price_list_id) REFERENCES price_lists (workspace_id, id),
        FOREIGN KEY (workspace_id, item_id) REFERENCES items (workspace_id, id))""")
    op.execute("CREATE INDEX list_prices_of_list_idx ON list_prices (workspace_id, price_list_id, item_id)")
    op.execute("CREATE INDEX list_prices_workspace_id_item_id_idx ON list_prices (workspace_id, item_id)")
    op.execute("CALL isolate('price_lists')")
    op.execute("CALL isolate('list_prices')")
    op.execute("""ALTER TABLE contacts ADD price_list_id uuid,
        ADD FOREIGN KEY (workspace_id, price_list_id) REFERENCES price_lists (workspace_id, id)""")
    op.execute("""CREATE INDEX contacts_workspace_id_price_list_id_idx ON contacts (workspace_id, price_list_id)
        WHERE price_list_id IS NOT NULL""")
    for table in (
        "invoice_lines",
        "quote_lines",
        "purchase_order_lines",
        "recurring_invoice_lines",
        "sales_order_lines",
    ):
        op.execute(f"ALTER TABLE {table} ADD price_source varchar, ADD price_note varchar")
