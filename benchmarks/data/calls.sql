-- Twenty calls for each invoice, and all that they leave behind: details, links, seals, usage and charges.
-- Three of the twenty are writes and one costs a credit. One read in a hundred is refused.
CREATE TEMP TABLE callers AS
SELECT row_number() OVER (ORDER BY id)::int - 1 AS place, id, person_id FROM connections WHERE workspace_id = current_workspace();

CREATE TEMP TABLE calls AS
SELECT workspace_id, n, at, (at AT TIME ZONE timezone)::date AS day, c.person_id, c.id AS connection_id, tool, effect,
       (lpad(to_hex((extract(epoch FROM at) * 1000)::bigint), 12, '0') || '70008000' || lpad(to_hex(n), 12, '0'))::uuid AS id,
       CASE n % 20 WHEN 3 THEN 'bench' END AS app, (n % 20 = 3)::int * 1000 AS millicredits,
       CASE WHEN n % 20 > 3 AND n % 101 = 0 THEN 'not_found' ELSE 'ok' END AS outcome, pg_temp.id(1, n / 20 + 1) AS record_id
FROM wanted, generate_series(0, 20 * size - 1) n,
     LATERAL (SELECT date_trunc('second', now()) - interval '1 hour'
                     - (20 * size - n) * 94608000000 / (20 * size) * interval '1 millisecond' AS at) moment,
     LATERAL (SELECT (ARRAY['createInvoice', 'approveInvoice', 'recordPayment', 'bench_priced', 'getInvoice', 'getContact',
                            'searchContacts', 'searchInvoices', 'getStock', 'searchDeals', 'getBriefing'])
                     [CASE WHEN n % 20 < 4 THEN n % 20 + 1 ELSE n % 7 + 5 END] AS tool,
                     (ARRAY['invoice.created', 'invoice.approved', 'invoice.part_paid'])[n % 20 + 1] AS effect) what,
     callers c
WHERE c.place = n / 20 % (SELECT count(*) FROM callers);

CREATE TEMP VIEW details AS
SELECT *, sha256(uuid_send(id) || convert_to(arguments, 'UTF8') || '\x00'::bytea || convert_to(result, 'UTF8')
                 || '\x00'::bytea || convert_to(effects, 'UTF8') || '\x005b5d'::bytea) AS digest
FROM (
    SELECT *, '{}' AS arguments,
           CASE outcome WHEN 'ok' THEN '{}' ELSE '{"code":"not_found","message":"There is no such record."}' END AS result,
           coalesce('[{"event":"' || effect || '","record_id":"' || record_id
                    || '","summary":"worked on an invoice","measure":null,"amount":null,"party_id":null,"terms":null}]', '[]') AS effects
    FROM calls
) parts;

INSERT INTO audit_entries (workspace_id, id, at, person_id, channel, connection_id, tool, app, outcome, replayed,
                           duration_ms, millicredits, digest)
SELECT workspace_id, id, at, person_id, 'token', connection_id, tool, app, outcome, false, 1, millicredits, digest
FROM details ORDER BY n;

INSERT INTO audit_details (workspace_id, id, salt, arguments, result, effects, undo)
SELECT workspace_id, id, uuid_send(id), arguments, result, effects, '[]' FROM details ORDER BY n;

INSERT INTO audit_links (workspace_id, record_id, call_id, event)
SELECT workspace_id, record_id, id, effect FROM calls WHERE effect IS NOT NULL;

-- The chain goes on from the real entries. This is services.audit.chain.sealed_form, and `tradehall check` verifies it.
CREATE FUNCTION pg_temp.link(previous bytea, head bytea, entry text) RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN sha256(coalesce(previous, head) || convert_to(entry, 'UTF8'));
CREATE AGGREGATE pg_temp.chain(bytea, text) (SFUNC = pg_temp.link, STYPE = bytea);

