"""Which era to speak to a server that has both.

Its handlers may be written for either: one asks in mid-call, which needs a session, and another
returns `input_required`, which a session cannot carry. Only running a tool would tell which. So the
server gets the client's own era, and whatever works without the bridge works with it.
"""

from __future__ import annotations

from typing import Final

from dragoman.ir.lifecycle import STATELESS
from dragoman.ir.rpc import IrError
from dragoman.mcp.bridge.ports import Host
from dragoman.mcp.revisions import Revision, newest

_WRITTEN_FOR_SESSIONS: Final = ("has no back-channel for server-initiated requests",)
_WRITTEN_FOR_ROUNDS: Final = ("Handler returned an invalid result", "an InputRequiredResult")
"""How the Python SDK 2 and fastmcp fail a handler of the other era."""


def revisions_to_try(client: Revision, known: tuple[Revision, ...]) -> list[Revision]:
    probe = client if client.stateless else newest(known, stateless=True)
    greeting = newest(known, stateless=False)
    order = (probe, greeting) if client.has(STATELESS) else (greeting, probe)
    return [revision for revision in order if revision is not None]


def advise(error: IrError, spoken: Revision, host: Host) -> None:
    """Tell the operator if a handler seems to want the other era.

    Changing over unasked would end the server's state, and break its other handlers.
    """
    signs = _WRITTEN_FOR_SESSIONS if spoken.stateless else _WRITTEN_FOR_ROUNDS
    if host.options.server_revision is None and any(sign in error.message for sign in signs):
        other = newest(host.options.revisions, stateless=not spoken.stateless)
        if other is not None:
            advice = f"if it is written for {other.name}, pin the server's revision to that"
            host.observer.note(f"a handler failed in {spoken.name}; {advice}")
