-- What has become of one item on one sales invoice, in units. `owed` is what the customer is to get in all: a credit
-- cancels units that have not left, unless it was for units that came back.
CREATE OR REPLACE FUNCTION invoice_goods(tenant uuid, invoice uuid, item uuid)
RETURNS TABLE (invoiced numeric, credited numeric, skipped numeric, reserved numeric, dispatched numeric, returned numeric, owed numeric)
LANGUAGE sql STABLE AS $$
    SELECT *, invoiced - credited + least(returned, credited) - skipped FROM (
        SELECT coalesce(sum(quantity), 0) AS invoiced FROM invoice_lines WHERE (workspace_id, item_id, invoice_id) = (tenant, item, invoice)
    ) lines, (
        SELECT coalesce(sum((
            SELECT sum(credits_quantity) FROM invoice_lines WHERE (workspace_id, item_id, invoice_id) = (tenant, item, n.id)
        )), 0) AS credited
        FROM invoices n WHERE (workspace_id, credits_invoice_id) = (tenant, invoice) AND status <> 'void'
    ) credits, (
        SELECT coalesce(sum(quantity), 0) AS skipped FROM skipped_dispatches WHERE (workspace_id, invoice_id, item_id) = (tenant, invoice, item)
    ) skips, (
        SELECT sum(reserved) AS reserved, sum(dispatched) AS dispatched, sum(returned) AS returned FROM (
            SELECT l.reserved, l.dispatched, l.returned FROM reservations r, LATERAL (
                SELECT * FROM reservation_lines WHERE (workspace_id, reservation_id, item_id) = (tenant, r.id, item) OFFSET 0
            ) l WHERE (r.workspace_id, r.invoice_id) = (tenant, invoice)
            UNION ALL SELECT 0, dispatched, returned FROM ordered_goods(tenant, invoice, item)
        ) parts
    ) moved
$$;
GRANT EXECUTE ON FUNCTION invoice_goods TO tradehall_serving;

-- The row that dispatch_balances should have. The source is an invoice, even a deleted one, or a reservation that names none.
CREATE OR REPLACE FUNCTION dispatch_balance(tenant uuid, source uuid, item uuid) RETURNS SETOF dispatch_balances LANGUAGE sql STABLE AS $$
    SELECT tenant, source, item, contact_id, CASE WHEN quantity > 0 THEN invoice_date END, quantity FROM (
        SELECT coalesce(i.contact_id, (
                   SELECT contact_id FROM reservations WHERE (workspace_id, invoice_id) = (tenant, source) ORDER BY created_at LIMIT 1
               )) AS contact_id, i.invoice_date,
               CASE WHEN i.status = 'draft' OR i.type <> 'sales_invoice' THEN 0
                    WHEN i.status IS NULL OR i.status = 'void' OR g.credited >= g.invoiced THEN g.returned - g.dispatched
                    ELSE greatest(g.owed - g.dispatched, least(0, g.invoiced - g.dispatched + g.returned)) END AS quantity
        FROM invoice_goods(tenant, source, item) g LEFT JOIN invoices i ON (i.workspace_id, i.id) = (tenant, source)
        UNION ALL
        SELECT r.contact_id, NULL, l.returned - l.dispatched FROM reservations r, reservation_lines l
        WHERE (r.workspace_id, r.id) = (tenant, source) AND r.invoice_id IS NULL AND r.origin_id IS NULL
          AND (l.workspace_id, l.reservation_id, l.item_id) = (tenant, source, item)
    ) found WHERE quantity <> 0 AND contact_id IS NOT NULL AND (SELECT stocked FROM items WHERE (workspace_id, id) = (tenant, item))
$$;
GRANT EXECUTE ON FUNCTION dispatch_balance TO tradehall_serving;

-- Everything that can have a balance in an item.
CREATE OR REPLACE FUNCTION dispatch_sources(tenant uuid, item uuid) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT invoice_id FROM invoice_lines WHERE (workspace_id, item_id) = (tenant, item)
    UNION SELECT (SELECT coalesce(invoice_id, id) FROM reservations WHERE (workspace_id, id) = (tenant, l.reservation_id))
    FROM reservation_lines l WHERE (workspace_id, item_id) = (tenant, item)
$$;
GRANT EXECUTE ON FUNCTION dispatch_sources TO tradehall_serving;

