-- For an app's developer: its charges with ids from $3 to $4, the latest first, in the workspace $2 or in all.
-- They name the workspace, which the app learns from every call, and no member.
CREATE OR REPLACE FUNCTION charges_of_app(text, uuid, uuid, uuid, integer) RETURNS TABLE (
    charge_id uuid, workspace_id uuid, workspace text, at timestamptz, tool text, quantity numeric, millicredits bigint,
    earned bigint, refunded bigint
) LANGUAGE sql STABLE AS $$
    SELECT c.id, w.id, w.slug, c.at, c.tool, trim_scale(c.quantity), c.millicredits, c.earned - r.earned, r.refunded
    FROM ((SELECT * FROM credit_charges WHERE $2 IS NULL AND app = $1 AND id BETWEEN $3 AND $4 ORDER BY id DESC LIMIT $5)
          UNION ALL
          (SELECT * FROM credit_charges WHERE workspace_id = $2 AND app = $1 AND id BETWEEN $3 AND $4
           ORDER BY id DESC LIMIT $5)) c
    JOIN workspaces w ON w.id = c.workspace_id,
    LATERAL (SELECT coalesce(sum(millicredits), 0) AS refunded, coalesce(sum(earned), 0) AS earned FROM credit_refunds
             WHERE workspace_id = c.workspace_id AND charge_id = c.id) r
    ORDER BY c.id DESC
$$;
CALL expose('charges_of_app');
