"""The Model Context Protocol: its revisions as data, their codec, and the bridge between them."""
