-- A connection keeps one plan for a statement and uses it for every workspace. Made for a small workspace, where any
-- index will do, that plan would have a large one read all of its rows to find one. So the planner is not shown which
-- workspace is bound, and is told that there is only one. It then plans for the largest, which suits the small ones too.
CREATE PROCEDURE plan_for_the_largest(target regclass) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER POLICY tenant ON %s USING (workspace_id = (SELECT current_workspace()))', target);
    -- These have a few rows in every workspace, and the usual estimate is right.
    IF target::text <> ALL ('{accounts, budgets, companies, credit_accounts, deal_stages, installations, ledger_settings,
                              memberships, number_series, roles, stock_locations, subscriptions, tax_types}') THEN
        EXECUTE format('ALTER TABLE %s ALTER workspace_id SET (n_distinct = 1)', target);
    END IF;
END $$;

CREATE OR REPLACE PROCEDURE isolate(
    target regclass,
    privileges text DEFAULT 'SELECT, INSERT, UPDATE, DELETE',
    visible text DEFAULT 'workspace_id = current_workspace()'
) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', target);
    EXECUTE format('CREATE POLICY tenant ON %s TO tradehall_serving USING (%s)', target, visible);
    EXECUTE format('CREATE POLICY owner ON %s TO CURRENT_USER USING (true)', target);
    EXECUTE format('GRANT %s ON %s TO tradehall_serving', privileges, target);
    IF visible = 'workspace_id = current_workspace()' THEN
        CALL plan_for_the_largest(target);
    END IF;
END $$;

DO $$
DECLARE
    target record;
BEGIN
    FOR target IN
        SELECT c.oid::regclass AS name, c.reltuples FROM pg_policy p JOIN pg_class c ON c.oid = p.polrelid
        WHERE p.polname = 'tenant' AND pg_get_expr(p.polqual, p.polrelid) = '(workspace_id = current_workspace())'
    LOOP
        CALL plan_for_the_largest(target.name);
        -- An empty table is better left unmeasured: it is then taken to have some rows.
        IF target.reltuples > 0 THEN
            EXECUTE format('ANALYZE %s (workspace_id)', target.name);
        END IF;
    END LOOP;
END $$;
