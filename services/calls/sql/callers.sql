-- Only a call that a limit or a rejection could apply to pays for having its rows noted.
CREATE OR REPLACE VIEW connected_callers AS
SELECT m.*, c.id AS connection_id, c.channel, c.read_only, c.modules,
       EXISTS (SELECT FROM agent_limits l
               WHERE l.workspace_id = c.workspace_id AND coalesce(l.person_id = c.person_id, true)
                 AND coalesce(l.connection_id = c.id, true))
       OR EXISTS (SELECT FROM held_calls h
                  WHERE h.workspace_id = c.workspace_id AND h.status = 'rejected' AND h.lifted_at IS NULL
                    AND h.decided_at > now() - interval '30 days') AS restricted,
       c.views
FROM member_callers m
JOIN connections c ON (c.workspace_id, c.person_id) = (m.workspace_id, m.person_id)
WHERE c.revoked_at IS NULL AND (c.expires_at IS NULL OR c.expires_at > now());

-- The token is read first, so that its connection is looked up by id.
CREATE OR REPLACE FUNCTION caller_for_token(text, bytea) RETURNS SETOF connected_callers LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY SELECT * FROM connected_callers c WHERE c.slug = $1 AND c.connection_id = (
        SELECT t.connection_id FROM tokens t WHERE t.workspace_id = (SELECT id FROM workspaces WHERE slug = $1)
        AND t.hash = $2 AND (t.expires_at IS NULL OR t.expires_at > now())
    );
END $$;
CALL expose('caller_for_token');

CREATE OR REPLACE FUNCTION caller_for_connection(text, uuid) RETURNS SETOF connected_callers LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM connected_callers WHERE slug = $1 AND connection_id = $2;
END $$;
CALL expose('caller_for_connection');
