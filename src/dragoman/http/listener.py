"""Listening on a port, and running an ASGI app there on uvicorn."""

from __future__ import annotations

import logging
import socket
import sys
from asyncio import Future
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Final, Protocol

import uvicorn

from dragoman.errors import UsageError
from dragoman.http.access import TOKEN_VARIABLE, Access, is_loopback
from dragoman.http.asgi import Receive, Scope, Send

_KEEP_ALIVE_SECONDS: Final = 75
"""Longer than load balancers keep an idle connection, so that they are the ones to close it."""
_STALLED_CLIENT_MILLISECONDS: Final = 60_000
_SHUTDOWN_SECONDS: Final = 2
_WANTED_OPEN_FILES: Final = 10_240


class ServedApp(Protocol):
    """An ASGI app that has rules of access, and can end its own open responses."""

    access: Access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None: ...

    async def close(self) -> None: ...


async def listen(
    app: ServedApp,
    host: str,
    port: int,
    on_listening: Callable[[str], None],
    until: Future[None] | None = None,
) -> None:
    """Serve until a signal comes, or `until` is done.

    `on_listening` is given the origin, `http://HOST:PORT`. Port 0 means any that is free.
    An address other than loopback is refused without a token.
    """
    if not is_loopback(host) and not app.access.has_token:
        raise UsageError(
            f"{host} is not a loopback address, so it needs a token in {TOKEN_VARIABLE}"
        )
    is_ipv6 = ":" in host
    family = socket.AF_INET6 if is_ipv6 else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise UsageError(f"cannot listen on {host}:{port}: {error}") from None
    with listener:
        _set_socket_options(listener)
        _raise_open_file_limit()
        # Dropping a stream is no fault, yet uvicorn logs it as one. Exceptions are still shown.
        logging.getLogger("uvicorn.error").addFilter(lambda record: bool(record.exc_info))
        shown_host = f"[{host}]" if is_ipv6 else host
        on_listening(f"http://{shown_host}:{listener.getsockname()[1]}")
        server = _Uvicorn(app)
        if until is not None:
            until.add_done_callback(lambda _: setattr(server, "should_exit", True))
        await server.serve([listener])


class _Uvicorn(uvicorn.Server):
    def __init__(self, app: ServedApp) -> None:
        config = uvicorn.Config(
            app,
            http="httptools",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        super().__init__(config)
        self._app = app

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's own, this does not raise the signal again after a clean end."""
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The app's streams must end first, or uvicorn would wait for them."""
        await self._app.close()
        await super().shutdown(sockets)


def _set_socket_options(listener: socket.socket) -> None:
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.platform == "linux":
        # ASGI has no way to cut off a client that has stopped reading, but the system has.
        listener.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _STALLED_CLIENT_MILLISECONDS
        )


def _raise_open_file_limit() -> None:
    """Each connection is an open file, and macOS allows only 256 by default."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _WANTED_OPEN_FILES if hard < 0 else min(_WANTED_OPEN_FILES, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
