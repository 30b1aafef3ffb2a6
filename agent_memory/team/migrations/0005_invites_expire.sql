-- An invite's password works for a week, and a member's for good. A role can change its password but not this date,
-- so the server itself refuses a token that is found later.

CREATE FUNCTION atlas.date_password() RETURNS trigger LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- JSON writes a time the same whatever DateStyle the member has set.
    IF EXISTS (SELECT FROM pg_roles WHERE rolname = NEW.role) THEN
        EXECUTE format('ALTER ROLE %I VALID UNTIL %L', NEW.role,
                       CASE WHEN NEW.joined_at IS NULL THEN to_json(now() + interval '7 days') #>> '{}'
                            ELSE 'infinity' END);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER date_password AFTER INSERT OR UPDATE OF role, joined_at ON atlas.members
    FOR EACH ROW EXECUTE FUNCTION atlas.date_password();

UPDATE atlas.members SET role = role WHERE joined_at IS NULL;
