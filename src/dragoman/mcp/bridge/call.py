"""One request of a client, from its arrival to its one answer."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Final, TypeVar

from msgspec.structs import replace

from dragoman.errors import RefusedError
from dragoman.ir.extensions import NO_EXTENSIONS
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.payload import IrParams
from dragoman.ir.rpc import IrError, IrNotification, IrRequest, IrResult
from dragoman.mcp import frames
from dragoman.mcp import rules as r
from dragoman.mcp.bridge import eras, results
from dragoman.mcp.bridge.listens import LISTEN
from dragoman.mcp.bridge.messages import crossed_params, failure, failure_from, json_of, member
from dragoman.mcp.bridge.parking import STALE_STATE, Parking, is_retry
from dragoman.mcp.bridge.peers import ClientProfile, ServerProfile
from dragoman.mcp.bridge.ports import Answer, Channel, Timer, ignore
from dragoman.mcp.bridge.services import start
from dragoman.mcp.errors import MISSING_CAPABILITY, STATELESS_CODES, fit_error
from dragoman.mcp.methods import METHODS
from dragoman.mcp.revisions import NATIVE

if TYPE_CHECKING:
    from dragoman.mcp.bridge.caller import Caller
    from dragoman.mcp.bridge.questions import Question

T = TypeVar("T")

RETRIABLE: Final = frozenset(name for name, method in METHODS.items() if method.retriable)
_CACHEABLE: Final = frozenset(name for name, method in METHODS.items() if method.cacheable)


class Call:
    """`channel` is None while the call is parked, and once it is over.

    A retry that resumes a parked call takes the place of the request before it.
    """

    server: ServerProfile
    """Set once the server is ready."""

    is_open = True
    """Whether the outcome is still to come."""
    is_relayed = False
    """Whether both sides speak one revision, so that only ids and tokens change."""
    rounds = 0
    task_id: Json = None
    on_success: Callable[[], None] | None = None
    on_end: Callable[[], None] | None = None

    _body: Json = None
    _sent: int | None = None
    _timer: Timer | None = None
    _parking: Parking | None = None
    _has_started_over = False
    _progress: float = float("-inf")

    def __init__(
        self, caller: Caller, request: IrRequest, client: ClientProfile, channel: Channel
    ) -> None:
        self.caller, self.upstream = caller, caller.upstream
        self.method, self.params = request.method, json_of(request.params)
        self.questions: dict[object, Question] = {}
        """Those that came in the server's answers, not as its requests."""
        self.attach(request, client, channel)
        caller.enter(self)

    def attach(self, request: IrRequest, client: ClientProfile, channel: Channel) -> None:
        self.request, self.client = request, client
        self.channel: Channel | None = channel
        self.token = frames.meta_of(json_of(request.params)).get("progressToken")

    @property
    def may_ask(self) -> bool:
        """Whether a question of the server can ride on this call."""
        return self.is_open and self._sent is not None and self.method in RETRIABLE

    def guarded(self, work: Callable[[T], None], argument: T) -> None:
        """Do some of the call's work, if it is open. Whatever goes wrong becomes its answer."""
        if self.is_open:
            try:
                work(argument)
            except Exception as error:
                self.finish(failure_from(error))

    # Towards the server.

    def forward(self, added: JsonDict | None = None) -> None:
        params = self.params
        if not self.is_relayed and params is not None:
            if type(params) is dict:
                params = frames.without_meta(params, frames.STATELESS_KEYS)
                if "requestState" in params or "inputResponses" in params:
                    if is_retry(params):
                        self.finish(STALE_STATE)
                        return
                    params = frames.without(params, "requestState", "inputResponses")
            if self.server.revision is not NATIVE:
                lowering = self.upstream.host.lowerings[self.server.revision.name]
                params = crossed_params(self.method, params, lowering)
        self._body = params
        self.resend(added)

    def resend(self, added: JsonDict | None) -> None:
        """Send the request itself. Only the server's own word makes that happen twice."""
        params = {**(self._body or {}), **added} if added else self._body
        if self.token is not None:
            params = frames.with_meta(params, {"progressToken": self.upstream.next_id})
        self.send(self.method, params, self.on_answer)

    def send(self, method: str, params: Json, on_answer: Callable[[Answer], None]) -> None:
        upstream = self.upstream
        if not self.is_relayed:
            params = upstream.framed(params, self.client)
        on_event = self.on_event if method == LISTEN else None
        extensions = self.request.extensions if method == self.method else NO_EXTENSIONS
        self._sent = upstream.request(method, params, on_answer, self, on_event, extensions)

    def wait(self, seconds: float, then: Callable[[], None]) -> None:
        self._timer = self.upstream.host.later(
            seconds, lambda: self.guarded(lambda _: then(), None)
        )

    def on_answer(self, answer: Answer) -> None:
        if type(answer) is IrResult and self._sent and member(json_of(answer.result), "task"):
            self.upstream.keep_token(self._sent, self)
        elif type(answer) is IrError:
            eras.advise(answer, self.server.revision, self.upstream.host)
        self.guarded(self._follow, answer)

    def _follow(self, answer: Answer) -> None:
        if not self.is_relayed:
            results.follow(self, answer)
            return
        if self.method == LISTEN and isinstance(answer, IrResult):
            answer = replace(answer, result=IrParams(self._tagged(json_of(answer.result))))
        elif self.method == "tools/list":
            self.upstream.catalog.overhear(answer)
        self.finish(answer)

    # Towards the client.

    def succeed(self, result: JsonDict, answer: IrResult | None = None) -> None:
        """Finish with a result in the client's terms. `answer` is the message that it came in."""
        if self.client.revision.stateless:
            result = self._framed(self._tagged(result) if self.method == LISTEN else result)
            if self.method in _CACHEABLE:
                result = {**result, **frames.UNCACHED, **result}
        extensions = NO_EXTENSIONS if answer is None else answer.extensions
        self.finish(IrResult(self.request.id, IrParams(result), extensions=extensions))

    def reject(self, error: IrError) -> None:
        """Finish with an error that is still in the server's terms."""
        meant = STATELESS_CODES if self.server.revision.stateless else frozenset()
        if member(error.data, "requiredCapabilities") is not None:
            meant |= {MISSING_CAPABILITY}
        lowering = self.upstream.host.lowerings[self.client.revision.name]
        self.guarded(lambda _: self.finish(fit_error(error, self.method, lowering, meant)), None)

    def finish(self, answer: Answer) -> None:
        """Give the one answer. A parked call keeps it for its retry."""
        if self.is_open:
            self._stop(None)
            if self.on_success is not None and type(answer) is IrResult:
                self.on_success()
        if self._parking is not None:
            self._parking.hold(answer)
        if self.channel is not None:
            self._leave(replace(answer, id=self.request.id))

    def cancel(self, params: JsonDict | None = None) -> None:
        """End the call without an answer. `params` are those of the notification to send."""
        if self._parking is not None:
            self._withdraw_questions()
            self._parking.release("the request was cancelled")
        if self.is_open:
            self._stop(params)
        self._leave(None)

    def server_lost(self, reason: str) -> None:
        """Fail a call that waits between two requests: the server's half of it is gone."""
        if self.is_open and self._sent is not None:
            self.task_id = None
            self.finish(failure(reason))

    def start_over(self) -> None:
        """The server refused the request unread, since its session has ended. Send it once more."""
        if self._sent is not None and not (self._has_started_over or self.rounds or self.task_id):
            self.upstream.forget(self._sent)
            self._has_started_over, self._sent = True, None
            self.wait(0, partial(self.upstream.when_ready, self.client, partial(start, self)))

    def park(self, question: Question) -> None:
        if self._parking is None:
            self._parking = Parking(self)
        self._parking.add(question)

    def detach(self, result: JsonDict) -> None:
        """Answer the present request, and keep the call going."""
        channel, self.channel = self.channel, None
        self._progress = float("-inf")
        if channel is not None:
            channel.answer(IrResult(self.request.id, IrParams(self._framed(result))))

    def notify(self, message: IrNotification) -> None:
        if self.channel is None or not self.caller.notify(message, self.client, self.channel):
            self.upstream.host.report(r.DROP_NOTIFICATION, message.method)

    def on_event(self, event: IrNotification) -> None:
        """Pass on an event of the listen that this call is."""
        self.notify(replace(event, params=IrParams(self._tagged(json_of(event.params)))))

    def progress(self, message: IrNotification) -> None:
        if self.token is None:
            return
        params = json_of(message.params)
        figure = params.get("progress")
        if isinstance(figure, int | float):
            # Each round may count from the start again, but a token's figures must rise.
            if self.rounds and figure <= self._progress:
                self.upstream.host.report(r.DROP_STALE_PROGRESS, self.method)
                return
            self._progress = figure
        message = replace(message, params=IrParams(params | {"progressToken": self.token}))
        if self.is_relayed and not self.is_open:
            self.caller.notify(message)
        elif self.is_open:
            self.notify(message)

    def _tagged(self, body: Json) -> JsonDict:
        return frames.with_meta(body, {frames.SUBSCRIPTION_ID: self.request.id})

    def _framed(self, result: JsonDict) -> JsonDict:
        info = self.server.info
        named = frames.with_meta(result, {frames.SERVER_INFO: info}) if info else result
        return frames.COMPLETE | named

    def _stop(self, cancellation: JsonDict | None) -> None:
        """End whatever still runs on the call's behalf."""
        self.is_open = False
        upstream = self.upstream
        if self._timer is not None:
            self._timer.cancel()
        if self._sent and self._sent in upstream.pending:
            if cancellation and not self.is_relayed:
                cancellation = frames.without_meta(cancellation, frames.STATELESS_KEYS)
            upstream.cancel(self._sent, cancellation)
        if self.questions:
            self._withdraw_questions()
        if self.task_id is not None and upstream.server is not None:
            with suppress(RefusedError):
                params = upstream.framed({"taskId": self.task_id}, self.client)
                upstream.request("tasks/cancel", params, ignore)
        if self.on_end is not None:
            self.on_end()

    def _withdraw_questions(self) -> None:
        for question in list(self.questions.values()):
            question.withdraw("the request has ended")

    def _leave(self, answer: Answer | None) -> None:
        channel, self.channel = self.channel, None
        parking, self._parking = self._parking, None
        if parking is not None:
            parking.release("the request has ended")
        self.caller.leave(self)
        if channel is not None:
            channel.answer(answer)
