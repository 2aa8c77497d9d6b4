"""The servers that stateless clients share, and which of them gets each request.

Stateless clients cannot be told apart, so the pool keeps them apart by these rules:

- A server's question or log record may not say which call caused it. So a call that could get one
  has its server to itself.
- A session's capabilities are fixed. So clients that can be asked different things never share one.
- A session may keep the roots that it was given. So it then serves only clients with those roots.
- A `requestState`, a task's id or a cursor goes back to the server that gave it out.
- No request is put behind a call that blocks its server, while there is room for another server.
"""

from __future__ import annotations

import secrets
from collections import deque
from collections.abc import Callable
from itertools import count
from time import monotonic
from typing import Final

from dragoman.ir.json import JsonDict
from dragoman.ir.payload import IrParams
from dragoman.ir.rpc import IrError, IrErrorCode, IrResult
from dragoman.mcp import metadata
from dragoman.mcp.bridge.messages import member
from dragoman.mcp.bridge.runtime import Runtime, Timer
from dragoman.mcp.bridge.subscriptions import Subscriptions
from dragoman.mcp.transports.base import Connect, ServerTransport
from dragoman.mcp.transports.http.blocking import CallHistory
from dragoman.mcp.transports.http.limits import Limits
from dragoman.mcp.transports.http.pooled_server import (
    Availability,
    PooledServer,
    PoolRequest,
    handle_in,
)

_GROW_AFTER_SECONDS: Final = 0.1
"""How long a request waits for a busy server before another is started."""
_ABANDONED_AFTER_SECONDS: Final = 5.0
"""How long a full pool waits for the retry of a suspended call before it takes that server."""
_MAX_STARTING: Final = 4
_CURSOR_PREFIX: Final = "dragoman-"
_ROOTS_KEY: Final = "dragoman-roots"
"""Both the key and the `requestState` of the pool's own question for a client's roots."""


