"""MCP over HTTP: Streamable HTTP with sessions, its stateless successor, and the old HTTP+SSE.

`app` and what it uses serve clients. `remote` and what it uses call a server.
"""
