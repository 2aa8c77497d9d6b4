"""The server leg: one connection, its open requests, and its coming and going."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, TypeAlias

from msgspec.structs import replace

from dragoman.ir.extensions import NO_EXTENSIONS, Extensions, Frozen
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.lifecycle import STATELESS
from dragoman.ir.payload import IrParams, LogLevel
from dragoman.ir.rpc import EnvelopeError, IrError, IrNotification, IrRequest, IrResult, RequestId
from dragoman.mcp import frames
from dragoman.mcp import rules as r
from dragoman.mcp.bridge import eras, events
from dragoman.mcp.bridge.catalog import Catalog
from dragoman.mcp.bridge.handshake import Handshake
from dragoman.mcp.bridge.listens import Subscriptions
from dragoman.mcp.bridge.messages import failure, member, notification, read_message
from dragoman.mcp.bridge.peers import ClientProfile, ServerProfile, request_frame, widened
from dragoman.mcp.bridge.ports import Answer, Host, ServerPort, Timer, ignore

if TYPE_CHECKING:
    from dragoman.mcp.bridge.call import Call
    from dragoman.mcp.bridge.caller import Caller
    from dragoman.mcp.bridge.questions import Question

Ready: TypeAlias = Callable[[IrError | None], None]

_TASK_TOKENS_KEPT: Final = 1024
_UNSETTLED_KEPT: Final = 1024
_LONGEST_PAUSE: Final = 60
_SECOND_GREETING_TIMEOUT: Final = 5.0


class Pending(Frozen, frozen=True, gc=True):
    """A request that the server has yet to answer. A listen also has `on_event`."""

    on_answer: Callable[[Answer], None]
    call: Call | None = None
    on_event: Callable[[IrNotification], None] | None = None


class Upstream:
    """Requests get ids that count up from 1 and double as progress tokens.

    Several callers may share an upstream. What the server sends without naming a request
    reaches a caller only if that one is alone here.
    """

    def __init__(self, host: Host, port: ServerPort) -> None:
        self.host, self.port = host, port
        self.server: ServerProfile | None = None
        """None until the handshake ends, and again when the server is lost."""
        self.callers: list[Caller] = []
        self.pending: dict[object, Pending] = {}
        self.questions: dict[object, Question] = {}
        self.task_calls: dict[int, Call] = {}
        """Calls whose progress token outlives their request, since that began a task."""
        self.catalog = Catalog(self)
        self.subscriptions = Subscriptions(self)
        self.log_level: LogLevel | None = None
        self.has_run_tools = False
        self.unsettled: set[object] = set()
        """Cancelled calls that the server has not answered, and so may still be running."""
        self.next_id = 1
        self._connected = self._greeted = self._unconfirmed = False
        self._handshake: Handshake | None = None
        self._waiting: list[tuple[ClientProfile, Ready]] = []
        self._declared: ClientProfile | None = None
        self._last: ServerProfile | None = None
        self._known = host.options.server_revision
        self._frame: tuple[ClientProfile | None, JsonDict] = (None, {})
        self._losses = 0
        self._revival: Timer | None = None

    @property
    def is_exact(self) -> bool:
        """Whether all that the server says to a client names the request that caused it."""
        server = self.server or self._last
        return self.port.has_streams and server is not None and server.revision.has(STATELESS)

    def connect(self, *, anew: bool = False) -> None:
        """Start the server, unless it runs. Calling this early saves the first request time."""
        if anew or not self._connected:
            self._connected, self._greeted, self.has_run_tools = True, False, False
            self.unsettled.clear()
            self.port.start()

    def assume(self, server: ServerProfile) -> None:
        """Do without a handshake, for a server in this process."""
        self.server, self._connected = server, True

    def receive(self, wire: Json, related: RequestId | None = None) -> None:
        """Take what the server sent. `related` is the request on whose stream it came, if known.

        Raises `EnvelopeError` for what is no message.
        """
        if type(wire) is list and wire:
            self._receive_batch(wire, related)
            return
        try:
            message = read_message(wire)
        except EnvelopeError as error:
            if member(wire, "jsonrpc") is not None and "method" not in wire:
                self.fail(wire.get("id"), f"the server's answer is malformed: {error}")
            raise
        if isinstance(message, IrResult | IrError):
            self.settle(message)
        else:
            events.route(self, message, self.pending.get(related))

    def settle(self, answer: Answer) -> None:
        pending = self.pending.pop(answer.id, None)
        if pending is not None:
            pending.on_answer(answer)
        elif isinstance(answer, IrError) and not isinstance(answer.id, int):
            self._anonymous_error(answer)
        else:
            self.unsettled.discard(answer.id)

    def fail(self, id: Json, reason: str) -> None:
        """End one request whose answer will never come."""
        if type(id) is int and (pending := self.pending.pop(id, None)):
            pending.on_answer(failure(reason))

    def lost(self, reason: str) -> None:
        """The connection ended. Open requests fail, and the next one starts the server again."""
        self._connected, self._greeted, self.server = False, False, None
        for question in list(self.questions.values()):
            question.withdraw(reason)
        self.task_calls.clear()
        self.unsettled.clear()
        unanswered = list(self.pending)
        if self._handshake is not None:
            self._handshake.lost(reason)
        for id in unanswered:
            self.fail(id, reason)
        for caller in self.callers:
            caller.server_lost(reason)
        if self.subscriptions.wanted() and self._declared is not None and self._revival is None:
            self._revival = self.host.later(min(2**self._losses, _LONGEST_PAUSE), self._revive)
            self._losses += 1

    def close(self) -> None:
        """Stop all timers. Close the callers first."""
        if self._handshake is not None:
            self._handshake.abandon()
        if self._revival is not None:
            self._revival.cancel()

    def owed(self) -> int:
        """How many answers the server owes, apart from listens."""
        return sum(pending.on_event is None for pending in self.pending.values())

    def when_ready(self, client: ClientProfile, then: Ready) -> None:
        """Call `then` once the server can serve this client, or with the reason why not."""
        server, declared = self.server, self._declared
        if server is not None and server.revision.features & STATELESS:
            then(None)
        elif server is None or declared is None:
            self._waiting.append((client, then))
            if self._handshake is None:
                self._open(client)
        elif (
            client.capabilities == declared.capabilities
            or widened(declared.capabilities, client.capabilities) == declared.capabilities
        ):
            then(None)
        else:
            self._waiting.append((client, then))
            self._widen(client)

    def request(
        self,
        method: str,
        params: Json,
        on_answer: Callable[[Answer], None],
        call: Call | None = None,
        on_event: Callable[[IrNotification], None] | None = None,
        extensions: Extensions = NO_EXTENSIONS,
    ) -> int:
        if self._unconfirmed:
            self.confirm()
        id = self.next_id
        self.next_id += 1
        body = None if params is None else IrParams(params)
        self.port.send(IrRequest(id, method, body, extensions=extensions))
        self.pending[id] = Pending(on_answer, call, on_event)
        return id

    def framed(self, params: JsonDict | None, client: ClientProfile) -> JsonDict | None:
        """Params with what a stateless server must be told of the client."""
        server = self.server
        if server is None or not server.revision.stateless:
            return params
        if self._frame[0] is not client:
            tasks = server.capabilities.has("extensions", frames.TASKS_EXTENSION)
            self._frame = (client, request_frame(client, server.revision, self.host, tasks=tasks))
        return frames.with_meta(params, self._frame[1])

    def forget(self, id: int) -> None:
        self.pending.pop(id, None)

    def cancel(self, id: int, params: JsonDict | None = None) -> None:
        pending = self.pending.pop(id, None)
        if pending is not None and self._connected:
            if pending.call is not None and pending.on_event is None:
                # Past the bound, an id that is never answered stands for all the rest.
                self.unsettled.add(id if len(self.unsettled) < _UNSETTLED_KEPT else 0)
            self.port.send(
                notification("notifications/cancelled", {**(params or {}), "requestId": id})
            )

    def confirm(self, initialized: IrNotification | None = None) -> None:
        """End the handshake. That waits for a client's own word, if it has one to give."""
        if self._unconfirmed:
            self._unconfirmed = False
            self.port.send(initialized or notification("notifications/initialized"))

    def keep_token(self, token: int, call: Call) -> None:
        self.task_calls[token] = call
        if len(self.task_calls) > _TASK_TOKENS_KEPT:
            del self.task_calls[next(iter(self.task_calls))]

    def want_logs(self, level: LogLevel) -> None:
        """Make a session at least this verbose."""
        able = self.server is not None and self.server.capabilities.has("logging")
        if able and (self.log_level is None or level < self.log_level):
            self.log_level = level
            self.request("logging/setLevel", {"level": level.value}, ignore)

    def _receive_batch(self, batch: list[Json], related: RequestId | None) -> None:
        fault = None
        for wire in batch:
            try:
                self.receive(wire, related)
            except EnvelopeError as error:
                fault = error
        if fault is not None:
            raise fault

    def _anonymous_error(self, error: IrError) -> None:
        if self._handshake is not None:
            self._handshake.refused_anonymously(error)
        else:
            self.host.observer.note(f"the server reports error {error.code}: {error.message}")

    def _open(self, client: ClientProfile) -> None:
        options = self.host.options
        if self._last is not None and self._declared is not None:
            offers = widened(self._declared.capabilities, client.capabilities)
            client = replace(self._declared, capabilities=offers)
        known = self._known
        revisions = [known] if known else eras.revisions_to_try(client.revision, options.revisions)
        self._declared, self.server, self._unconfirmed = client, None, False
        timeout = _SECOND_GREETING_TIMEOUT if self._greeted else options.start_timeout
        self._handshake = Handshake(self, client, revisions, timeout, self._opened)
        self._handshake.begin()

    def _widen(self, client: ClientProfile) -> None:
        """A session's capabilities are fixed, yet this client declares more.

        A server that may hold state is greeted again where it stands; any other starts anew.
        """
        if not self.has_run_tools and not self.pending:
            self.connect(anew=True)
        self._open(client)

    def _revive(self) -> None:
        self._revival = None
        if self._declared is not None:
            self.when_ready(self._declared, ignore)

    def _opened(self, outcome: ServerProfile | IrError) -> None:
        waiting, self._waiting, self._handshake = self._waiting, [], None
        if isinstance(outcome, ServerProfile):
            self._adopt(outcome)
        elif self._greeted:
            self.server = self._last
        else:
            self._connected, self._known = False, self.host.options.server_revision
            self.host.observer.note(f"cannot reach the server: {outcome.message}")
            for _, then in waiting:
                then(outcome)
            return
        for client, then in waiting:
            self.when_ready(client, then)

    def _adopt(self, server: ServerProfile) -> None:
        is_first = self._last is None
        restarted = not is_first and not self._greeted
        self.server = self._last = server
        self._known, self._greeted, self._frame = server.revision, True, (None, {})
        self._unconfirmed = not server.revision.stateless
        if not (is_first and self._declared and self._declared.hello):
            self.confirm()
        if restarted:
            self.host.report(r.RESTART_SESSION)
            self.catalog.clear()
            level, self.log_level = self.log_level, None
            if level is not None:
                self.want_logs(level)
            self.subscriptions.restore(server)
