-- The schedules' work lists. They take the time as an argument, as the code that acts on them does.
CREATE OR REPLACE FUNCTION workspaces_with_expiries(timestamptz) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT workspace_id FROM credit_holds WHERE expires_at <= $1
    UNION SELECT workspace_id FROM credit_lots WHERE has_some AND expires_at <= $1
$$;
CALL expose('workspaces_with_expiries');

-- $2 is the reference of this month's free credits, or NULL where there are none.
CREATE OR REPLACE FUNCTION workspaces_with_renewals(timestamptz, text) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT id FROM workspaces WHERE suspended_at IS NULL AND id IN (
        SELECT workspace_id FROM monthly_prices WHERE millicredits > 0 AND paid_until <= $1
        UNION SELECT workspace_id FROM app_trials WHERE remind_at <= $1
        UNION SELECT workspace_id FROM subscriptions s WHERE $2 IS NOT NULL AND (plan = 'free' OR grace_until <= $1)
        AND NOT EXISTS (SELECT FROM credit_lots l WHERE l.workspace_id = s.workspace_id AND l.reference = $2))
$$;
CALL expose('workspaces_with_renewals');

-- Everyone daily, and sooner where a payment is expected.
CREATE OR REPLACE FUNCTION workspaces_to_reconcile(timestamptz) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT workspace_id FROM subscriptions s
    WHERE stripe_customer_id IS NOT NULL AND (
        read_at IS NULL OR read_at < $1 - interval '1 day' OR checkout_at > $1 - interval '1 day'
        OR renews_at <= $1 OR ends_at <= $1
        OR EXISTS (SELECT FROM top_ups t WHERE t.workspace_id = s.workspace_id AND t.attempt_id IS NOT NULL))
    AND NOT EXISTS (SELECT FROM outbox o WHERE o.workspace_id = s.workspace_id AND o.kind = 'stripe.sync'
                    AND o.failed_at IS NULL)
$$;
CALL expose('workspaces_to_reconcile');

CREATE OR REPLACE FUNCTION workspace_of_stripe_customer(text) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT workspace_id FROM subscriptions WHERE stripe_customer_id = $1
$$;
CALL expose('workspace_of_stripe_customer');
