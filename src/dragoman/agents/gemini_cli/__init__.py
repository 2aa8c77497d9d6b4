"""Gemini CLI: a log of changes to a list of messages or, in older versions, one document."""
