GRANT DELETE ON logins, outside_identities TO tradehall_serving;

-- Those that a person has left too, since their trails still name that person.
CREATE FUNCTION workspaces_ever_of(uuid) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT workspace_id FROM memberships WHERE person_id = $1
$$;

CALL expose('workspaces_ever_of');

-- A workspace learns nothing new of someone who has left it.
ALTER TABLE memberships ADD COLUMN last_email varchar, ADD COLUMN last_name varchar;
UPDATE memberships SET last_email = p.email, last_name = p.name FROM people p
WHERE p.id = person_id AND removed_at IS NOT NULL;

CREATE FUNCTION remember_leaver() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT email, name INTO NEW.last_email, NEW.last_name FROM people WHERE id = NEW.person_id AND NEW.removed_at IS NOT NULL;
    RETURN NEW;
END $$;

CREATE TRIGGER remember_leaver BEFORE UPDATE OF removed_at ON memberships FOR EACH ROW
WHEN ((OLD.removed_at IS NULL) <> (NEW.removed_at IS NULL)) EXECUTE FUNCTION remember_leaver();

-- The bound workspace's members, and those who have left it.
CREATE VIEW known_people AS
SELECT m.person_id AS id, coalesce(m.last_email, p.email) AS email, coalesce(m.last_name, p.name) AS name, m.removed_at
FROM memberships m JOIN people p ON p.id = m.person_id WHERE m.workspace_id = (SELECT current_workspace());
GRANT SELECT ON known_people TO tradehall_serving;
