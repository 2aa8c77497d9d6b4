"""What the state machine needs from the world around it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, Protocol, TypeAlias

from dragoman.ir.extensions import Frozen
from dragoman.ir.rpc import IrBatch, IrError, IrMessage, IrResult
from dragoman.lowering.lowering import DEFAULT_POLICY, Lowering
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.report import TranslationReport, TranslationStep
from dragoman.lowering.rules import DegradeRule
from dragoman.mcp.revisions import NATIVE, REVISIONS, Revision

Answer: TypeAlias = IrResult | IrError


def ignore(_: object) -> None:
    """For an answer or a message that changes nothing."""


class Timer(Protocol):
    def cancel(self) -> None: ...


class Channel(Protocol):
    """The way back to a client for one exchange. On stdio, every exchange shares one."""

    def send(self, message: IrMessage) -> None:
        """A notification or request that belongs to the exchange."""

    def answer(self, answer: Answer | IrBatch | None) -> None:
        """Ends the exchange, exactly once. None means that no answer is due."""


class ServerPort(Protocol):
    """The way to a server. It reports back through `Upstream.receive` and `Upstream.lost`."""

    has_streams: bool
    """Whether each request has a way back of its own, which `Upstream.receive` is told."""

    def start(self) -> None:
        """Connect anew. Nothing more may be reported of an earlier connection."""

    def send(self, message: IrMessage) -> None:
        """Raises `RefusedError` for a request that there is no room for."""

    def has_read(self) -> bool:
        """False while the server is known not to have taken in all that was sent."""

    def keeps_session(self) -> bool:
        """False if the server, once greeted, cannot tell which requests belong together."""


class Observer(Protocol):
    def step(self, step: TranslationStep) -> None: ...

    def note(self, text: str) -> None:
        """Something for the operator's log."""


class Options(Frozen, frozen=True):
    """Revisions that are None are detected. Times are in seconds."""

    client_revision: Revision | None = None
    server_revision: Revision | None = None
    policy: DegradePolicy = DEFAULT_POLICY
    revisions: tuple[Revision, ...] = REVISIONS
    start_timeout: float = 120
    parked_timeout: float = 900
    gathering_time: float = 0.01
    """How long a question waits for others that can share its round."""
    max_open_requests: int = 16384
    max_parked_calls: int = 1024
    max_rounds: int = 32


class _LiveReport(TranslationReport):
    """Hands each step on and keeps none, since a bridge runs without end."""

    def __init__(self, observer: Observer) -> None:
        super().__init__()
        self._observer = observer

    def add(
        self, rule: DegradeRule, path: str = "", detail: str = "", target: str = "", count: int = 1
    ) -> None:
        self._observer.step(TranslationStep(rule, path, detail, target, count))


class _Unheard:
    def step(self, step: TranslationStep) -> None:
        pass

    def note(self, text: str) -> None:
        pass


class Host:
    """What all parts of one bridge share. `later` is, for one, an event loop's `call_later`."""

    def __init__(
        self,
        options: Options,
        later: Callable[[float, Callable[[], None]], Timer],
        observer: Observer,
    ) -> None:
        self.options: Final = options
        self.later: Final = later
        self.observer: Final = observer
        pinned = options.client_revision
        self.served: Final = options.revisions if pinned is None else (pinned,)
        """The revisions that a client may speak."""
        report = _LiveReport(observer)
        self.lowerings: Final = {
            revision.name: Lowering(revision.target, options.policy, report)
            for revision in (*options.revisions, NATIVE)
        }

    def muted(self) -> Host:
        """A host that neither reports nor refuses, for a message that is only a probe."""
        return Host(Options(revisions=self.options.revisions), self.later, _Unheard())

    def report(self, rule: DegradeRule, detail: str = "") -> None:
        """Record what has happened to a whole message, which no policy can undo."""
        self.observer.step(TranslationStep(rule, "", detail))
