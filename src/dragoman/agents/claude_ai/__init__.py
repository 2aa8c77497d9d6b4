"""claude.ai, read from the export of its data that people download."""
