-- A quote whose draft was once deleted is left out of these, since only the invoices can tell whether it has one.
CREATE TABLE quote_totals (
    workspace_id uuid NOT NULL,
    status varchar NOT NULL,
    expires_after date NOT NULL,
    currency varchar NOT NULL,
    part uuid NOT NULL,
    count integer NOT NULL,
    total numeric NOT NULL,
    CONSTRAINT quote_totals_pkey PRIMARY KEY (workspace_id, status, expires_after, currency, part)
);
CALL isolate('quote_totals', 'SELECT');
CREATE INDEX quotes_draft_was_deleted_idx ON quotes (workspace_id, id) WHERE draft_was_deleted;

-- An undo could put back a quote as it was before its draft was deleted.
UPDATE quotes q SET draft_was_deleted = true WHERE invoice_id IS NOT NULL AND NOT draft_was_deleted
AND NOT EXISTS (SELECT FROM invoices WHERE (workspace_id, id) = (q.workspace_id, q.invoice_id));

-- Kept in parts, as account_totals is, so that no change to a quote waits for another.
CREATE FUNCTION total_quotes() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path = public, pg_temp SET enable_seqscan = off AS $$
DECLARE
    earlier quotes[];
BEGIN
    IF NOT EXISTS (SELECT FROM changed) THEN
        RETURN NULL;
    ELSIF TG_OP = 'UPDATE' THEN
        earlier := ARRAY(SELECT r::quotes FROM removed r);
    END IF;
    WITH moved AS (
        SELECT workspace_id, CASE WHEN invoice_id IS NULL THEN status ELSE 'invoiced' END AS status,
               CASE status WHEN 'sent' THEN valid_until ELSE 'infinity' END AS expires_after, currency,
               sum(sign) AS count, sum(sign * total) AS total
        FROM (SELECT 1 AS sign, * FROM changed UNION ALL SELECT -1, * FROM unnest(earlier)) changes
        WHERE NOT draft_was_deleted GROUP BY 1, 2, 3, 4 HAVING (sum(sign), sum(sign * total)) <> (0, 0)
    ), folded AS (
        DELETE FROM quote_totals WHERE ctid = ANY (ARRAY(
            SELECT free.ctid FROM moved m, LATERAL (
                SELECT t.ctid FROM quote_totals t
                WHERE (t.workspace_id, t.status, t.expires_after, t.currency) = (m.workspace_id, m.status, m.expires_after, m.currency)
                FOR UPDATE SKIP LOCKED
            ) free
        )) RETURNING workspace_id, status, expires_after, currency, count, total
    )
    INSERT INTO quote_totals (workspace_id, status, expires_after, currency, part, count, total)
    SELECT workspace_id, status, expires_after, currency, gen_random_uuid(), sum(count), sum(total)
    FROM (TABLE moved UNION ALL TABLE folded) parts GROUP BY 1, 2, 3, 4 HAVING (sum(count), sum(total)) <> (0, 0);
    RETURN NULL;
END $$;

-- A quote is withdrawn, never deleted.
CREATE TRIGGER totals_of_new AFTER INSERT ON quotes REFERENCING NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION total_quotes();
CREATE TRIGGER totals_of_changed AFTER UPDATE ON quotes REFERENCING OLD TABLE AS removed NEW TABLE AS changed
FOR EACH STATEMENT EXECUTE FUNCTION total_quotes();

INSERT INTO quote_totals (workspace_id, status, expires_after, currency, part, count, total)
SELECT workspace_id, CASE WHEN invoice_id IS NULL THEN status ELSE 'invoiced' END,
       CASE status WHEN 'sent' THEN valid_until ELSE 'infinity' END, currency, gen_random_uuid(), count(*), sum(total)
FROM quotes WHERE NOT draft_was_deleted GROUP BY 1, 2, 3, 4 ORDER BY 1;
