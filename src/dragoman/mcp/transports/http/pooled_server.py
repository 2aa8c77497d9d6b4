"""One server of the pool: which requests it may be given, and what it has given out."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from time import monotonic
from typing import Final

from msgspec.structs import replace

from dragoman.http.asgi import Headers
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.payload import IrParams
from dragoman.ir.rpc import IrError, IrResult
from dragoman.ir.tool import ToolDefinition
from dragoman.mcp import metadata
from dragoman.mcp import rules as r
from dragoman.mcp.bridge.call import RETRIABLE, Call
from dragoman.mcp.bridge.messages import LISTEN, json_of
from dragoman.mcp.bridge.profiles import ClientProfile, asks_alike
from dragoman.mcp.bridge.router import Bridge
from dragoman.mcp.bridge.runtime import Answer, ignore
from dragoman.mcp.transports.base import ServerTransport
from dragoman.mcp.transports.http import routing_headers
from dragoman.mcp.transports.http.blocking import BlockingDetector, CallHistory
from dragoman.mcp.transports.http.streams import Stream

_MAX_HANDLES: Final = 4096
_PAGING_SECONDS: Final = 60.0
"""How long a client is expected to take to come back with a cursor."""


class Availability(Enum):
    """Whether a server can take a certain request."""

    FREE = auto()
    UNKNOWN = auto()
    """It has other calls, and is being tested for whether they block it."""
    BLOCKED = auto()
    """It could, but one of its calls keeps it from reading."""
    RESERVED = auto()
    """Not until its calls end, since they or this request must be alone."""
    UNSUITABLE = auto()


class PoolRequest:
    """A stateless client's request, on its way to a server."""

    roots: Json = None
    """The client's roots, if the pool has asked for them."""

    def __init__(
        self, wire: JsonDict, client: ClientProfile, stream: Stream, headers: Headers
    ) -> None:
        self.wire, self.client, self.stream, self.headers = wire, client, stream, headers
        self.method: str = wire["method"]
        self.params: JsonDict = wire["params"]
        self.arrival = monotonic()
        self.may_be_asked = self.method in RETRIABLE and client.can_be_asked
        self.may_give_roots = self.may_be_asked and "roots" in client.capabilities
        self.roots_are_unknown = self.may_give_roots and "requestState" not in self.params

    @property
    def subject(self) -> tuple[str, Json]:
        """Which tool, prompt or resource it is for."""
        return self.method, self.params.get("name", self.params.get("uri"))

    def replace_params(self, params: JsonDict) -> None:
        self.wire, self.params = self.wire | {"params": params}, params


def handle_in(body: JsonDict) -> str | None:
    """The `requestState` or task id in a request's params, or in a result."""
    handle = body.get("requestState") or body.get("taskId")
    return handle if type(handle) is str else None


