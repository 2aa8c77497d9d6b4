"""The connections that stateless clients share.

Such clients cannot be told apart, and a server's question or log record may not name the call that
caused it. A call that could be given one therefore has a connection to itself. A session's
capabilities are fixed, so clients that can be asked different things never share a session.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import Final

from msgspec.structs import replace

from dragoman.ir.extensions import Frozen
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.lifecycle import STATELESS
from dragoman.ir.rpc import IrError, IrResult
from dragoman.ir.tool import ToolDefinition
from dragoman.mcp import frames
from dragoman.mcp import rules as r
from dragoman.mcp.bridge.call import RETRIABLE, Call
from dragoman.mcp.bridge.caller import Caller
from dragoman.mcp.bridge.listens import LISTEN, Subscriptions
from dragoman.mcp.bridge.messages import json_of, member
from dragoman.mcp.bridge.peers import ClientProfile, askable
from dragoman.mcp.bridge.ports import Host, Timer, ignore
from dragoman.mcp.transports.far import Connect, Far
from dragoman.mcp.transports.http import mirror
from dragoman.mcp.transports.http.limits import Limits
from dragoman.mcp.transports.http.streams import Stream

_PATIENCE: Final = 0.1
"""How long a request waits for a busy connection before another is opened."""
_PATIENCE_WITH_PARKED: Final = 5.0
_STARTED_AT_ONCE: Final = 4
_HANDLES_KEPT: Final = 4096
_ANY: Final[frozenset[str]] = frozenset()


class _Job(Frozen, frozen=True, gc=True):
    wire: JsonDict
    client: ClientProfile
    stream: Stream
    kind: frozenset[str]
    since: float


class _Lane:
    """One connection. `is_lent` says that its work, while it has any, is one client's call."""

    def __init__(self, far: Far, kind: frozenset[str]) -> None:
        self.far, self.kind = far, kind
        self.caller = Caller(far.upstream, ignore)
        self.caller.vet, self._mirror = self._vet, mirror.Mirror()
        self.is_lent = False
        self.last_used = monotonic()
        self.handles: dict[int, None] = {}
        """The hashes of what a stateless server gave its clients to come back with."""

    def _vet(self, call: Call, tool: ToolDefinition) -> IrError | None:
        reader = call.channel.reader if isinstance(call.channel, Stream) else None
        values = self._mirror.arguments(tool, call.params)
        return None if reader is None else mirror.mismatch(values, reader.headers)

    def note_answer(self, _: Stream, outcome: object) -> None:
        self.last_used = monotonic()
        server = self.far.upstream.server
        handle = _handle_in(json_of(outcome.result)) if type(outcome) is IrResult else None
        if handle is not None and server is not None and server.revision.stateless:
            self.handles[hash(handle)] = None
            if len(self.handles) > _HANDLES_KEPT:
                del self.handles[next(iter(self.handles))]

    @property
    def is_starting(self) -> bool:
        return self.far.upstream.server is None and self.caller.working > 0

    @property
    def seems_abandoned(self) -> bool:
        """However long others have waited, a client that was just asked has time to answer."""
        is_parked = self.is_lent and bool(self.caller.parked)
        return is_parked and monotonic() - self.last_used >= _PATIENCE_WITH_PARKED

    @property
    def has_listens(self) -> bool:
        return len(self.caller.calls) > self.caller.working

    @property
    def is_clean(self) -> bool:
        """A cancelled call may run on, and ask its question of whoever comes next."""
        return not self.far.upstream.unsettled