CREATE OR REPLACE FUNCTION refresh_dispatch_balance(tenant uuid, source uuid, item uuid) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    DELETE FROM dispatch_balances WHERE (workspace_id, source_id, item_id) = (tenant, source, item);
    INSERT INTO dispatch_balances SELECT * FROM dispatch_balance(tenant, source, item);
END $$;
GRANT EXECUTE ON FUNCTION refresh_dispatch_balance TO tradehall_serving;

CREATE OR REPLACE FUNCTION balance_invoice_goods() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    changed invoices := CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
    invoice uuid := coalesce(changed.credits_invoice_id, changed.id);
    ordered record;
BEGIN
    -- The lock on the item waits for a delivery of the order that is under way.
    FOR ordered IN SELECT DISTINCT item_id, origin_id FROM invoice_lines
        WHERE (workspace_id, invoice_id) = (changed.workspace_id, invoice) AND item_id IS NOT NULL AND origin_id IS NOT NULL ORDER BY 1, 2
    LOOP
        PERFORM FROM items WHERE (workspace_id, id) = (changed.workspace_id, ordered.item_id) AND stocked FOR NO KEY UPDATE;
        PERFORM refresh_origin_goods(changed.workspace_id, ordered.origin_id, ordered.item_id);
    END LOOP;
    -- The lock waits for a dispatch that is under way, which would not see this change.
    PERFORM refresh_dispatch_balance(changed.workspace_id, invoice, item_id) FROM (
        SELECT item_id FROM invoice_lines WHERE (workspace_id, invoice_id) = (changed.workspace_id, changed.id) AND item_id IS NOT NULL
        UNION SELECT l.item_id FROM (
            SELECT id FROM reservations WHERE (workspace_id, invoice_id) = (changed.workspace_id, invoice) FOR NO KEY UPDATE
        ) r, LATERAL (SELECT item_id FROM reservation_lines WHERE (workspace_id, reservation_id) = (changed.workspace_id, r.id) OFFSET 0) l
    ) goods;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER goods_of_changed AFTER UPDATE OF status ON invoices FOR EACH ROW
WHEN (NEW.type LIKE 'sales%' AND NEW.status <> OLD.status AND (OLD.status = 'draft' OR NEW.status = 'void'))
EXECUTE FUNCTION balance_invoice_goods();
CREATE OR REPLACE TRIGGER goods_of_deleted AFTER DELETE ON invoices FOR EACH ROW
WHEN (OLD.type = 'sales_invoice' AND OLD.status = 'draft') EXECUTE FUNCTION balance_invoice_goods();

CREATE OR REPLACE FUNCTION balance_reserved_goods() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM refresh_dispatch_balance(workspace_id, coalesce(invoice_id, id), NEW.item_id)
    FROM reservations WHERE (workspace_id, id) = (NEW.workspace_id, NEW.reservation_id) AND origin_id IS NULL;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER goods AFTER UPDATE OF dispatched, returned ON reservation_lines FOR EACH ROW EXECUTE FUNCTION balance_reserved_goods();

CREATE OR REPLACE FUNCTION balance_skipped_goods() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    changed skipped_dispatches := CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
BEGIN
    PERFORM refresh_dispatch_balance(changed.workspace_id, changed.invoice_id, changed.item_id);
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER goods AFTER INSERT OR DELETE ON skipped_dispatches FOR EACH ROW EXECUTE FUNCTION balance_skipped_goods();

CREATE OR REPLACE FUNCTION balance_item_goods() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM dispatch_balances WHERE (workspace_id, item_id) = (NEW.workspace_id, NEW.id);
    INSERT INTO dispatch_balances
    SELECT b.* FROM dispatch_sources(NEW.workspace_id, NEW.id) source, dispatch_balance(NEW.workspace_id, source, NEW.id) b
    WHERE NEW.stocked;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER goods_of_changed AFTER UPDATE OF stocked ON items FOR EACH ROW
WHEN (NEW.stocked <> OLD.stocked) EXECUTE FUNCTION balance_item_goods();
-- For a workspace that is loaded from an archive, whose invoices and reservations are there only by the commit.
DROP TRIGGER IF EXISTS goods_of_new ON items;
CREATE CONSTRAINT TRIGGER goods_of_new AFTER INSERT ON items DEFERRABLE INITIALLY DEFERRED FOR EACH ROW
WHEN (NEW.stocked) EXECUTE FUNCTION balance_item_goods();
