-- Copies of the first order over three years. One in ten waits for goods, and the rest are cancelled.
CREATE TEMP TABLE ordering AS
SELECT n, gen_random_uuid() AS id, n % 10 = 0 AS waits, current_date - (size - n) * 1000 / size AS day
FROM (SELECT current_setting('bench.size')::int AS size) wanted, generate_series(2, size) n;

WITH first AS MATERIALIZED (SELECT o AS model FROM sales_orders o WHERE workspace_id = current_workspace())
INSERT INTO sales_orders SELECT made.* FROM ordering, first, json_populate_record(model, json_build_object(
    'id', ordering.id, 'sequence', n, 'number', 'SO-' || lpad(n::text, 6, '0'), 'order_date', day,
    'status', CASE WHEN waits THEN 'confirmed' ELSE 'cancelled' END
)) made;

WITH first AS MATERIALIZED (SELECT l AS model FROM sales_order_lines l WHERE workspace_id = current_workspace())
INSERT INTO sales_order_lines SELECT made.* FROM ordering, first, json_populate_record(model, json_build_object(
    'order_id', ordering.id, 'order_date', day, 'back_ordered', (model).back_ordered * waits::int
)) made;

UPDATE number_series SET last = (SELECT max(n) FROM ordering) WHERE (workspace_id, kind) = (current_workspace(), 'sales_order');
ANALYZE sales_orders, sales_order_lines;
