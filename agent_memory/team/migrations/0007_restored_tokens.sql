-- As before, but a token may leap as far as the clock in milliseconds, from which a restored store numbers its own.
CREATE OR REPLACE FUNCTION atlas.claim(p text, seen bigint, wanted json, ttl float8) RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    me text := atlas.writer(p);
    c atlas.claims := json_populate_record(NULL::atlas.claims, wanted);
    own atlas.claims;
    rival atlas.claims;
    counter atlas.claim_counters;
BEGIN
    INSERT INTO atlas.claim_counters VALUES (p) ON CONFLICT DO NOTHING;
    SELECT * INTO counter FROM atlas.claim_counters WHERE project = p FOR UPDATE;
    DELETE FROM atlas.claims WHERE project = p AND expires_at <= atlas.now();
    IF counter.revision IS DISTINCT FROM seen THEN
        RETURN NULL;
    END IF;
    SELECT * INTO rival FROM atlas.claims
    WHERE project = p AND member <> me AND (atlas.lies_in(pattern, c.pattern) OR atlas.lies_in(c.pattern, pattern));
    IF FOUND THEN
        RETURN json_build_object('refused', rival);
    END IF;
    DELETE FROM atlas.claims WHERE (project, member, holder, resource) = (p, me, c.holder, c.resource)
    RETURNING * INTO own;
    c.token := coalesce(
        CASE WHEN atlas.lies_in(c.pattern, own.pattern) THEN own.token END,  -- a renewal, and nothing wider
        least(greatest(counter.token + 1, c.token), greatest(counter.token, atlas.now() * 1000)::bigint + 1000000000));
    INSERT INTO atlas.claims
    VALUES (p, c.token, me, c.resource, c.pattern, c.holder, coalesce(nullif(c.reason, ''), own.reason, ''), c.worktree,
            c.machine, atlas.now() + ttl)
    RETURNING * INTO c;
    UPDATE atlas.claim_counters SET token = greatest(token, c.token), revision = revision + 1 WHERE project = p;
    PERFORM atlas.note_agent(p, me, c.holder), atlas.wake(p, 'claims');
    RETURN to_json(c);
END $$;
