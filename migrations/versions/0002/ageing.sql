-- Of the allocations since a past day, only those of items that existed by then alter what was owed on it.
ALTER TABLE allocations ADD COLUMN first_item_date date;

CREATE FUNCTION date_allocation() RETURNS trigger LANGUAGE plpgsql SET search_path = public, pg_temp AS $$
BEGIN
    SELECT min(date) INTO NEW.first_item_date FROM open_items
    WHERE workspace_id = NEW.workspace_id AND id IN (NEW.charge_id, NEW.credit_id);
    RETURN NEW;
END $$;

CREATE TRIGGER first_item_date BEFORE INSERT ON allocations FOR EACH ROW EXECUTE FUNCTION date_allocation();

UPDATE allocations a SET first_item_date = least(charge.date, credit.date) FROM open_items charge, open_items credit
WHERE (charge.workspace_id, charge.id) = (a.workspace_id, a.charge_id)
  AND (credit.workspace_id, credit.id) = (a.workspace_id, a.credit_id);

DROP INDEX allocations_workspace_id_date_idx;
CREATE INDEX allocations_workspace_id_date_first_item_date_idx ON allocations (workspace_id, date, first_item_date);
