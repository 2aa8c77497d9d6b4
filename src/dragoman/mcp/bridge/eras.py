"""Leaving a session, when its server turns out to have been written for the stateless era.

The Python SDK 2 accepts either era. In a session it fails each result that only the stateless one
can hold, such as a request for input, and always with the same error.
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

_UNFIT_RESULT: Final = (IrErrorCode.INTERNAL_ERROR, "Handler returned an invalid result")
_ADVICE: Final = "for a session. The bridge now speaks {} to the server, so call the tool again"
_PAUSE: Final = 0.05


def is_outgrown(call: Call, error: IrError) -> bool:
    return (
        (error.code, error.message) == _UNFIT_RESULT
        and not call.server.revision.stateless
        and call.upstream.host.options.server_revision is None
    )


def move_on(call: Call, error: IrError) -> None:
    """A list or a read is sent again. A tool may have done its work, so it is not."""
    upstream = call.upstream
    revision = newest(upstream.host.options.revisions, stateless=True)
    if revision is None:
        call.reject(error)
        return
    upstream.move_to(revision)
    if call.method == "tools/call":
        call.reject(replace(error, message=f"{error.message} {_ADVICE.format(revision.name)}"))
    else:
        call.wait(_PAUSE, partial(upstream.when_ready, call.client, partial(start, call)))
