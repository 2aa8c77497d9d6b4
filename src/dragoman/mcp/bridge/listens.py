"""Change notifications: a session's subscriptions on one side, listen streams on the other."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Final

from dragoman.errors import RefusedError
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.lifecycle import Subscription
from dragoman.ir.rpc import IrError, IrErrorCode, IrNotification, IrResult
from dragoman.mcp.bridge.messages import failure, failure_from, json_of, member, notification
from dragoman.mcp.bridge.peers import LIST_KINDS, ServerProfile
from dragoman.mcp.bridge.ports import Answer, Timer, ignore
from dragoman.mcp.methods import spell

if TYPE_CHECKING:
    from dragoman.mcp.bridge.call import Call
    from dragoman.mcp.bridge.caller import Caller
    from dragoman.mcp.bridge.upstream import Upstream

LISTEN: Final = "subscriptions/listen"
ACKNOWLEDGED: Final = "notifications/subscriptions/acknowledged"
UPDATED: Final = "notifications/resources/updated"
LIST_CHANGED: Final = {kind: f"notifications/{kind}/list_changed" for kind in LIST_KINDS}
CHANGES: Final = frozenset({UPDATED, *LIST_CHANGED.values()})

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 60


def _covers(uri: str, updated: Json) -> bool:
    """An update may name a part of the resource that was subscribed to."""
    below = (uri if uri.endswith("/") else f"{uri}/", f"{uri}#", f"{uri}?")
    return type(updated) is str and (updated == uri or updated.startswith(below))


def _changes(kinds: list[str], uris: list[str]) -> list[IrNotification]:
    """What to tell a client that may have missed anything."""
    lists = [notification(LIST_CHANGED[kind]) for kind in kinds]
    return lists + [notification(UPDATED, {"uri": uri}) for uri in uris]


class Subscriptions:
    """Who holds each subscription of a server's session. The last to leave ends it."""

    def __init__(self, upstream: Upstream) -> None:
        self._upstream = upstream
        self.holders: dict[str, set[object]] = {}
        self.listens: dict[Listen, None] = {}
        self.siblings = [self]
        """Those of every connection in one pool. A change at any of them reaches all listens."""

    def wanted(self) -> bool:
        return bool(self.holders or self.listens)

    def hold(self, uri: str, holder: object) -> None:
        self.holders.setdefault(uri, set()).add(holder)

    def leave(self, uri: str, holder: object) -> bool:
        """Whether no one holds the subscription any more."""
        holders = self.holders.get(uri, set())
        holders.discard(holder)
        if not holders:
            self.holders.pop(uri, None)
        return not holders

    def release(self, holder: Listen | Caller) -> None:
        for uri in [uri for uri, holders in self.holders.items() if holder in holders]:
            if self.leave(uri, holder):
                self.tell_server("resources/unsubscribe", uri)

    def match_siblings(self) -> None:
        """Subscribe to just what any sibling's listens want."""
        wanted = {uri for each in self.siblings for listen in each.listens for uri in listen.uris}
        for uri in self.holders.keys() - wanted:
            if self.leave(uri, self):
                self.tell_server("resources/unsubscribe", uri)
        for uri in wanted - self.holders.keys():
            self.hold(uri, self)
            self.tell_server("resources/subscribe", uri)

    def tell_server(self, method: str, uri: str) -> None:
        if self._upstream.server is not None:
            try:
                self._upstream.request(method, {"uri": uri}, ignore)
            except RefusedError as error:
                self._upstream.host.observer.note(f"{method} was not sent: {error}")

    def announce(self, change: IrNotification) -> None:
        for listen in [listen for each in self.siblings for listen in each.listens]:
            listen.announce(change)
        callers = self._upstream.callers
        uri = member(json_of(change.params), "uri")
        for caller in callers:
            held = (caller in holders and _covers(u, uri) for u, holders in self.holders.items())
            if caller.session and (change.method != UPDATED or len(callers) == 1 or any(held)):
                caller.notify(change)

    def restore(self, server: ServerProfile) -> None:
        """After a restart."""
        if not server.revision.stateless:
            for uri in self.holders:
                self.tell_server("resources/subscribe", uri)
            for change in _changes(server.changing_lists(), list(self.holders)):
                self.announce(change)


