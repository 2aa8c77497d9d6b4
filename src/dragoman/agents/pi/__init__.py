"""pi: a header, then a tree of entries, one a line."""
