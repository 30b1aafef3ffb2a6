-- An agent's name is known in any case and Unicode normal form, as it is by the service.

-- The database's own locale may know the case of ASCII only. Upper case comes first so that ß equals ss.
DO $$
BEGIN
    EXECUTE format(
        'CREATE FUNCTION atlas.fold(name text) RETURNS text LANGUAGE sql IMMUTABLE
         RETURN normalize(lower(upper(normalize(name, NFD) COLLATE pg_catalog.%I)), NFC) COLLATE "default"',
        coalesce((SELECT max(collname) FROM pg_collation WHERE collname IN ('und-x-icu', 'C.utf8')), 'default'));
END $$;

CREATE FUNCTION atlas.same_name(one text, other text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN one = other OR atlas.fold(one) = atlas.fold(other);

-- Of several spellings, the one that was typed wins, so each of them can be reached.
CREATE OR REPLACE FUNCTION atlas.addressee(p text, name text, OUT agent text, OUT members text[], OUT member text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    parts text[] := regexp_match(name, '^(.+)@([^@]+)$');
BEGIN
    members := ARRAY(SELECT m.name FROM atlas.members m WHERE lower(m.name) = lower(parts[2]));
    IF cardinality(members) = 1 THEN
        agent := parts[1];
    ELSE
        agent := coalesce((
            SELECT a.agent FROM atlas.agents a
            WHERE a.project = p AND atlas.same_name(a.agent, addressee.name)
              AND a.member IN (SELECT x.member FROM atlas.access x WHERE x.project = p)
            ORDER BY a.agent = addressee.name DESC, a.member = atlas.me() DESC, a.agent LIMIT 1), name);
        members := ARRAY(
            SELECT a.member FROM atlas.agents a
            WHERE a.project = p AND a.agent = addressee.agent AND a.agent <> '*'
              AND a.member IN (SELECT x.member FROM atlas.access x WHERE x.project = p)
            ORDER BY 1);
        IF atlas.me() = ANY (members) THEN
            members := ARRAY[atlas.me()];
        END IF;
    END IF;
    member := CASE WHEN cardinality(members) = 1 THEN members[1] END;
END $$;

-- The rest are as before, but compare names with atlas.same_name.

CREATE OR REPLACE FUNCTION atlas.release(p text, agent text, held text) RETURNS json
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    me text := atlas.writer(p);
    released json;
BEGIN
    WITH gone AS (
        DELETE FROM atlas.claims
        WHERE project = p AND member = me AND atlas.same_name(holder, coalesce(agent, holder))
          AND resource = coalesce(held, resource)
        RETURNING *)
    SELECT to_json(ARRAY(SELECT gone FROM gone WHERE expires_at > atlas.now() ORDER BY token)) INTO released;
    PERFORM atlas.wake(p, 'claims');
    RETURN released;
END $$;

CREATE OR REPLACE FUNCTION atlas.task_next(
    p text, req text, worker text, lease float8, priority_bound integer, run_at_bound float8,
    is_new boolean DEFAULT true, teammates boolean DEFAULT true)
RETURNS json LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    me text := atlas.writer(p);
    clock float8 := atlas.now();
    earlier text;
    t atlas.tasks;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtext(me), hashtext(req));  -- its first try may still be running
    UPDATE atlas.tasks
    SET status = 'leased', agent = worker, agent_member = me, lease_until = clock + coalesce(lease, 0),
        token = token + 1, attempts = attempts + 1, version = version + 1
    WHERE NOT EXISTS (SELECT FROM atlas.task_receipts WHERE request = req AND member = me)
      AND NOT EXISTS (SELECT FROM atlas.tasks WHERE project = p AND status = 'leased' AND lease_until <= clock)
      AND project = p AND id = (
        SELECT id FROM atlas.tasks
        WHERE project = p AND status = 'pending' AND cardinality(unmet) = 0 AND run_at <= clock
          AND (owner IS NULL OR (atlas.same_name(owner, worker) AND coalesce(owner_member, me) = me))
          AND (teammates OR member = me)
          AND (priority_bound IS NULL OR (priority, run_at) <= (priority_bound, run_at_bound))
        ORDER BY priority, run_at, seq LIMIT 1 FOR UPDATE SKIP LOCKED)
    RETURNING * INTO t;
    IF FOUND THEN
        INSERT INTO atlas.task_receipts VALUES (me, req, t.id, clock);
        IF is_new THEN
            PERFORM atlas.note_agent(p, me, worker);
        END IF;
        RETURN json_build_object('now', clock, 'task', t);
    END IF;
    SELECT task INTO earlier FROM atlas.task_receipts WHERE request = req AND member = me;
    IF FOUND THEN
        RETURN json_build_object('now', clock, 'task', (
            SELECT x FROM atlas.tasks x
            WHERE (id, project, status, agent, agent_member) = (earlier, p, 'leased', worker, me)
              AND lease_until > clock));
    END IF;
    IF EXISTS (SELECT FROM atlas.tasks WHERE project = p AND status = 'leased' AND lease_until <= clock) THEN
        RETURN json_build_object('now', clock, 'lapsed', true);
    END IF;
    RETURN json_build_object('now', clock, 'next_change', least(
        (SELECT min(lease_until) FROM atlas.tasks WHERE project = p AND status = 'leased'),
        (SELECT min(run_at) FROM atlas.tasks
         WHERE project = p AND status = 'pending' AND cardinality(unmet) = 0 AND (teammates OR member = me)
           AND (owner IS NULL OR (atlas.same_name(owner, worker) AND coalesce(owner_member, me) = me)))));
END $$;

CREATE OR REPLACE FUNCTION atlas.post(p text, sent_at float8, letters json) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    me text := atlas.writer(p);
    letter json;
    m atlas.messages;
    reader atlas.label;
    ack jsonb;
    addressed record;
BEGIN
    FOR letter IN SELECT json_array_elements(letters) LOOP
        m := json_populate_record(NULL::atlas.messages, letter);
        IF m.sender IS NOT NULL THEN
            PERFORM atlas.note_agent(p, me, m.sender);
            PERFORM atlas.note_agent(p, me, value) FROM json_array_elements_text(letter -> 'acked_by');
            SELECT * INTO addressed FROM atlas.addressee(p, m.recipient);
            INSERT INTO atlas.messages (
                id, project, member, sender, recipient, recipient_member, subject, body, reply_to, thread, at,
                expires_at)
            VALUES (m.id, p, me, m.sender, addressed.agent, coalesce(m.recipient_member, addressed.member), m.subject,
                    m.body, m.reply_to, m.thread, m.at - sent_at + atlas.now(), m.expires_at - sent_at + atlas.now())
            ON CONFLICT DO NOTHING;
        END IF;
        FOR reader IN SELECT json_array_elements_text(letter -> 'acked_by') LOOP
            ack := jsonb_build_array(jsonb_build_object('agent', reader, 'member', me));
            UPDATE atlas.messages SET acks = acks || ack, xid = pg_current_xact_id()
            WHERE (project, id) = (p, m.id) AND (recipient = '*' OR atlas.same_name(recipient, reader))
              AND coalesce(recipient_member, me) = me AND NOT acks @> ack;
        END LOOP;
    END LOOP;
    PERFORM atlas.wake(p, 'mail');
END $$;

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
    DELETE FROM atlas.claims
    WHERE (project, member, resource) = (p, me, c.resource) AND atlas.same_name(holder, c.holder)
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
