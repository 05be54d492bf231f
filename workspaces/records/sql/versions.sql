-- Any change moves a record's updated_at. Its version rises only if `edited` names a field, and once in a transaction.
CREATE OR REPLACE FUNCTION touch_record(workspace uuid, record uuid, edited text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    editor bigint := CASE WHEN edited <> '{}' THEN pg_current_xact_id()::text::bigint END;
BEGIN
    INSERT INTO record_versions AS v (workspace_id, record_id, version, updated_at, changed, transaction_id)
    VALUES (workspace, record, 1 + (editor IS NOT NULL)::int, clock_timestamp(),
            (SELECT coalesce(jsonb_object_agg(field, 2), '{}') FROM unnest(edited) field), editor)
    ON CONFLICT (workspace_id, record_id) DO UPDATE SET (version, changed, updated_at, transaction_id) = (
        SELECT next, v.changed || (SELECT coalesce(jsonb_object_agg(field, next), '{}') FROM unnest(edited) field),
               clock_timestamp(), coalesce(editor, v.transaction_id)
        FROM (SELECT v.version + (editor IS NOT NULL AND editor IS DISTINCT FROM v.transaction_id)::int) n (next)
    );
    PERFORM log_change(workspace, record);
END $$;
GRANT EXECUTE ON FUNCTION touch_record TO tradehall_serving;

-- For a record's table. The arguments name the columns that other work moves.
CREATE OR REPLACE FUNCTION note_record_change() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    was jsonb := to_jsonb(OLD);
    differing text[] := ARRAY(SELECT key FROM jsonb_each(to_jsonb(NEW)) WHERE value <> was -> key);
BEGIN
    IF differing <> '{}' THEN
        PERFORM touch_record(NEW.workspace_id, NEW.id, ARRAY(SELECT unnest(differing) EXCEPT SELECT unnest(TG_ARGV)));
    END IF;
    RETURN NULL;
END $$;

-- For a table that holds more of a record, such as its lines. The argument names the column with the record's id.
CREATE OR REPLACE FUNCTION note_part_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF to_jsonb(NEW) <> to_jsonb(OLD) THEN
        PERFORM touch_record(NEW.workspace_id, (to_jsonb(NEW) ->> TG_ARGV[0])::uuid, '{}');
    END IF;
    RETURN NULL;
END $$;

CALL unwatch('record_versions');
