"""From one API's stream to another's, with no I/O: chunks go in, and events come out."""

from __future__ import annotations

from collections import OrderedDict, deque
from collections.abc import Hashable, Iterator
from typing import Final

from msgspec.structs import replace

from dragoman.errors import InputError
from dragoman.ir import json
from dragoman.ir.content import Content, TextContent, ToolUseContent
from dragoman.ir.conversation import AssistantMessage, StopReason
from dragoman.ir.json import Json
from dragoman.ir.response import ApiError, Choice, ErrorKind, Response
from dragoman.ir.stream import ArgumentsDelta, BlockDone, CallStarted, StreamEvent, TextDelta
from dragoman.lowering import api_rules as a
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.reply import ReplyBlocks, lower_head
from dragoman.lowering.surrogates import well_formed
from dragoman.providers.codec import ApiCodec
from dragoman.providers.framing import DONE, Framing, frame
from dragoman.providers.sdk_objects import as_json
from dragoman.providers.streaming import CallWriter, Pieces

_BYTES: Final = (bytes, bytearray, memoryview)
_BROKE_OFF: Final = ApiError(
    "The stream broke off before the reply was complete.", ErrorKind.SERVER
)


class Assembly:
    """Reads one API's stream."""

    def __init__(self, codec: ApiCodec) -> None:
        self.reader = codec.stream_reader()
        self._framing = Framing()
        self._count = 0
        self._came_parsed = False

    def feed(self, chunk: object) -> Iterator[StreamEvent]:
        if isinstance(chunk, str):
            chunk = chunk.encode(errors="backslashreplace")
        if isinstance(chunk, _BYTES):
            for event in self._framing.feed(chunk):
                yield from self._read(event)
        else:
            self._came_parsed = True
            yield from self._read(as_json(chunk))

    def skip(self, chunk: object) -> None:
        """Like `feed`, for a caller that wants only the whole."""
        deque(self.feed(chunk), maxlen=0)

    def close(self) -> Iterator[StreamEvent]:
        for event in self._framing.close():
            yield from self._read(event)
        if self._came_parsed:
            self.reader.done()

    def finish(self) -> Response:
        deque(self.close(), maxlen=0)
        reader = self.reader
        has_input = self._count or self._framing.has_other_text
        if has_input and not reader.body and reader.failure is None:
            raise InputError(
                f"the input is no {reader.codec.name} stream: no response begins in it"
            )
        return reader.response()

    def _read(self, event: Json) -> list[StreamEvent]:
        self._count += 1
        if event is DONE:
            self.reader.done()
            return []
        try:
            return [_checked(told) for told in self.reader.feed(event)]
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError):
            name = self.reader.codec.name
            raise InputError(
                f"event {self._count} is not one of a well-formed {name} stream"
            ) from None


def _checked(event: StreamEvent) -> StreamEvent:
    if type(event) is CallStarted:
        texts = ["" if each is None else each for each in (event.call.id, event.call.namespace)]
        texts.append(event.call.name)
    else:
        texts = [getattr(event, "text", "")]
    if any(type(text) is not str for text in texts):
        raise TypeError("a name, an id or a delta is not text")
    return event


