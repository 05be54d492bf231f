ALTER TABLE held_calls ADD COLUMN app_grant text[], ADD COLUMN spend_key bytea;
-- Of a call that is held already, only what it used is known to have been granted.
UPDATE held_calls SET app_grant = permissions WHERE app IS NOT NULL;
UPDATE workspaces SET held_tools = array_remove(held_tools, 'askAgent') WHERE 'askAgent' = ANY (held_tools);

CREATE TABLE known_rates (
    workspace_id uuid NOT NULL,
    currency varchar NOT NULL,
    rate numeric NOT NULL,
    PRIMARY KEY (workspace_id, currency)
);
CALL isolate('known_rates');

CREATE TABLE lost_permissions (
    workspace_id uuid NOT NULL,
    person_id uuid NOT NULL,
    permission varchar NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (workspace_id, person_id, permission)
);
CALL isolate('lost_permissions');
-- The trail's links say when a member's role changed, but not what they lost.
INSERT INTO lost_permissions
SELECT l.workspace_id, l.record_id, 'unknown', max(e.at) FROM audit_links l
JOIN audit_entries e ON (e.workspace_id, e.id) = (l.workspace_id, l.call_id)
WHERE l.event IN ('member.role_changed', 'member.removed') GROUP BY 1, 2;
