"""Finding out which revision a server speaks, and opening a session if that has them.

The probe is `server/discover`, and the greeting `initialize`. Whichever goes first, the other
follows an error, an exit or a silence.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Final

from dragoman.ir.json import Json
from dragoman.ir.lifecycle import STATELESS, Capabilities
from dragoman.ir.rpc import IrError
from dragoman.lowering.policy import LowerError
from dragoman.mcp import frames
from dragoman.mcp.bridge.messages import failure, failure_from, json_of, member
from dragoman.mcp.bridge.peers import ClientProfile, ServerProfile, hello, request_frame
from dragoman.mcp.bridge.ports import Answer
from dragoman.mcp.revisions import Revision, find

if TYPE_CHECKING:
    from dragoman.mcp.bridge.upstream import Upstream

_TICK: Final = 0.125
_PATIENCE_WITH_PROBE: Final = 0.5
_PATIENCE_WITH_GREETING: Final = 10.0
"""A probe can crash a server that is merely slow to open its session."""
_PATIENCE_AFTER_PROBE: Final = 3.0
"""A server that answers neither the probe nor what follows it may have hung on the probe."""


class Handshake:
    """Tries `revisions` in order, and calls `done` once."""

    def __init__(
        self,
        upstream: Upstream,
        client: ClientProfile,
        revisions: list[Revision],
        timeout: float,
        done: Callable[[ServerProfile | IrError], None],
    ) -> None:
        self._upstream, self._host, self._client, self._done = upstream, upstream.host, client, done
        self._untried, self._settled = revisions, len(revisions) == 1
        self._tried: list[Revision] = []
        self._sent: list[Revision] = []
        """What the present connection was sent."""
        self._open: dict[Revision, int] = {}
        self._errors: list[IrError] = []
        self._second_best: ServerProfile | None = None
        self._timeout, self._waited, self._silence = timeout, 0.0, 0.0
        self._timer = self._host.later(_TICK, self._tick)

    def begin(self) -> None:
        self._try_next()

    def lost(self, reason: str) -> None:
        """The connection ended. What an earlier attempt may have spoiled is tried again alone."""
        if len(self._sent) > 1:
            self._untried.insert(0, self._sent[-1])
        self._errors.insert(0, failure(reason))
        self._forget()
        self._try_next()

    def refused_anonymously(self, error: IrError) -> None:
        """Some servers reject a request that they cannot parse without naming it."""
        if self._open:
            revision = next(iter(self._open))
            self._upstream.forget(self._open[revision])
            self._answered(revision, error)

    def abandon(self) -> None:
        self._timer.cancel()
        self._forget()

    def _forget(self) -> None:
        for id in self._open.values():
            self._upstream.forget(id)
        self._open, self._sent = {}, []

    def _finish(self, outcome: ServerProfile | IrError) -> None:
        self.abandon()
        self._done(outcome if isinstance(outcome, ServerProfile) else self._second_best or outcome)

    def _try_next(self) -> None:
        if not self._untried:
            self._finish(self._second_best or self._errors[0])
            return
        revision = self._untried.pop(0)
        try:
            if revision.stateless:
                frame = request_frame(self._client, revision, self._host.muted(), tasks=False)
                method, params = "server/discover", {"_meta": frame}
            else:
                method, params = "initialize", hello(self._client, revision, self._host)
        except LowerError as error:
            self._finish(failure_from(error))
            return
        self._upstream.connect()
        self._tried.append(revision)
        self._sent.append(revision)
        self._silence = 0
        answered = partial(self._answered, revision)
        self._open[revision] = self._upstream.request(method, params, answered)

    def _answered(self, revision: Revision, answer: Answer) -> None:
        del self._open[revision]
        if isinstance(answer, IrError):
            listed, outcome = member(answer.data, "supported"), answer
        else:
            result = json_of(answer.result)
            listed = member(result, "supportedVersions")
            described = self._described(revision, result)
            if isinstance(described, ServerProfile):
                self._accept(described)
                return
            outcome = described
        # A server's reason to refuse a session says more than its not knowing the probe.
        self._errors.insert(len(self._errors) if revision.stateless else 0, outcome)
        if not self._settled:
            self._add_alternatives(revision, listed)
        # A replica that is being replaced may refuse the very revision that it names.
        if type(listed) is list and revision.name in listed and self._tried.count(revision) == 1:
            self._untried.insert(0, revision)
        if not self._open:
            self._try_next()

    def _accept(self, server: ServerProfile) -> None:
        """Where a greeting opens no session, only the stateless era can ask or announce."""
        probes = [each for each in self._untried if each.stateless]
        if server.revision.stateless or self._upstream.port.keeps_session() or not probes:
            self._finish(server)
        else:
            self._forget()
            self._second_best, self._untried, self._settled = server, probes, True
            self._try_next()

    def _add_alternatives(self, refused: Revision, listed: Json) -> None:
        known = self._host.options.revisions
        named = [each for each in reversed(known) if type(listed) is list and each.name in listed]
        has_own = not refused.stateless and not self._client.revision.has(STATELESS)
        own = [self._client.revision] if has_own else []
        order = dict.fromkeys([*named, *self._untried, *own])
        self._untried = [each for each in order if each in self._untried or each not in self._tried]

    def _described(self, asked: Revision, result: Json) -> ServerProfile | IrError:
        if asked.stateless:
            named = member(result, "supportedVersions")
            revision = asked if type(named) is list and asked.name in named else None
            info = frames.meta_of(result).get(frames.SERVER_INFO)
        else:
            named = member(result, "protocolVersion")
            revision = find(named, self._host.options.revisions)
            info = member(result, "serverInfo")
        if revision is None or revision.stateless != asked.stateless:
            return failure(f"the server speaks {named!r}, which the bridge does not")
        offers = member(result, "capabilities")
        capabilities = Capabilities(offers if type(offers) is dict else {})
        return ServerProfile(revision, capabilities, info, result)

    def _tick(self) -> None:
        self._timer = self._host.later(_TICK, self._tick)
        self._waited += _TICK
        behind_probe = len(self._sent) > 1 and self._sent[0].stateless
        # Until the server reads its input it is only slow to start, and silence means nothing.
        if behind_probe or self._upstream.port.has_read():
            self._silence += _TICK
        if self._waited >= self._timeout:
            self._finish(failure(f"the server did not answer within {self._timeout:g} s"))
        elif behind_probe:
            if self._silence >= _PATIENCE_AFTER_PROBE and len(self._open) > 1:
                self._start_over()
        elif (self._untried or self._second_best) and self._silence >= self._patience():
            self._try_next()

    def _patience(self) -> float:
        if self._sent[-1].stateless:
            return _PATIENCE_WITH_PROBE
        return _PATIENCE_WITH_GREETING if self._untried[0].stateless else self._timeout

    def _start_over(self) -> None:
        self._untried[:0] = (self._sent[-1], self._sent[0])
        self._forget()
        self._upstream.connect(anew=True)
        self._try_next()
