-- The schema's revision, and the oldest revision whose code can still serve it. Instances ask when they start.
-- A revision that would break earlier code replaces this function and names itself as `oldest`.
CREATE FUNCTION schema_revisions(OUT present text, OUT oldest text) LANGUAGE sql STABLE
AS $$ SELECT version_num::text, '0002' FROM alembic_version $$;
CALL expose('schema_revisions');
