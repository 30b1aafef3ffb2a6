-- Who is in the team, its projects, and who may read or write which.
--
-- Only the team's roles may use this schema, so a grant TO PUBLIC within it reaches members and nobody else.
-- A member is known by session_user, which neither SET ROLE nor any setting can change.
-- Tables belong to the founder's DSN, so row-level security does not bind a SECURITY DEFINER function: each one
-- checks for itself, and fixes its search_path.

CREATE TABLE atlas.team (
    id text PRIMARY KEY DEFAULT left(md5(gen_random_uuid()::text), 12),
    is_the_only boolean NOT NULL DEFAULT true UNIQUE CHECK (is_the_only)
);
INSERT INTO atlas.team DEFAULT VALUES;

-- A row outlives its member, since what they wrote bears their name.
CREATE TABLE atlas.members (
    name text PRIMARY KEY CHECK (length(name) BETWEEN 1 AND 256 AND name !~ '[@*~]'),  -- it ends agents' addresses
    role name UNIQUE,  -- NULL once they have left or been revoked
    founder boolean NOT NULL DEFAULT false,
    everywhere text CHECK (everywhere IN ('read', 'write')),  -- their access to all projects, later ones too
    joined_at timestamptz,
    seen_at timestamptz,
    backlog bigint NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX ON atlas.members (lower(name));

-- A role that may no longer log in is kept for a while, so that its owner is told why.
CREATE TABLE atlas.retired_roles (
    role name PRIMARY KEY,
    retired_at timestamptz NOT NULL DEFAULT now()
);

CREATE TABLE atlas.projects (
    id text PRIMARY KEY DEFAULT replace(gen_random_uuid()::text, '-', ''),
    name text NOT NULL UNIQUE CHECK (length(name) BETWEEN 1 AND 256),
    origin text NOT NULL CHECK (length(origin) <= 2000),  -- the alias by which members know it
    stamp text NOT NULL CHECK (length(stamp) <= 100),  -- tells apart two repositories that had one path
    UNIQUE (origin, stamp)
);

CREATE TABLE atlas.grants (
    member text REFERENCES atlas.members ON DELETE CASCADE,
    project text REFERENCES atlas.projects ON DELETE CASCADE,
    may_write boolean NOT NULL,
    PRIMARY KEY (member, project)
);

CREATE VIEW atlas.all_access AS
    SELECT m.name AS member, m.role, p.id AS project, coalesce(g.may_write, m.everywhere = 'write') AS may_write
    FROM atlas.members AS m
    CROSS JOIN atlas.projects AS p
    LEFT JOIN atlas.grants AS g ON (g.member, g.project) = (m.name, p.id)
    WHERE m.role IS NOT NULL AND (g.member IS NOT NULL OR m.everywhere IS NOT NULL);

-- These are PL/pgSQL because it keeps its plans for the session.
CREATE FUNCTION atlas.me() RETURNS text
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN (SELECT name FROM atlas.members WHERE role = session_user);
END $$;

-- In a policy, `project = ANY ((SELECT atlas.readable())::text[])` asks once for a statement, and not for each row.
CREATE FUNCTION atlas.readable() RETURNS text[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT project FROM atlas.all_access WHERE role = session_user);
END $$;

CREATE FUNCTION atlas.writable() RETURNS text[]
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    RETURN ARRAY(SELECT project FROM atlas.all_access WHERE role = session_user AND may_write);
END $$;

CREATE FUNCTION atlas.can_read(project text) RETURNS boolean LANGUAGE sql STABLE
RETURN coalesce(project = ANY (atlas.readable()), false);

CREATE FUNCTION atlas.can_write(project text) RETURNS boolean LANGUAGE sql STABLE
RETURN coalesce(project = ANY (atlas.writable()), false);

-- Wakes the project's members at commit. The topic is mail, tasks, events, claims or replica, and never users' text.
CREATE FUNCTION atlas.wake(project text, topic text) RETURNS void LANGUAGE sql
RETURN pg_notify('atlas_' || project, topic);

CREATE FUNCTION atlas.wake_team() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM pg_notify('atlas', 'team');
    RETURN NULL;
END $$;

CREATE TRIGGER wake AFTER INSERT OR UPDATE OF role, everywhere, joined_at ON atlas.members
    EXECUTE FUNCTION atlas.wake_team();
CREATE TRIGGER wake AFTER INSERT OR DELETE ON atlas.projects EXECUTE FUNCTION atlas.wake_team();
CREATE TRIGGER wake AFTER INSERT OR UPDATE OR DELETE ON atlas.grants EXECUTE FUNCTION atlas.wake_team();

CREATE VIEW atlas.access WITH (security_barrier) AS
    SELECT member, project, may_write FROM atlas.all_access WHERE project = ANY ((SELECT atlas.readable())::text[]);

ALTER TABLE atlas.members ENABLE ROW LEVEL SECURITY;
CREATE POLICY teammates ON atlas.members FOR SELECT USING ((SELECT atlas.me()) IS NOT NULL);
ALTER TABLE atlas.projects ENABLE ROW LEVEL SECURITY;
CREATE POLICY readers ON atlas.projects FOR SELECT USING (id = ANY ((SELECT atlas.readable())::text[]));
GRANT SELECT ON atlas.team, atlas.migrations, atlas.members, atlas.projects, atlas.access TO PUBLIC;

-- False if the invite has been used.
CREATE FUNCTION atlas.accept_invite() RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    UPDATE atlas.members SET joined_at = now(), seen_at = now() WHERE role = session_user AND joined_at IS NULL;
    RETURN FOUND;
END $$;

CREATE FUNCTION atlas.check_in(waiting bigint) RETURNS void
LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    UPDATE atlas.members SET seen_at = now(), backlog = waiting WHERE role = session_user
$$;

-- Only for those who may write everywhere: anyone else could plant an origin and wait for its owner to share it.
CREATE FUNCTION atlas.add_project(wanted text, known_as text, stamped text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    project text;
    attempt integer := 1;
BEGIN
    IF NOT EXISTS (SELECT FROM atlas.members WHERE role = session_user AND everywhere = 'write') THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied to add a project';
    END IF;
    LOOP
        SELECT id INTO project FROM atlas.projects WHERE (origin, stamp) = (known_as, stamped);
        EXIT WHEN FOUND;
        INSERT INTO atlas.projects (name, origin, stamp)
        VALUES (left(wanted, 240) || CASE attempt WHEN 1 THEN '' ELSE '-' || attempt END, known_as, stamped)
        ON CONFLICT DO NOTHING;
        attempt := attempt + 1;
    END LOOP;
    RETURN project;
END $$;

CREATE FUNCTION atlas.retire(leaver name) RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    DELETE FROM atlas.grants WHERE member = (SELECT name FROM atlas.members WHERE role = leaver);
    UPDATE atlas.members SET role = NULL, everywhere = NULL, founder = false, backlog = 0 WHERE role = leaver;
    IF FOUND AND EXISTS (SELECT FROM pg_roles WHERE rolname = leaver) THEN
        INSERT INTO atlas.retired_roles VALUES (leaver);
        EXECUTE format('ALTER ROLE %I NOLOGIN', leaver);
    END IF;
END $$;
REVOKE ALL ON FUNCTION atlas.retire FROM PUBLIC;

CREATE FUNCTION atlas.leave() RETURNS void LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT atlas.retire(session_user)
$$;