class PooledServer:
    """A bridge to one server. `on_available` is called when it may have room again.

    `name` is put before each cursor that it gives out, since two servers may spell theirs alike.
    """

    def __init__(
        self,
        name: str,
        transport: ServerTransport,
        history: CallHistory,
        on_available: Callable[[], None],
    ) -> None:
        self.name, self.transport, self.connection = name, transport, transport.connection
        self.bridge = Bridge(transport.connection, ignore)
        self.bridge.handlers.check_tool_call = self._check_headers
        self.client = self.bridge.client
        self.client.on_idle = on_available
        self._blocking = BlockingDetector(self.bridge, history, on_available)
        self._tool_headers = routing_headers.ToolHeaders()
        self._last_used, self._paging_until = monotonic(), 0.0
        self._is_reserved = self._was_stateless = False
        self._calls_until_roots = 0
        self._last_call_until_roots: tuple[str, Json] | None = None
        """If the session has roots, the subject of the call in which it asked for them."""
        self._handle_hashes: dict[int, None] = {}
        """Of the handles that a stateless server has given out, oldest first."""

    @property
    def seconds_idle(self) -> float:
        return monotonic() - self._last_used

    @property
    def is_starting(self) -> bool:
        return self.connection.profile is None and self.client.working > 0

    @property
    def is_reserved(self) -> bool:
        """Whether it is working for one client, with whom no other may share it."""
        has_changed_to_sessions = self._was_stateless and not self.connection.is_stateless
        return self.client.working > 0 and (self._is_reserved or has_changed_to_sessions)

    @property
    def has_cancelled_calls(self) -> bool:
        """Such a call may run on, and put its question to whoever comes next."""
        return bool(self.connection.requests.cancelled)

    @property
    def got_roots_in_first_call(self) -> bool:
        """Such a server is likely to want them whatever is called."""
        return self._calls_until_roots == 1

    def got_roots_in_call_like(self, request: PoolRequest) -> bool:
        return self._last_call_until_roots == request.subject

    def has_given_out(self, handle: str) -> bool:
        return handle in self.client.suspended or hash(handle) in self._handle_hashes

    def must_be_alone(self, request: PoolRequest) -> bool:
        """Whether the request could get a question or a log record that does not name it."""
        if request.method == LISTEN or self.connection.names_requests:
            return False
        gets_requests = request.may_be_asked and not self.connection.is_stateless
        return gets_requests or request.client.log_level is not None

    def availability_for(self, request: PoolRequest) -> Availability:
        if self.connection.names_requests:
            return Availability.FREE
        if not self.connection.is_stateless and not self._session_suits(request):
            return Availability.UNSUITABLE
        if request.method == LISTEN:
            return Availability.FREE
        must_be_alone = self.must_be_alone(request)
        if must_be_alone and self.has_cancelled_calls:
            return Availability.UNSUITABLE
        if self.is_reserved or (must_be_alone and self.client.working):
            return Availability.RESERVED
        is_blocked = self._blocking.is_blocked()
        if is_blocked is None:
            return Availability.UNKNOWN
        return Availability.BLOCKED if is_blocked else Availability.FREE

    def run(self, request: PoolRequest) -> None:
        if request.method != LISTEN:
            self._is_reserved = self.must_be_alone(request)
            self._was_stateless = self.connection.is_stateless
        if request.may_give_roots and self.connection.roots is None:
            self._calls_until_roots += 1
            self._last_call_until_roots = request.subject
        self._send(request)

    def run_continuation(self, request: PoolRequest) -> None:
        """Run a request that only this server understands: without logs, if it cannot be alone."""
        params = request.params
        is_own_retry = handle_in(params) in self.client.suspended
        wants_logs = request.client.log_level is not None and self.must_be_alone(request)
        if wants_logs and not is_own_retry:
            if self.client.working or self.has_cancelled_calls:
                self.connection.runtime.report(r.DROP_NOTIFICATION, "notifications/message")
                request.replace_params(
                    metadata.without_meta(params, frozenset({metadata.LOG_LEVEL}))
                )
            else:
                self._is_reserved = True
        elif not self.client.working:
            self._is_reserved = False
        self._send(request)

    def match_subscriptions(self, client: ClientProfile) -> None:
        """Have its session report the changes that listeners at the other servers want."""
        if not self.connection.is_stateless:
            self.connection.when_ready(client, lambda _: self.bridge.subscriptions.match_group())

    def close(self, reason: str) -> None:
        self.client.on_idle = None
        self._blocking.close()
        self.bridge.close(reason)

    def _session_suits(self, request: PoolRequest) -> bool:
        declared, roots = self.connection.declared_client, self.connection.roots
        if declared is not None and not asks_alike(declared, request.client):
            return False
        if request.method == LISTEN:
            return True
        if roots is not None:
            return bool(roots == request.roots)
        # A client that is paging through a list must not get its next page under another's roots.
        return not (request.may_give_roots and monotonic() < self._paging_until)

    def _send(self, request: PoolRequest) -> None:
        self._last_used = monotonic()
        request.stream.on_drop = self.bridge.cancel_calls
        if not self.connection.names_requests and request.method != LISTEN:
            request.stream.on_answer = self._on_answer
            self._blocking.on_request(request.stream, request.method, request.params)
        self.bridge.receive(request.wire, request.stream, request.headers)

    def _on_answer(self, stream: Stream, answer: Answer) -> Answer:
        """Note what the answer gives out, and put this server's name on a cursor."""
        self._last_used = monotonic()
        self._blocking.on_answer(stream)
        if type(answer) is not IrResult or self.connection.names_requests:
            return answer
        if type(result := json_of(answer.result)) is not dict:
            return answer
        if type(cursor := result.get("nextCursor")) is str:
            self._paging_until = monotonic() + _PAGING_SECONDS
            named = result | {"nextCursor": f"{self.name}:{cursor}"}
            return replace(answer, result=IrParams(named))
        if self.connection.is_stateless and (handle := handle_in(result)) is not None:
            self._handle_hashes[hash(handle)] = None
            if len(self._handle_hashes) > _MAX_HANDLES:
                del self._handle_hashes[next(iter(self._handle_hashes))]
        return answer

    def _check_headers(self, call: Call, tool: ToolDefinition) -> IrError | None:
        expected = self._tool_headers.values_for(tool, call.params)
        return routing_headers.mismatch(expected, call.headers)
