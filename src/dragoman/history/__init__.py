"""One engine that finds the faults of a history and repairs them.

A conversion, `lower(repair=True)`, `check` and `check --fix` all run `engine.HistoryPass`. Each
repair is announced through a `faults.FaultKind`: a conversion records it as a step of its report,
and a check records it as a fault. So a check names exactly what a repair would change.

Two sets of rules exist for each target, and `limits` has their numbers. Messages from another
format are held to what is safe to send. The target's own messages are held only to what its API
is known to refuse, and only when they are checked or repaired.
"""
