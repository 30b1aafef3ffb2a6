"""`MemoryAPI` and what it needs to reach the service. Importing it loads only the standard library."""
