"""Conversations for people to read: as a page, as Markdown, and on a terminal.

`threads` gathers the history, `outline` arranges it, and each of three modules spells it.
"""
