-- A move for each invoice, in pairs: ten units come in at 1.00 each, and four go out. The first item has half of them.
-- One pair in five has an order, and the latest receipts are not billed yet.
INSERT INTO items (workspace_id, id, sku, name, stocked, sales_price, sales_tax_type, purchase_price, purchase_tax_type,
                   reorder_level, archived, on_hand, reserved, value, unbilled)
SELECT workspace_id, pg_temp.id(20, n), 'SKU-' || n,
       (ARRAY['Enamel', 'Steel', 'Glass', 'Paper', 'Oak'])[n % 5 + 1] || ' '
       || (ARRAY['mug', 'jug', 'tray', 'filter', 'scoop', 'tin', 'press'])[n % 7 + 1] || ' ' || left(md5(n::text), 6),
       true, 3, 'standard', 1, 'standard', CASE WHEN n % 3 = 0 THEN 50 END, false, 0, 0, 0, 0
FROM wanted, generate_series(1, size / 10) n;

CREATE TEMP TABLE pairs AS
SELECT *, row_number() OVER (PARTITION BY item_id ORDER BY n)::int AS turn FROM (
    SELECT workspace_id, n, pg_temp.day(n, size / 2, today) AS date, pg_temp.contact(n, contacts) AS contact_id,
           pg_temp.id(20, CASE n % 2 WHEN 0 THEN 1 ELSE n / 2 % (size / 10) + 1 END) AS item_id,
           (SELECT id FROM stock_locations WHERE workspace_id = current_workspace() AND is_default) AS location_id,
           CASE WHEN n % 5 = 0 THEN pg_temp.id(21, n) END AS order_id, pg_temp.id(22, n) AS reservation_id,
           n <= size / 2 - size / 100 AS billed, (n % 9 = 0)::int AS waiting
    FROM wanted, generate_series(1, size / 2) n
) dated;
ANALYZE pairs;

-- One order in three is still waiting for part of its goods.
INSERT INTO purchase_orders (workspace_id, id, sequence, number, status, contact_id, location_id, currency, order_date,
                             expected_date, total, net_total, tax_total, taxes, prices_include_tax, billing)
SELECT workspace_id, order_id, n / 5, 'PO-' || lpad((n / 5)::text, 6, '0'), CASE n % 3 WHEN 0 THEN 'open' ELSE 'received' END,
       contact_id, location_id, 'GBP', date, date + 7, net + tax, net, tax,
       jsonb_build_array(jsonb_build_object('tax_type', 'standard', 'category', 'domestic', 'rate', 20, 'net', net,
                                            'tax', tax, 'self_assessed', 0)), false, 'not_billed'
FROM pairs, LATERAL (SELECT 20.00 - 10 * sign(n % 3)::int AS net, 4.00 - 2 * sign(n % 3)::int AS tax) o WHERE order_id IS NOT NULL;

INSERT INTO purchase_order_lines (workspace_id, order_id, line, item_id, description, quantity, unit_price,
                                  discount_percent, tax_type, tax_category, tax_rate, net, outstanding)
SELECT workspace_id, order_id, 1, item_id, 'Goods', 10 + more, 1, 0, 'standard', 'domestic', 20, 10.00 + more, more
FROM pairs, LATERAL (SELECT 10 * (n % 3 = 0)::int AS more) o WHERE order_id IS NOT NULL;

INSERT INTO number_series (workspace_id, kind, prefix, digits, first, last)
SELECT workspace_id, 'purchase_order', 'PO-', 6, 1, count(order_id) FROM pairs GROUP BY 1;

INSERT INTO reservations (workspace_id, id, location_id, contact_id, reference, open)
SELECT workspace_id, reservation_id, location_id, contact_id, 'WEB-' || n, waiting = 1 FROM pairs;

INSERT INTO reservation_lines (workspace_id, reservation_id, item_id, quantity, reserved, dispatched, returned)
SELECT workspace_id, reservation_id, item_id, 4 + waiting, waiting, 4, 0 FROM pairs;

