-- `show` narrows the candidates to those that are stocked or low, before `most` does.
CREATE OR REPLACE FUNCTION match_items(query text, want_archived boolean, most integer DEFAULT 500, show text DEFAULT 'all')
RETURNS TABLE (id uuid, closeness real)
LANGUAGE plpgsql SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    tenant uuid := current_workspace();
    wanted text := fold(query);
    code text := lower(query);
    patterns text[] := ARRAY(
        SELECT '%' || regexp_replace(word, '([%_\\])', '\\\1', 'g') || '%'
        FROM regexp_split_to_table(wanted, '\s+') word ORDER BY length(word) DESC
    );
    trigrams text[] := show_trgm(wanted);
    threshold real := 0.35;
    near uuid[] := '{}';
BEGIN
    RETURN QUERY
    SELECT i.id, (CASE WHEN i.folded_sku = code THEN 4 WHEN i.barcode = query THEN 3.5
                       WHEN starts_with(i.folded_sku, code) THEN 3
                       ELSE 2 + similarity(wanted, i.search_text) / 2 END)::real
    FROM (
        (SELECT k.id, k.folded_sku, k.barcode, k.search_text FROM items k
         WHERE k.workspace_id = tenant AND k.archived = want_archived
           AND CASE show WHEN 'stocked' THEN k.stocked WHEN 'low' THEN k.is_low ELSE true END
           AND k.folded_sku >= code AND k.folded_sku < code || chr(1114111)
         ORDER BY k.folded_sku LIMIT most)
        UNION
        (SELECT k.id, k.folded_sku, k.barcode, k.search_text FROM items k
         WHERE k.workspace_id = tenant AND k.archived = want_archived
           AND CASE show WHEN 'stocked' THEN k.stocked WHEN 'low' THEN k.is_low ELSE true END
           AND k.barcode = query)
        UNION
        (SELECT k.id, k.folded_sku, k.barcode, k.search_text FROM items k
         WHERE k.workspace_id = tenant AND k.archived = want_archived
           AND CASE show WHEN 'stocked' THEN k.stocked WHEN 'low' THEN k.is_low ELSE true END
           AND k.search_text LIKE patterns[1] AND k.search_text LIKE ALL (patterns) LIMIT most)
    ) i;
    IF FOUND THEN
        RETURN;
    ELSIF show IN ('stocked', 'low') THEN
        -- Near spellings are wanted only if no item at all holds the words.
        RETURN QUERY SELECT * FROM match_items(query, want_archived, 1) m WHERE m.closeness < 2;
        RETURN;
    END IF;
    -- A threshold just above what most rows score has every one of them read and dropped. So start low, and if that
    -- fills up, ask only for rows that hold more of the query's trigrams than those did.
    FOR pass IN 1..2 LOOP
        PERFORM set_config('pg_trgm.word_similarity_threshold', threshold::text, true);
        near := near || ARRAY(
            SELECT k.id FROM items k
            WHERE k.workspace_id = tenant AND k.archived = want_archived AND wanted <% k.search_text LIMIT 100
        );
        EXIT WHEN pass = 2 OR cardinality(near) < 100;
        SELECT least(1, (max(shared) + 0.1) / cardinality(trigrams)) INTO threshold FROM items k,
        LATERAL (SELECT count(*) AS shared FROM unnest(show_trgm(k.search_text)) t WHERE t = ANY (trigrams)) s
        WHERE k.workspace_id = tenant AND k.id = ANY (near[:10]);
    END LOOP;
    RETURN QUERY
    SELECT k.id, word_similarity(wanted, k.search_text) FROM items k WHERE k.workspace_id = tenant AND k.id = ANY (near);
END $$;
CALL expose('match_items');
