CREATE TABLE secret_keys (
    id varchar NOT NULL CONSTRAINT secret_keys_pkey PRIMARY KEY,
    first_used_at timestamptz NOT NULL DEFAULT now()
);
CALL share('secret_keys', 'SELECT, INSERT, DELETE');

CREATE TABLE backups (taken_at timestamptz NOT NULL DEFAULT now() CONSTRAINT backups_pkey PRIMARY KEY);
CALL share('backups', 'SELECT');

-- Filled in by the first process to start, since a migration does not have the secret key.
ALTER TABLE apps ADD sealed_secrets varchar;
ALTER TABLE invoice_links ADD sealed_token varchar;

GRANT UPDATE (sealed_private) ON audit_keys TO tradehall_serving;

-- One look in the table's key for each workspace that has rows, and none for the others.
-- The schema is fixed, since a temporary view would run its maker's code as the owner.
CREATE FUNCTION workspaces_with_rows(target text) RETURNS SETOF uuid LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY EXECUTE format(
        'WITH RECURSIVE found (id) AS (
             (SELECT workspace_id FROM public.%1$I ORDER BY 1 LIMIT 1)
             UNION ALL
             SELECT (SELECT workspace_id FROM public.%1$I WHERE workspace_id > found.id ORDER BY 1 LIMIT 1)
             FROM found WHERE found.id IS NOT NULL
         ) SELECT id FROM found WHERE id IS NOT NULL',
        target
    );
END $$;

CREATE FUNCTION oldest_unsealed_entry() RETURNS timestamptz LANGUAGE sql STABLE AS $$
    SELECT at FROM audit_entries WHERE (workspace_id, id) = (SELECT workspace_id, id FROM audit_backlog ORDER BY id LIMIT 1)
$$;

CALL expose('workspaces_with_rows');
CALL expose('oldest_unsealed_entry');