INSERT INTO audit_seals (workspace_id, seq, call_id, hash)
SELECT workspace_id, head.seq + n + 1, id, pg_temp.chain(head.hash, concat(
    '{"app":', coalesce('"' || app || '"', 'null'),
    ',"at":"', to_char(at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US'), '+00:00","call_id":"', id,
    '","channel":"token","connection_id":"', connection_id, '","digest":"', encode(digest, 'hex'),
    '","duration_us":1000,"millicredits":', millicredits, ',"outcome":"', outcome, '","parent_call_id":null,"person_id":"',
    person_id, '","replayed":false,"seq":', head.seq + n + 1, ',"tool":"', tool, '","via_app":null}'
)) OVER (ORDER BY n ROWS UNBOUNDED PRECEDING)
FROM details, (SELECT seq, hash FROM audit_seals WHERE workspace_id = current_workspace() ORDER BY seq DESC LIMIT 1) head;

INSERT INTO usage_days AS u (workspace_id, dimension, day, key, calls, refused, millicredits)
SELECT current_workspace(), dimension, day, coalesce(key, ''), sum(calls), sum(refused), sum(spent) FROM (
    SELECT day, app, person_id, connection_id, tool, count(*) AS calls, count(*) FILTER (WHERE outcome <> 'ok') AS refused,
           sum(millicredits) AS spent
    FROM calls GROUP BY 1, 2, 3, 4, 5
) counted, LATERAL (VALUES ('app', app), ('person', person_id::text), ('connection', connection_id::text), ('tool', tool))
    dimensions (dimension, key)
GROUP BY 2, 3, 4
ON CONFLICT (workspace_id, dimension, day, key) DO UPDATE
SET calls = u.calls + excluded.calls, refused = u.refused + excluded.refused, millicredits = u.millicredits + excluded.millicredits;

INSERT INTO credit_charges (workspace_id, id, at, day, millicredits, earned, person_id, connection_id, tool, app)
SELECT workspace_id, id, at, day, millicredits, 0, person_id, connection_id, tool, app FROM calls WHERE app IS NOT NULL;

-- The one grant came before them all.
UPDATE credit_entries SET at = at - interval '1100 days', day = day - 1100 WHERE workspace_id = current_workspace();

INSERT INTO credit_entries (workspace_id, number, at, day, debit, credit, millicredits, lot_id, charge_id, balance_after)
SELECT workspace_id, 1 + row_number() OVER turn, at, day, 'lot', 'revenue', c.millicredits, l.id, c.id,
       l.millicredits - sum(c.millicredits) OVER turn
FROM credit_charges c JOIN credit_lots l USING (workspace_id) WHERE workspace_id = current_workspace()
WINDOW turn AS (ORDER BY c.id);

WITH last AS (SELECT * FROM credit_entries WHERE workspace_id = current_workspace() ORDER BY number DESC LIMIT 1),
lot AS (UPDATE credit_lots l SET remaining = balance_after FROM last WHERE (l.workspace_id, l.id) = (last.workspace_id, lot_id))
UPDATE credit_accounts a SET balance = balance_after, entries = number FROM last WHERE a.workspace_id = last.workspace_id;

INSERT INTO credit_spend (workspace_id, subject, day, charges, millicredits)
SELECT workspace_id, subject, day, count(*), sum(millicredits) FROM credit_charges,
    unnest(ARRAY['workspace:', 'member:' || person_id, 'connection:' || connection_id, 'app:' || app, 'tool:' || tool]) subject
WHERE workspace_id = current_workspace() GROUP BY 1, 2, 3;

-- What else piles up as agents work: ended connections, decided approvals, conversations and delivered events.
INSERT INTO connections (workspace_id, id, person_id, channel, name, read_only, revoked_at)
SELECT workspace_id, pg_temp.id(30, n), owner_id, 'token', 'Old token ' || n, false, now() FROM wanted, generate_series(1, size / 4) n;

INSERT INTO held_calls (workspace_id, id, person_id, tool, fingerprint, permissions, reasons, request, effects, expires_at,
                        status, decided_by, decided_at)
SELECT workspace_id, pg_temp.id(31, n), owner_id, 'voidInvoice', sha256(int4send(n)), '{invoices.approve}',
       '{This tool always waits for a person.}', '{"arguments":{},"answers":{}}', '[]', now(), 'rejected', owner_id, now()
FROM wanted, generate_series(1, size / 10) n;

INSERT INTO agent_runs (workspace_id, id, conversation_id, person_id, connection_id, channel, request, status, message, draft,
                        millicredits, max_millicredits, seconds, failures, wake_at)
SELECT workspace_id, pg_temp.id(32, n), pg_temp.id(32, n), owner_id, c.id, 'token', 'Who owes us most?', 'done',
       'Harbour Tools does.', '', 0, 500000, 3, 0, now()
FROM wanted JOIN callers c ON c.person_id = owner_id, generate_series(1, size / 10) n;

INSERT INTO deliveries (workspace_id, id, webhook_id, event, record_id, call_id, status, attempts, last_attempt_at)
SELECT workspace_id, c.id, h.id, effect, record_id, c.id, 'delivered', 1, at
FROM calls c JOIN webhooks h USING (workspace_id) WHERE effect = 'invoice.approved';
