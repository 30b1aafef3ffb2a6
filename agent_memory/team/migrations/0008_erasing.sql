-- Only its author or a founder may erase a memory, or take text out of a memory, task, message, event or claim.

CREATE FUNCTION atlas.is_founder() RETURNS boolean LANGUAGE sql STABLE
RETURN EXISTS (SELECT FROM atlas.members WHERE role = session_user AND founder);

-- Its author's duplicates go with it, and other members' become current again. The row stays, and is made if need be,
-- so that the memory cannot come back. The caller has checked that `who` has the right.
CREATE FUNCTION atlas.erase_memory(p text, target text, who text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    erased text[];
    duplicate text;
BEGIN
    INSERT INTO atlas.memories (project, id, member) VALUES (p, target, who) ON CONFLICT DO NOTHING;
    erased := ARRAY(
        WITH RECURSIVE copies (id, member) AS (
            SELECT id, member FROM atlas.memories WHERE project = p AND id = target
            UNION SELECT m.id, m.member FROM copies JOIN atlas.memories AS m
                ON m.project = p AND m.superseded_by = copies.id AND m.merged AND m.member = copies.member
        ) SELECT id FROM copies);
    UPDATE atlas.memories SET body = NULL, size = 0, slot = NULL, likeness = NULL, expires_at = NULL, forgotten_by = who
    WHERE project = p AND id = ANY (erased) AND forgotten_by IS NULL;
    FOR duplicate IN
        UPDATE atlas.memories SET valid_until = NULL, superseded_by = NULL, merged = false, ended_by = NULL
        WHERE project = p AND superseded_by = ANY (erased) AND merged AND body IS NOT NULL
        RETURNING id
    LOOP
        PERFORM atlas.settle_memory(p, duplicate);
    END LOOP;
END $$;

-- put_memory and settle_memory call this for a copy of something that `who` has forgotten already. It follows only if
-- it is their own, and they are the one who sends it: anyone can mark a memory as a duplicate.
CREATE OR REPLACE FUNCTION atlas.forget_memory(p text, target text, who text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF who = atlas.me() AND EXISTS (SELECT FROM atlas.memories WHERE (project, id, member) = (p, target, who)) THEN
        PERFORM atlas.erase_memory(p, target, who);
    ELSE
        UPDATE atlas.memories SET valid_until = NULL, superseded_by = NULL, merged = false, ended_by = NULL
        WHERE project = p AND id = target AND merged;
    END IF;
END $$;

-- An id that starts with `commit-` stands for every member's own memory of a commit, so it has no author.
CREATE FUNCTION atlas.require_right_to_erase(p text, target text, who text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT atlas.is_founder() AND (starts_with(target, 'commit-') OR EXISTS (
        SELECT FROM atlas.memories WHERE project = p AND id = target AND member <> who AND forgotten_by IS NULL
    )) THEN
        RAISE insufficient_privilege USING CONSTRAINT = 'author_or_founder',
            MESSAGE = 'permission denied: only its author or a founder may erase a memory',
            HINT = 'Retire it instead, which can be undone.';
    END IF;
END $$;
REVOKE ALL ON FUNCTION atlas.erase_memory, atlas.require_right_to_erase FROM PUBLIC;

-- As before, but `forget` needs the right to erase.
CREATE OR REPLACE FUNCTION atlas.push_memories(p text, ops jsonb) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s'
SET enable_seqscan = off AS $$  -- a plan that is made while the table is empty is kept as it fills
DECLARE
    who text := atlas.me();
    op jsonb;
    target text;
    unsettled text[] := '{}';
    is_locked boolean := false;
BEGIN
    IF NOT atlas.can_write(p) THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to write memories';
    END IF;
    FOR op IN SELECT * FROM jsonb_array_elements(ops) LOOP
        target := op ->> 'id';
        -- A plain new memory has no rival, and waits for nobody.
        IF op ->> 'act' <> 'put' OR op ?| '{superseded_by,age}' OR op -> 'body' ?| '{key,revision_of}'
           OR op #>> '{body,category}' = 'lesson' THEN
            IF NOT is_locked THEN
                PERFORM FROM atlas.projects WHERE id = p FOR NO KEY UPDATE;
                is_locked := true;
            END IF;
            unsettled := unsettled || target;
        END IF;
        CASE op ->> 'act'
        WHEN 'put' THEN
            PERFORM atlas.put_memory(p, op, who);
        WHEN 'mark' THEN  -- the last to arrive holds, but a bare end does not hide what has replaced it
            UPDATE atlas.memories SET valid_until = valid_until
            WHERE project = p AND id = target AND body IS NOT NULL AND superseded_by IS NOT NULL
              AND op ? 'valid_until' AND NOT op ? 'superseded_by';
            CONTINUE WHEN FOUND;
            UPDATE atlas.memories
            SET valid_until = (op ->> 'valid_until')::float8, merged = op ?& '{valid_until,merged}', apart = op ? 'apart',
                superseded_by = CASE WHEN op ? 'valid_until' THEN op ->> 'superseded_by' END,
                ended_by = CASE WHEN op ? 'valid_until' THEN who END
            WHERE project = p AND id = target AND body IS NOT NULL;
        WHEN 'drop' THEN
            UPDATE atlas.memories SET body = NULL, size = 0, slot = NULL, digest = NULL
            WHERE project = p AND id = target AND member = who AND body ->> 'category' = 'session';
        WHEN 'forget' THEN
            PERFORM atlas.require_right_to_erase(p, target, who);
            PERFORM atlas.erase_memory(p, target, who);
        END CASE;
    END LOOP;
    FOREACH target IN ARRAY unsettled LOOP
        PERFORM atlas.settle_memory(p, target);
    END LOOP;
    PERFORM atlas.wake(p, 'replica');
END $$;

-- The tasks, messages, events and claims from which text has been erased, so that members bring their copies into line.
CREATE TABLE atlas.erased_rows (
    seq      bigint GENERATED ALWAYS AS IDENTITY,
    xid      xid8 NOT NULL DEFAULT pg_current_xact_id(),
    project  text NOT NULL REFERENCES atlas.projects ON DELETE CASCADE,
    relation text NOT NULL,
    id       text NOT NULL
);
CREATE INDEX ON atlas.erased_rows (project, xid, seq);
ALTER TABLE atlas.erased_rows ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON atlas.erased_rows FOR SELECT USING (project = ANY ((SELECT atlas.readable())::text[]));
GRANT SELECT ON atlas.erased_rows TO PUBLIC;

-- Whether `erased` is `original` with some of its parts replaced by [FORGOTTEN], and no other change.
CREATE FUNCTION atlas.is_erasure(erased text, original text) RETURNS boolean LANGUAGE sql IMMUTABLE
RETURN original LIKE replace(regexp_replace(erased, '([%_\\])', '\\\1', 'g'), '[FORGOTTEN]', '_%');

-- Takes text out of one field. The caller sends what is to be left, so the erased text is in no statement and no log.
-- False if the row is gone, or `erased` is not an erasure of what the field holds now.
CREATE FUNCTION atlas.erase_text(p text, relation text, target text, field text, erased text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
DECLARE
    me text := atlas.writer(p);
    chosen text := format('project = $1 AND %I::text = $2', CASE relation WHEN 'claims' THEN 'token' ELSE 'id' END);
    original text;
    is_own boolean;
BEGIN
    IF (relation || '.' || field = ANY ('{memories.body, tasks.title, tasks.body, tasks.result, tasks.error,
            messages.subject, messages.body, events.topic, events.data, claims.reason}'::text[])) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'text cannot be erased from that field';
    END IF;
    -- A task's outcome is also its worker's.
    EXECUTE format('SELECT %I::text, $3 IN (member, %I) FROM atlas.%I WHERE %s FOR UPDATE', field,
                   CASE WHEN field IN ('result', 'error') THEN 'agent_member' ELSE 'member' END, relation, chosen)
    INTO original, is_own USING p, target, me;
    IF original IS NULL THEN
        RETURN false;
    ELSIF is_own IS NOT TRUE AND NOT atlas.is_founder() THEN
        RAISE insufficient_privilege USING CONSTRAINT = 'author_or_founder',
            MESSAGE = 'permission denied: only its author or a founder may erase text from that';
    ELSIF atlas.is_erasure(erased, original) IS NOT TRUE THEN
        RETURN false;
    END IF;

    IF relation = 'memories' THEN
        UPDATE atlas.memories SET body = erased::jsonb, size = octet_length(erased), edition = edition + 1
        WHERE project = p AND id = target;
        PERFORM atlas.wake(p, 'replica');
        RETURN true;
    END IF;
    EXECUTE format('UPDATE atlas.%I SET %I = $3 WHERE %s', relation, field, chosen) USING p, target, erased;
    IF relation = 'claims' THEN
        PERFORM atlas.wake(p, 'claims');
    ELSIF relation = 'tasks' THEN
        UPDATE atlas.tasks SET version = version + 1 WHERE project = p AND id = target;
        PERFORM atlas.wake(p, 'tasks');
    END IF;
    INSERT INTO atlas.erased_rows (project, relation, id) VALUES (p, relation, target);
    PERFORM atlas.wake(p, 'erasures');
    RETURN true;
END $$;
