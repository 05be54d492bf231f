GRANT DELETE ON logins, outside_identities TO tradehall_serving;

-- Those that a person has left too, since their trails still name that person.
CREATE FUNCTION workspaces_ever_of(uuid) RETURNS SETOF uuid LANGUAGE sql STABLE AS $$
    SELECT workspace_id FROM memberships WHERE person_id = $1
$$;

CALL expose('workspaces_ever_of');
