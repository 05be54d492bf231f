CREATE OR REPLACE FUNCTION ensure_person(uuid, text) RETURNS uuid LANGUAGE sql AS $$
    INSERT INTO people (id, email, name, is_operator) VALUES ($1, $2, '', false) ON CONFLICT (email) DO NOTHING;
    SELECT id FROM people WHERE email = $2;
$$;
CALL expose('ensure_person');

-- Those that a person has left too, since their trails still name that person.
CREATE OR REPLACE FUNCTION workspaces_ever_of(uuid) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT workspace_id FROM memberships WHERE person_id = $1
$$;
CALL expose('workspaces_ever_of');

CREATE OR REPLACE FUNCTION remember_leaver() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT email, name INTO NEW.last_email, NEW.last_name FROM people WHERE id = NEW.person_id AND NEW.removed_at IS NOT NULL;
    RETURN NEW;
END $$;
CREATE OR REPLACE TRIGGER remember_leaver BEFORE UPDATE OF removed_at ON memberships FOR EACH ROW
WHEN ((OLD.removed_at IS NULL) <> (NEW.removed_at IS NULL)) EXECUTE FUNCTION remember_leaver();

-- However an app's connection is revoked, the recurring invoices and other work that run as the app stop with it.
CREATE OR REPLACE FUNCTION deactivate_app() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE memberships SET app_permissions = NULL
    WHERE (workspace_id, person_id) = (NEW.workspace_id, NEW.person_id) AND app_permissions IS NOT NULL;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER deactivate_app AFTER UPDATE OF revoked_at ON connections FOR EACH ROW
WHEN (NEW.channel = 'app' AND NEW.revoked_at IS NOT NULL) EXECUTE FUNCTION deactivate_app();

-- The bound workspace's members, those who have left it, and the apps that have worked in its background.
CREATE OR REPLACE VIEW known_people AS
SELECT m.person_id AS id, coalesce(m.last_email, p.email) AS email, coalesce(m.last_name, p.name) AS name, m.removed_at
FROM memberships m JOIN people p ON p.id = m.person_id WHERE m.workspace_id = (SELECT current_workspace());
GRANT SELECT ON known_people TO tradehall_serving;
