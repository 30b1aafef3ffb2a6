-- A row for each memory, into which push_memories folds what members do to it, and which each member mirrors.
-- The rules that settle a race are all here, so members cannot come to different ends.

CREATE TABLE atlas.memories (
    project text NOT NULL REFERENCES atlas.projects ON DELETE CASCADE,
    id text NOT NULL CHECK (id ~ '^[0-9A-Za-z_-]{8,64}$'),
    member text NOT NULL,  -- its author
    body jsonb,  -- NULL once it is forgotten, or was a summary that has been redrawn
    size integer NOT NULL DEFAULT 0 CONSTRAINT at_most_2_mib CHECK (size <= 2097152),
    edition integer NOT NULL DEFAULT 1,
    at float8 CHECK (at BETWEEN -6e10 AND 2.2e11),
    created_at float8 CHECK (created_at BETWEEN -6e10 AND 2.2e11),
    expires_at float8,
    valid_until float8 CHECK (valid_until BETWEEN -6e10 AND 2.2e11),
    superseded_by text CHECK (superseded_by ~ '^[0-9A-Za-z_-]{8,64}$'),
    merged boolean NOT NULL DEFAULT false,
    apart boolean NOT NULL DEFAULT false,  -- its merge was undone
    ended_by text,
    forgotten_by text,
    -- Of the memories that have one of these three in common, one is current.
    slot bytea,  -- its key
    lineage text,  -- its first wording
    likeness bytea,  -- a lesson's words and reach
    generation integer NOT NULL DEFAULT 0,
    digest bytea,  -- of its text, so that an older copy of what was forgotten stays out; members cannot read it
    -- The latest change.
    xid bigint NOT NULL DEFAULT pg_current_xact_id()::text::bigint,
    seq bigserial,
    changed_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, id)
);
CREATE INDEX ON atlas.memories (project, xid, seq);
CREATE INDEX ON atlas.memories (project, slot, valid_until) WHERE slot IS NOT NULL;
CREATE INDEX ON atlas.memories (project, lineage) WHERE lineage IS NOT NULL;
CREATE INDEX ON atlas.memories (project, likeness) WHERE likeness IS NOT NULL;
CREATE INDEX ON atlas.memories (project, superseded_by) WHERE merged;
CREATE INDEX ON atlas.memories (project, digest) WHERE forgotten_by IS NOT NULL;

ALTER TABLE atlas.memories ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON atlas.memories FOR SELECT USING (project = ANY ((SELECT atlas.readable())::text[]));
GRANT SELECT (project, id, member, body, at, valid_until, superseded_by, merged, ended_by, forgotten_by, changed_at)
    ON atlas.memories TO PUBLIC;

CREATE FUNCTION atlas.memory_changed() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    NEW.xid := pg_current_xact_id()::text::bigint;
    NEW.seq := nextval('atlas.memories_seq_seq');
    NEW.changed_at := now();
    RETURN NEW;
END $$;
CREATE TRIGGER changed BEFORE UPDATE OF body, valid_until ON atlas.memories
    FOR EACH ROW EXECUTE FUNCTION atlas.memory_changed();

