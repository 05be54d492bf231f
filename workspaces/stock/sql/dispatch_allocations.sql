-- What has left and come back of one item for each invoice of an order. The order's reservations and its invoices' lines
-- both name it as their origin. The invoices take the goods that the customer kept in turn, approved ones before drafts,
-- so it does not matter whether a delivery or its invoice came first.
CREATE OR REPLACE FUNCTION origin_goods(tenant uuid, origin uuid, item uuid)
RETURNS TABLE (invoice_id uuid, dispatched numeric, cost numeric, returned numeric, returned_cost numeric)
LANGUAGE plpgsql STABLE ROWS 2 SET plan_cache_mode = force_generic_plan SET enable_seqscan = off AS $$
#variable_conflict use_column
BEGIN
    RETURN QUERY WITH sent AS (
        SELECT kept, worth, sum(kept) OVER (ORDER BY turn) AS upto, charged, charged * back_worth / nullif(back, 0) AS charged_worth
        FROM reservations r, LATERAL (
            SELECT -sum(m.quantity) AS kept, -sum(m.value) AS worth, min(t.id::text COLLATE "C") AS turn,
                   sum(m.quantity) FILTER (WHERE m.quantity > 0) AS back, sum(m.value) FILTER (WHERE m.quantity > 0) AS back_worth
            FROM (SELECT id FROM stock_movements WHERE (workspace_id, reservation_id) = (tenant, r.id) AND NOT reversed OFFSET 0) t,
                 LATERAL (SELECT * FROM stock_moves WHERE (workspace_id, movement_id) = (tenant, t.id) OFFSET 0) m
            WHERE m.item_id = item
        ) moved, LATERAL (
            SELECT least(coalesce(returned_invoiced, 0), coalesce(back, 0)) AS charged FROM reservation_lines
            WHERE (workspace_id, reservation_id, item_id) = (tenant, r.id, item) OFFSET 0
        ) l WHERE (r.workspace_id, r.origin_id) = (tenant, origin) AND turn IS NOT NULL
    ), pool AS (
        -- Goods that came back before they were invoiced are on no invoice at all.
        SELECT coalesce(sum(charged), 0) AS units, coalesce(sum(charged_worth) / nullif(sum(charged), 0), 0) AS unit_cost FROM sent
    ), billed AS (
        SELECT row_number() OVER (ORDER BY i.status = 'draft', i.id) AS turn, i.id, l.quantity, coalesce((
            SELECT sum(c.credits_quantity) FROM invoices n, LATERAL (
                SELECT * FROM invoice_lines WHERE (workspace_id, invoice_id) = (tenant, n.id) OFFSET 0
            ) c WHERE (n.workspace_id, n.credits_invoice_id) = (tenant, i.id) AND n.status IN ('approved', 'paid')
              AND c.credits_line = ANY (l.lines)
        ), 0) AS credited FROM (
            SELECT invoice_id, sum(quantity) AS quantity, array_agg(line) AS lines FROM (
                SELECT * FROM invoice_lines WHERE (workspace_id, origin_id) = (tenant, origin) OFFSET 0
            ) lines WHERE item_id = item GROUP BY 1
        ) l, LATERAL (SELECT id, status FROM invoices WHERE (workspace_id, id) = (tenant, l.invoice_id) OFFSET 0) i
        WHERE i.status <> 'void' AND l.quantity > 0
    ), credits AS (
        -- Returned goods go first to the invoices that were credited.
        SELECT turn, id, quantity, least(credited, greatest(units - sum(credited) OVER (ORDER BY turn) + credited, 0)) AS back
        FROM billed, pool
    ), shares AS (
        SELECT c.*, s.* FROM (SELECT *, sum(quantity - back) OVER (ORDER BY turn) AS reach FROM credits) c, LATERAL (
            SELECT coalesce(sum(n), 0) AS kept, coalesce(sum(worth * n / kept), 0) AS worth FROM (
                SELECT *, least(upto, reach) - greatest(upto - kept, reach - c.quantity + c.back) AS n FROM sent
            ) parts WHERE n > 0
        ) s
    ), all_back AS (
        -- The others go to the invoices that they leave short, which would otherwise seem to wait for them.
        SELECT id, kept, worth, unit_cost, back + least(quantity - back - kept, greatest(units - sum(back) OVER ()
               - sum(quantity - back - kept) OVER (ORDER BY turn) + quantity - back - kept, 0)) AS back
        FROM shares, pool
    )
    SELECT id, kept + back, round(worth, 8) + round(back * unit_cost, 8), back, round(back * unit_cost, 8) FROM all_back;
END $$;
GRANT EXECUTE ON FUNCTION origin_goods TO tradehall_serving;

-- The same for one invoice, over all its orders.
CREATE OR REPLACE FUNCTION ordered_goods(tenant uuid, invoice uuid, item uuid)
RETURNS TABLE (dispatched numeric, cost numeric, returned numeric, returned_cost numeric) LANGUAGE sql STABLE AS $$
    SELECT coalesce(sum(g.dispatched), 0), coalesce(sum(g.cost), 0), coalesce(sum(g.returned), 0), coalesce(sum(g.returned_cost), 0)
    FROM (
        SELECT DISTINCT origin_id FROM invoice_lines WHERE (workspace_id, item_id, invoice_id) = (tenant, item, invoice) OFFSET 0
    ) o, LATERAL (SELECT * FROM origin_goods(tenant, o.origin_id, item) WHERE o.origin_id IS NOT NULL OFFSET 0) g
    WHERE g.invoice_id = invoice
$$;
GRANT EXECUTE ON FUNCTION ordered_goods TO tradehall_serving;

-- A change to any of an order's deliveries or invoices can move goods between its other invoices. The item must be locked.
CREATE OR REPLACE FUNCTION refresh_origin_goods(tenant uuid, origin uuid, item uuid) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    invoice uuid;
BEGIN
    FOR invoice IN SELECT DISTINCT invoice_id FROM (
        SELECT invoice_id, item_id FROM invoice_lines WHERE (workspace_id, origin_id) = (tenant, origin) OFFSET 0
    ) l WHERE item_id = item AND (SELECT status FROM invoices WHERE (workspace_id, id) = (tenant, l.invoice_id)) <> 'draft'
      AND EXISTS (SELECT FROM reservations WHERE (workspace_id, origin_id) = (tenant, origin))
    LOOP
        PERFORM refresh_dispatch_balance(tenant, invoice, item);
        INSERT INTO dispatched_costs SELECT * FROM dispatched_cost(tenant, invoice, item)
        ON CONFLICT (workspace_id, invoice_id, item_id) DO UPDATE
        SET (dispatched, cost, returned, returned_cost) = (excluded.dispatched, excluded.cost, excluded.returned, excluded.returned_cost);
    END LOOP;
END $$;
GRANT EXECUTE ON FUNCTION refresh_origin_goods TO tradehall_serving;
