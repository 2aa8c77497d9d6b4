"""The bridge, as a state machine that does no I/O and reads no clock.

An `Upstream` is one connection to a server; a `Caller` is one client of it. A transport feeds
them parsed JSON, and they speak through the interfaces in `ports`. Each of a client's requests
is a `Call`. Between equal revisions a call is relayed; otherwise its bodies cross through the IR.
"""
