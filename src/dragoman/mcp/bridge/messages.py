"""Building, reading and translating the untyped messages that the state machine routes."""

from __future__ import annotations

from msgspec import UNSET

from dragoman.errors import DragomanError
from dragoman.ir.json import Json
from dragoman.ir.payload import IrParams
from dragoman.ir.rpc import (
    Body,
    EnvelopeError,
    IrError,
    IrErrorCode,
    IrMessage,
    IrNotification,
    lift_envelope,
)
from dragoman.lowering.lowering import Lowering
from dragoman.mcp.fitting import fit
from dragoman.mcp.methods import lift_params, spell


def read_message(wire: Json) -> IrMessage:
    """Stricter than `lift_envelope`, so that a program's JSON logs are not taken for protocol."""
    message = lift_envelope(wire)
    if message.extensions.layout:
        raise EnvelopeError('a JSON-RPC message says "jsonrpc": "2.0"')
    return message


def json_of(body: Body | None) -> Json:
    return body.members if type(body) is IrParams else None


def member(value: Json, key: str) -> Json:
    """A member of what should be an object, or None."""
    return value.get(key) if type(value) is dict else None


def bag(params: Json) -> IrParams | None:
    return None if params is None else IrParams(params)


def notification(method: str, params: Json = None) -> IrNotification:
    return IrNotification(method, bag(params))


def failure(text: str, code: int = IrErrorCode.INTERNAL_ERROR, data: Json = UNSET) -> IrError:
    """An error that still lacks its id."""
    return IrError(None, code, text, data)


def failure_from(error: Exception) -> IrError:
    known = isinstance(error, DragomanError)
    return failure(str(error) if known else f"the bridge could not carry this: {error!r}")


def not_found(method: str) -> IrError:
    return failure(f"Method not found: {method}", IrErrorCode.METHOD_NOT_FOUND)


def crossed(wire: Json, typed: Body, lowering: Lowering, path: str) -> Json:
    """The JSON of `typed` for the target: `wire`, which it was lifted from, if that fits."""
    fitted = fit(typed, lowering, path)
    return wire if fitted is typed else spell(fitted)


def crossed_params(method: str, params: Json, lowering: Lowering) -> Json:
    return crossed(params, lift_params(method, params), lowering, "/params")
