"""A server at a URL, reached by whichever HTTP transport it turns out to have."""

from __future__ import annotations

import asyncio
from contextlib import suppress
from time import monotonic
from typing import Final

from dragoman.errors import RefusedError
from dragoman.http.client import Endpoint
from dragoman.ir.rpc import IrMessage, IrRequest
from dragoman.mcp.bridge.ports import Host
from dragoman.mcp.bridge.upstream import Upstream
from dragoman.mcp.transports.far import spawn
from dragoman.mcp.transports.http.link import Link
from dragoman.mcp.transports.http.oauth import SignIn
from dragoman.mcp.transports.http.signed_in import SignedInClient
from dragoman.mcp.transports.lines import bytes_of

_MAX_WAITING_BYTES: Final = 256 << 20
_SLOW_ANSWER_SECONDS: Final = 10.0
_FAREWELL_SECONDS: Final = 2.0


class RemoteServer:
    """An `Upstream`, and its port to a URL. Each start is a new `Link`."""

    has_streams = True

    def __init__(self, host: Host, endpoint: Endpoint, sign_in: SignIn | None) -> None:
        self.upstream = Upstream(host, self)
        self._web = SignedInClient(endpoint, sign_in)
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._link: Link | None = None
        self._ending: set[asyncio.Task[None]] = set()
        self._last_sent = 0.0

    def start(self) -> None:
        self._retire()
        self._link = Link(self.upstream, self._web, self._flowing, self._lost)

    def send(self, message: IrMessage) -> None:
        link = self._link
        if link is None:
            return
        if type(message) is IrRequest and link.held_bytes > _MAX_WAITING_BYTES:
            raise RefusedError("too much is waiting for the server, so this was not sent")
        if self.upstream.server is None:
            self._last_sent = monotonic()
        link.send(message, bytes_of(message))

    def has_read(self) -> bool:
        """Every request gets a status, so silence is slowness unless it lasts."""
        if self._web.sign_in is not None and self._web.sign_in.is_busy:
            self._last_sent = monotonic()
        return monotonic() - self._last_sent > _SLOW_ANSWER_SECONDS

    def keeps_session(self) -> bool:
        return self._link is not None and self._link.has_session

    def pause(self) -> None:
        self._flowing.clear()

    def resume(self) -> None:
        self._flowing.set()

    async def close(self) -> None:
        self.upstream.close()
        self._retire()
        await asyncio.gather(*self._ending)
        await self._web.close()

    def _lost(self, link: Link, reason: str) -> None:
        if link is self._link:
            self._retire()
            self.upstream.host.observer.note(reason)
            self.upstream.lost(reason)

    def _retire(self) -> None:
        link, self._link = self._link, None
        if link is not None:
            link.disconnect()
            spawn(self._see_off(link), self._ending)

    async def _see_off(self, link: Link) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(link.close(), _FAREWELL_SECONDS)
