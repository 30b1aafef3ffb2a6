ALTER TABLE repositories ADD COLUMN missing_since REAL;  -- NULL while it is in place