CREATE TEMP TABLE moves AS
SELECT workspace_id, item_id, date, location_id, contact_id, m.*, pg_temp.id(23, 2 * n + m.step) AS id,
       pg_temp.id(24, 2 * n + m.step) AS entry_id, 2 * turn + m.step - 1 AS position
FROM pairs, LATERAL (VALUES
    (0, 'receipt', 10, 6 * turn + 4, order_id, NULL, CASE WHEN billed THEN 'purchases' ELSE 'goods_not_billed' END),
    (1, 'dispatch', -4, 6 * turn, NULL, reservation_id, 'cost_of_sales')
) m (step, kind, quantity, after, order_id, reservation_id, against);

INSERT INTO stock_movements (workspace_id, id, kind, date, contact_id, reservation_id, order_id, reversed)
SELECT workspace_id, id, kind, date, contact_id, reservation_id, order_id, false FROM moves;

INSERT INTO stock_moves (workspace_id, item_id, date, position, movement_id, kind, location_id, quantity, stated_value,
                         order_line, value, quantity_after, value_after)
SELECT workspace_id, item_id, date, position, id, kind, location_id, quantity, CASE step WHEN 0 THEN 10.00 END,
       CASE WHEN order_id IS NOT NULL THEN 1 END, round(quantity, 2), after, round(after, 2)
FROM moves;

INSERT INTO journal_entries (workspace_id, id, date, memo, source, source_id)
SELECT workspace_id, entry_id, date, 'Stock ' || kind, 'stock_movement', id FROM moves;

INSERT INTO journal_lines (workspace_id, entry_id, position, date, account_id, amount)
SELECT m.workspace_id, entry_id, l.position, date, a.id, round(l.amount, 2)
FROM moves m, LATERAL (VALUES (1, 'stock', quantity), (2, against, -quantity)) l (position, use, amount), accounts a
WHERE (a.workspace_id, a.use) = (m.workspace_id, l.use);

INSERT INTO goods_lots (workspace_id, id, source_id, item_id, contact_id, date, quantity, value, open_quantity,
                        open_value, withdrawn)
SELECT workspace_id, pg_temp.id(25, n), pg_temp.id(23, 2 * n), item_id, contact_id, date, 10, 10.00,
       10 * (NOT billed)::int, 10.00 * (NOT billed)::int, false FROM pairs
UNION ALL SELECT workspace_id, pg_temp.id(26, n), pg_temp.id(26, n), item_id, contact_id, date, -10, -10.00, 0, 0, false
FROM pairs WHERE billed;

INSERT INTO goods_matches (workspace_id, id, lot_id, other_id, date, quantity, value, other_value, released)
SELECT workspace_id, pg_temp.id(27, n), pg_temp.id(26, n), pg_temp.id(25, n), date, -10, -10.00, 10.00, false
FROM pairs WHERE billed;

INSERT INTO stock_levels (workspace_id, item_id, location_id, on_hand, reserved)
SELECT workspace_id, item_id, location_id, 6 * count(*), sum(waiting) FROM pairs GROUP BY 1, 2, 3;

ANALYZE items;
UPDATE items i SET on_hand = 6 * p.count, value = 6.00 * p.count, reserved = p.reserved, unbilled = p.unbilled
FROM (SELECT item_id, count(*), sum(waiting) AS reserved, sum(10 * (NOT billed)::int) AS unbilled FROM pairs GROUP BY 1) p
WHERE (i.workspace_id, i.id) = (current_workspace(), p.item_id);

-- For the trigger on new items, which runs at the commit.
ANALYZE invoices, invoice_lines, reservations, reservation_lines;

-- A price list that nobody has, so that the other cases price as before.
WITH list AS (
    INSERT INTO price_lists (workspace_id, id, name, currency, archived)
    VALUES (current_workspace(), gen_random_uuid(), 'Trade', 'GBP', false) RETURNING *
)
INSERT INTO list_prices (workspace_id, id, price_list_id, item_id, min_quantity, price)
SELECT list.workspace_id, gen_random_uuid(), list.id, i.id, 0, 9
FROM list, (SELECT id FROM items WHERE workspace_id = current_workspace() ORDER BY id LIMIT 50) i;
