-- They say what happened and when, and a limited agent's call is not judged by them.
CALL unwatch('app_runs');
CALL unwatch('app_schedules');

CREATE OR REPLACE FUNCTION run_is_under_way(uuid, uuid) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM app_runs WHERE workspace_id = $1 AND call_id = $2 AND ended_at IS NULL
                   AND least(deadline, heartbeat_due_at) > now());
END $$;
CALL expose('run_is_under_way');

CREATE OR REPLACE FUNCTION overdue_app_runs() RETURNS TABLE (workspace_id uuid, id uuid) LANGUAGE sql STABLE AS $$
    SELECT workspace_id, id FROM app_runs WHERE ended_at IS NULL AND least(deadline, heartbeat_due_at) <= now()
    ORDER BY deadline LIMIT 200
$$;
CALL expose('overdue_app_runs');

-- These end runs in the transaction that takes their access away, so that giving it back revives no token.
-- The arguments are the run's column, the column of this row that it must match, and the reason.
CREATE OR REPLACE FUNCTION cancel_runs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE app_runs r SET status = 'cancelled', cause = 'workspace', reason = TG_ARGV[2], ended_at = now()
    WHERE workspace_id = OLD.workspace_id AND ended_at IS NULL AND to_jsonb(r) -> TG_ARGV[0] = to_jsonb(OLD) -> TG_ARGV[1];
    RETURN NULL;
END $$;
CALL expose('cancel_runs');
CREATE OR REPLACE TRIGGER cancel_runs AFTER DELETE ON installations FOR EACH ROW
EXECUTE FUNCTION cancel_runs('installation_id', 'id', 'The app was uninstalled.');
CREATE OR REPLACE TRIGGER cancel_runs AFTER UPDATE OF revoked_at ON connections FOR EACH ROW WHEN (NEW.revoked_at IS NOT NULL)
EXECUTE FUNCTION cancel_runs('connection_id', 'id', 'The connection or background access that it used was withdrawn.');
CREATE OR REPLACE TRIGGER cancel_runs AFTER UPDATE OF removed_at ON memberships FOR EACH ROW
WHEN (OLD.removed_at IS NULL AND NEW.removed_at IS NOT NULL)
EXECUTE FUNCTION cancel_runs('person_id', 'person_id', 'The member who started it has left the workspace.');

CREATE OR REPLACE FUNCTION cancel_runs_of_app() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE app_runs SET status = 'cancelled', cause = 'service', reason = 'The operator suspended the app.', ended_at = now()
    WHERE app = NEW.slug AND ended_at IS NULL;
    RETURN NULL;
END $$;
CALL expose('cancel_runs_of_app');
CREATE OR REPLACE TRIGGER cancel_runs AFTER UPDATE OF suspended_reason ON apps
FOR EACH ROW WHEN (NEW.suspended_reason IS NOT NULL) EXECUTE FUNCTION cancel_runs_of_app();
