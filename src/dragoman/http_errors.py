"""A model API's failed HTTP response as an `ApiError`, and back for a client of any API."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from math import ceil, isfinite
from typing import Final, NamedTuple

from msgspec.structs import replace

from dragoman.api import api_codec
from dragoman.ir import json
from dragoman.ir.response import ApiError
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.reply_errors import lower_error
from dragoman.providers.error_kinds import kind_of, retry_delay

_MAX_MESSAGE_BYTES: Final = 2000
"""Of a body that is no error of the API's, such as a proxy's HTML page."""


class HttpError(NamedTuple):
    status: int
    headers: dict[str, str]
    body: bytes


def read_http_error(
    format: str, status: int, body: bytes, headers: Mapping[str, str] | None = None
) -> ApiError:
    """The error of a response that failed, with its kind and delay. Any body will do."""
    wire = json.decode_well_formed(body)
    if type(wire) is list and len(wire) == 1:  # Gemini's, where a stream was asked for.
        (wire,) = wire
    members = wire if type(wire) is dict else {}
    response = api_codec(format).replies.lift(members)
    error = response.error if response else None
    if error is None:
        text = body[:_MAX_MESSAGE_BYTES].decode(errors="replace").strip()
        said = members.get("message")
        error = ApiError(said if type(said) is str else text or f"HTTP status {status}")
    delay = _delay_in({name.lower(): value for name, value in (headers or {}).items()})
    if delay is None:
        delay = error.retry_after or retry_delay(error.message, {})
    error = replace(error, status=status, retry_after=delay)
    return replace(error, kind=kind_of(error, {}))


def write_http_error(format: str, error: ApiError) -> HttpError:
    """The error with the status, headers and body that this API's clients act on."""
    codec = api_codec(format)
    lowering = Lowering(codec.target)
    error = lower_error(json.replace_half_surrogates(error), lowering, "")
    headers = {"content-type": "application/json"}
    if not error.is_temporary:
        headers["x-should-retry"] = "false"  # The SDKs of OpenAI and Anthropic obey this.
    elif error.retry_after is not None:
        headers["retry-after"] = str(ceil(error.retry_after))
    status = codec.replies.statuses.get(error.kind) or error.status or 500
    return HttpError(status, headers, json.encode(codec.replies.error_body(error, lowering)))


def _delay_in(headers: dict[str, str]) -> float | None:
    """A date in `Retry-After` counts from the response's own `Date`, so no clock is read."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if isfinite(delay := float(headers[name]) / per_second) and delay >= 0:
                return delay
    with suppress(KeyError, ValueError, TypeError):
        then, now = (parsedate_to_datetime(headers[name]) for name in ("retry-after", "date"))
        return max((then - now).total_seconds(), 0)
    return None
