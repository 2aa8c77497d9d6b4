"""The error bodies of OpenAI's two APIs, and of the servers that imitate them."""

from __future__ import annotations

from typing import Final

from dragoman.ir.extensions import Extensions
from dragoman.ir.json import JsonDict
from dragoman.ir.response import ApiError, ErrorKind, Response
from dragoman.wire.shape import Field, Shape, Table, Usual, required
from dragoman.wire.spellings import Either, Via, codes

_ERROR_KINDS: Final = codes(
    {
        "invalid_request_error": ErrorKind.INVALID_REQUEST,
        "authentication_error": ErrorKind.AUTHENTICATION,
        "permission_error": ErrorKind.PERMISSION,
        "not_found_error": ErrorKind.NOT_FOUND,
        **dict.fromkeys(("requests", "tokens", "insufficient_quota"), ErrorKind.RATE_LIMIT),
        "rate_limit_error": ErrorKind.RATE_LIMIT,
        "timeout_error": ErrorKind.TIMEOUT,
        "service_unavailable_error": ErrorKind.OVERLOADED,
        "server_error": ErrorKind.SERVER,
    }
)


_STATUS: Final = Via(lambda wire: wire if type(wire) is int and 400 <= wire < 600 else None, int)


def errors(origin: str) -> Either:
    """Compatible servers may tell the HTTP status, or give nothing but a message."""
    table: Table = {
        "message": required("message", str),
        "type": Field("kind", _ERROR_KINDS, synonyms=True),
        "param": Usual(None),
        "code": Usual(None),
    }
    bare = Extensions(origin, {}, ("bare",))
    return Either(
        Via(
            lambda wire: ApiError(wire, extensions=bare) if type(wire) is str and wire else None,
            lambda error: error.message if error.extensions == bare else None,
        ),
        *[
            Shape(ApiError, origin, {**table, key: required("status", _STATUS)}, hint=key)
            for key in ("code", "raw_status_code")
        ],
        Shape(ApiError, origin, table),
    )


def is_flat(wire: JsonDict) -> bool:
    """Whether it is an error body as Mistral and vLLM give it: the error itself."""
    return wire.get("object") == "error"


def failures(origin: str) -> Either:
    error, flat = errors(origin), Extensions(origin, {}, ("flat",))

    def lift_flat(wire: JsonDict) -> Response | None:
        lifted = error.lift(wire) if is_flat(wire) or "code" in wire else None
        return lifted and Response(error=lifted, extensions=flat)

    return Either(
        Via(lift_flat, lambda body: error.lower(body.error) if body.extensions == flat else None),
        Shape(Response, origin, {"detail": required("error", error)}, hint="detail"),
        Shape(Response, origin, {"error": required("error", error)}),
    )
