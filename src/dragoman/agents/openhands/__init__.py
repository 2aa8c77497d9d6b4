"""OpenHands CLI: a folder for each session, with one file for each event."""
