-- Copies of the current workspace, each with an owner of its own and an empty trail. Its token works in all of them.
CREATE TEMP TABLE crowd AS
SELECT gen_random_uuid() AS id, 'crowd-' || n AS slug FROM wanted, generate_series(1, size) n ORDER BY 1;

INSERT INTO people (id, email, name, is_operator) SELECT id, 'owner@' || slug || '.example', '', false FROM crowd;

INSERT INTO workspaces SELECT made.* FROM crowd c,
    json_populate_record((SELECT w FROM workspaces w WHERE id = current_workspace()), to_json(c)) made;

DO $$
DECLARE
    copied text;
BEGIN
    FOREACH copied IN ARRAY ARRAY['roles', 'memberships', 'connections', 'tokens', 'companies', 'accounts', 'tax_types',
        'ledger_settings', 'deal_stages', 'stock_locations', 'credit_accounts', 'subscriptions', 'contacts', 'installations']
    LOOP
        EXECUTE (
            SELECT format('WITH model AS MATERIALIZED (SELECT * FROM %1$I WHERE workspace_id = current_workspace())
                           INSERT INTO %1$I (%2$s) SELECT %3$s FROM crowd c, model',
                copied, string_agg(quote_ident(attname), ', '),
                string_agg(CASE WHEN attname IN ('workspace_id', 'person_id', 'installed_by') THEN 'c.id'
                                ELSE 'model.' || quote_ident(attname) END, ', '))
            FROM pg_attribute WHERE attrelid = copied::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
        );
    END LOOP;
END $$;
