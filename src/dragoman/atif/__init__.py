"""ATIF, the Agent Trajectory Interchange Format that evaluation and training tools read."""
