"""The client leg: one client, its session if it opens one, and its open calls."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

from msgspec import UNSET
from msgspec.structs import replace

from dragoman.ir import json
from dragoman.ir.json import Json
from dragoman.ir.payload import IrParams
from dragoman.ir.rpc import (
    ANONYMOUS_ERRORS,
    BATCHES,
    ID_TYPES,
    EnvelopeError,
    IrError,
    IrErrorCode,
    IrMessage,
    IrNotification,
    IrRequest,
    IrResult,
)
from dragoman.ir.tool import ToolDefinition
from dragoman.lowering.policy import LowerError
from dragoman.mcp import frames
from dragoman.mcp import rules as r
from dragoman.mcp.bridge.batches import BatchChannel
from dragoman.mcp.bridge.call import Call
from dragoman.mcp.bridge.listens import LISTEN, Watch
from dragoman.mcp.bridge.messages import (
    bag,
    crossed_params,
    failure,
    json_of,
    member,
    not_found,
    notification,
    read_message,
)
from dragoman.mcp.bridge.parking import STALE_STATE, Parking
from dragoman.mcp.bridge.peers import ClientProfile, stateless_client, unsupported
from dragoman.mcp.bridge.ports import Answer, Channel
from dragoman.mcp.bridge.questions import Question
from dragoman.mcp.bridge.services import start
from dragoman.mcp.bridge.upstream import Upstream
from dragoman.mcp.revisions import Revision, find, newest

_CANCELLED: Final = "notifications/cancelled"


class Caller:
    """All that may see each other's messages: a stdio client, a session, or one principal.

    `send` takes what belongs to no exchange.
    """

    on_idle: Callable[[], None] | None = None
    """Hears when `working` falls to nothing."""
    vet: Callable[[Call, ToolDefinition], IrError | None] | None = None
    """May refuse a call of a tool, given its definition."""

    def __init__(self, upstream: Upstream, send: Callable[[IrMessage], None]) -> None:
        self.upstream, self._host, self._send = upstream, upstream.host, send
        self.session: ClientProfile | None = None
        self.latest: ClientProfile | None = None
        """The client as its last request described it."""
        self.calls: dict[Call, None] = {}
        self.working = 0
        """How many of the calls are no listens."""
        self.parked: dict[str, Parking] = {}
        """By `requestState`, oldest first."""
        self.watches: dict[str | None, Watch] = {}
        """By URI. The one for list changes has none."""
        self._asked: dict[object, Question] = {}
        self._last_id = 0
        self._served = self._host.served
        upstream.callers.append(self)

    def receive(self, wire: Json, channel: Channel) -> None:
        """Take what the client sent. `channel.answer` is called exactly once, now or later."""
        if type(wire) is list:
            self._receive_batch(wire, channel)
        else:
            self._receive_one(wire, channel)

    def refuse(self, error: IrError, channel: Channel) -> None:
        """Answer input that is no message, in which the error's id is all that could be read."""
        may_omit = self.latest is not None and self.latest.revision.has(ANONYMOUS_ERRORS)
        channel.answer(replace(error, id=UNSET) if error.id is None and may_omit else error)

    def spoil(self, id: Json, reason: str) -> None:
        """The client's answer to a question came, but cannot be read."""
        if type(id) is int and id in self._asked:
            self._asked.pop(id).answer(failure(f"the client's answer is malformed: {reason}"))

    def abandon(self, channel: Channel) -> None:
        """Cancel the calls of one exchange, as when a stateless client hangs up."""
        for call in [call for call in self.calls if call.channel is channel]:
            call.cancel()

    def enter(self, call: Call) -> None:
        self.calls[call] = None
        self.working += call.method != LISTEN

    def leave(self, call: Call) -> None:
        if call in self.calls:
            del self.calls[call]
            self.working -= call.method != LISTEN
            if not self.working and self.on_idle is not None:
                self.on_idle()

    def is_busy(self) -> bool:
        """Whether a request other than a listen awaits its answer."""
        return any(call.channel is not None and call.method != LISTEN for call in self.calls)

    def hang_up(self) -> None:
        """The client will send nothing more, so no question to it can be answered."""
        while self._asked:
            self._asked.popitem()[1].abandon("the client has gone")

    def close(self, reason: str) -> None:
        """End everything. Open requests get `reason` as their error; listens just end."""
        self.hang_up()
        for call in list(self.calls):
            if call.channel is None:
                call.cancel()
            elif call.method == LISTEN and self.upstream.server is not None:
                call.succeed({})
            else:
                call.finish(failure(reason))
        for uri in list(self.watches):
            self.unwatch(uri)
        self.upstream.subscriptions.release(self)
        self.upstream.callers.remove(self)

    def server_lost(self, reason: str) -> None:
        for call in list(self.calls):
            call.server_lost(reason)

    def watch(self, uri: str | None, watch: Watch) -> None:
        self.unwatch(uri)
        self.watches[uri] = watch
        watch.open()

    def unwatch(self, uri: str | None) -> None:
        if uri in self.watches:
            self.watches.pop(uri).close()

    def notify(
        self,
        message: IrNotification,
        client: ClientProfile | None = None,
        channel: Channel | None = None,
    ) -> bool:
        """Pass on a server's notification. False if the client has no form for it."""
        client, server = client or self.latest, self.upstream.server
        if client is None or server is None:
            return False
        same = client.revision is server.revision
        fitted = message if same else self._crossed(message, client.revision)
        if fitted is not None:
            (self._send if channel is None else channel.send)(fitted)
        return fitted is not None

    def ask(self, question: Question, call: Call | None) -> None:
        """Send a question as a request, on the exchange of the call that caused it."""
        self._last_id += 1
        id = self._last_id
        self._asked[id] = question
        question.retract = partial(self._retract, id, call)
        self._way_of(call)(replace(question.shown, id=id))

    def _way_of(self, call: Call | None) -> Callable[[IrMessage], None]:
        return self._send if call is None or call.channel is None else call.channel.send

    def _retract(self, id: int, call: Call | None, reason: Json) -> None:
        self._asked.pop(id, None)
        why = {"reason": reason} if type(reason) is str else {}
        self._way_of(call)(notification(_CANCELLED, {"requestId": id, **why}))

    def _crossed(self, message: IrNotification, revision: Revision) -> IrNotification | None:
        if not revision.has_method(message.method):
            return None
        params = json_of(message.params)
        if frames.meta_of(params) and not revision.stateless:
            params = frames.without_meta(params, frames.BRIDGED_KEYS) or None
        try:
            params = crossed_params(message.method, params, self._host.lowerings[revision.name])
        except LowerError:
            return None
        return replace(message, params=bag(params))

    def _receive_batch(self, batch: list[Json], channel: Channel) -> None:
        if not batch or self.session is None or not self.session.revision.has(BATCHES):
            text = "this revision has no batches" if batch else "the batch is empty"
            self.refuse(failure(text, IrErrorCode.INVALID_REQUEST), channel)
            return
        members = BatchChannel(channel, len(batch))
        for wire in batch:
            self._receive_one(wire, members)

    def _receive_one(self, wire: Json, channel: Channel) -> None:
        try:
            message = read_message(wire)
        except EnvelopeError as error:
            self._receive_malformed(wire, str(error), channel)
            return
        if isinstance(message, IrRequest):
            self._on_request(message, channel)
            return
        if isinstance(message, IrNotification):
            self._on_notification(message)
        else:
            self._on_answer(message)
        channel.answer(None)

    def _receive_malformed(self, wire: Json, reason: str, channel: Channel) -> None:
        id = member(wire, "id")
        if id is not None and "method" not in wire and wire.keys() & {"result", "error"}:
            self.spoil(id, reason)
            channel.answer(None)
        else:
            known = id if type(id) in ID_TYPES else None
            self.refuse(IrError(known, IrErrorCode.INVALID_REQUEST, reason), channel)

    def _on_answer(self, answer: Answer) -> None:
        if answer.id in self._asked:
            self._asked.pop(answer.id).answer(answer)

    def _on_request(self, request: IrRequest, channel: Channel) -> None:
        params = json_of(request.params)
        client = self._client_of(request.method, params, channel)
        if isinstance(client, IrError):
            early_ping = request.method == "ping" and frames.VERSION not in frames.meta_of(params)
            pong = IrResult(request.id, IrParams({}))
            channel.answer(pong if early_ping else replace(client, id=request.id))
            return
        self.latest = client
        if self.parked and (state := str(member(params, "requestState"))) in self.parked:
            if not self.parked[state].resume(request, client, channel):
                channel.answer(replace(STALE_STATE, id=request.id))
        elif len(self.calls) >= (limit := self._host.options.max_open_requests):
            channel.answer(IrError(request.id, message=f"over the limit of {limit} open requests"))
        else:
            self.upstream.when_ready(client, partial(start, Call(self, request, client, channel)))

    def _client_of(self, method: str, params: Json, channel: Channel) -> ClientProfile | IrError:
        if method == "initialize":
            if isinstance(channel, BatchChannel):
                return failure("initialize cannot be in a batch", IrErrorCode.INVALID_REQUEST)
            return self._open_session(params)
        if self.session is not None:
            return self.session
        if method == "server/discover" and newest(self._served, stateless=True) is None:
            return not_found(method)
        return stateless_client(frames.meta_of(params), self._served)

    def _open_session(self, params: Json) -> ClientProfile | IrError:
        if type(params) is not dict:
            return failure("initialize needs params", IrErrorCode.INVALID_PARAMS)
        asked = params.get("protocolVersion")
        revision = find(asked, self._served)
        if revision is None or revision.stateless:
            revision = newest(self._served, stateless=False)
        if revision is None:
            return unsupported(asked, self._served)
        offers = params.get("capabilities")
        offers = offers if type(offers) is dict else {}
        self.session = ClientProfile(revision, offers, params.get("clientInfo"), hello=params)
        return self.session

    def _on_notification(self, message: IrNotification) -> None:
        params = json_of(message.params)
        if message.method == _CANCELLED:
            id = member(params, "requestId")
            for call in [call for call in self.calls if json.equal(call.request.id, id)]:
                if call.channel is not None and call.method != "initialize":
                    call.cancel(params)
        elif self.latest is not None and (self.upstream.server is not None or self.calls):
            self.upstream.when_ready(self.latest, partial(self._pass_on, message, self.latest))

    def _pass_on(self, message: IrNotification, client: ClientProfile, _: IrError | None) -> None:
        server = self.upstream.server
        if server is None:
            return
        if message.method == "notifications/initialized":
            self.upstream.confirm(message)
        elif server.revision is client.revision:
            self.upstream.port.send(message)
        elif (fitted := self._crossed(message, server.revision)) is None or (
            server.revision.stateless and message.method == "notifications/progress"
        ):
            self._host.report(r.DROP_NOTIFICATION, message.method)
        else:
            self.upstream.port.send(fitted)
