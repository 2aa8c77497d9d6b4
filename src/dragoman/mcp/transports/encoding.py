"""Messages as bytes, and what can still be learnt from a damaged one."""

from __future__ import annotations

import re
from typing import Final

from dragoman.ir import json
from dragoman.ir.json import Json, JsonError
from dragoman.ir.rpc import IrBatch, IrError, IrMessage, IrResult, lower_envelope

_EDGE_BYTES: Final = 256
_ID: Final = rb'"id"\s*:\s*(-?\d{1,30}|"[^"\\\x00-\x1f\x80-\xff]*")'
_VERSION: Final = rb'"jsonrpc"\s*:\s*"2\.0"'
_METHOD: Final = rb'"method"\s*:\s*"[^"]*"'
_OPENING: Final = rb'\{\s*"(?:jsonrpc|id|result|error|method)"\s*:'
_LEADING_ID: Final = rb"\s*\{\s*(?:(?:%b|%b)\s*,\s*)*%b\s*," % (_VERSION, _METHOD, _ID)
_TRAILING_ID: Final = rb"%b\s*,\s*%b\s*\}\s*$" % (_VERSION, _ID)
_KIND: Final = rb'"(method|params|result|error)"\s*:'


def encode_message(message: IrMessage | IrBatch, *, as_line: bool = False) -> bytes:
    """An answer that JSON cannot hold becomes an error. Anything else raises `JsonError`."""
    wire: Json
    if isinstance(message, IrBatch):
        wire = [lower_envelope(each) for each in message.messages]
    else:
        wire = lower_envelope(message)
    try:
        return json.encode_lines([wire]) if as_line else json.encode(wire)
    except JsonError as error:
        if not isinstance(message, IrResult | IrError):
            raise
        return encode_message(IrError(message.id, message=str(error)), as_line=as_line)


def message_after_noise(line: bytes) -> Json:
    """The message at the end of a line that opens with something printed without a newline."""
    opening = re.search(_OPENING, line)
    try:
        wire = json.decode(line[opening.start() :]) if opening and opening.start() else None
    except JsonError:
        return None
    return wire if type(wire) is dict and "jsonrpc" in wire else None


def identify_damaged(line: bytes) -> tuple[Json, bool]:
    """The id of a message that cannot be parsed, if it shows, and whether it was an answer."""
    found = re.match(_LEADING_ID, line[:_EDGE_BYTES]) or re.search(
        _TRAILING_ID, line[-_EDGE_BYTES:]
    )
    kind = re.search(_KIND, line[:_EDGE_BYTES])
    try:
        id = json.decode(found[1]) if found and kind else None
    except JsonError:
        id = None
    return id, kind is not None and kind[1] in (b"result", b"error")
