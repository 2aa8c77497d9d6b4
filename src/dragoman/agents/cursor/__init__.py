"""Cursor: the agent of its editor, and that of its command line."""
