"""Using dragoman from inside a coding agent: an MCP server, and the set-up that adds it."""
