-- As many as keep the queued runs within $1, and each app's unanswered calls within $2. Apps take turns.
CREATE OR REPLACE FUNCTION due_app_schedules(integer, integer) RETURNS TABLE (workspace_id uuid, id uuid)
LANGUAGE sql STABLE AS $$
    WITH busy AS (
        -- A run that is queued for longer waits behind its own workspace's jobs, and must not keep others out.
        SELECT app, count(*) AS calls,
               count(*) FILTER (WHERE status = 'queued' AND created_at > now() - interval '5 seconds') AS queued
        FROM app_runs WHERE ended_at IS NULL AND answered_at IS NULL AND origin <> 'call'
          -- No call takes this long, so an older one has lost its worker.
          AND coalesce(started_at, created_at) > now() - interval '150 seconds'
        GROUP BY app
    ), due AS (
        SELECT workspace_id, id, app, next_at, row_number() OVER (PARTITION BY app ORDER BY next_at, id) AS turn
        FROM app_schedules WHERE next_at <= now() AND NOT paused
    )
    SELECT workspace_id, id FROM due LEFT JOIN busy USING (app) WHERE turn + coalesce(calls, 0) <= $2
    ORDER BY turn, next_at LIMIT greatest(0, $1 - (SELECT coalesce(sum(queued), 0) FROM busy))
$$;
CALL expose('due_app_schedules');

CREATE OR REPLACE FUNCTION follow_timezone() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO outbox (workspace_id, id, kind, payload, attempts)
    SELECT NEW.id, gen_random_uuid(), 'app_schedules.timezone', '{}', 0 FROM app_schedules WHERE workspace_id = NEW.id LIMIT 1;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER follow_timezone AFTER UPDATE OF timezone ON workspaces FOR EACH ROW
WHEN (OLD.timezone <> NEW.timezone) EXECUTE FUNCTION follow_timezone();

-- Whether the developer is to be mailed about this run's streak: not if they were about the same tool within a day.
CREATE OR REPLACE FUNCTION claim_failure_notice(uuid) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    run app_runs;
BEGIN
    SELECT * INTO STRICT run FROM app_runs WHERE workspace_id = current_workspace() AND id = $1;
    PERFORM pg_advisory_xact_lock(hashtextextended('failure notices of ' || run.app, 0));
    UPDATE app_runs SET developer_told = true WHERE workspace_id = run.workspace_id AND id = run.id AND NOT EXISTS (
        SELECT FROM app_runs WHERE developer_told AND app = run.app AND tool = run.tool
           AND installation_id <> run.installation_id AND ended_at > now() - interval '1 day');
    RETURN FOUND;
END $$;
CALL expose('claim_failure_notice');
