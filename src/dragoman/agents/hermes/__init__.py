"""Hermes Agent: one SQLite database, read as the JSON of `hermes sessions export`."""
