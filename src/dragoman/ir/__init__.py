"""The values that every format lifts into. Nothing here does I/O or names a format."""
