-- The row that dispatched_costs should have for one item on one invoice.
CREATE OR REPLACE FUNCTION dispatched_cost(tenant uuid, invoice uuid, item uuid) RETURNS SETOF dispatched_costs
LANGUAGE sql STABLE AS $$
    SELECT tenant, invoice, item, (SELECT invoice_date FROM invoices WHERE (workspace_id, id) = (tenant, invoice)),
           (SELECT coalesce(sum(quantity), 0) FROM invoice_lines WHERE (workspace_id, item_id, invoice_id) = (tenant, item, invoice)),
           own.dispatched + o.dispatched, own.cost + o.cost, own.returned + o.returned, own.returned_cost + o.returned_cost
    FROM ordered_goods(tenant, invoice, item) o, (
        SELECT coalesce(-sum(m.quantity) FILTER (WHERE m.kind = 'dispatch'), 0) AS dispatched,
               coalesce(-sum(m.value) FILTER (WHERE m.kind = 'dispatch'), 0) AS cost,
               coalesce(sum(m.quantity) FILTER (WHERE m.kind = 'customer_return'), 0) AS returned,
               coalesce(sum(m.value) FILTER (WHERE m.kind = 'customer_return'), 0) AS returned_cost
        FROM reservations r,
             LATERAL (SELECT id FROM stock_movements WHERE (workspace_id, reservation_id) = (tenant, r.id) AND NOT reversed OFFSET 0) t,
             LATERAL (SELECT * FROM stock_moves WHERE (workspace_id, movement_id) = (tenant, t.id) OFFSET 0) m
        WHERE (r.workspace_id, r.invoice_id) = (tenant, invoice) AND m.item_id = item
    ) own
$$;
GRANT EXECUTE ON FUNCTION dispatched_cost TO tradehall_serving;

-- The items are locked, as they are for any change to their moves. An approval holds no such lock, so it alone changes
-- `invoice_date` and `invoiced`.
CREATE OR REPLACE FUNCTION refresh_dispatched_costs(tenant uuid, movement_ids uuid[], item_ids uuid[]) RETURNS void
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
BEGIN
    INSERT INTO dispatched_costs
    SELECT c.* FROM (
        SELECT DISTINCT item, (
            SELECT (SELECT invoice_id FROM reservations WHERE (workspace_id, id) = (tenant, t.reservation_id))
            FROM stock_movements t WHERE (workspace_id, id) = (tenant, movement)
        ) AS invoice FROM unnest(movement_ids, item_ids) moved (movement, item) OFFSET 0
    ) changed, dispatched_cost(tenant, invoice, item) c WHERE invoice IS NOT NULL
    ON CONFLICT (workspace_id, invoice_id, item_id) DO UPDATE
    SET (dispatched, cost, returned, returned_cost) = (excluded.dispatched, excluded.cost, excluded.returned, excluded.returned_cost);
    PERFORM refresh_origin_goods(tenant, origin, item) FROM (
        SELECT DISTINCT item, (
            SELECT (SELECT origin_id FROM reservations WHERE (workspace_id, id) = (tenant, t.reservation_id))
            FROM stock_movements t WHERE (workspace_id, id) = (tenant, movement)
        ) AS origin FROM unnest(movement_ids, item_ids) moved (movement, item) OFFSET 0
    ) changed WHERE EXISTS (SELECT FROM invoice_lines WHERE (workspace_id, origin_id) = (tenant, origin) OFFSET 0);
END $$;
GRANT EXECUTE ON FUNCTION refresh_dispatched_costs TO tradehall_serving;

CREATE OR REPLACE FUNCTION cost_moved_goods() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'INSERT' THEN
        PERFORM refresh_dispatched_costs(workspace_id, array_agg(movement_id), array_agg(item_id))
        FROM added WHERE kind IN ('dispatch', 'customer_return') GROUP BY workspace_id;
    ELSE
        -- A late receipt changes the running totals of all the later moves, but often not their values.
        PERFORM refresh_dispatched_costs(workspace_id, array_agg(movement_id), array_agg(item_id)) FROM (
            SELECT workspace_id, movement_id, item_id, value FROM added WHERE kind IN ('dispatch', 'customer_return')
            EXCEPT SELECT workspace_id, movement_id, item_id, value FROM removed
        ) revalued GROUP BY workspace_id;
    END IF;
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER costs_of_new AFTER INSERT ON stock_moves REFERENCING NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION cost_moved_goods();
CREATE OR REPLACE TRIGGER costs_of_changed AFTER UPDATE ON stock_moves REFERENCING OLD TABLE AS removed NEW TABLE AS added
FOR EACH STATEMENT EXECUTE FUNCTION cost_moved_goods();

CREATE OR REPLACE FUNCTION cost_reversed_goods() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM refresh_dispatched_costs(NEW.workspace_id, array_agg(movement_id), array_agg(item_id))
    FROM stock_moves WHERE (workspace_id, movement_id) = (NEW.workspace_id, NEW.id);
    RETURN NULL;
END $$;
CREATE OR REPLACE TRIGGER costs_of_reversed AFTER UPDATE OF reversed ON stock_movements FOR EACH ROW
WHEN (NEW.reversed <> OLD.reversed AND NEW.reservation_id IS NOT NULL) EXECUTE FUNCTION cost_reversed_goods();

-- Goods can leave for a draft, whose lines may change afterwards.
CREATE OR REPLACE FUNCTION cost_approved_goods() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE dispatched_costs c
    SET (invoice_date, invoiced) = (SELECT invoice_date, invoiced FROM dispatched_cost(c.workspace_id, c.invoice_id, c.item_id))
    WHERE (workspace_id, invoice_id) = (NEW.workspace_id, NEW.id);
    RETURN NULL;
END $$;
-- Triggers run in order of name. This one follows goods_of_changed, which waits for any dispatch that is under way.
CREATE OR REPLACE TRIGGER goods_of_changed_cost AFTER UPDATE OF status ON invoices FOR EACH ROW
WHEN (NEW.type = 'sales_invoice' AND OLD.status = 'draft' AND NEW.status <> 'draft') EXECUTE FUNCTION cost_approved_goods();
