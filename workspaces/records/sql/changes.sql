-- A transaction writes only rows of its own here, so no call waits for another.
CREATE OR REPLACE FUNCTION log_change(workspace uuid, record uuid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO record_changes (workspace_id, transaction_id, record_id, at, author_id)
    VALUES (workspace, pg_current_xact_id()::text::bigint, record, clock_timestamp(),
            nullif(current_setting('tradehall.author', true), '')::uuid)
    ON CONFLICT DO NOTHING;
END $$;
GRANT EXECUTE ON FUNCTION log_change TO tradehall_serving;

CREATE OR REPLACE FUNCTION log_new_record() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM log_change(NEW.workspace_id, NEW.id);
    RETURN NULL;
END $$;

-- The arguments are a record type's name, and its condition on a row `r` of the table.
CREATE OR REPLACE FUNCTION log_deleted_record() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    is_of_type boolean := TG_ARGV[1] = 'true';
BEGIN
    IF NOT is_of_type THEN
        EXECUTE format('SELECT %s FROM (SELECT ($1).*) r', TG_ARGV[1]) INTO is_of_type USING OLD;
    END IF;
    IF is_of_type IS NOT TRUE THEN
        RETURN NULL;
    END IF;
    PERFORM log_change(OLD.workspace_id, OLD.id);
    UPDATE record_changes SET deleted_type = TG_ARGV[0]
    WHERE (workspace_id, transaction_id, record_id) = (OLD.workspace_id, pg_current_xact_id()::text::bigint, OLD.id);
    RETURN NULL;
END $$;

-- An undo frees the external id of what it deletes, and a merge moves it. The other system still knows the record by it.
CREATE OR REPLACE FUNCTION log_former_id() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM log_change(OLD.workspace_id, OLD.record_id);
    UPDATE record_changes SET former_ids = jsonb_build_object(OLD.source, OLD.external_id) || coalesce(former_ids, '{}')
    WHERE (workspace_id, transaction_id, record_id) = (OLD.workspace_id, pg_current_xact_id()::text::bigint, OLD.record_id);
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER log_former AFTER DELETE OR UPDATE OF record_id ON external_ids
FOR EACH ROW EXECUTE FUNCTION log_former_id();

CALL unwatch('record_changes');
