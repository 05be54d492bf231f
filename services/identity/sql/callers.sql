-- These views are the owner's alone. The functions below return single rows of them.
CREATE OR REPLACE VIEW tenants AS
SELECT id AS workspace_id, slug, name, country, currency, timezone, tax_registered, tools_version, event_topics,
       agents_paused, held_tools, suspended_at IS NOT NULL AS suspended
FROM workspaces;

-- The members, and the apps that have background access.
CREATE OR REPLACE VIEW member_callers AS
SELECT t.*, m.person_id, coalesce(m.last_email, p.email) AS email,
       CASE WHEN m.app_permissions IS NULL THEN m.role ELSE '(app)' END AS role,
       coalesce(m.app_permissions, r.permissions) AS permissions
FROM tenants t
JOIN memberships m ON m.workspace_id = t.workspace_id AND (m.removed_at IS NULL OR m.app_permissions IS NOT NULL)
JOIN roles r ON (r.workspace_id, r.name) = (m.workspace_id, m.role)
JOIN people p ON p.id = m.person_id;

CREATE OR REPLACE FUNCTION caller_for_person(text, uuid) RETURNS SETOF member_callers LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM member_callers WHERE slug = $1 AND person_id = $2;
END $$;
CALL expose('caller_for_person');

CREATE OR REPLACE FUNCTION workspaces_of(uuid) RETURNS SETOF member_callers LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY SELECT * FROM member_callers WHERE person_id = $1 ORDER BY name, slug;
END $$;
CALL expose('workspaces_of');

CREATE OR REPLACE FUNCTION find_workspace(text, uuid) RETURNS SETOF tenants LANGUAGE sql STABLE AS $$
    SELECT * FROM tenants WHERE slug = $1 OR workspace_id = $2
$$;
CALL expose('find_workspace');
