"""OpenCode 2, which keeps the name and the database file of OpenCode 1, and little else."""
