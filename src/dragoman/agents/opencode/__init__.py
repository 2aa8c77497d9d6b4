"""OpenCode: its export document, its database, and `opencode import`."""
