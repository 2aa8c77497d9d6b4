"""Finding what would make a history fail, and repairing it."""
