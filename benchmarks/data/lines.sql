-- Three years of sales, three lines to an invoice, of 500 items. One item in ten is a service, one invoice in twenty has
-- not been dispatched, and one in fifty is a credit note. Only what queries read is made, so there is no journal.
INSERT INTO contacts (workspace_id, id, name, archived)
SELECT workspace_id, pg_temp.id(0, n), 'Customer ' || n, false FROM wanted, generate_series(1, 2000) n;

INSERT INTO items (workspace_id, id, sku, name, stocked, sales_price, purchase_price, archived, on_hand, reserved, value, unbilled)
SELECT workspace_id, pg_temp.id(20, n), 'SKU-' || n, 'Product ' || n, n % 10 <> 0, 5 + n % 90, 2 + n % 90 / 2.0, false, 0, 0, 0, 0
FROM wanted, generate_series(1, 500) n;

CREATE TEMP TABLE sold AS
SELECT workspace_id, n, line, pg_temp.id(1, n) AS invoice_id, pg_temp.day(n, size, today) AS date,
       pg_temp.contact(n, 2000) AS contact_id, pg_temp.id(20, item) AS item_id, 1 + (n + line) % 7 AS quantity,
       5.25 + item % 90 AS price, 2.10 + item % 90 / 2 AS cost, n % 50 = 0 AS is_credit,
       n % 50 <> 0 AND n % 20 <> 1 AND item % 10 <> 0 AS has_left
FROM wanted, generate_series(1, size) n, generate_series(1, 3) line, LATERAL (SELECT (n * 37 + line * 101) % 500 + 1 AS item) chosen;
ANALYZE sold;

CREATE TEMP TABLE models AS
SELECT i AS invoice, l AS line FROM invoices i JOIN invoice_lines l USING (workspace_id) WHERE workspace_id = current_workspace();
ANALYZE models, contacts, items;

INSERT INTO invoices SELECT made.* FROM (
    SELECT n, invoice_id, date, contact_id, is_credit, sum(quantity * price) AS net FROM sold GROUP BY 1, 2, 3, 4, 5
) s, models, json_populate_record(invoice, json_build_object(
    'id', s.invoice_id, 'type', CASE WHEN is_credit THEN 'sales_credit_note' ELSE 'sales_invoice' END, 'status', 'paid',
    'number', 'INV-' || n, 'sequence', n, 'contact_id', s.contact_id, 'invoice_date', date, 'due_date', date + 30,
    'net_total', net, 'tax_total', 0, 'total', net, 'settled', net,
    'parties', json_build_object('company', current_setting('bench.company')::json)
)) made ORDER BY n;
ANALYZE invoices;

INSERT INTO invoice_lines SELECT made.* FROM sold s, models, json_populate_record(models.line, json_build_object(
    'invoice_id', s.invoice_id, 'line', s.line, 'item_id', s.item_id, 'quantity', s.quantity, 'unit_price', price,
    'net', s.quantity * price
)) made ORDER BY n, s.line;

CREATE TEMP TABLE gone AS
SELECT *, pg_temp.id(22, n) AS reservation_id, pg_temp.id(23, n) AS movement_id,
       (SELECT id FROM stock_locations WHERE workspace_id = current_workspace() AND is_default) AS location_id
FROM sold WHERE has_left;

INSERT INTO reservations (workspace_id, id, location_id, contact_id, invoice_id, open)
SELECT DISTINCT workspace_id, reservation_id, location_id, contact_id, invoice_id, false FROM gone ORDER BY 2;
ANALYZE reservations;
INSERT INTO stock_movements (workspace_id, id, kind, date, contact_id, reservation_id, reversed)
SELECT DISTINCT workspace_id, movement_id, 'dispatch', date, contact_id, reservation_id, false FROM gone ORDER BY 2;
ANALYZE invoice_lines, stock_movements;

INSERT INTO stock_moves (workspace_id, item_id, date, position, movement_id, kind, location_id, quantity, value,
                         quantity_after, value_after)
SELECT workspace_id, item_id, date, n, movement_id, 'dispatch', location_id, -quantity, -quantity * cost, 100, 100 * cost
FROM gone ORDER BY n;
