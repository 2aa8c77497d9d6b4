"""Cline CLI: one JSON document of messages, with a manifest and a compaction beside it."""
