"""Crush: one SQLite database in each project, read as one JSON document a session."""
