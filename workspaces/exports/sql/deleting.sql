-- Removes some rows of the bound workspace, if its deletion is due, and says whether it has finished.
CREATE OR REPLACE FUNCTION purge_workspace() RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    tenant uuid := current_workspace();
    kept regclass[] := '{credit_accounts, credit_lots, credit_entries, credit_charges, credit_spend, credit_receipts,
                         credit_refunds, earnings, subscriptions, usage_days}';
    -- These hold the job that calls this, and its warrant.
    final regclass[] := '{outbox, workspace_deletions}';
    filled regclass[] := '{}';
    target regclass;
    has_rows boolean;
    referring text;
    removed bigint := 0;
    removing text := 'DELETE FROM %1$s WHERE ctid = ANY (ARRAY(SELECT ctid FROM %1$s WHERE workspace_id = $1 %2$s LIMIT 10000))';
BEGIN
    PERFORM FROM workspace_deletions WHERE workspace_id = tenant AND closed_at IS NOT NULL AND due_at <= now() FOR UPDATE;
    IF NOT FOUND THEN
        RAISE EXCEPTION 'This workspace is not due for deletion.';
    END IF;
    FOR target IN
        SELECT c.oid FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = 'workspace_id'
        WHERE c.relkind = 'r' AND c.relnamespace = 'public'::regnamespace AND c.oid::regclass <> ALL (kept || final)
    LOOP
        EXECUTE format('SELECT EXISTS (SELECT FROM %s WHERE workspace_id = $1)', target) INTO has_rows USING tenant;
        IF has_rows THEN
            filled := filled || target;
        END IF;
    END LOOP;
    -- One that no remaining row refers to. Totals that a trigger writes meanwhile are found by a later call.
    SELECT t INTO target FROM unnest(filled) t WHERE NOT EXISTS (
        SELECT FROM pg_constraint k WHERE k.confrelid = t AND k.conrelid <> t AND k.conrelid::regclass = ANY (filled)
    ) LIMIT 1;
    IF FOUND THEN
        -- Reversals and credit notes go before what they refer to. Only they are sorted, not the whole table each time.
        SELECT string_agg(format('%I IS NOT NULL', a.attname), ' OR ') INTO referring
        FROM pg_constraint k JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
        WHERE k.conrelid = target AND k.confrelid = target AND a.attname <> 'workspace_id';
        IF referring IS NOT NULL THEN
            EXECUTE format(removing, target, format('AND (%s) ORDER BY id DESC', referring)) USING tenant;
            GET DIAGNOSTICS removed = ROW_COUNT;
        END IF;
        IF removed = 0 THEN
            EXECUTE format(removing, target, '') USING tenant;
        END IF;
        RETURN false;
    ELSIF filled <> '{}' THEN
        RAISE EXCEPTION 'These tables refer to each other: %', filled;
    END IF;
    DELETE FROM usage_days WHERE workspace_id = tenant AND dimension <> 'app';
    UPDATE publishers SET sandbox_id = NULL WHERE sandbox_id = tenant;
    DELETE FROM outbox WHERE workspace_id = tenant;
    DELETE FROM workspace_deletions WHERE workspace_id = tenant;
    UPDATE subscriptions SET plan = 'free', renews_at = NULL, ends_at = NULL, grace_until = NULL WHERE workspace_id = tenant;
    UPDATE workspaces SET slug = 'deleted-' || replace(gen_random_uuid()::text, '-', ''), name = 'Deleted workspace',
                          event_topics = '{}', held_tools = '{}', suspended_at = now()
    WHERE id = tenant;
    RETURN true;
END $$;
CALL expose('purge_workspace');
