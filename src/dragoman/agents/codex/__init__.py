"""Codex: a log of Responses items for the model, and beside it a log of events for the screen."""
