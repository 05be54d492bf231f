-- All that a developer sees of runs and schedules. No column names a workspace or a person, or holds a run's words.
CREATE OR REPLACE FUNCTION runs_of_app(text, only_failed boolean, before uuid, integer) RETURNS TABLE (
    id uuid, installation_id uuid, version text, tool text, schedule text, origin text, call_id uuid, status text,
    cause text, created_at timestamptz, started_at timestamptz, ended_at timestamptz
) LANGUAGE sql STABLE AS $$
    SELECT id, installation_id, version, tool, schedule, origin, call_id, status, cause, created_at, started_at, ended_at
    FROM app_runs WHERE app = $1 AND id < $3 AND (NOT $2 OR status IN ('failed', 'timed_out')) ORDER BY id DESC LIMIT $4
$$;
CALL expose('runs_of_app');

CREATE OR REPLACE FUNCTION schedules_of_app(text, installation uuid, before uuid, integer)
RETURNS TABLE (id uuid, installation_id uuid, key text, next_at timestamptz, paused boolean) LANGUAGE sql STABLE AS $$
    SELECT id, installation_id, key, next_at, paused FROM app_schedules
    WHERE app = $1 AND id < $3 AND installation_id = coalesce($2, installation_id) ORDER BY id DESC LIMIT $4
$$;
CALL expose('schedules_of_app');

CREATE OR REPLACE FUNCTION workspace_of_app_work(text, uuid) RETURNS uuid LANGUAGE sql STABLE AS $$
    SELECT workspace_id FROM app_runs WHERE app = $1 AND id = $2
    UNION ALL SELECT workspace_id FROM app_schedules WHERE app = $1 AND id = $2
$$;
CALL expose('workspace_of_app_work');
