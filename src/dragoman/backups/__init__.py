"""Backing conversations up into a folder, and restoring them into their agents."""
