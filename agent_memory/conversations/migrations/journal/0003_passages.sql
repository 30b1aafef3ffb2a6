-- The last entry that has been looked at for passages. What the journal held before there were any is not kept.
CREATE TABLE passages_kept (through INTEGER NOT NULL);
INSERT INTO passages_kept SELECT coalesce(max(seq), 0) FROM entries;

-- It may repeat something private or excluded, so a mark stands in the place of its words.
ALTER TABLE entries ADD COLUMN confidential INTEGER NOT NULL DEFAULT 0;
