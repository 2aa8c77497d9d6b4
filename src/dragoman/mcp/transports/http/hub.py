"""All the clients of one endpoint, and their connections to the server."""

from __future__ import annotations

import asyncio
from time import monotonic
from typing import Final, TypeVar

from dragoman.http.asgi import HttpError
from dragoman.mcp.bridge.ports import Host, Observer, Options
from dragoman.mcp.transports.far import SHUTTING_DOWN, Connect, Far, spawn
from dragoman.mcp.transports.http.limits import Limits
from dragoman.mcp.transports.http.pool import Pool
from dragoman.mcp.transports.http.sessions import Session

S = TypeVar("S", bound=Session)

_SWEEP_SECONDS: Final = 1.0
_SPARE_AFTER: Final = 10.0
"""How long a session must have been idle before a new one may take its place."""
_POLL: Final = 0.02


def unavailable(reason: str) -> HttpError:
    return HttpError(503, reason, ((b"retry-after", b"5"),))


class Hub:
    def __init__(
        self, connect: Connect, options: Options, observer: Observer, limits: Limits
    ) -> None:
        self.host = Host(options, asyncio.get_running_loop().call_later, observer)
        self._connect, self._limits = connect, limits
        self.sessions: dict[bytes, Session] = {}
        self.pool = Pool(self.host, connect, limits, self._release)
        self.is_closing = False
        self._ending: set[asyncio.Task[None]] = set()
        self._sweeper = self.host.later(_SWEEP_SECONDS, self._sweep)

    def open(self, kind: type[S]) -> S:
        if self.is_closing:
            raise unavailable(SHUTTING_DOWN)
        if len(self.sessions) >= self._limits.max_sessions:
            resting = (each for each in self.sessions.values() if not each.caller.working)
            idlest = max(resting, key=Session.idle_for, default=None)
            if idlest is None or idlest.idle_for() < _SPARE_AFTER:
                raise unavailable(f"over the limit of {self._limits.max_sessions} sessions")
            self.end(idlest, "the session made room for another")
        session = kind(self._connect(self.host), self._limits)
        self.sessions[session.id] = session
        return session

    def find(self, id: bytes, kind: type[S]) -> S:
        session = self.sessions.get(id)
        if not isinstance(session, kind):
            raise HttpError(404, "this session is unknown or has ended")
        return session

    def end(self, session: Session, reason: str) -> None:
        if self.sessions.pop(session.id, None) is not None:
            session.end(reason)
            self._release(session.far)

    async def close(self) -> None:
        """Take no new request, let the open ones finish for a while, then end everything."""
        self.is_closing = True
        self._sweeper.cancel()
        deadline = monotonic() + self._limits.shutdown_timeout
        while monotonic() < deadline and self._is_busy():
            await asyncio.sleep(_POLL)
        self.pool.close(SHUTTING_DOWN)
        for session in list(self.sessions.values()):
            self.end(session, SHUTTING_DOWN)
        await asyncio.gather(*self._ending)

    def _is_busy(self) -> bool:
        return self.pool.is_busy() or any(each.caller.working for each in self.sessions.values())

    def _release(self, far: Far) -> None:
        spawn(far.close(), self._ending)

    def _sweep(self) -> None:
        self._sweeper = self.host.later(_SWEEP_SECONDS, self._sweep)
        self.pool.sweep()
        for session in list(self.sessions.values()):
            session.sweep()
            if session.idle_for() > self._limits.session_timeout:
                self.end(session, "the session expired")
