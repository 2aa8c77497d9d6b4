"""Choosing the transport for a server that is named by its URL or its command."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from dragoman.mcp.transports.base import Connect
from dragoman.mcp.transports.http.oauth import OAuth
from dragoman.mcp.transports.stdio.process import STALL_SECONDS, ProcessTransport, check_command


def is_url(word: str) -> bool:
    return word.lower().startswith(("http://", "https://"))


def to_command(
    command: Sequence[str], on_stderr: Callable[[bytes], None], stall_seconds: float = STALL_SECONDS
) -> Connect:
    """`on_stderr` takes what the server writes to its standard error."""
    check_command(command)
    return lambda runtime: ProcessTransport(runtime, command, on_stderr, stall_seconds)


def to_url(
    url: str, headers: Mapping[str, str] | None, oauth: OAuth | None, note: Callable[[str], None]
) -> Connect:
    """`note` tells the user where to sign in."""
    # These import aiohttp, which would triple the start-up time of a bridge on stdio.
    from dragoman.http.client import Endpoint
    from dragoman.mcp.transports.http.remote import RemoteTransport
    from dragoman.mcp.transports.http.sign_in import SignIn

    endpoint = Endpoint(url, headers)
    sign_in = None if oauth is None or endpoint.has_credentials else SignIn(url, oauth, note)
    return lambda runtime: RemoteTransport(runtime, endpoint, sign_in)
