"""Opening a session, when a server that took the probe turns out to have been written for one.

The Python SDK 2 accepts either era. Used statelessly, it fails a handler that asks the client
something in mid-call, and always with the same error.
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Final

from msgspec.structs import replace

from dragoman.ir.rpc import IrError, IrErrorCode
from dragoman.mcp.bridge.services import start
from dragoman.mcp.revisions import newest

if TYPE_CHECKING:
    from dragoman.mcp.bridge.call import Call

_CANNOT_ASK: Final = "has no back-channel for server-initiated requests"
_ADVICE: Final = "The bridge now keeps a session with the server, so call the tool again."
_PAUSE: Final = 0.05


def needs_session(call: Call, error: IrError) -> bool:
    return (
        error.code == IrErrorCode.INVALID_REQUEST
        and _CANNOT_ASK in error.message
        and call.server.revision.stateless
        and call.upstream.host.options.server_revision is None
    )


def open_session(call: Call, error: IrError) -> None:
    """A prompt or a read is sent again. A tool may have begun its work, so it is not."""
    upstream = call.upstream
    revision = newest(upstream.host.options.revisions, stateless=False)
    if revision is None:
        call.reject(error)
        return
    upstream.move_to(revision)
    if call.method == "tools/call":
        call.reject(replace(error, message=f"{error.message} {_ADVICE}"))
    else:
        call.wait(_PAUSE, partial(upstream.when_ready, call.client, partial(start, call)))
