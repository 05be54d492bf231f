CREATE OR REPLACE FUNCTION count_installations(text[]) RETURNS TABLE (app text, version_id uuid, installs bigint)
LANGUAGE sql STABLE AS $$
    SELECT app, version_id, count(*) FROM installations WHERE app = ANY ($1) GROUP BY 1, 2
$$;
CALL expose('count_installations');

-- For the app itself: a page of its installations whose ids lie in a range.
CREATE OR REPLACE FUNCTION installations_of(text, lowest uuid, highest uuid, after uuid, most integer)
RETURNS TABLE (installation_id uuid, workspace_id uuid, slug text, version text, installed_at timestamptz, background boolean)
LANGUAGE sql STABLE AS $$
    SELECT i.id, i.workspace_id, w.slug, v.version, i.created_at, EXISTS (
        SELECT FROM connections c
        WHERE (c.workspace_id, c.id) = (i.workspace_id, i.background_connection_id) AND c.revoked_at IS NULL)
    FROM installations i JOIN workspaces w ON w.id = i.workspace_id JOIN app_versions v ON v.id = i.version_id
    WHERE i.app = $1 AND i.id BETWEEN lowest AND highest AND i.id > after ORDER BY i.id LIMIT most
$$;
CALL expose('installations_of');

-- Makes every worker read the app afresh in each workspace that has it.
CREATE OR REPLACE FUNCTION refresh_installations(text) RETURNS void LANGUAGE sql AS $$
    UPDATE workspaces SET tools_version = tools_version + 1
    WHERE id IN (SELECT workspace_id FROM installations WHERE app = $1)
$$;
CALL expose('refresh_installations');

CREATE OR REPLACE FUNCTION enqueue_where_installed(text, text) RETURNS void LANGUAGE sql AS $$
    INSERT INTO outbox (workspace_id, id, kind, payload, attempts)
    SELECT workspace_id, gen_random_uuid(), $2, jsonb_build_object('app', app), 0 FROM installations WHERE app = $1
$$;
CALL expose('enqueue_where_installed');

-- A version that is taken without consent leaves the version to roll back to as it is, if there is one.
CREATE OR REPLACE FUNCTION follow_version(uuid, uuid[]) RETURNS void LANGUAGE sql AS $$
    WITH moved AS (
        UPDATE installations i
        SET previous_version_id = coalesce(nullif(i.previous_version_id, v.id), i.version_id), version_id = v.id
        FROM app_versions v, unnest($2) left_behind
        WHERE v.id = $1 AND v.review = 'approved' AND i.app = v.app AND i.version_id = left_behind AND NOT i.pinned
        RETURNING i.workspace_id, jsonb_build_object('installation_id', i.id, 'from', left_behind, 'to', v.id) AS news
    )
    INSERT INTO outbox (workspace_id, id, kind, payload, attempts)
    SELECT workspace_id, gen_random_uuid(), 'app_followed', news, 0 FROM moved
$$;
CALL expose('follow_version');

-- Queues the jobs that tell of a decision: one in each workspace that has the app, and one for its developer in the
-- installation's own outbox.
CREATE OR REPLACE FUNCTION enqueue_app_notices(news jsonb) RETURNS void LANGUAGE sql AS $$
    INSERT INTO outbox (workspace_id, id, kind, payload, attempts)
    SELECT workspace_id, gen_random_uuid(), 'app_notice.workspace', news, 0 FROM installations WHERE app = news ->> 'app'
    UNION ALL
    SELECT '00000000-0000-0000-0000-000000000000', gen_random_uuid(), 'app_notice.developer', news, 0
$$;
CALL expose('enqueue_app_notices');

-- Whether a workspace other than this one has the app, or has left data with it. The sandbox does not count.
CREATE OR REPLACE FUNCTION app_is_used_elsewhere(text) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT array_remove(a.holds_data_of, current_workspace()) <> '{}' OR EXISTS (
        SELECT FROM installations i WHERE i.app = a.slug AND i.workspace_id <> current_workspace()
        AND i.workspace_id IS DISTINCT FROM p.sandbox_id)
    FROM apps a JOIN publishers p ON p.id = a.publisher_id WHERE a.slug = $1
$$;
CALL expose('app_is_used_elsewhere');

-- Every installation outside a sandbox of a version that does not say how it keeps workspaces apart.
CREATE OR REPLACE FUNCTION installations_without_tenancy()
RETURNS TABLE (app text, version text, workspace text, installed_at timestamptz, workspaces bigint)
LANGUAGE sql STABLE AS $$
    SELECT app, version, slug, created_at, workspaces FROM (
        SELECT i.app, v.version, v.tenancy, w.slug, i.created_at, count(*) OVER (PARTITION BY i.app) AS workspaces
        FROM installations i JOIN app_versions v ON v.id = i.version_id JOIN workspaces w ON w.id = i.workspace_id
        JOIN apps a ON a.slug = i.app JOIN publishers p ON p.id = a.publisher_id
        WHERE i.workspace_id IS DISTINCT FROM p.sandbox_id
    ) installed WHERE tenancy IS NULL
$$;
CALL expose('installations_without_tenancy');
