CREATE TABLE IF NOT EXISTS atlas_events (
    seq         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    xid         bigint NOT NULL DEFAULT pg_current_xact_id()::text::bigint,
    id          text NOT NULL UNIQUE,
    audience    text NOT NULL,
    topic       text NOT NULL,
    data        text NOT NULL,
    author      text NOT NULL,
    at          double precision NOT NULL,
    received_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX IF NOT EXISTS atlas_events_by_xid ON atlas_events (xid);
