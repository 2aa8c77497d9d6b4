"""Handing a conversation to another coding agent, and back with nothing lost.

A handoff reads a session of one agent, the *original*, and writes a new session for another, the
*copy*. It saves the original in the *archive*. When the copy is handed on in its turn, it is
recognised, and the turns that it began with are taken from the archive: as their own records if
they return to the agent that made them, or else translated afresh from those records.

So a conversation has one *history*: the sequence of its messages, each as the agent that made it
stored it. A *position* counts messages of the history. A *segment* is the stretch of it that one
original added.

Begin reading at `transfer`, which takes these steps:

1. Read the original (`opening`, `scan`, `fingerprint`), and find the handoff that it came from
   (`recognition`).
2. See what has become of earlier originals (`changes`), and whether the `target` already has the
   conversation (`reuse`).
3. Save the original (`saving`) in the `archive`, whose format is in `entry` and `deltas`.
4. Piece the `history` together, and find the records that return as they were (`restoring`).
5. Translate the rest (`writing`), cut to the target's window (`sizes`, `fitting`, `cutting`).
6. Install the copy with its sub-agents and other files (`sidecars`), and give the `result`.

`copies` says which of a conversation's sessions is furthest along, and `pruning` which entries the
archive can do without.
"""
