"""Grok Build: a folder for each session, with one log for the model and one for the screen."""
