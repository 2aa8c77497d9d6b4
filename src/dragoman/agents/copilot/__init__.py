"""GitHub Copilot CLI: a log of events, in a folder for each session."""
