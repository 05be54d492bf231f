-- What the other files share. A workspace's size is its number of invoices, and all else grows in step with it.
SET jit = off;
SET work_mem = '256MB';

CREATE TEMP TABLE wanted AS
SELECT id AS workspace_id, size, size / 10 AS contacts, (now() AT TIME ZONE timezone)::date AS today, timezone,
       (SELECT person_id FROM memberships m WHERE m.workspace_id = w.id AND role = 'owner') AS owner_id
FROM workspaces w, CAST(current_setting('bench.size') AS integer) size WHERE id = current_workspace();
ANALYZE wanted;

-- Ids rise with n, as real ones do with time.
CREATE FUNCTION pg_temp.id(kind int, n int) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN ('0190' || lpad(to_hex(n), 8, '0') || '7' || lpad(to_hex(kind), 3, '0') || '8000000000000000')::uuid;

-- The day of the nth of so many, over the three years to today.
CREATE FUNCTION pg_temp.day(n int, many int, today date) RETURNS date LANGUAGE sql IMMUTABLE
RETURN today - ((many - n)::bigint * 1095 / many)::int;

-- The first contact has one record in nineteen. The rest share the others evenly.
CREATE FUNCTION pg_temp.contact(n int, contacts int) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN pg_temp.id(0, CASE WHEN n % 19 = 0 THEN 1 ELSE (n + n / contacts * 7) % contacts + 1 END);
