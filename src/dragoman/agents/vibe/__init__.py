"""Mistral Vibe: a folder for each session, in the layout of version 3 or in the older one."""
