-- For a table of documents: their contact becomes a customer or a supplier. The argument is the side that they are on.
-- Without one, the document's type begins with its side.
CREATE OR REPLACE FUNCTION classify_contact() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    is_sale boolean := TG_ARGV[0] = 'sales';
    watched text;
BEGIN
    IF is_sale IS NULL THEN
        is_sale := starts_with(NEW.type, 'sales');
    END IF;
    PERFORM FROM contacts WHERE (workspace_id, id) = (NEW.workspace_id, NEW.contact_id)
        AND NOT CASE WHEN is_sale THEN is_customer ELSE is_supplier END;
    IF FOUND THEN
        -- Only the first document does this, so an approval that was bound to it would fail after any other's.
        watched := coalesce(current_setting('tradehall.watched', true), '');
        PERFORM set_config('tradehall.watched', '', true);
        UPDATE contacts SET is_customer = is_customer OR is_sale, is_supplier = is_supplier OR NOT is_sale
        WHERE (workspace_id, id) = (NEW.workspace_id, NEW.contact_id);
        PERFORM set_config('tradehall.watched', watched, true);
    END IF;
    RETURN NULL;
END $$;