class Listen:
    """A stateless client's listen, served from a session."""

    def __init__(self, call: Call, asked: Subscription) -> None:
        self._call, self._subscriptions = call, call.upstream.subscriptions
        self._kinds = [kind for kind in call.server.changing_lists() if getattr(asked, kind)]
        able = call.server.capabilities.has("resources", "subscribe")
        self.uris = dict.fromkeys(asked.uris or ()) if able else {}
        self._unsettled = set(self.uris)
        call.on_end = self._end

    def open(self) -> None:
        if not self.uris:
            self._acknowledge()
        for uri in list(self.uris):
            if uri in self._subscriptions.holders:
                self._settle(uri, None)
            else:
                self._call.upstream.request(
                    "resources/subscribe", {"uri": uri}, partial(self._settle, uri)
                )

    def announce(self, change: IrNotification) -> None:
        if change.method == UPDATED:
            updated = member(json_of(change.params), "uri")
            wanted = any(_covers(uri, updated) for uri in self.uris)
        else:
            wanted = any(LIST_CHANGED[kind] == change.method for kind in self._kinds)
        if wanted:
            self._call.on_event(change)

    def _settle(self, uri: str, answer: Answer | None) -> None:
        self._unsettled.remove(uri)
        if isinstance(answer, IrError):
            del self.uris[uri]
        else:
            self._subscriptions.hold(uri, self)
        if not self._call.is_open:
            self._end()
        elif not self._unsettled:
            self._acknowledge()

    def _acknowledge(self) -> None:
        self._subscriptions.listens[self] = None
        granted = _filter(self._kinds, list(self.uris))
        self._call.on_event(notification(ACKNOWLEDGED, granted))

    def _end(self) -> None:
        self._subscriptions.listens.pop(self, None)
        self._subscriptions.release(self)


def _filter(kinds: list[str], uris: list[str]) -> JsonDict:
    tools, prompts, resources = (kind in kinds or None for kind in LIST_KINDS)
    params: JsonDict = spell(Subscription(tools, prompts, resources, tuple(uris) or None))
    return params


class Watch:
    """A listen kept open at a stateless server, for a client with a session.

    `on_settled` hears once whether it was granted. A stream that ends later is opened again.
    """

    def __init__(
        self,
        caller: Caller,
        kinds: list[str],
        uris: list[str],
        on_settled: Callable[[IrError | None], None] | None = None,
    ) -> None:
        self._caller, self._upstream = caller, caller.upstream
        self._kinds, self._uris, self._on_settled = kinds, uris, on_settled
        self._id: int | None = None
        self._timer: Timer | None = None
        self._gaps = 0
        self._closed = False

    def open(self) -> None:
        if self._caller.session is not None:
            self._upstream.when_ready(self._caller.session, self._listen)

    def close(self) -> None:
        self._closed = True
        if self._timer is not None:
            self._timer.cancel()
        if self._id is not None:
            self._upstream.cancel(self._id)
        self._settle(failure("the subscription was ended before the server granted it"))

    def _listen(self, error: IrError | None) -> None:
        client = self._caller.session
        if self._closed or client is None:
            return
        if error is not None:
            self._ended(error)
            return
        try:
            params = self._upstream.framed(_filter(self._kinds, self._uris), client)
            self._id = self._upstream.request(LISTEN, params, self._ended, on_event=self._event)
        except RefusedError as refusal:
            self._ended(failure_from(refusal))

    def _settle(self, error: IrError | None) -> None:
        on_settled, self._on_settled = self._on_settled, None
        if on_settled is not None:
            on_settled(error)

    def _event(self, event: IrNotification) -> None:
        if event.method != ACKNOWLEDGED:
            self._caller.notify(event)
            return
        granted = member(member(json_of(event.params), "notifications"), "resourceSubscriptions")
        refused = [uri for uri in self._uris if type(granted) is not list or uri not in granted]
        text = f"the server does not watch {', '.join(refused)}"
        self._settle(failure(text, IrErrorCode.INVALID_PARAMS) if refused else None)
        for change in _changes(self._kinds, self._uris) if self._gaps else ():
            self._caller.notify(change)

    def _ended(self, answer: Answer) -> None:
        ended = failure("the server ended the subscription")
        self._settle(ended if isinstance(answer, IrResult) else answer)
        hopeless = isinstance(answer, IrError) and answer.code != IrErrorCode.INTERNAL_ERROR
        if not self._closed and not hopeless:
            pause = min(_FIRST_PAUSE * 2 ** min(self._gaps, 16), _LONGEST_PAUSE)
            self._gaps += 1
            self._timer = self._upstream.host.later(pause, self.open)
