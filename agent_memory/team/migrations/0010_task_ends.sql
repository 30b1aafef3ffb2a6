-- A task is pruned 30 days after its end. A member who could backdate that could delete a teammate's task at once.

CREATE FUNCTION atlas.date_task_end() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    NEW.ended_at := greatest(NEW.ended_at, atlas.now() - 60);
    RETURN NEW;
END $$;
REVOKE ALL ON FUNCTION atlas.date_task_end FROM PUBLIC;

CREATE TRIGGER date_end BEFORE UPDATE OF status, ended_at ON atlas.tasks FOR EACH ROW
WHEN (NEW.ended_at IS NOT NULL AND (NEW.status, NEW.ended_at) IS DISTINCT FROM (OLD.status, OLD.ended_at))
EXECUTE FUNCTION atlas.date_task_end();
