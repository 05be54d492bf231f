CREATE OR REPLACE FUNCTION match_contacts(query text, want_archived boolean, most integer DEFAULT 500)
RETURNS TABLE (id uuid, closeness real, folded_name text)
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    tenant uuid := current_workspace();
    wanted text := fold(query);
    pattern text := '%' || regexp_replace(wanted, '([%_\\])', '\\\1', 'g') || '%';
    -- Folding every candidate's address costs more than finding them does.
    is_address boolean := strpos(wanted, '@') > 0;
    trigrams text[] := show_trgm(wanted);
    threshold real := 0.3;
    latest uuid[];
    near uuid[] := '{}';
    beginning integer;
    containing integer;
    coded uuid[];
BEGIN
    coded := ARRAY(SELECT k.id FROM contacts k WHERE k.workspace_id = tenant AND k.account_code = upper(query)
                   AND (want_archived IS NULL OR k.archived = want_archived) LIMIT most);
    RETURN QUERY
    SELECT CASE WHEN want_archived IS NULL THEN coalesce(k.merged_into, k.id) ELSE k.id END, 4::real, k.folded_name
    FROM contacts k WHERE k.workspace_id = tenant AND k.id = ANY (coded);
    most := most - cardinality(coded);
    RETURN QUERY
    SELECT k.id, (CASE WHEN k.folded_name = wanted OR is_address AND fold(k.email) = wanted THEN 4 ELSE 3 END)::real,
           k.folded_name
    FROM contacts k WHERE k.workspace_id = tenant AND k.archived = coalesce(want_archived, false)
      AND k.folded_name >= wanted AND k.folded_name < wanted || chr(1114111) AND k.id <> ALL (coded)
    ORDER BY k.folded_name LIMIT most;
    GET DIAGNOSTICS beginning = ROW_COUNT;
    RETURN QUERY
    SELECT CASE WHEN want_archived IS NULL THEN coalesce(k.merged_into, k.id) ELSE k.id END,
           (CASE WHEN is_address AND fold(k.email) = wanted THEN 4 ELSE 2 END)::real, k.folded_name
    FROM contacts k WHERE k.workspace_id = tenant AND (want_archived IS NULL OR k.archived = want_archived)
      AND k.search_text LIKE pattern AND k.id <> ALL (coded)
      AND NOT (starts_with(k.folded_name, wanted) AND k.archived = coalesce(want_archived, false))
    LIMIT most - beginning;
    GET DIAGNOSTICS containing = ROW_COUNT;
    -- Part of an account code, or one of their people or addresses. That is not sure enough to choose a contact by.
    RETURN QUERY
    SELECT CASE WHEN want_archived IS NULL THEN coalesce(k.merged_into, k.id) ELSE k.id END, 1.5::real, k.folded_name
    FROM contacts k WHERE k.workspace_id = tenant AND (want_archived IS NULL OR k.archived = want_archived)
      AND k.other_text LIKE pattern AND k.search_text NOT LIKE pattern AND k.id <> ALL (coded)
    LIMIT most - beginning - containing;
    IF FOUND OR cardinality(coded) + beginning + containing > 0 THEN
        RETURN;
    END IF;
    -- A threshold just above what most rows score has every one of them read and dropped. So start low, and while that
    -- fills up, ask only for rows that hold more of the query's trigrams than the last ones did.
    FOR pass IN 1..4 LOOP
        PERFORM set_config('pg_trgm.word_similarity_threshold', threshold::text, true);
        latest := ARRAY(
            SELECT k.id FROM contacts k
            WHERE k.workspace_id = tenant AND (want_archived IS NULL OR k.archived = want_archived)
              AND wanted <% k.search_text LIMIT 100
        );
        near := near || latest;
        EXIT WHEN cardinality(latest) < 100 OR threshold = 1;
        SELECT least(1, (max(shared) + 0.1) / cardinality(trigrams)) INTO threshold FROM contacts k,
        LATERAL (SELECT count(*) AS shared FROM unnest(show_trgm(k.search_text)) t WHERE t = ANY (trigrams)) s
        WHERE k.workspace_id = tenant AND k.id = ANY (latest[:10]);
    END LOOP;
    -- Where some are near, those that are far are left out.
    RETURN QUERY
    SELECT CASE WHEN want_archived IS NULL THEN coalesce(c.merged_into, c.id) ELSE c.id END,
           (c.score + similarity(wanted, c.folded_name))::real / 2::real, c.folded_name
    FROM (SELECT k.id, k.merged_into, k.folded_name, word_similarity(wanted, k.search_text) AS score
          FROM contacts k WHERE k.workspace_id = tenant AND k.id = ANY (near) OFFSET 0) c
    ORDER BY c.score >= 0.6::real DESC, c.score >= 0.45::real DESC FETCH FIRST ROW WITH TIES;
END $$;
CALL expose('match_contacts');
