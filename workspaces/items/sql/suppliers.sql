-- When two contacts that supply one item are merged, the terms of the one that stays are kept.
CREATE OR REPLACE FUNCTION merge_item_suppliers() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM item_suppliers
                   WHERE (workspace_id, item_id, contact_id) = (NEW.workspace_id, NEW.item_id, NEW.contact_id)) THEN
        RETURN NEW;
    END IF;
    DELETE FROM item_suppliers WHERE (workspace_id, item_id, contact_id) = (OLD.workspace_id, OLD.item_id, OLD.contact_id);
    UPDATE item_suppliers SET preferred = true
    WHERE (workspace_id, item_id, contact_id) = (NEW.workspace_id, NEW.item_id, NEW.contact_id) AND OLD.preferred;
    RETURN NULL;
END $$;

CREATE OR REPLACE TRIGGER merge_item_suppliers BEFORE UPDATE OF contact_id ON item_suppliers
FOR EACH ROW WHEN (NEW.contact_id <> OLD.contact_id) EXECUTE FUNCTION merge_item_suppliers();
