-- Deletes an app's builds, except those that its sandbox still needs, and the views that only they had.
CREATE OR REPLACE FUNCTION discard_builds(text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    views text[];
BEGIN
    WITH discarded AS (
        DELETE FROM app_versions v WHERE v.app = $1 AND v.review = 'build'
        AND NOT EXISTS (
            SELECT FROM installations i WHERE i.app = $1 AND v.id IN (i.version_id, i.previous_version_id))
        -- Its provider is needed to revoke the account's tokens.
        AND NOT EXISTS (
            SELECT FROM apps a JOIN publishers p ON p.id = a.publisher_id
            JOIN connected_accounts c ON c.workspace_id = p.sandbox_id WHERE a.slug = $1 AND c.version_id = v.id)
        -- The portal shows an app by its versions, so it keeps one.
        AND (v.id <> (SELECT id FROM app_versions WHERE app = $1 ORDER BY created_at DESC LIMIT 1)
             OR EXISTS (SELECT FROM installations WHERE app = $1))
        RETURNING tools
    ) SELECT array_agg(tool -> 'view' ->> 'sha256') INTO views FROM discarded, json_array_elements(tools::json) tool;
    DELETE FROM app_views
    WHERE sha256 = ANY (views) AND NOT EXISTS (SELECT FROM app_versions WHERE strpos(tools, sha256) > 0);
END $$;
CALL expose('discard_builds');
