"""Making a value expressible at a target, or refusing. Nothing here knows a format by name."""