-- With the duplicates that were merged into it. The row stays, and is made if need be, so that it cannot come back.
CREATE FUNCTION atlas.forget_memory(p text, target text, who text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    INSERT INTO atlas.memories (project, id, member) VALUES (p, target, who) ON CONFLICT DO NOTHING;
    WITH RECURSIVE doomed (id) AS (
        SELECT target
        UNION SELECT m.id FROM doomed JOIN atlas.memories AS m ON m.project = p AND m.superseded_by = doomed.id AND merged
    )
    UPDATE atlas.memories SET body = NULL, size = 0, slot = NULL, likeness = NULL, expires_at = NULL, forgotten_by = who
    WHERE project = p AND id = ANY (ARRAY(SELECT id FROM doomed)) AND forgotten_by IS NULL;
END $$;

-- `age` is given for a memory that was private until now: the seconds since it was stored, whatever its clock said.
CREATE FUNCTION atlas.put_memory(p text, op jsonb, who text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    b jsonb := op -> 'body';
    target text := op ->> 'id';
    what text := b ->> 'category';
    said bytea := sha256(convert_to(b ->> 'text', 'UTF8'));
    origin text := b ->> 'revision_of';
    depth integer := 0;
    forgetter text;
    known atlas.memories;
BEGIN
    IF said IS NULL OR what IS NULL OR b ->> 'at' IS NULL OR b ->> 'created_at' IS NULL THEN
        RAISE data_exception USING MESSAGE = 'a memory needs text, category, at and created_at';
    END IF;
    IF origin IS NOT NULL THEN
        SELECT * INTO known FROM atlas.memories WHERE project = p AND id = origin;
        origin := coalesce(known.lineage, origin);
        depth := coalesce(known.generation, 0) + 1;
    END IF;
    INSERT INTO atlas.memories (
        project, id, member, body, size, at, created_at, expires_at, valid_until, superseded_by, merged, apart,
        ended_by, slot, lineage, generation, likeness, digest
    ) VALUES (
        p, target, who, b, octet_length(b::text), (b ->> 'at')::float8, (b ->> 'created_at')::float8,
        (b ->> 'expires_at')::float8, (op ->> 'valid_until')::float8, op ->> 'superseded_by', op ? 'merged',
        op ? 'apart', CASE WHEN op ->> 'valid_until' IS NOT NULL THEN who END,
        -- A summary's key names a conversation, and two members may use one name.
        sha256(convert_to(what || CASE what WHEN 'session' THEN who ELSE '' END || E'\n' || (b ->> 'key'), 'UTF8')),
        origin, depth,
        CASE what WHEN 'lesson' THEN
            sha256(convert_to(jsonb_build_array(b -> 'text', b -> 'details', b -> 'files')::text, 'UTF8'))
        END,
        said
    ) ON CONFLICT DO NOTHING;
    IF FOUND THEN
        IF op ? 'age' THEN
            SELECT forgotten_by INTO forgetter FROM atlas.memories
            WHERE project = p AND digest = said AND forgotten_by IS NOT NULL
              AND extract(epoch FROM now() - changed_at) < (op ->> 'age')::float8;
            IF FOUND THEN
                PERFORM atlas.forget_memory(p, target, forgetter);
            END IF;
        END IF;
        RETURN;
    END IF;
    -- Its author may label it anew, as a merge does, and take forgotten words out of a summary.
    SELECT * INTO known FROM atlas.memories WHERE project = p AND id = target FOR UPDATE;
    b := known.body || (
        SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(b)
        WHERE known.member = who AND key = ANY (CASE known.body ->> 'category'
            WHEN 'session' THEN '{text,details}' WHEN 'lesson' THEN '{tags,importance}' ELSE '{tags,importance,files}'
        END::text[])
    );
    -- Even if nothing differs: the sender then reads how things stand.
    UPDATE atlas.memories
    SET body = b, size = coalesce(octet_length(b::text), 0), edition = edition + (b IS DISTINCT FROM body)::integer
    WHERE project = p AND id = target AND forgotten_by IS NULL;
END $$;

-- Leaves no ring of memories that replace each other, and one current among this memory and its rivals.
CREATE FUNCTION atlas.settle_memory(p text, target text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    it atlas.memories;
    rival atlas.memories;
    winner atlas.memories;
    heir atlas.memories;
BEGIN
    SELECT * INTO it FROM atlas.memories WHERE project = p AND id = target AND body IS NOT NULL;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    IF it.superseded_by IS NOT NULL THEN
        SELECT * INTO heir FROM atlas.memories WHERE project = p AND id = it.superseded_by;
        IF it.merged AND heir.forgotten_by IS NOT NULL THEN
            PERFORM atlas.forget_memory(p, target, heir.forgotten_by);
            RETURN;
        END IF;
        IF NOT EXISTS (
            WITH RECURSIVE heirs (id) AS (
                SELECT it.superseded_by
                UNION SELECT (SELECT superseded_by FROM atlas.memories AS m WHERE m.project = p AND m.id = heirs.id)
                FROM heirs
            ) SELECT FROM heirs WHERE id = target
        ) THEN
            RETURN;
        END IF;
        UPDATE atlas.memories SET valid_until = NULL, superseded_by = NULL, merged = false, ended_by = NULL
        WHERE project = p AND id = target;
    ELSIF it.valid_until IS NOT NULL THEN
        RETURN;
    END IF;

    -- One key: the latest holds, and each of the others held until the next began.
    winner := NULL;
    FOR rival IN SELECT * FROM atlas.memories WHERE project = p AND slot = it.slot AND valid_until IS NULL
                 ORDER BY at DESC, created_at DESC, id COLLATE "C" DESC LOOP
        IF winner.id IS NULL THEN
            winner := rival;
            CONTINUE;
        END IF;
        SELECT * INTO heir FROM atlas.memories
        WHERE project = p AND slot = it.slot AND superseded_by IS DISTINCT FROM rival.id
          AND (id = winner.id OR (at, created_at) > (rival.at, rival.created_at))
        ORDER BY at, created_at LIMIT 1;
        UPDATE atlas.memories SET valid_until = heir.at, superseded_by = heir.id, ended_by = heir.member
        WHERE project = p AND id = rival.id;
    END LOOP;

    -- One memory revised twice: the most revised wording holds, and of two such the later.
    winner := NULL;
    FOR rival IN SELECT * FROM atlas.memories
                 WHERE project = p AND (lineage = coalesce(it.lineage, target) OR id = coalesce(it.lineage, target))
                   AND valid_until IS NULL AND body IS NOT NULL
                 ORDER BY generation DESC, at DESC, id COLLATE "C" DESC LOOP
        IF winner.id IS NULL THEN
            winner := rival;
            CONTINUE;
        END IF;
        UPDATE atlas.memories
        SET valid_until = greatest(at, winner.at), superseded_by = winner.id, ended_by = winner.member
        WHERE project = p AND id = rival.id;
    END LOOP;

    -- One lesson told twice: the first stays.
    winner := NULL;
    FOR rival IN SELECT * FROM atlas.memories
                 WHERE project = p AND likeness = it.likeness AND valid_until IS NULL AND NOT apart
                 ORDER BY at, id COLLATE "C" LOOP
        IF winner.id IS NULL THEN
            winner := rival;
            CONTINUE;
        END IF;
        UPDATE atlas.memories SET valid_until = at, superseded_by = winner.id, merged = true, ended_by = NULL
        WHERE project = p AND id = rival.id;
    END LOOP;
END $$;
REVOKE ALL ON FUNCTION atlas.forget_memory, atlas.put_memory, atlas.settle_memory FROM PUBLIC;

-- The only way for a member to write. Each op has an `act` (put, mark, drop or forget) and an `id`.
CREATE FUNCTION atlas.push_memories(p text, ops jsonb) RETURNS void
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
            PERFORM atlas.forget_memory(p, target, who);
        END CASE;
    END LOOP;
    FOREACH target IN ARRAY unsettled LOOP
        PERFORM atlas.settle_memory(p, target);
    END LOOP;
    PERFORM atlas.wake(p, 'replica');
END $$;

-- The next changes in the order of their transactions, up to 4 MiB of them. `more` says that others may follow.
--
-- Transactions commit out of order, so a reader also keeps `open`: those before its position that had not ended.
-- It is taken back to one of them only once that has committed a change here, so a long one holds up nobody.
CREATE FUNCTION atlas.pull_memories(p text, after_xid bigint, after_seq bigint, were_open bigint[], most integer)
RETURNS TABLE (
    id text, member text, body text, edition integer, valid_until float8, superseded_by text, merged boolean,
    apart boolean, ended_by text, forgotten_by text, xid bigint, seq bigint, open bigint[], more boolean
) LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off
SET enable_bitmapscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    running bigint[] := ARRAY(SELECT x::text::bigint FROM pg_snapshot_xip(pg_current_snapshot()) AS x ORDER BY 1);
    late bigint;
BEGIN
    IF NOT atlas.can_read(p) THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to read memories';
    END IF;
    FOREACH late IN ARRAY were_open LOOP  -- oldest first
        IF EXISTS (SELECT FROM atlas.memories AS m WHERE m.project = p AND m.xid = late) THEN
            after_xid := late;
            after_seq := 0;
            EXIT;
        END IF;
    END LOOP;
    RETURN QUERY
    SELECT m.id, m.member, m.body::text, m.edition, m.valid_until, m.superseded_by, m.merged, m.apart, m.ended_by,
           m.forgotten_by, m.xid, m.seq, running, m.place = most OR m.total >= 4194304
    FROM (
        SELECT page.*, row_number() OVER earlier AS place, sum(size) OVER earlier AS total FROM (
            SELECT * FROM atlas.memories AS n WHERE n.project = p AND (n.xid, n.seq) > (after_xid, after_seq)
            ORDER BY n.xid, n.seq LIMIT most
        ) AS page WINDOW earlier AS (ORDER BY page.xid, page.seq)
    ) AS m
    WHERE m.total - m.size < 4194304 ORDER BY m.xid, m.seq;
END $$;

-- Called on connecting. `server` differs after a restore or a failover, when a reader's position means nothing.
CREATE FUNCTION atlas.open_memories(p text, OUT server text, OUT next_xid bigint, OUT clock float8)
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT atlas.can_read(p) THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to read memories';
    END IF;
    -- Rows from another cluster's dump may bear transactions that are yet to come here.
    UPDATE atlas.memories SET xid = 0 WHERE project = p AND xid >= pg_snapshot_xmax(pg_current_snapshot())::text::bigint;
    server := concat_ws('/', p, (pg_control_system()).system_identifier, (pg_control_checkpoint()).timeline_id,
                        'atlas.memories'::regclass::oid);
    next_xid := pg_snapshot_xmax(pg_current_snapshot())::text::bigint;
    clock := extract(epoch FROM now());
END $$;

-- Retention. Of a forgotten memory the row stays for good, without text.
CREATE FUNCTION atlas.prune_memories(p text) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s' AS $$
    DELETE FROM atlas.memories
    WHERE project = p AND (SELECT atlas.can_read(p)) AND forgotten_by IS NULL
      AND (body IS NULL AND changed_at < now() - interval '30 days'
           OR greatest(expires_at, extract(epoch FROM changed_at) + expires_at - created_at)
              < extract(epoch FROM now() - interval '1 day'))
$$;