class Pool:
    """`release` is given each transport that the pool has finished with."""

    def __init__(
        self,
        runtime: Runtime,
        connect: Connect,
        limits: Limits,
        release: Callable[[ServerTransport], None],
    ) -> None:
        self._runtime, self._connect, self._limits, self._release = (
            runtime,
            connect,
            limits,
            release,
        )
        self._servers: list[PooledServer] = []
        self._subscriptions: list[Subscriptions] = []
        self._history = CallHistory()
        self._queue: deque[PoolRequest] = deque()
        self._timer: Timer | None = None
        self._cursor_prefix = f"{_CURSOR_PREFIX}{secrets.token_hex(4)}-"
        self._numbers = count(1)

    def is_busy(self) -> bool:
        return bool(self._queue) or any(each.client.is_waiting() for each in self._servers)

    def receive(self, request: PoolRequest) -> None:
        """Run the request now, or queue it."""
        if self._continue_earlier(request) or self._place(request, may_overtake=not self._queue):
            return
        if len(self._queue) >= self._limits.max_queued:
            _refuse(request, f"over the limit of {self._limits.max_queued} waiting requests")
        else:
            self._queue.append(request)
            self._timer = self._timer or self._runtime.call_later(_GROW_AFTER_SECONDS, self._tick)

    def end_unused(self) -> None:
        for server in list(self._servers):
            if not server.client.calls and server.seconds_idle > self._limits.session_timeout:
                self._retire(server, "the connection was unused")

    def close(self, reason: str) -> None:
        if self._timer is not None:
            self._timer.cancel()
        while self._queue:
            _refuse(self._queue.pop(), reason)
        for server in list(self._servers):
            self._retire(server, reason)

    # Requests that follow on from an earlier one.

    def _continue_earlier(self, request: PoolRequest) -> bool:
        """Returns whether the request has been dealt with, since only one server can serve it."""
        cursor, handle = request.params.get("cursor"), handle_in(request.params)
        if type(cursor) is str and cursor.startswith(_CURSOR_PREFIX):
            return self._continue_list(request, cursor)
        if handle == _ROOTS_KEY:
            _take_roots(request)
        elif handle is not None:
            for server in self._servers:
                if server.has_given_out(handle):
                    server.run_continuation(request)
                    return True
        return False

    def _continue_list(self, request: PoolRequest, cursor: str) -> bool:
        name, _, own_cursor = cursor.partition(":")
        request.replace_params(request.params | {"cursor": own_cursor})
        if not name.startswith(self._cursor_prefix):
            return False  # Another replica gave it out. Only a server can say if it is good here.
        server = next((each for each in self._servers if each.name == name), None)
        if server is None or server.connection.roots is not None:
            text = "this cursor has expired; start again from the first page"
            request.stream.answer(IrError(request.wire["id"], IrErrorCode.INVALID_PARAMS, text))
        else:
            server.run_continuation(request)
        return True

    # Choosing a server.

    def _place(self, request: PoolRequest, *, may_overtake: bool) -> bool:
        """Returns False if the request has to wait."""
        if request.roots_are_unknown and self._needs_roots_first(request):
            _ask_for_roots(request)
            return True
        server = self._server_for(request, may_overtake=may_overtake)
        if server is None:
            return False
        if len(self._servers) > 1:
            server.match_subscriptions(request.client)
        server.run(request)
        return True

    def _needs_roots_first(self, request: PoolRequest) -> bool:
        """Asking costs the client a round, so a call that may do without gets another server."""
        with_roots = [each for each in self._servers if each.connection.roots is not None]
        if not with_roots:
            return False
        return (
            len(self._servers) >= self._limits.pool_size
            or all(each.got_roots_in_first_call for each in with_roots)
            or any(each.got_roots_in_call_like(request) for each in with_roots)
        )

    def _server_for(self, request: PoolRequest, *, may_overtake: bool) -> PooledServer | None:
        found: dict[PooledServer, Availability] = {}
        for server in self._servers:
            availability = server.availability_for(request)
            if availability is Availability.FREE:
                return server if may_overtake or not server.must_be_alone(request) else None
            if availability is not Availability.UNSUITABLE:
                found[server] = availability
        waited = monotonic() - request.arrival
        if Availability.UNKNOWN in found.values() or (found and waited < _GROW_AFTER_SECONDS):
            return None
        if self._make_room(waited):
            return self._add_server()
        if len(self._servers) < self._limits.pool_size:
            return None
        blocked = [server for server in found if found[server] is Availability.BLOCKED]
        return min(blocked, key=lambda server: server.client.working, default=None)

    def _make_room(self, waited: float) -> bool:
        """Returns whether a server may be added now, if need be in place of another."""
        # The first server may turn out to be enough for all.
        is_any_known = any(each.connection.revision is not None for each in self._servers)
        if sum(each.is_starting for each in self._servers) >= (
            _MAX_STARTING if is_any_known else 1
        ):
            return False
        if len(self._servers) < self._limits.pool_size:
            return True
        spare = [each for each in self._servers if not each.client.working]
        if not spare and waited >= _ABANDONED_AFTER_SECONDS:
            spare = [each for each in self._servers if _seems_abandoned(each)]
        if spare:
            self._retire(min(spare, key=_worth), "the connection was needed for another client")
        return bool(spare)

    def _add_server(self) -> PooledServer:
        name = f"{self._cursor_prefix}{next(self._numbers)}"
        server = PooledServer(name, self._connect(self._runtime), self._history, self._on_available)
        server.bridge.subscriptions.group = self._subscriptions
        self._subscriptions.append(server.bridge.subscriptions)
        self._servers.append(server)
        return server

    def _retire(self, server: PooledServer, reason: str) -> None:
        self._servers.remove(server)
        self._subscriptions.remove(server.bridge.subscriptions)
        server.close(reason)
        self._release(server.transport)

    # The queue.

    def _on_available(self) -> None:
        if self._queue:
            self._runtime.call_later(0, self._advance)

    def _advance(self) -> None:
        while self._queue and self._leaves_queue(self._queue[0]):
            self._queue.popleft()

    def _tick(self) -> None:
        """Unlike `_advance`, this looks past a request that still has to wait."""
        requests, self._queue = self._queue, deque()
        for request in requests:
            if self._leaves_queue(request):
                continue
            if monotonic() - request.arrival > self._limits.queue_timeout:
                _refuse(request, f"all {len(self._servers)} connections to the server stayed busy")
            else:
                self._queue.append(request)
        self._timer = None
        if self._queue:
            self._timer = self._runtime.call_later(_GROW_AFTER_SECONDS, self._tick)

    def _leaves_queue(self, request: PoolRequest) -> bool:
        return request.stream.is_dropped or self._place(request, may_overtake=True)


def _seems_abandoned(server: PooledServer) -> bool:
    """However long others have waited, a client that was just asked has time to answer."""
    awaits_retry = server.is_reserved and bool(server.client.suspended)
    return awaits_retry and server.seconds_idle >= _ABANDONED_AFTER_SECONDS


def _worth(server: PooledServer) -> tuple[bool, bool, float]:
    """Sorts first the server whose end would be missed least."""
    has_listeners = len(server.client.calls) > server.client.working
    return has_listeners, not server.has_cancelled_calls, -server.seconds_idle


def _ask_for_roots(request: PoolRequest) -> None:
    result: JsonDict = {
        "resultType": "input_required",
        "inputRequests": {_ROOTS_KEY: {"method": "roots/list"}},
        "requestState": _ROOTS_KEY,
    }
    request.stream.answer(IrResult(request.wire["id"], IrParams(result)))


def _take_roots(retry: PoolRequest) -> None:
    """Turn the retry that answers `_ask_for_roots` back into the first request."""
    params = retry.params
    retry.roots = member(member(params.get("inputResponses"), _ROOTS_KEY), "roots")
    retry.roots_are_unknown = False
    retry.replace_params(metadata.without(params, "requestState", "inputResponses"))


def _refuse(request: PoolRequest, reason: str) -> None:
    text = f"{reason}; the request was not run"
    request.stream.answer(IrError(request.wire["id"], message=text))