class Pool:
    def __init__(
        self, host: Host, connect: Connect, limits: Limits, release: Callable[[Far], None]
    ) -> None:
        self._host, self._connect, self._limits, self._release = host, connect, limits, release
        self.lanes: list[_Lane] = []
        self._siblings: list[Subscriptions] = []
        self._queue: deque[_Job] = deque()
        self._timer: Timer | None = None
        self._is_stateless: bool | None = None
        self._is_exact = False
        self._declared: JsonDict = {}
        self._kind = _ANY
        """What the last request declared can be asked. The next most often says the same."""

    def is_busy(self) -> bool:
        return bool(self._queue) or any(lane.caller.is_busy() for lane in self.lanes)

    def receive(self, wire: JsonDict, client: ClientProfile, stream: Stream) -> None:
        if client.capabilities != self._declared:
            self._declared, self._kind = client.capabilities, askable(client.capabilities)
        job = _Job(wire, client, stream, self._kind, monotonic())
        handle = _handle_in(wire.get("params"))
        for lane in () if handle is None else self.lanes:
            if handle in lane.caller.parked:
                self._run(job, lane)
                return
            if hash(handle) in lane.handles:
                self._run(self._returning(job, lane), lane)
                return
        if self._place(job, may_overtake=not self._queue):
            return
        if len(self._queue) >= self._limits.max_queued:
            _refuse(job, f"over the limit of {self._limits.max_queued} waiting requests")
        else:
            self._queue.append(job)
            self._timer = self._timer or self._host.later(_PATIENCE, self._tick)

    def sweep(self) -> None:
        for lane in list(self.lanes):
            if (
                not lane.caller.calls
                and monotonic() - lane.last_used > self._limits.session_timeout
            ):
                self._retire(lane, "the connection was unused")

    def close(self, reason: str) -> None:
        if self._timer is not None:
            self._timer.cancel()
        while self._queue:
            _refuse(self._queue.pop(), reason)
        for lane in list(self.lanes):
            self._retire(lane, reason)

    def _needs(self, job: _Job) -> tuple[frozenset[str], bool]:
        """The kind of connection for a request, and whether it must be alone there."""
        for lane in self.lanes if self._is_stateless is None else ():
            if (server := lane.far.upstream.server) is not None:
                self._is_stateless = server.revision.has(STATELESS)
                self._is_exact = lane.far.upstream.is_exact
        client, method = job.client, job.wire["method"]
        kind = _ANY if self._is_stateless else job.kind
        may_hear = client.log_level is not None or (bool(kind) and method in RETRIABLE)
        return kind, may_hear and method != LISTEN and not self._is_exact

    def _place(self, job: _Job, *, may_overtake: bool) -> bool:
        """Start a request, unless it has to wait."""
        kind, alone = self._needs(job)
        if alone and not may_overtake:
            return False
        is_listen = job.wire["method"] == LISTEN
        lane = self._lane_for(job, kind, alone=alone, shares=is_listen or self._is_exact)
        if lane is None:
            return False
        if not is_listen:
            lane.is_lent = alone
        if len(self.lanes) > 1 and not self._is_stateless:
            upstream = lane.far.upstream
            upstream.when_ready(job.client, lambda _: upstream.subscriptions.match_siblings())
        self._run(job, lane)
        return True

    def _lane_for(
        self, job: _Job, kind: frozenset[str], *, alone: bool, shares: bool
    ) -> _Lane | None:
        """One that is free, or a new one. A job that `shares` can join even a lent one."""
        patience = 0.0
        for lane in self.lanes:
            if (self._is_stateless or lane.kind == kind) and (not alone or lane.is_clean):
                if shares or not (lane.caller.working and (alone or lane.is_lent)):
                    return lane
                patience = _PATIENCE
        waited = monotonic() - job.since
        return self._open(kind) if waited >= patience and self._make_room(waited) else None

    def _returning(self, job: _Job, lane: _Lane) -> _Job:
        """Only this process may understand the request, so it runs here, if need be unlogged."""
        if job.client.log_level is None:
            return job
        if lane.is_clean and not lane.caller.working:
            lane.is_lent = True
            return job
        self._host.report(r.DROP_NOTIFICATION, "notifications/message")
        params = frames.without_meta(job.wire["params"], frozenset({frames.LOG_LEVEL}))
        return replace(job, wire=job.wire | {"params": params})

    def _run(self, job: _Job, lane: _Lane) -> None:
        lane.last_used = monotonic()
        job.stream.on_drop = lane.caller.abandon
        if lane.is_lent or (self._is_stateless is not False and not self._is_exact):
            job.stream.on_end = lane.note_answer
        lane.caller.receive(job.wire, job.stream)

    def _make_room(self, waited: float) -> bool:
        # The first may show that one connection is enough.
        at_once = 1 if self._is_stateless is None else _STARTED_AT_ONCE
        if sum(lane.is_starting for lane in self.lanes) >= at_once:
            return False
        if len(self.lanes) < self._limits.pool_size:
            return True
        spare = [lane for lane in self.lanes if not lane.caller.working]
        if not spare and waited >= _PATIENCE_WITH_PARKED:
            spare = [lane for lane in self.lanes if lane.seems_abandoned]
        if spare:
            oldest = min(spare, key=lambda lane: (lane.has_listens, lane.is_clean, lane.last_used))
            self._retire(oldest, "the connection was needed for another client")
        return bool(spare)

    def _open(self, kind: frozenset[str]) -> _Lane:
        lane = _Lane(self._connect(self._host), kind)
        lane.caller.on_idle = self._on_idle
        subscriptions = lane.far.upstream.subscriptions
        subscriptions.siblings = self._siblings
        self._siblings.append(subscriptions)
        self.lanes.append(lane)
        return lane

    def _retire(self, lane: _Lane, reason: str) -> None:
        self.lanes.remove(lane)
        self._siblings.remove(lane.far.upstream.subscriptions)
        lane.caller.on_idle = None
        lane.caller.close(reason)
        self._release(lane.far)
        if not self.lanes:
            self._is_stateless, self._is_exact = None, False

    def _on_idle(self) -> None:
        if self._queue:
            self._host.later(0, self._advance)

    def _advance(self) -> None:
        queue = self._queue
        while queue and (queue[0].stream.is_dropped or self._place(queue[0], may_overtake=True)):
            queue.popleft()

    def _tick(self) -> None:
        """Unlike `_advance`, this looks past a request that still has to wait."""
        jobs, self._queue = self._queue, deque()
        for job in jobs:
            if job.stream.is_dropped or self._place(job, may_overtake=True):
                continue
            if monotonic() - job.since > self._limits.queue_timeout:
                _refuse(job, f"all {len(self.lanes)} connections to the server stayed busy")
            else:
                self._queue.append(job)
        self._timer = self._host.later(_PATIENCE, self._tick) if self._queue else None


def _handle_in(body: Json) -> str | None:
    handle = member(body, "requestState") or member(body, "taskId")
    return handle if type(handle) is str else None


def _refuse(job: _Job, reason: str) -> None:
    job.stream.answer(IrError(job.wire["id"], message=f"{reason}; the request was not run"))
