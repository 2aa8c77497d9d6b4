"""The sessions that coding agents store, and how they are read and written.

An agent is a row in `table.py`. The row names a file format, which is a package here, and the
format builds on a kind of `storage`. docs/adding-an-agent.md walks through one.
"""
