-- A workspace in debt spent credits whose payment was taken back, so what it brought developers waits.
-- `unpaid` is negative where a charge was refunded after its payout. That is taken from the next payout.
CREATE OR REPLACE VIEW unpaid_earnings AS
SELECT e.*, e.millicredits - e.paid_out AS unpaid, a.debt > 0 AND e.paid_out < e.millicredits AS withheld
FROM earnings e JOIN credit_accounts a USING (workspace_id) WHERE e.paid_out <> e.millicredits;

CREATE OR REPLACE FUNCTION earnings_by_app(uuid, date) RETURNS TABLE (
    app text, charges bigint, charged bigint, earned bigint, paid bigint, pending bigint, withheld bigint, payable bigint
) LANGUAGE sql STABLE AS $$
    SELECT e.app, sum(e.charges), sum(e.charged), sum(e.millicredits), sum(e.paid_out),
           coalesce(sum(u.unpaid) FILTER (WHERE NOT u.withheld AND u.day >= $2), 0),
           coalesce(sum(u.unpaid) FILTER (WHERE u.withheld), 0),
           coalesce(sum(u.unpaid) FILTER (WHERE NOT u.withheld AND u.day < $2), 0)
    FROM earnings e LEFT JOIN unpaid_earnings u USING (workspace_id, publisher_id, app, day)
    WHERE publisher_id = $1 GROUP BY e.app ORDER BY e.app
$$;
CALL expose('earnings_by_app');

CREATE OR REPLACE FUNCTION earnings_by_day(uuid, date) RETURNS TABLE (day date, app text, earned bigint) LANGUAGE sql STABLE AS $$
    SELECT day, app, sum(millicredits) FROM earnings WHERE publisher_id = $1 AND day >= $2 GROUP BY day, app
$$;
CALL expose('earnings_by_day');

CREATE OR REPLACE FUNCTION publishers_to_pay(date, bigint) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT publisher_id FROM unpaid_earnings JOIN payout_accounts USING (publisher_id)
    WHERE day < $1 AND NOT withheld GROUP BY publisher_id HAVING sum(unpaid) >= $2
$$;
CALL expose('publishers_to_pay');

-- Call it with the publisher's payout account locked. It claims nothing while refunds outweigh what is due.
CREATE OR REPLACE FUNCTION claim_earnings(uuid, date) RETURNS bigint LANGUAGE sql AS $$
    WITH claimed AS (
        UPDATE earnings e SET paid_out = e.paid_out + u.unpaid FROM unpaid_earnings u
        WHERE (e.workspace_id, e.publisher_id, e.app, e.day) = (u.workspace_id, u.publisher_id, u.app, u.day)
        AND u.publisher_id = $1 AND u.day < $2 AND NOT u.withheld
        AND (SELECT sum(unpaid) FROM unpaid_earnings WHERE publisher_id = $1 AND day < $2 AND NOT withheld) > 0
        RETURNING u.unpaid
    ) SELECT coalesce(sum(unpaid), 0) FROM claimed
$$;
CALL expose('claim_earnings');
