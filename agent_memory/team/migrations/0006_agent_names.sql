-- As before, but the holder of a lease may also pass it to another name of the same member's, as a handoff does.
CREATE OR REPLACE FUNCTION atlas.task_change(p text, req text, task_id text, seen bigint, as_of float8, changes json)
RETURNS json LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    me text := atlas.writer(p);
    clock float8 := atlas.now();
    was atlas.tasks;
    t atlas.tasks;
BEGIN
    SELECT * INTO was FROM atlas.tasks WHERE (id, project) = (task_id, p);
    IF NOT FOUND OR was.withdrawn IS NOT NULL THEN
        RETURN json_build_object('now', clock);
    ELSIF (was.version = seen AND abs(clock - as_of) < 5) IS NOT TRUE THEN
        RETURN json_build_object('now', clock, 'task', was, 'applied', EXISTS (
            SELECT FROM atlas.task_receipts WHERE request = req AND member = me));
    END IF;
    t := json_populate_record(was, changes);
    IF t.status = 'leased' AND t.lease_until IS NULL THEN
        RAISE check_violation USING MESSAGE = 'a lease must have an end';
    END IF;
    IF (was.agent_member = me AND was.lease_until IS NOT NULL) IS NOT TRUE AND (
        t.status IN ('pending', 'dead', 'cancelled') AND was.runs = t.runs AND was.result = t.result
        AND t.agent IS NOT DISTINCT FROM was.agent AND (t.lease_until IS NULL OR t.lease_until = was.lease_until)
        AND t.error IN (was.error, format('The lease of %s ran out.', was.agent))
        AND (was.status <> 'leased' OR was.lease_until <= clock OR (t.status = 'cancelled' AND was.member = me))
    ) IS NOT TRUE THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied: only the holder of its lease may do that';
    END IF;
    UPDATE atlas.tasks
    SET (status, agent, run_at, scheduled_at, lease_until, attempts, runs, result, error, ended_at) =
        (t.status, t.agent, t.run_at, t.scheduled_at, t.lease_until, t.attempts, t.runs, t.result, t.error, t.ended_at),
        version = version + 1
    WHERE (id, project, version) = (task_id, p, seen)
      AND NOT EXISTS (SELECT FROM atlas.task_receipts WHERE request = req AND member = me)
    RETURNING * INTO t;
    IF NOT FOUND THEN  -- another change came first, perhaps this request's own first try
        RETURN atlas.task_change(p, req, task_id, NULL, NULL, NULL);
    ELSIF req IS NOT NULL THEN
        INSERT INTO atlas.task_receipts VALUES (me, req, task_id, clock);
    END IF;
    IF t.awaited AND t.runs > 0 THEN
        UPDATE atlas.tasks SET unmet = array_remove(unmet, task_id)
        WHERE project = p AND cardinality(unmet) > 0 AND unmet @> ARRAY[task_id];
    END IF;
    -- Commits that notify take turns, so one that can give nobody work leaves it to atlas.wake, once for many.
    IF t.awaited OR t.status = 'pending' OR t.lease_until < was.lease_until THEN
        PERFORM atlas.wake(p, 'tasks');
    END IF;
    RETURN json_build_object('now', clock, 'applied', true);  -- the caller knows what it now is
END $$;

-- As before, but a member's name is known in any case, as it is by `team grant` and `team revoke`.
CREATE OR REPLACE FUNCTION atlas.addressee(p text, name text, OUT agent text, OUT members text[], OUT member text)
LANGUAGE plpgsql STABLE AS $$
DECLARE
    parts text[] := regexp_match(name, '^(.+)@([^@]+)$');
BEGIN
    members := ARRAY(SELECT m.name FROM atlas.members m WHERE lower(m.name) = lower(parts[2]));
    IF cardinality(members) = 1 THEN
        agent := parts[1];
    ELSE
        agent := name;
        members := ARRAY(
            SELECT a.member FROM atlas.agents a
            WHERE a.project = p AND a.agent = addressee.name AND a.agent <> '*'
              AND a.member IN (SELECT x.member FROM atlas.access x WHERE x.project = p)
            ORDER BY 1);
        IF atlas.me() = ANY (members) THEN
            members := ARRAY[atlas.me()];
        END IF;
    END IF;
    member := CASE WHEN cardinality(members) = 1 THEN members[1] END;
END $$;
