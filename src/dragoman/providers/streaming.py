"""What each API implements for its streams: a reader of its events, and a writer of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Final, NamedTuple

from msgspec.structs import replace

from dragoman.ir import json
from dragoman.ir.content import Content, ToolUseContent
from dragoman.ir.json import Json, JsonDict
from dragoman.ir.response import ApiError, ErrorKind, Response
from dragoman.ir.stream import CallStarted, StreamEvent
from dragoman.providers.replies import ReplyCodec

MAX_CHOICES: Final = 128

_GROWING: Final = (dict, list)


class Pieces(list[str]):
    """A string that is still arriving. Joining it once keeps the time linear."""

    def text(self) -> str:
        text = "".join(self)
        if text.isascii():
            return text
        # The halves of a surrogate pair can arrive in two events.
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def extend(holder: JsonDict, key: str, text: Json) -> None:
    """Adds to the string at `key`."""
    if type(text) is not str:
        raise TypeError("a delta is not text")
    before = holder.get(key)
    if type(before) is not Pieces:
        before = holder[key] = Pieces([before] if type(before) is str else [])
    before.append(text)


def started(key: Hashable, name: Json, id: Json, namespace: Json = None) -> CallStarted:
    if type(name) is not str or not {type(id), type(namespace)} <= {str, type(None)}:
        raise TypeError("a name or an id is not text")
    return CallStarted(key, ToolUseContent(id, name, namespace=namespace))


def numbered(event: JsonDict, key: str, default: int = 0) -> int:
    """The index that an event gives."""
    index = event.get(key, default)
    if type(index) is not int:
        raise TypeError("an index is no number")
    return index


def choice_index(choice: JsonDict) -> int:
    index = numbered(choice, "index")
    if not 0 <= index < MAX_CHOICES:
        raise ValueError("no API gives so many choices")
    return index


def settled(value: Json) -> Json:
    """A copy as parsed JSON, with each string joined."""
    if type(value) is Pieces:
        return value.text()
    if type(value) is dict:
        return {
            key: settled(member) if isinstance(member, _GROWING) else member
            for key, member in value.items()
        }
    return list(map(settled, value)) if type(value) is list else value


def update(holder: JsonDict, news: JsonDict, *but: str) -> None:
    """Takes on the later value of each member. A null replaces nothing."""
    for key, value in news.items():
        if key not in but and (value is not None or key not in holder):
            holder[key] = value


class SecondResponse(Exception):
    """An event begins a response, though one has begun."""


class Reader(ABC):
    """Rebuilds the body that the API would have sent whole, and tells what each event adds.

    An event is the reader's to keep or change.
    A malformed one may raise LookupError, TypeError or AttributeError.
    """

    def __init__(self, codec: ReplyCodec) -> None:
        self.codec = codec
        self.body: JsonDict = {}
        """Empty until the response has begun."""
        self.failure: JsonDict | None = None
        self.ended = False

    @abstractmethod
    def feed(self, event: JsonDict) -> Sequence[StreamEvent]: ...

    @abstractmethod
    def whole(self) -> JsonDict:
        """The body, with all that has arrived."""

    def done(self) -> None:
        """The stream said `[DONE]`, or came as objects, among which there is no such event."""
        return

    def response(self) -> Response:
        failure = None if self.failure is None else self._lifted_failure(self.failure)
        response = self.codec.lift(self.whole()) if self.body else failure
        if response is None:
            return Response(origin=self.codec.name, cut=True)
        if failure is not None:
            return replace(response, error=failure.error, cut=bool(self.body))
        return response if self.ended else replace(response, cut=True)

    def _lifted_failure(self, wire: JsonDict) -> Response:
        """A proxy may word an error in a way of its own, such as a bare string."""
        failure = self.codec.lift(wire)
        if failure is not None and failure.error is not None:
            return failure
        said = wire.get("error", wire)
        error = ApiError(said if type(said) is str else json.encode_text(said), ErrorKind.SERVER)
        return Response(origin=self.codec.name, error=error)


class Writer(ABC):
    """Spells a reply as events in `output`. One block is open at a time; all values are lowered."""

    def __init__(self, codec: ReplyCodec) -> None:
        self.codec = codec
        self.output: list[bytes] = []
        self.template = b""
        """The event for a delta of the open block, as `json.template` gives it."""

    @abstractmethod
    def start(self, head: JsonDict) -> None:
        """`head` is the response as it is spelled before it has content."""

    @abstractmethod
    def open_text(self) -> None: ...

    def delta(self, text: str) -> None:
        self.output.append(self.template % json.encode(text))

    def close(self) -> None:
        """Ends the open block."""
        return

    @abstractmethod
    def block(self, block: Content) -> None:
        """A block that has no deltas here."""

    @abstractmethod
    def finish(self, body: JsonDict) -> None:
        """`body` is the whole response."""

    @abstractmethod
    def fail(self, body: JsonDict) -> None:
        """`body` is an error body."""


class CallWriter(Writer):
    """A writer whose calls have deltas too."""

    @abstractmethod
    def open_call(self, call: ToolUseContent) -> None: ...


class StreamCodec(NamedTuple):
    """How one API's streams are read and written."""

    reader: type[Reader]
    writer: type[Writer]
