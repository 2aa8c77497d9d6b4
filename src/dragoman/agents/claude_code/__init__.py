"""Claude Code: a tree of records that wrap Anthropic messages."""
