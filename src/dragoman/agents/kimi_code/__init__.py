"""Kimi Code: a folder for each session, with a log of events for each of its agents."""
