"""Goose: one SQLite database, read as the JSON of `goose session export`."""
