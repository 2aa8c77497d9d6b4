"""The way to a server that is named by its URL or its command."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from dragoman.mcp.transports.far import Connect, check_stdio

if TYPE_CHECKING:
    from dragoman.mcp.transports.http.oauth import OAuth


def is_url(word: str) -> bool:
    return word.lower().startswith(("http://", "https://"))


def to_command(
    command: Sequence[str], on_stderr: Callable[[bytes], None], stall_seconds: float | None = None
) -> Connect:
    check_stdio()
    from dragoman.mcp.transports.process import BUSY_STALL_SECONDS, ProcessServer, check_command

    check_command(command)
    return lambda host: ProcessServer(
        asyncio.get_running_loop(), host, command, on_stderr, stall_seconds or BUSY_STALL_SECONDS
    )


def to_url(
    url: str, headers: Mapping[str, str] | None, oauth: OAuth | None, note: Callable[[str], None]
) -> Connect:
    from dragoman.http.client import Endpoint
    from dragoman.mcp.transports.http.oauth import SignIn
    from dragoman.mcp.transports.http.remote import RemoteServer

    endpoint = Endpoint(url, headers)
    sign_in = None if oauth is None or endpoint.has_credentials else SignIn(url, oauth, note)
    return lambda host: RemoteServer(host, endpoint, sign_in)
