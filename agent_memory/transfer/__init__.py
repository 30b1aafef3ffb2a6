"""Memory from and for other stores and tools: exports and imports."""
