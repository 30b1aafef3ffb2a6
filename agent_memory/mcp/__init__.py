"""The MCP server: a `relay` process for each conversation, and one `host` for them all inside the service."""