class Relay:
    """Blocks go out one at a time; events of a later one wait until the open one is done.

    Each block is lowered as it goes out, so that the policy refuses it in time. The report comes
    from lowering the whole response at the end, where each change has its place.
    """

    def __init__(self, source: ApiCodec, target: ApiCodec, lowering: Lowering) -> None:
        self.lowering = lowering
        self.response: Response | None = None
        self._assembly, self._target = Assembly(source), target
        self._passes_through = source is target
        self._writer = target.stream_writer()
        self._early = Lowering(
            target.target, lowering.policy, model=lowering.model, restore=lowering.restore
        )
        self._blocks: ReplyBlocks | None = None
        self._open: Hashable = None
        self._open_is_call = self._said_something = False
        self._waiting: OrderedDict[Hashable, list[StreamEvent]] = OrderedDict()
        self._closed: set[Hashable] = set()
        self._half = ""

    def feed(self, chunk: object) -> Iterator[bytes]:
        if self._passes_through:
            self._assembly.skip(chunk)
            yield self._as_it_came(chunk)
            return
        for event in self._assembly.feed(chunk):
            yield from self._start()
            yield from self._play(event)
        if self._blocks is None and self._assembly.reader.body.get("id"):
            yield from self._start()

    def close(self) -> Iterator[bytes]:
        if not self._passes_through:
            for event in self._assembly.close():
                yield from self._start()
                yield from self._play(event)
        self.response = response = self._assembly.finish()
        if response.cut:
            self.lowering.step(a.STREAM_CUT)
        if self._passes_through:
            return
        failed = response.cut or response.error is not None
        if response.choices or not failed:
            yield from self._start()
        while self._waiting or (self._open is not None and not failed):
            yield from self._play(BlockDone(self._open))
        yield from self._end(replace(response, cut=False), failed)

    def _as_it_came(self, chunk: object) -> bytes:
        if isinstance(chunk, str):
            return chunk.encode(errors="backslashreplace")
        if isinstance(chunk, _BYTES):
            return bytes(chunk)
        event = as_json(chunk)
        return frame(event, event.get("type"))

    def _start(self) -> Iterator[bytes]:
        if self._blocks is not None:
            return
        known = json.replace_half_surrogates(self._assembly.reader.response())
        head = lower_head(known, self._early, self._target.rules)
        self._blocks = ReplyBlocks(self._early, self._target.rules, known.id or "")
        empty = Choice((AssistantMessage(),), StopReason.COMPLETED)
        wire = self._target.spell_response(replace(head, choices=(empty,)), self._early)
        yield from self._writer.start(wire)

    def _end(self, response: Response, failed: bool) -> Iterator[bytes]:
        lowering = self.lowering
        for other in response.choices[1:]:
            lowering.step(a.WITHHOLD_CHOICE, other.place.pointer if type(other) is Choice else "")
        sent = well_formed(replace(response, choices=response.choices[:1], error=None), lowering)
        body = self._target.lower(sent, lowering) if response.choices or not failed else {}
        if not failed:
            yield from self._writer.finish(body)
            return
        failure = Response(origin=response.origin, error=response.error or _BROKE_OFF)
        yield from self._writer.fail(self._target.lower(well_formed(failure, lowering), lowering))

    def _play(self, event: StreamEvent) -> Iterator[bytes]:
        queue = deque([event])
        while queue:
            event = queue.popleft()
            if self._open is not None and event.key != self._open:
                self._waiting.setdefault(event.key, []).append(event)
            elif event.key not in self._closed:
                yield from self._write(event)
            if not queue and self._open is None and self._waiting:
                queue += self._waiting.popitem(last=False)[1]

    def _write(self, event: StreamEvent) -> Iterator[bytes]:
        if type(event) is TextDelta and event.text:
            if self._open is None:
                self._open, self._open_is_call = event.key, False
                yield from self._writer.open_text()
            yield from self._delta(event.text)
        elif type(event) is CallStarted and self._can_stream(event.call):
            (call,) = self._lowered(event.call)
            assert type(call) is ToolUseContent
            yield from self._open_call(event.key, call)
        elif type(event) is ArgumentsDelta and event.text and self._open is not None:
            yield from self._delta(event.text)
        elif type(event) is BlockDone:
            self._closed.add(event.key)
            if self._open is not None:
                yield from self._close(event.block)
            elif event.block is not None:
                for block in self._lowered(event.block):
                    yield from self._whole(event.key, block)

    def _can_stream(self, call: ToolUseContent) -> bool:
        """An id that must be made up, and free text that must be unwrapped, need all the input."""
        restore = self.lowering.restore
        is_wrapped = restore is not None and call.name in restore.freeform
        return isinstance(self._writer, CallWriter) and bool(call.id) and not is_wrapped

    def _lowered(self, block: Content) -> tuple[Content, ...]:
        assert self._blocks is not None
        return self._blocks.lower(well_formed(block, self._early), "")

    def _open_call(self, key: Hashable, call: ToolUseContent) -> Iterator[bytes]:
        assert isinstance(self._writer, CallWriter)
        self._open, self._open_is_call, self._said_something = key, True, False
        return self._writer.open_call(call)

    def _delta(self, text: str, is_last: bool = False) -> Iterator[bytes]:
        """The first half of a surrogate pair waits for its second."""
        if self._half or not text.isascii():
            text, self._half = Pieces([self._half, text]).text(), ""
            if "\ud800" <= text[-1] <= "\udbff" and not is_last:
                text, self._half = text[:-1], text[-1]
            text = json.replace_half_surrogates(text)
        if text and self._open_is_call:
            assert isinstance(self._writer, CallWriter)
            self._said_something = True
            yield from self._writer.arguments(text)
        elif text:
            yield from self._writer.text(text)

    def _close(self, block: Content | None) -> Iterator[bytes]:
        yield from self._delta("", is_last=True)
        if self._open_is_call and not self._said_something:
            arguments = block.arguments() if type(block) is ToolUseContent else None
            yield from self._delta(json.encode_text(arguments or {}))
        self._open = None
        yield from self._writer.close()

    def _whole(self, key: Hashable, block: Content) -> Iterator[bytes]:
        if type(block) is TextContent:
            yield from self._write(TextDelta(key, block.text))
        elif (
            type(block) is ToolUseContent
            and not block.freeform
            and isinstance(self._writer, CallWriter)
        ):
            yield from self._open_call(key, block)
            yield from self._delta(block.input if type(block.input) is str else "")
        else:
            yield from self._writer.block(block)
            return
        yield from self._close(block)
