"""Listing and searching the conversations of every tool on this machine."""
