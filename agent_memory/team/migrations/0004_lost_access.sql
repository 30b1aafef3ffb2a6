-- Whoever may no longer write to a project cannot release what they hold in it, so that ends with their access.

-- A task returns as if it had been released: the attempt does not count. Rows that are locked are passed over, since
-- nothing may hold up a revocation. It can be called again for those, and at worst they lapse.
CREATE FUNCTION atlas.end_work() RETURNS void LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    relation text;
    p text;
BEGIN
    FOREACH relation IN ARRAY '{presence,edits,claims}'::text[] LOOP
        FOR p IN EXECUTE format(
            'DELETE FROM atlas.%1$I WHERE ctid = ANY (ARRAY(
                 SELECT ctid FROM atlas.%1$I
                 WHERE (project, member) NOT IN (SELECT project, member FROM atlas.all_access WHERE may_write)
                 FOR UPDATE SKIP LOCKED))
             RETURNING project', relation)
        LOOP
            PERFORM atlas.wake(p, 'claims');
        END LOOP;
    END LOOP;
    FOR p IN
        UPDATE atlas.tasks
        SET status = 'pending', lease_until = NULL, ended_at = NULL, attempts = greatest(attempts - 1, 0),
            version = version + 1
        WHERE (id, project) IN (
            SELECT id, project FROM atlas.tasks
            WHERE status = 'leased' AND lease_until > atlas.now()
              AND (project, agent_member) NOT IN (SELECT project, member FROM atlas.all_access WHERE may_write)
            FOR UPDATE SKIP LOCKED)
        RETURNING project
    LOOP
        PERFORM atlas.wake(p, 'tasks');
    END LOOP;
END $$;
REVOKE ALL ON FUNCTION atlas.end_work FROM PUBLIC;

CREATE FUNCTION atlas.access_changed() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM atlas.end_work();
    RETURN NULL;
END $$;

CREATE TRIGGER end_work AFTER UPDATE OF role, everywhere ON atlas.members EXECUTE FUNCTION atlas.access_changed();
CREATE TRIGGER end_work AFTER INSERT OR UPDATE ON atlas.grants EXECUTE FUNCTION atlas.access_changed();
