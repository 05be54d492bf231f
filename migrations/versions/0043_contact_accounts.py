"""A contact's people, addresses, account code, kind, stop and credit limit."""

from alembic import op

revision = "0043"
down_revision = "0042"


def upgrade() -> None:
    op.execute("""ALTER TABLE contacts
        ADD account_code varchar, ADD website varchar, ADD people jsonb, ADD addresses jsonb,
        ADD is_customer boolean NOT NULL DEFAULT false, ADD is_supplier boolean NOT NULL DEFAULT false,
        ADD credit_limit numeric, ADD on_stop boolean NOT NULL DEFAULT false, ADD stop_reason varchar,
        ADD other_text text GENERATED ALWAYS AS (
            CASE WHEN num_nonnulls(account_code, people, addresses) > 0 THEN fold(coalesce(account_code, '')
                || coalesce(jsonb_path_query_array(people, '$[*].name')::text, '')
                || coalesce(jsonb_path_query_array(people, '$[*].email ? (@ != null)')::text, '')
                || coalesce(jsonb_path_query_array(addresses, '$[*].keyvalue() ? (@.key != "use").value
                    ? (@.type() == "string")')::text, '')) END) STORED""")
    op.execute("CREATE INDEX ON contacts (workspace_id, account_code) WHERE account_code IS NOT NULL")
    op.execute("""CREATE UNIQUE INDEX contacts_code_in_use_idx ON contacts (workspace_id, account_code)
                  WHERE account_code IS NOT NULL AND NOT archived""")
    op.execute("""CREATE INDEX contacts_other_search_idx ON contacts USING gin (workspace_id, other_text gin_trgm_ops)
                  WHERE other_text IS NOT NULL""")
    # Nobody has edited these contacts, so their versions stay as they are.
    op.execute("ALTER TABLE contacts DISABLE TRIGGER USER")
    for column, side, orders in (("is_customer", "sales", "quotes"), ("is_supplier", "purchase", "purchase_orders")):
        op.execute(f"""UPDATE contacts SET {column} = true WHERE (workspace_id, id) IN (
            SELECT workspace_id, contact_id FROM invoices WHERE starts_with(type, '{side}')
            UNION SELECT workspace_id, contact_id FROM {orders})""")
    op.execute("SET CONSTRAINTS ALL IMMEDIATE")
    op.execute("ALTER TABLE contacts ENABLE TRIGGER USER")
