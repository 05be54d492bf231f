CREATE OR REPLACE FUNCTION app_field_has_expired(retired_at timestamptz) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT retired_at IS NOT NULL AND retired_at < now() - interval '30 days'
$$;
GRANT EXECUTE ON FUNCTION app_field_has_expired TO tradehall_serving;

-- One batch in any workspace, and how many values that was. A field goes once its last value has.
CREATE OR REPLACE FUNCTION delete_expired_app_values(batch integer) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    field app_fields;
    deleted integer;
    room integer := batch;
BEGIN
    FOR field IN SELECT * FROM app_fields WHERE app_field_has_expired(retired_at) FOR UPDATE SKIP LOCKED LOOP
        DELETE FROM app_values WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM app_values WHERE (workspace_id, field_id) = (field.workspace_id, field.id) LIMIT room));
        GET DIAGNOSTICS deleted = ROW_COUNT;
        room := room - deleted;
        EXIT WHEN room = 0;
        DELETE FROM app_fields WHERE (workspace_id, id) = (field.workspace_id, field.id);
    END LOOP;
    RETURN batch - room;
END $$;
CALL expose('delete_expired_app_values');
