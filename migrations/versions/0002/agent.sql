-- A workspace can start five runs at once, so its other tasks would only keep those of other workspaces waiting.
CREATE OR REPLACE FUNCTION due_agent_schedules(timestamptz) RETURNS TABLE (workspace_id uuid, id uuid)
LANGUAGE sql STABLE AS $$
    SELECT workspace_id, id FROM (
        SELECT workspace_id, id, next_at, row_number() OVER (PARTITION BY workspace_id ORDER BY next_at, id) AS place
        FROM agent_schedules WHERE next_at <= $1
    ) due WHERE place <= 5 ORDER BY place, next_at LIMIT 200
$$;

CALL expose('due_agent_schedules');
