"""MCP on standard streams, one message a line.

`serving` faces a client, and `process` a server. Both reach the system through `system`.
"""
