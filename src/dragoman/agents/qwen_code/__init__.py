"""Qwen Code: a chain of records like Claude Code's, whose messages are Gemini's."""
