"""The service's SQLite databases: using them from the event loop, keeping hold of their files, and their clock."""
