CREATE OR REPLACE FUNCTION match_deals(query text, most integer) RETURNS SETOF uuid
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    tenant uuid := current_workspace();
    wanted text := fold(query);
    pattern text := '%' || regexp_replace(wanted, '([%_\\])', '\\\1', 'g') || '%';
    newest uuid[];
BEGIN
    -- The trigram index lists every match before it gives the first. Where one title in ten matches, reading is quicker.
    IF (SELECT count(*) >= 10 FROM (SELECT search_text FROM deals WHERE workspace_id = tenant ORDER BY id DESC LIMIT 100) d
        WHERE strpos(search_text, wanted) > 0) THEN
        newest := ARRAY(
            SELECT id FROM (SELECT id, search_text FROM deals WHERE workspace_id = tenant ORDER BY id DESC LIMIT 10 * most) d
            WHERE strpos(search_text, wanted) > 0 LIMIT most
        );
        IF cardinality(newest) = most OR NOT EXISTS (SELECT FROM deals WHERE workspace_id = tenant OFFSET 10 * most) THEN
            RETURN QUERY SELECT unnest(newest);
            RETURN;
        END IF;
    END IF;
    RETURN QUERY SELECT id FROM deals WHERE workspace_id = tenant AND search_text LIKE pattern LIMIT most;
END $$;

CALL expose('match_deals');

-- The unpaid invoices that are nearest to an amount, from above and from below. It runs as the owner for the same
-- reason as debts_of_amount. A null currency or query takes any.
CREATE FUNCTION debts_near(wanted numeric, of_side text, in_currency text, query text, most integer) RETURNS SETOF uuid
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    tenant uuid := current_workspace();
BEGIN
    RETURN QUERY WITH named AS MATERIALIZED (SELECT id FROM match_contacts(query, NULL, NULL)), debts AS NOT MATERIALIZED (
        SELECT id, remaining FROM open_items
        WHERE workspace_id = tenant AND remaining > 0 AND source = 'invoice' AND side = of_side
          AND (in_currency IS NULL OR currency = in_currency)
          AND (query IS NULL OR contact_id IN (TABLE named) OR strpos(upper(label), upper(query)) > 0)
    )
    (SELECT id FROM debts WHERE remaining >= wanted ORDER BY remaining FETCH FIRST (most) ROWS WITH TIES)
    UNION ALL (SELECT id FROM debts WHERE remaining < wanted ORDER BY remaining DESC FETCH FIRST (most) ROWS WITH TIES);
END $$;

CALL expose('debts_near');
