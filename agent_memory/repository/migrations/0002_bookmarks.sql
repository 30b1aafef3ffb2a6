-- Where each repository's branches stood is kept in CortexDB's bookmarks.
ALTER TABLE repositories DROP COLUMN tips;
ALTER TABLE repositories DROP COLUMN checked;
