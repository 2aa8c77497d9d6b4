"""Running the app on uvicorn."""

from __future__ import annotations

import logging
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Final

import uvicorn

from dragoman.errors import UsageError
from dragoman.mcp.transports.far import TOKEN_VARIABLE
from dragoman.mcp.transports.http.access import is_loopback
from dragoman.mcp.transports.http.app import App

_KEEP_ALIVE_SECONDS: Final = 75
"""Longer than load balancers keep an idle connection, so that they are the ones to close it."""
_STALLED_MILLISECONDS: Final = 60_000
_LAST_WAIT: Final = 2
_WANTED_FILES: Final = 10_240


class _Uvicorn(uvicorn.Server):
    def __init__(self, app: App) -> None:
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
            timeout_graceful_shutdown=_LAST_WAIT,
        )
        super().__init__(config)
        self._app = app

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn's own, this does not raise the signal again after a clean end."""
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The streams must end first, or uvicorn would wait for them."""
        await self._app.close()
        await super().shutdown(sockets)


async def listen(app: App, host: str, port: int, note: Callable[[str], None]) -> None:
    """Serve until a signal comes. Port 0 is any that is free."""
    if not is_loopback(host) and not app.access.has_token:
        raise UsageError(
            f"{host} is not a loopback address, so it needs a token in {TOKEN_VARIABLE}"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise UsageError(f"cannot listen on {host}:{port}: {error}") from None
    with listener:
        _prepare(listener)
        shown = f"[{host}]" if ":" in host else host
        note(f"listening on http://{shown}:{listener.getsockname()[1]}/mcp")
        await _Uvicorn(app).serve([listener])


def _prepare(listener: socket.socket) -> None:
    # Dropping a stream is no fault, yet uvicorn would log each as one. Exceptions are still shown.
    logging.getLogger("uvicorn.error").addFilter(lambda record: bool(record.exc_info))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.platform == "linux":
        # ASGI has no way to cut off a client that has stopped reading, but the system has.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _STALLED_MILLISECONDS)
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = _WANTED_FILES if hard < 0 else min(_WANTED_FILES, hard)
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
