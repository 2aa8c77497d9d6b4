"""Carrying a conversation to another coding agent, and back with nothing lost."""
