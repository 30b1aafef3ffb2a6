"""The MCP server, thin over `AsyncMemoryAPI`."""
