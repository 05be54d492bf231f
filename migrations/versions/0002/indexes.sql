-- What the briefing counts.
ALTER TABLE items ADD COLUMN is_low boolean
GENERATED ALWAYS AS (coalesce(stocked AND NOT archived AND on_hand - reserved <= reorder_level, false)) STORED;
CREATE INDEX items_low_idx ON items (workspace_id, archived, folded_sku, id) WHERE is_low;
CREATE INDEX purchase_orders_workspace_id_expected_date_idx ON purchase_orders (workspace_id, expected_date) WHERE status = 'open';
CREATE INDEX follow_ups_workspace_id_owner_id_due_date_id_idx ON follow_ups (workspace_id, owner_id, due_date, id) WHERE done_at IS NULL;

-- Lists that were sorted whole for one page.
CREATE INDEX items_workspace_id_folded_sku_id_idx ON items (workspace_id, folded_sku, id);
DROP INDEX reservation_lines_workspace_id_item_id_idx;
CREATE INDEX reservation_lines_workspace_id_item_id_reservation_id_idx ON reservation_lines (workspace_id, item_id, reservation_id) WHERE reserved > 0;

-- Reports as at a past day.
DROP INDEX bank_movements_workspace_id_account_id_date_idx;
CREATE INDEX bank_movements_cleared_early_idx ON bank_movements (workspace_id, account_id, date) WHERE cleared_on < date;

-- Two filters on the trail that seldom meet are then compared inside one index. Every call pays for each index of this
-- table, so these replace two others.
DROP INDEX audit_entries_workspace_id_tool_id_idx, audit_entries_workspace_id_outcome_id_idx;
CREATE INDEX audit_entries_tool_idx ON audit_entries (workspace_id, tool, id, person_id, connection_id);
CREATE INDEX audit_entries_refused_idx ON audit_entries (workspace_id, id, outcome, tool, person_id, connection_id) WHERE outcome <> 'ok';

-- Ended connections pile up, and every call must find its own among them.
DROP INDEX connections_workspace_id_person_id_idx;
CREATE INDEX connections_workspace_id_person_id_id_idx ON connections (workspace_id, person_id, id);
CREATE INDEX connections_unrevoked_idx ON connections (workspace_id, id) WHERE revoked_at IS NULL;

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

-- For a file that was received before, and for the room that a workspace's files take, without reading their rows.
CREATE INDEX attachments_workspace_id_sha256_size_idx ON attachments (workspace_id, sha256, size);
