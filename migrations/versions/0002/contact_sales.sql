-- The contact that a follow-up or a note is about, itself or through its deal. Triggers set it.
ALTER TABLE follow_ups ADD COLUMN about_id uuid;
ALTER TABLE notes ADD COLUMN about_id uuid;

UPDATE follow_ups r SET about_id = coalesce(contact_id, (SELECT contact_id FROM deals WHERE (workspace_id, id) = (r.workspace_id, r.deal_id)));
UPDATE notes r SET about_id = coalesce(contact_id, (SELECT contact_id FROM deals WHERE (workspace_id, id) = (r.workspace_id, r.deal_id)));

CREATE INDEX follow_ups_workspace_id_about_id_due_date_id_idx ON follow_ups (workspace_id, about_id, due_date, id) WHERE done_at IS NULL;
CREATE INDEX follow_ups_workspace_id_about_id_done_at_id_idx ON follow_ups (workspace_id, about_id, done_at, id);
CREATE INDEX notes_workspace_id_about_id_created_at_idx ON notes (workspace_id, about_id, created_at);
-- It holds all that the board adds up for a search, too.
CREATE INDEX deals_open_idx ON deals (workspace_id, contact_id, id) INCLUDE (status, owner_id, stage_id, currency, value, search_text)
WHERE status = 'open';

CREATE FUNCTION find_subject() RETURNS trigger LANGUAGE plpgsql SET search_path = public, pg_temp AS $$
BEGIN
    NEW.about_id := NEW.contact_id;
    IF NEW.contact_id IS NULL THEN
        -- Waits for a change of the deal's contact that is under way, which would not see this row.
        SELECT contact_id INTO NEW.about_id FROM deals WHERE (workspace_id, id) = (NEW.workspace_id, NEW.deal_id) FOR SHARE;
    END IF;
    RETURN NEW;
END $$;

-- Triggers run in the order of their names, so these come after the ones that follow a merge.
CREATE TRIGGER subject BEFORE INSERT OR UPDATE OF contact_id, deal_id ON follow_ups FOR EACH ROW EXECUTE FUNCTION find_subject();
CREATE TRIGGER subject BEFORE INSERT OR UPDATE OF contact_id, deal_id ON notes FOR EACH ROW EXECUTE FUNCTION find_subject();

CREATE FUNCTION pass_on_subject() RETURNS trigger LANGUAGE plpgsql SET search_path = public, pg_temp AS $$
BEGIN
    UPDATE follow_ups SET about_id = coalesce(contact_id, NEW.contact_id) WHERE (workspace_id, deal_id) = (NEW.workspace_id, NEW.id);
    UPDATE notes SET about_id = coalesce(contact_id, NEW.contact_id) WHERE (workspace_id, deal_id) = (NEW.workspace_id, NEW.id);
    RETURN NULL;
END $$;

CREATE TRIGGER subject AFTER UPDATE OF contact_id ON deals
FOR EACH ROW WHEN (NEW.contact_id IS DISTINCT FROM OLD.contact_id) EXECUTE FUNCTION pass_on_subject();
