"""Continue: one JSON document for each session, which its CLI and its editor extensions share."""
