"""The MCP tools, a module for each subject. `server.build` lists them."""
